"""Logs cut into windows, each with an initial state of its own (multiple shooting).

Windows keep a search quick on a long log, and keep it possible on a plant that drifts, rings or
diverges, where the error of a long free run says little about nearby weights.
"""

from dataclasses import replace
from itertools import count, pairwise, takewhile

import numpy as np

from hopsym.numeric.problem import Problem, Segment
from hopsym.training.problem.task import Task

_FEWEST_SEARCHED, _MOST_SEARCHED = 2_000, 20_000
_MOST_WINDOWS = 32  # each adds its initial state to the unknowns


def cut_windows(task: Task, length: int, rows: int) -> Problem:
    """Cut the thinned logs into windows of about `length`, and sample about `rows` evenly."""
    pieces, whole = [], task.thinned
    for log, _, stride, sampled in whole.segments:
        edges = np.linspace(0, len(sampled), max(round(len(sampled) / length), 1) + 1).astype(int)
        pieces += [Segment(log, a * stride, stride, sampled[a:b]) for a, b in pairwise(edges)]
    pieces = [piece for piece in pieces if piece.sampled.weights.any()]
    most = min(round(rows * len(pieces) / whole.rows), max(_MOST_WINDOWS, len(task.logs)))
    chosen = np.unique(np.linspace(0, len(pieces) - 1, max(most, 1)).round().astype(int))
    return replace(whole, segments=tuple(pieces[k] for k in chosen))


def searched_windows(task: Task) -> Problem:
    """Return enough of the logs to search on."""
    rows = searched_rows(task)
    if task.thinned.rows <= 1.25 * rows:
        return task.thinned
    return cut_windows(task, int(np.clip(8 * _memory(task), 500, rows // 4)), rows)


def searched_rows(task: Task) -> int:
    """Each unknown needs several rows, and several that are not correlated."""
    rows = (task.sized_for or task.problem.varying) * max(30, 3 * _memory(task))
    return int(np.clip(rows, _FEWEST_SEARCHED, _MOST_SEARCHED))


def longer_windows(task: Task, length: int) -> list[Problem]:
    """Return ever longer windows, from `length` to just short of `searched_windows`."""
    longest = max(len(segment.sampled) for segment in searched_windows(task).segments)
    lengths = takewhile(lambda rows: 2 * rows < longest, (length * 3**k for k in count()))
    return [cut_windows(task, rows, searched_rows(task)) for rows in lengths]


def first_states(task: Task, problem: Problem, parameters: np.ndarray) -> np.ndarray:
    """Complete candidates with a guess of each segment's state, from its first measurements."""
    values = problem.all_parameters(parameters)
    guesses = [
        task.readout.guess(values, s.sampled, problem.states.centre) for s in problem.segments
    ]
    return np.concatenate([parameters[: problem.varying], *guesses])


def carried(task: Task, candidate: np.ndarray, old: Problem, new: Problem) -> np.ndarray:
    """Move a candidate to other windows. Those that start on its trajectory keep that state."""
    moved = first_states(task, new, candidate[: old.varying])
    for before, states in zip(old.segments, old.traces(candidate, "states"), strict=True):
        for k, after in enumerate(new.segments):
            row = (after.start - before.start) // before.stride
            if (
                after.log == before.log
                and 0 <= row < len(states)
                and np.isfinite(states[row]).all()
            ):
                moved[new.state_entries(k)] = states[row]
    return np.concatenate([moved, candidate[len(old.ranges.centre) :]])


def initial_states(
    task: Task, problem: Problem, candidate: np.ndarray, windows: Problem | None = None
) -> np.ndarray:
    """Return a row for each log or each of the `windows`, whatever the candidate was fitted to."""
    windows = windows or task.problem
    moved = carried(task, candidate, problem, windows)
    return moved[problem.varying : len(windows.ranges.size)].reshape(len(windows.segments), -1)


def _memory(task: Task) -> float:
    """The thinned rows over which the signals stay correlated."""
    return 1 / (task.signals.rate * task.thinned.step)
