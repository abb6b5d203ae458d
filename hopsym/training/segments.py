"""Logs cut into windows, each with an initial state of its own (multiple shooting).

Windows keep a search quick on a long log, and keep it possible on a plant that drifts, rings or
diverges, where the error of a long free run says little about nearby weights.
"""

from dataclasses import replace
from itertools import count, pairwise, takewhile

import numpy as np

from hopsym.numeric.problem import Problem, Segment
from hopsym.training.task import Task

SEARCHED_ROWS = 4_000
_LONG = 1_000
_MOST_WINDOWS = 32  # each adds its initial state to the unknowns


def windows(task: Task, length: int, rows: float = np.inf) -> Problem:
    """Cut the logs into windows of about `length`. If they have over `rows`, sample them evenly."""
    pieces = []
    for log, _, drive in task.problem.segments:
        edges = np.linspace(0, len(drive), max(round(len(drive) / length), 1) + 1).astype(int)
        pieces += [Segment(log, a, drive[a:b]) for a, b in pairwise(edges)]
    pieces = [piece for piece in pieces if piece.drive.weights.any()]
    most = int(
        min(np.ceil(rows * len(pieces) / task.problem.rows), max(_MOST_WINDOWS, len(task.logs)))
    )
    chosen = np.unique(np.linspace(0, len(pieces) - 1, max(most, 1)).round().astype(int))
    return replace(task.problem, segments=tuple(pieces[k] for k in chosen))


def searched_windows(task: Task) -> Problem:
    return windows(task, _LONG, SEARCHED_ROWS)


def ladder(task: Task, length: int) -> list[Problem]:
    """Return ever longer windows, from `length` to just short of `searched_windows`."""
    longest = min(max(map(len, task.logs)), _LONG)
    lengths = takewhile(lambda rows: 2 * rows < longest, (length * 3**k for k in count()))
    return [windows(task, rows, SEARCHED_ROWS) for rows in lengths]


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
