"""The initial guesses of Levenberg-Marquardt, by what the system's form allows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hopsym.numeric.problem import Problem
from hopsym.training.problem.task import Task
from hopsym.training.problem.windows import first_states, searched_windows
from hopsym.training.starts.at_random import completed, random_weights
from hopsym.training.starts.from_linear import LureStarts, structured_linear_fit
from hopsym.training.starts.linear import LinearFit
from hopsym.training.starts.physical import physical_starts

Start = tuple[Problem, np.ndarray]


@dataclass(frozen=True, eq=False)
class Starts:
    task: Task

    @cached_property
    def windows(self) -> Problem:
        return searched_windows(self.task)

    @cached_property
    def linear(self) -> LinearFit:
        return structured_linear_fit(self.task, self.windows)

    def drawn(self, windows: Problem, count: int, random: np.random.Generator) -> list[Start]:
        """Return candidates, each with the problem in whose units and substeps it is trained."""
        task = self.task
        if task.system.continuous_lure:
            linear = (
                self.linear if windows is self.windows else structured_linear_fit(task, windows)
            )
            starts = from_linear_fit(task, linear, count, random)
        elif task.system.network:
            weights = random_weights(task, random, count)
            starts = [(windows, candidate) for candidate in first_states(task, windows, weights).T]
        else:
            return physical_starts(task, windows, count, random, completed)
        if np.isfinite(task.given).all():  # a fitted model goes on from where it is
            starts[0] = (starts[0][0], first_states(task, windows, task.given))
        return starts


def from_linear_fit(
    task: Task, linear: LinearFit, count: int, random: np.random.Generator, reach: float = 1.0
) -> list[Start]:
    typical, windows = np.exp(np.log(abs(linear.poles) + 1e-300).mean()), linear.problem
    task = task.expecting(np.clip(typical, task.signals.rate, 1 / windows.step), reach)
    problem = replace(task.problem, segments=windows.segments, substeps=windows.substeps)
    starts = LureStarts(task, linear)
    return [(problem, starts.draw(random)) for _ in range(count)]
