"""Logs cut into windows, each with an initial state of its own (multiple shooting).

Windows keep a search quick on a long log, and keep it possible on a plant that drifts, rings or
diverges, where the error of a long free run says little about nearby weights.
"""

from dataclasses import replace
from itertools import count, pairwise, takewhile

import numpy as np

from hopsym.numeric.problem import Problem, Segment
from hopsym.training.task import Task

_ROWS_PER_UNKNOWN, _FEWEST_SEARCHED = 30, 2_000
_MOST_WINDOWS = 32  # each adds its initial state to the unknowns


def windows(task: Task, length: int, rows: float = np.inf) -> Problem:
    """Cut the logs into windows of about `length`. If they have over `rows`, sample them evenly."""
    pieces = []
    for log, _, drive in task.problem.segments:
        edges = np.linspace(0, len(drive), max(round(len(drive) / length), 1) + 1).astype(int)
        pieces += [Segment(log, a, drive[a:b]) for a, b in pairwise(edges)]
    pieces = [piece for piece in pieces if piece.drive.weights.any()]
    most = int(
        min(np.round(rows * len(pieces) / task.problem.rows), max(_MOST_WINDOWS, len(task.logs)))
    )
    chosen = np.unique(np.linspace(0, len(pieces) - 1, max(most, 1)).round().astype(int))
    return replace(task.problem, segments=tuple(pieces[k] for k in chosen))


def searched_windows(task: Task) -> Problem:
    """Return enough of the logs to search on: long enough to see the plant, and no more."""
    rows = searched_rows(task)
    whole = task.problem.rows <= 1.25 * rows
    return task.problem if whole else windows(task, _long_window(task), rows)


def searched_rows(task: Task) -> int:
    return max(_ROWS_PER_UNKNOWN * task.problem.varying, 3 * _long_window(task), _FEWEST_SEARCHED)


def ladder(task: Task, length: int) -> list[Problem]:
    """Return ever longer windows, from `length` to just short of `searched_windows`."""
    longest = max(len(segment.drive) for segment in searched_windows(task).segments)
    lengths = takewhile(lambda rows: 2 * rows < longest, (length * 3**k for k in count()))
    return [windows(task, rows, searched_rows(task)) for rows in lengths]


def _long_window(task: Task) -> int:
    """Several times as many rows as the signals stay correlated for."""
    return int(np.clip(4 / (task.signals.rate * task.signals.step), 500, 5_000))


def first_states(task: Task, problem: Problem, parameters: np.ndarray) -> np.ndarray:
    """Complete candidates with a guess of each segment's state, from its first measurements."""
    values = problem.all_parameters(parameters)
    guesses = [task.readout.guess(values, s.drive, problem.states.centre) for s in problem.segments]
    return np.concatenate([parameters[: problem.varying], *guesses])


def carried(task: Task, candidate: np.ndarray, old: Problem, new: Problem) -> np.ndarray:
    """Move a candidate to other windows. Those that start on its trajectory keep that state."""
    moved = first_states(task, new, candidate[: old.varying])
    for before, states in zip(old.segments, old.trace(candidate, "states"), strict=True):
        for k, (log, start, _) in enumerate(new.segments):
            row = start - before.start
            if log == before.log and 0 <= row < len(states) and np.isfinite(states[row]).all():
                moved[new.state_entries(k)] = states[row]
    return np.concatenate([moved, candidate[len(old.ranges.centre) :]])
