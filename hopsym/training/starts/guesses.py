"""The initial guesses of Levenberg-Marquardt, by what the system's form allows."""

from dataclasses import replace

import numpy as np

from hopsym.numeric.problem import Problem
from hopsym.training.problem.task import Task
from hopsym.training.problem.windows import first_states
from hopsym.training.starts.at_random import completed, random_weights
from hopsym.training.starts.from_linear import LureStarts, structured_linear_fit
from hopsym.training.starts.physical import physical_starts

Start = tuple[Problem, np.ndarray]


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
        return physical_starts(task, windows, count, random, completed)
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
