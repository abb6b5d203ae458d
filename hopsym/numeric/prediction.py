"""States predicted some rows ahead, from the measurements up to each row and all the inputs.

A model says nothing of its noise, and the later rows may not be asked. So extended Kalman filters
of many tunings run side by side, and each prediction starts from the one that has lately done best.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hopsym.logs.log import Log
from hopsym.model.system import System
from hopsym.numeric.delays import delayed
from hopsym.numeric.functions import NumpyFunctions
from hopsym.numeric.integration import Failure, Integrator
from hopsym.numeric.logged import constants_of, delays_of, evaluator_for, sampled_for
from hopsym.numeric.problem import Problem, Ranges, Segment
from hopsym.numeric.program import program_for
from hopsym.numeric.readout import Readout
from hopsym.numeric.sampled_log import SampledLog
from hopsym.numeric.warmup import usual_states

# Variances are in shares of each signal's and state's range.
_SENSOR = 1e-4
# Some filters expect noise in each state. The others forget, which suits chains of integrators
# in any coordinates. The first does neither, and so ends as the best free run.
_NOISES = np.concatenate([[0], np.geomspace(1e-8, 1, 8), np.zeros(7)])
_FADINGS = np.concatenate([np.ones(9), 1 + np.geomspace(0.02, 10, 7)])
_CHECKED = 64  # rows between checks of the fixed steps against the solver


def predicted_states(
    system: System, log: Log, horizon: int, start: np.ndarray | None, first_scored: int
) -> tuple[np.ndarray, np.ndarray, Failure | None]:
    """Return the states, the inputs as they arrive, and the first failure of a scored row."""
    sampled, rows = sampled_for(system, log, _signal_sizes(system, log)), np.arange(len(log))
    if system.is_delayed:
        sampled, rows = delayed(sampled, delays_of(system))
    integrator, time = Integrator(system), log.time[0] + sampled.time
    usual = usual_states(system).centre if start is None else start
    states, failure = np.empty((len(log), len(usual))), None
    early = slice(rows[horizon - 1] + 1)  # no measurement is old enough for these
    states[:horizon] = integrator.advance(usual, _ending(sampled[early]), time[early])[0][
        rows[:horizon]
    ]
    estimates = _estimates(system, sampled, rows, horizon, start)
    for k, estimate in enumerate(estimates, horizon):
        stretch = slice(rows[k - horizon], rows[k] + 1)
        path, stopped = integrator.advance(estimate, _ending(sampled[stretch]), time[stretch])
        states[k] = path[-1]
        failure = failure or (stopped if k >= first_scored else None)
    return states, sampled.inputs[rows], failure


def _estimates(
    system: System, sampled: SampledLog, rows: np.ndarray, horizon: int, start: np.ndarray | None
) -> Iterator[np.ndarray]:
    """Yield the state at each of `rows` but the last `horizon`, given the measurements so far."""
    program, ranges = replace(program_for(system), delays=()), usual_states(system)
    constants, count, n = constants_of(system, program), len(_NOISES), len(ranges.size)
    nothing = Ranges.unbounded(np.empty(0), np.empty(0))
    problem = Problem(evaluator_for(program), constants, nothing, ranges, ())
    values, size, unit = np.tile(constants[:, None], 2 * count), ranges.size[:, None], np.eye(n)
    if start is None:
        start = Readout(system, program.parameters).guess(constants, sampled[:1], ranges.centre)
    states, covariances = np.tile(start[:, None], count), np.tile(unit, (count, 1, 1))
    ahead: deque[np.ndarray] = deque()  # each filter's predictions that are not yet due
    errors, best = np.zeros((2, len(program.residuals), count)), 0
    for k in range(len(rows) - horizon):
        row, following, end = rows[[k, k + 1, k + horizon]]
        if k % _CHECKED == 0:
            problem = _resolving(problem, sampled[row : row + _CHECKED // 4], states[:, best])
        evaluator, substeps, step = problem.evaluator, problem.substeps, sampled[row:following]

        due = ahead.popleft() if k >= horizon else states
        residuals = evaluator.run(
            values, np.hstack([states, due]), _ending(sampled[row : row + 1]), 1, "residuals"
        ).recorded[0]
        if k & (k - 1) == 0:  # at each power of 2, so that the start is forgotten
            errors[0], errors[1] = errors[1], 0
        # Errors one row ahead count too, since those far ahead overlap and so say less.
        errors[1] += residuals[:, :count] ** 2 + residuals[:, count:] ** 2
        totals = np.log(errors.sum(axis=0) + np.finfo(float).tiny).sum(axis=0)
        best = int(np.fmin(totals, np.inf).argmin())

        # All filters share the best one's slopes.
        tangents = np.column_stack([unit, states[:, best]])
        readings, moved = evaluator.differentiate(constants, tangents, step, substeps)
        slopes = np.nan_to_num(readings[: len(residuals), :n] * size.T, posinf=0, neginf=0)
        transition = np.nan_to_num(moved[:, :n] * size.T / size, posinf=0, neginf=0)
        gains, covariances = _updated(covariances, slopes)
        states = states - size * np.einsum("fxy,yf->xf", gains, residuals[:, :count])
        states = np.clip(states, ranges.lower[:, None], ranges.upper[:, None])
        yield states[:, best]

        _, final, path = evaluator.run(
            values[:, :count], states, sampled[row:end], substeps, "states"
        )
        ahead.append(final)
        states = path[following - row] if end > following else final
        covariances = _advanced(covariances, transition)
        if (lost := ~np.isfinite(states.sum(axis=0) + covariances.sum(axis=(1, 2)))).any():
            fresh = start if lost[best] else states[:, best]
            states, covariances[lost] = np.where(lost, fresh[:, None], states), unit


def _updated(covariances: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the Kalman gains and the new covariances. A missing measurement has no slope."""
    seen = slopes @ covariances
    gains = np.linalg.solve(seen @ slopes.T + _SENSOR * np.eye(len(slopes)), seen).mT
    kept = np.eye(slopes.shape[1]) - gains @ slopes  # Joseph's form stays positive definite
    return gains, kept @ covariances @ kept.mT + _SENSOR * gains @ gains.mT


def _advanced(covariances: np.ndarray, transition: np.ndarray) -> np.ndarray:
    grown = _FADINGS[:, None, None] * (transition @ covariances @ transition.T)
    grown += _NOISES[:, None, None] * np.eye(len(transition))
    # A state that nothing shows must not grow ever more uncertain.
    excess = np.sqrt(np.maximum(grown.diagonal(axis1=1, axis2=2) * _SENSOR, 1))
    return grown / excess[:, :, None] / excess[:, None, :]


def _resolving(problem: Problem, stretch: SampledLog, state: np.ndarray) -> Problem:
    """Take steps that are short enough here, as judged without a look at the measurements."""
    inputs, weights = stretch.inputs, stretch.weights
    blind = replace(stretch, samples=np.hstack([inputs, 0 * weights, 1 + 0 * weights]))
    trial = replace(problem, segments=(Segment(0, 0, 1, blind),))
    return trial.refined(state, share=1e-10, floor=0, or_adaptive=True)


def _ending(stretch: SampledLog) -> SampledLog:
    """Take no step after the last row."""
    steps, parts = np.append(stretch.steps[:-1], 0), np.append(stretch.parts[:-1], 1)
    return replace(stretch, steps=steps, parts=parts)


def _signal_sizes(system: System, log: Log) -> np.ndarray:
    """Take the ranges in training, or else how far the states' ranges move each signal."""
    ranges, inputs = usual_states(system), log.select([u.name for u in system.inputs])[0]
    places = ranges.centre + np.eye(len(ranges.size) + 1, len(ranges.size), -1) * ranges.size
    readings = NumpyFunctions(system).measured(places, inputs)
    moved = np.nan_to_num(np.linalg.norm(readings - readings[0], axis=0), posinf=0)
    spans = system.training.widths if system.training else {}
    return np.array([spans.get(y) or m or 1 for y, m in zip(system.measured, moved, strict=True)])
