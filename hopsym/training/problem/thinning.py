"""Logs that are sampled far faster than the plant moves, with most rows left out.

A search on a few stretches of such a log overfits them. Thinned, all of it costs no more.
"""

from dataclasses import replace

import numpy as np

from hopsym.numeric.problem import Problem
from hopsym.numeric.sampled_log import SampledLog, parts_of

_FEWEST_ROWS = 800
_ROWS_PER_HALF_LIFE = 8
_HARMLESS = 1e-5  # an NMSE


def thinned(problem: Problem, half_life: float) -> Problem:
    """Keep the fewest rows between which straight lines still follow the measurements."""
    program, stride = problem.evaluator.program, 1
    if program.discrete or program.reset:
        return problem
    most = min(half_life / _ROWS_PER_HALF_LIFE, problem.rows / _FEWEST_ROWS)
    most = min(most, *(len(segment.sampled) / 16 for segment in problem.segments))
    noise = _bend(problem, 1) if most >= 2 else 0
    while 2 * stride <= most and _bend(problem, stride) <= 3 * noise + _HARMLESS:
        stride *= 2
    segments = tuple(
        s._replace(stride=stride, sampled=_thin(s.sampled, stride)) for s in problem.segments
    )
    thin = replace(problem, segments=segments)
    # Sparse measurements may lie mostly in the rows left out.
    return thin if stride > 1 and 2 * stride * thin.count >= problem.count else problem


def _bend(problem: Problem, reach: int) -> float:
    """Return the NMSE of guessing each measurement from those `reach` rows to either side."""
    errors = []
    for *_, sampled in problem.segments:
        y = sampled.measurements * sampled.weights
        errors.append(y[reach:-reach] - (y[: -2 * reach] + y[2 * reach :]) / 2)
    known = (joined := np.concatenate(errors))[np.isfinite(joined)]
    return float(np.mean(known**2)) if len(known) else np.nan


def _thin(sampled: SampledLog, stride: int) -> SampledLog:
    """Hold each input at its mean over the longer step."""
    if stride == 1:
        return sampled
    firsts = np.arange(0, len(sampled), stride)
    steps = np.add.reduceat(sampled.steps, firsts)
    areas = np.add.reduceat(sampled.curves @ (1 / np.arange(1, 5)) * sampled.steps[:, None], firsts)
    curves = np.zeros((*areas.shape, 4))
    curves[..., 0] = areas / np.where(steps, steps, 1)[:, None]
    return SampledLog(sampled.time[firsts], steps, curves, sampled.samples[firsts], parts_of(steps))
