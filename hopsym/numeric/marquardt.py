"""Levenberg-Marquardt, with several dampings tried in one simulation.

The kernel runs a register full of candidates in the time of one. So each iteration tries several
dampings, and the same steps bent along the valley's floor (geodesic acceleration), which networks
need because their weights trade off against each other along curves.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hopsym.numeric.objective import Objective
from hopsym.numeric.problem import Problem
from hopsym.numeric.quadratic import Solve

Watch = Callable[["Descent"], bool | None]
"""Called after each iteration. It may return True to stop the descent."""

_DAMPING_FACTORS = 4.0 ** np.arange(-1, 3)
_LENGTHS = np.array([1, 0.5, 0.15])  # tried in turn, for a step that would cross a barrier
_LEAST_DAMPING, _FIRST_DAMPING, _MOST_DAMPING = 1e-12, 1e-1, 1e9
_WINDOW = 5  # iterations over which progress is measured


@dataclass(frozen=True, eq=False)
class Descent:
    """A candidate on its way down an objective."""

    objective: Objective
    candidate: np.ndarray
    value: float = np.inf
    history: tuple[float, ...] = ()
    """The loss at the start and after each iteration."""
    damping: float = _FIRST_DAMPING
    pace: float = 0.0
    """What the last five iterations gained."""

    @property
    def loss(self) -> float:
        return self.history[-1]

    @property
    def problem(self) -> Problem:
        return self.objective.problem

    def on(self, problem: Problem) -> "Descent":
        return replace(self, objective=replace(self.objective, problem=problem))

    def penalised(self, factor: float) -> "Descent":
        penalty = factor * self.objective.penalty
        return replace(self, objective=replace(self.objective, penalty=penalty))

    def run(
        self, iterations: int, tolerance: float = 1e-3, watch: Watch | None = None
    ) -> "Descent":
        """Go on, until five iterations gain less than `tolerance`."""
        objective, ranges = self.objective, self.objective.ranges
        candidate = np.clip(self.candidate, ranges.lower, ranges.upper)
        with np.errstate(all="ignore"):
            loss = objective.problem.loss(candidate)
            values = [
                float(objective.values(np.array([loss]), objective.costs(candidate[:, None]))[0])
            ]
            history = (*self.history[:-1], loss)
            damping = min(self.damping, _FIRST_DAMPING)
            descent = Descent(objective, candidate, values[0], history, damping)
            for _ in range(iterations if values[0] < np.inf else 0):
                if (better := descent._improved()) is None:
                    break
                values.append(better.value)
                descent = replace(better, pace=values[-1 - _WINDOW :][0] - better.value)
                stalled = len(values) > _WINDOW and descent.pace < tolerance
                if (watch and watch(descent)) or stalled:
                    break
        return descent

    def _improved(self) -> "Descent | None":
        objective, candidate, damping = self.objective, self.candidate[:, None], self.damping
        ranges, model = objective.ranges, objective.model(self.candidate)
        if not model.is_finite:
            return None
        lower, upper = ranges.lower[:, None], ranges.upper[:, None]
        lengths = _LENGTHS if objective.barrier else _LENGTHS[:1]
        held = np.where(model.gradient[:, None] > 0, candidate <= lower, candidate >= upper)[:, 0]
        unit = np.where(held, 0, np.hypot(ranges.size, self.candidate - ranges.centre))
        solver = model.solver(unit)
        while damping < _MOST_DAMPING:
            dampings = damping * _DAMPING_FACTORS
            solve = partial(_steps, list(map(solver, dampings)), unit)
            steps = solve(np.repeat(model.gradient[:, None], len(dampings), axis=1))
            steps = np.clip(candidate + steps, lower, upper) - candidate
            bends = np.hstack([np.zeros_like(steps), solve(model.second_order(steps))])
            steps = np.hstack([steps, steps])

            trials = np.hstack([candidate + t * steps + t * t * bends for t in lengths])
            trials = np.clip(trials, lower, upper)
            costs = objective.costs(trials)
            first_inside = np.isfinite(costs).reshape(len(lengths), -1).argmax(axis=0)
            kept = first_inside * steps.shape[1] + np.arange(steps.shape[1])
            losses = objective.problem.losses(trials[:, kept])
            values = objective.values(losses, costs[kept])
            best = values.argmin()
            if values[best] < self.value:
                return replace(
                    self,
                    candidate=trials[:, kept[best]],
                    value=float(values[best]),
                    history=(*self.history, float(losses[best])),
                    damping=max(dampings[best % len(dampings)] / 2, _LEAST_DAMPING),
                )
            damping = dampings[-1] * 16
        return None


def _steps(solves: list[Solve], unit: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """Return the step that each damping gives, for its own column of the gradients."""
    pairs = zip(solves, gradients.T, strict=True)
    return np.column_stack([-unit * solve(unit * gradient) for solve, gradient in pairs])
