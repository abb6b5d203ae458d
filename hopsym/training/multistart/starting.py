"""Whether a model can be started from a few rows, as every simulation must start it.

A slow hidden state lets a fit follow its own log closely, from an initial value that no warm-up
could find again.
"""

from dataclasses import replace

import numpy as np

from hopsym.numeric.problem import Problem, Segment
from hopsym.numeric.simulation import state_problem
from hopsym.numeric.warmup import estimate_state
from hopsym.training.options import Options
from hopsym.training.posterior import Posterior
from hopsym.training.problem.task import Task

PLAINLY = 3  # a ratio of NMSEs that is no matter of luck
_STARTS = 4
_LONG = 20  # warm-ups. A shorter log says too little of runs that start elsewhere.


def started_nmse(task: Task, posterior: Posterior, warmup: int) -> float:
    """Return that of free runs from warm-ups along the longest log, if the start matters at all."""
    problem, candidate = posterior.problem.plain, posterior.descent.candidate
    is_whole = problem.has_rows_of(task.problem) or problem.has_rows_of(task.thinned)
    log = max(task.logs, key=len)
    is_hidden = len(task.system.states) > len(task.system.measured)
    if not (is_whole and is_hidden and 0 < _LONG * warmup < len(log)):
        return posterior.nmse
    if _from_mean_state(problem, candidate, warmup) < PLAINLY * posterior.nmse:
        return posterior.nmse
    model = task.model(problem, candidate, Options())
    whole, losses = state_problem(model, log), []
    sampled = whole.segments[0].sampled

    def part(first: int, last: int) -> Problem:
        return replace(whole, segments=(Segment(0, first, 1, sampled[first:last]),))

    for first in (k * len(log) // (2 * _STARTS) for k in range(_STARTS)):
        early, run = part(first, first + warmup), part(first, len(log))
        if early.count:
            start = estimate_state(model, early)
            losses.append(replace(run, substeps=problem.substeps).loss(start))
    return max(float(np.mean(losses or 0)), posterior.nmse)


def _from_mean_state(problem: Problem, candidate: np.ndarray, warmup: int) -> float:
    blind, mean = candidate.copy(), problem.trace(candidate, "states").mean(axis=0)
    blind[problem.varying : len(problem.ranges.size)] = np.tile(mean, len(problem.segments))
    runs = zip(problem.segments, problem.traces(blind, "residuals"), strict=True)
    return sum(np.sum(errors[warmup // s.stride :] ** 2) for s, errors in runs) / problem.count
