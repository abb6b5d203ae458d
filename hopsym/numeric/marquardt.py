"""Levenberg-Marquardt, with a ladder of dampings tried in one simulation.

The kernel runs a register full of candidates in the time of one. So each iteration tries several
dampings, and then the same steps bent along the valley's floor (geodesic acceleration), which
networks need because their weights trade off against each other along curves.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from hopsym.numeric.objective import Model, Objective

_LADDER = 4.0 ** np.arange(-1, 3)
_LENGTHS = np.array([1, 0.5, 0.2, 0.05])
_DAMPINGS = (1e-12, 1e9)
_WINDOW = 5  # iterations over which progress is measured


class Descent(NamedTuple):
    candidate: np.ndarray
    value: float
    loss: float
    damping: float
    history: tuple[float, ...]
    """The loss at the start and after each iteration."""


def descend(
    objective: Objective,
    start: np.ndarray,
    iterations: int,
    *,
    tolerance: float = 1e-3,
    done: Callable[[np.ndarray, float], bool] = lambda *_: False,
    damping: float = 1e-1,
    watch: Callable[[np.ndarray, float], None] | None = None,
) -> Descent:
    """Minimise until five iterations gain less than `tolerance`, or `done(candidate, loss)`."""
    ranges = objective.ranges
    candidate = np.clip(start, ranges.lower, ranges.upper)
    with np.errstate(all="ignore"):
        history = [objective.problem.loss(candidate)]
        values = [
            float(objective.values(np.array(history), objective.costs(candidate[:, None]))[0])
        ]
        for _ in range(iterations if values[0] < np.inf else 0):
            step = _improve(objective, candidate, values[-1], damping)
            if step is None:
                break
            candidate, value, loss, damping = step
            values.append(value)
            history.append(loss)
            if watch:
                watch(candidate, loss)
            stalled = len(values) > _WINDOW and values[-1 - _WINDOW] - value < tolerance
            if stalled or done(candidate, loss):
                break
    return Descent(candidate, values[-1], history[-1], damping, tuple(history))


def _improve(
    objective: Objective, candidate: np.ndarray, value: float, damping: float
) -> tuple[np.ndarray, float, float, float] | None:
    """Return a better candidate with its value, loss and damping, if there is one nearby."""
    problem, model = objective.problem, objective.model(candidate)
    if not np.isfinite(model.hessian.sum() + model.gradient.sum()):
        return None
    scale = _scale(objective, model, candidate)
    scaled = model.hessian * scale * scale[:, None]

    while damping < _DAMPINGS[1]:
        dampings = damping * _LADDER
        solve = _solver(scaled, scale, dampings)
        steps = solve(np.repeat(model.gradient[:, None], len(dampings), axis=1))
        trials, costs = _feasible(objective, candidate, steps)
        if model.blocks is None:
            losses = problem.losses(trials)
        else:
            residuals, steps = problem.residuals(trials), trials - candidate[:, None]
            steps += solve(_missed_gradient(model, steps, residuals))
            bent, bent_costs = _feasible(objective, candidate, steps)
            squares = np.einsum("ij,ij->j", residuals, residuals)
            losses = np.concatenate([squares / problem.count, problem.losses(bent)])
            trials, costs = np.hstack([trials, bent]), np.concatenate([costs, bent_costs])
        values = objective.values(losses, costs)
        best = int(values.argmin())
        if values[best] < value:
            damping = max(dampings[best % len(dampings)] / 2, _DAMPINGS[0])
            return trials[:, best], float(values[best]), float(losses[best]), damping
        damping *= _LADDER[-1] * 16
    return None


def _feasible(
    objective: Objective, candidate: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Clip each step to the bounds and shorten it to the barrier. Return where it ends, and costs."""
    ranges, lengths = objective.ranges, _LENGTHS if objective.barrier else _LENGTHS[:1]
    trials = (candidate[:, None, None] + steps[..., None] * lengths).reshape(len(steps), -1)
    trials = np.clip(trials, ranges.lower[:, None], ranges.upper[:, None])
    costs = objective.costs(trials)
    inside = np.isfinite(costs).reshape(-1, len(lengths))
    chosen = np.arange(len(inside)) * len(lengths) + inside.argmax(axis=1)
    return trials[:, chosen], costs[chosen]


def _scale(objective: Objective, model: Model, candidate: np.ndarray) -> np.ndarray:
    """Return the unit in which each unknown's step is damped; 0 holds it on its bound."""
    ranges = objective.ranges
    scale = np.hypot(ranges.size, candidate - ranges.centre)
    pushed_out = np.where(model.gradient > 0, candidate <= ranges.lower, candidate >= ranges.upper)
    return np.where(pushed_out, 0, scale)


def _solver(
    scaled: np.ndarray, scale: np.ndarray, dampings: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from a gradient for each damping to the step that it gives."""
    factors = []
    for damping in dampings:
        damped = scaled.copy()
        damped.flat[:: len(scale) + 1] += damping
        factor, failed = dpotrf(damped.T, overwrite_a=True, clean=False)
        factors.append(None if failed else factor)

    def solve(gradients: np.ndarray) -> np.ndarray:
        steps = np.zeros_like(gradients)
        for k, factor in enumerate(factors):
            if factor is not None:
                steps[:, k] = -scale * dpotrs(factor, scale * gradients[:, k])[0]
        return steps

    return solve


def _missed_gradient(model: Model, steps: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Return the gradient of the part of the residuals that the linear model did not predict."""
    gradients, first = np.zeros_like(steps), 0
    for rows, entries in model.blocks or ():
        predicted = rows @ np.vstack([steps[entries], np.ones(steps.shape[1])])
        gradients[entries] += (rows.T @ (residuals[first : first + len(rows)] - predicted))[:-1]
        first += len(rows)
    return gradients / model.squares
