"""Responses to steps from rest, to levels across the range of the data."""

from typing import NamedTuple

import numpy as np

from hopsym.model.records import Span
from hopsym.training.validation.rig import Rig, Settling

_LEVELS = 5
_SAMPLES = 1000
_SETTLED = 0.02  # of the response's own size
_UNMOVED = 1e-6  # of a signal's range
_FEWEST_ROWS = 10


class StepResponses(NamedTuple):
    start: float
    """The input before the step, which comes at time 0."""
    levels: np.ndarray
    """The input after it."""
    time: np.ndarray
    """It starts with 0 and the dead time, at which the signal is still at rest."""
    values: np.ndarray
    """(samples, levels), with NaN from where a run fails."""


def step_responses(rig: Rig) -> dict[str, dict[str, StepResponses]]:
    """Return them by signal and input. A model with no rest or no states has none."""
    if not rig.system.states or rig.rest is None:
        return {}
    state = np.array([rig.rest[x] for x in rig.system.states], float)
    before = rig.signals(state, rig.held)
    found: dict[str, dict[str, StepResponses]] = {}
    moves = [(k, span, _levels(span, rig.held[k])) for k, span in rig.moved]
    tried = [rig.settle(state, rig.held_with(k, u)) for k, _, levels in moves for u in levels]
    delays = {u: delay or 0 for u, delay in rig.system.delays.items()}
    end = _length(rig, before, tried) + max(delays.values(), default=0)
    for k, span, levels in moves:
        delay = delays.get(span.name, 0)
        runs = [rig.run(state, rig.held_with(k, u), end - delay, _SAMPLES) for u in levels]
        time = np.r_[0, delay + np.r_[0, runs[0][0]]]
        values = np.stack([np.vstack([before, before, signals]) for _, signals, _ in runs], axis=2)
        for j, y in enumerate(rig.measured):
            responses = StepResponses(float(rig.held[k]), levels, time, values[:, j])
            found.setdefault(y.name, {})[span.name] = responses
    return found


def _levels(span: Span, start: float) -> np.ndarray:
    levels = np.linspace(span.min, span.max, _LEVELS)
    return np.delete(levels, abs(levels - start).argmin())


def _length(rig: Rig, before: np.ndarray, settlings: list[Settling]) -> float:
    """Show each signal until it has settled or, if it never does, has crossed its range."""
    needed = [_FEWEST_ROWS * rig.sample_time]
    for j, width in enumerate(rig.widths):
        crossings = []
        for time, signals, _, final in settlings:
            moved = abs(signals[:, j] - before[j])
            if np.isnan(final[j]):
                crossings.append(min([rig.duration, time[-1], *time[~(moved < width)][:1]]))
            else:
                allowed = _SETTLED * moved.max() + _UNMOVED * width
                needed += list(1.3 * time[abs(signals[:, j] - final[j]) > allowed][-1:])
        needed.append(min(crossings, default=0))
    return max(needed)
