"""The initial guesses of Levenberg-Marquardt, by what the system's form allows."""

from dataclasses import replace

import numpy as np

from hopsym.model.parameters import Role
from hopsym.numeric.problem import Problem
from hopsym.training.problem.task import Task
from hopsym.training.problem.windows import first_states
from hopsym.training.starts.at_random import random_weights
from hopsym.training.starts.from_linear import LureStarts, structured_linear_fit

Start = tuple[Problem, np.ndarray]

_SAMPLED = 256


def initial_guesses(
    task: Task, windows: Problem, count: int, random: np.random.Generator
) -> list[Start]:
    """Return candidates, each with the problem in whose units and substeps it is to be trained."""
    if task.system.continuous_lure:
        starts = _from_linear_fit(task, windows, count, random)
    elif task.system.network:
        weights = random_weights(task, random, count)
        starts = [(windows, candidate) for candidate in first_states(task, windows, weights).T]
    else:
        return _best_sampled(task, windows, count, random)
    if np.isfinite(task.given).all():  # a fitted model goes on from where it is
        starts[0] = (starts[0][0], first_states(task, windows, task.given))
    return starts


def _from_linear_fit(
    task: Task, windows: Problem, count: int, random: np.random.Generator
) -> list[Start]:
    linear, signals = structured_linear_fit(task, windows), task.signals
    typical = np.exp(np.log(abs(linear.poles) + 1e-300).mean())
    task = task.at_rate(np.clip(typical, signals.rate, 1 / windows.step))
    problem = replace(task.problem, segments=windows.segments, substeps=linear.problem.substeps)
    starts = LureStarts(task, linear)
    return [(problem, starts.draw(random)) for _ in range(count)]


def _best_sampled(
    task: Task, windows: Problem, count: int, random: np.random.Generator
) -> list[Start]:
    candidates = first_states(task, windows, random_weights(task, random, max(_SAMPLED, count)))
    windows = windows.refined(candidates[:, 0], share=0.1, floor=1e-9)
    ranked = 1 + np.argsort(windows.losses(candidates[:, 1:]), kind="stable")
    starts, is_physical = [], np.array([p.role == Role.PHYSICAL for p in task.unknowns])
    for candidate in candidates[:, [0, *ranked[: count - 1]]].T:
        # A physical parameter has no natural size, so its steps are relative to its start.
        start = abs(candidate[: windows.varying])
        sizes = windows.parameters._replace(
            size=np.where(is_physical & (start > 0), start, windows.parameters.size)
        )
        starts.append((replace(windows, parameters=sizes, substeps=1), candidate))
    return starts
