"""Starts for a grey box, whose parameters and hidden states may have any size and sign."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hopsym.model.parameters import Role
from hopsym.numeric.problem import Problem, Ranges
from hopsym.training.problem.task import Task
from hopsym.training.starts.balance import Balance

_SAMPLED = 256  # which the kernel ranks in less time than one start takes to train
_SCATTER = np.log(10)  # the terms of real equations balance to within a decade or two
_POSITIVE = 0.85  # people write equations so that most constants are

Completion = Callable[[Task, list[np.ndarray], np.random.Generator], np.ndarray]
"""Puts the unknowns that are not physical into some draws, and returns those as columns."""


class Draws(NamedTuple):
    """A row for each draw."""

    parameters: np.ndarray
    state_sizes: np.ndarray
    """How large the states would be with those parameters."""


def physical_draws(task: Task, random: np.random.Generator, count: int) -> Draws:
    """Scatter ever more widely about each start or, without one, about the equations' balance."""
    spread, shape = np.sqrt(np.arange(count) / count), (count, len(task.unknowns))
    sizes, states = np.hsplit(Balance(task).magnitudes(_SCATTER * spread, random), shape[1:])
    sizes[1:] *= np.where(random.random(shape) < _POSITIVE, 1, -1)[1:]
    near = task.given * np.exp(spread[:, None] * random.normal(size=shape))
    values = np.where(abs(task.given) > 0, near, sizes)
    return Draws(_inside(values, task.problem.parameters, random), states)


def physical_starts(
    task: Task, windows: Problem, count: int, random: np.random.Generator, completed: Completion
) -> list[tuple[Problem, np.ndarray]]:
    """Return the draw that keeps the spec's starts, and then the best of the others."""
    draws = physical_draws(task, random, max(_SAMPLED, count))
    weights = completed(task, list(draws.parameters), random)
    candidates = np.vstack([weights, *_first_states(task, windows, weights, draws, random)])
    windows = windows.refined(candidates[:, 0], share=0.1, floor=1e-9)
    ranked = 1 + np.argsort(windows.losses(candidates[:, 1:]), kind="stable")

    is_physical = np.array([p.role == Role.PHYSICAL for p in task.unknowns])
    is_logged = np.array([x in task.system.measured.values() for x in task.system.states], bool)
    sizes = abs(np.where(weights.T, weights.T, draws.parameters))  # a start of 0 gives none
    starts = []
    for k in (0, *ranked[: count - 1]):
        # These have no natural size, so their steps are relative to the draw.
        parameters = _resized(windows.parameters, is_physical, sizes[k])
        states = _resized(windows.states, ~is_logged, draws.state_sizes[k])
        problem = replace(windows, parameters=parameters, states=states, substeps=1)
        starts.append((problem, candidates[:, k]))
    return starts


def _first_states(
    task: Task, windows: Problem, weights: np.ndarray, draws: Draws, random: np.random.Generator
) -> list[np.ndarray]:
    """A hidden state begins at the spec's point, like a speed, or at its size, like a level."""
    ranges, values = windows.states, windows.all_parameters(weights)
    at_point = random.random(draws.state_sizes.shape) < 0.5
    at_point[0] = True
    hidden = np.where(at_point, ranges.centre, np.copysign(draws.state_sizes, ranges.centre))
    hidden, unread = np.clip(hidden, ranges.lower, ranges.upper).T, np.nan * ranges.centre
    read = (task.readout.guess(values, segment.sampled, unread) for segment in windows.segments)
    return [np.where(np.isnan(states), hidden, states) for states in read]


def _inside(values: np.ndarray, ranges: Ranges, random: np.random.Generator) -> np.ndarray:
    """Keep the magnitude where the other sign is allowed, and else draw again within the bounds."""
    lower, upper = ranges.lower, ranges.upper
    with np.errstate(invalid="ignore"):
        between = lower + (upper - lower) * random.random(values.shape)
    reflected = np.where(values < lower, lower + abs(values), upper - abs(values))
    choices = [values, -values, between]
    allowed = [np.isfinite(choice) & (lower <= choice) & (choice <= upper) for choice in choices]
    return np.select(allowed, choices, reflected)


def _resized(ranges: Ranges, where: np.ndarray, sizes: np.ndarray) -> Ranges:
    return ranges._replace(
        size=np.where(where & (sizes > 0) & (sizes < np.inf), sizes, ranges.size)
    )
