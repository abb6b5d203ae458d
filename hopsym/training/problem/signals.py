"""The sizes and the time scale of the training data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hopsym.errors import InputError, listing
from hopsym.logs.log import Log
from hopsym.model.records import Span
from hopsym.model.system import System

_LARGEST = 1e100  # whose square, summed over a log, is still a double
_SEPARATION = 12


@dataclass(frozen=True, eq=False)
class Signals:
    spans: dict[str, Span]
    """The inputs, then the measured signals."""
    deviations: dict[str, float]
    """Standard deviations. A constant input has its own size instead, or 1."""
    step: float
    """The median time between rows."""
    duration: float
    """That of the longest log."""
    rate: float
    """One over the time in which the fastest measured signal loses half its correlation."""
    trending: bool
    """Whether they follow a slow trend in quick steps. Then the steps give the rate."""
    notes: tuple[str, ...]

    def means(self, names: Sequence[str]) -> np.ndarray:
        return np.array([self.spans[name].mean for name in names])

    def sizes(self, names: Sequence[str]) -> np.ndarray:
        return np.array([self.deviations[name] for name in names])

    def spreads(self, names: Sequence[str]) -> np.ndarray:
        return np.array([self.spans[name].width for name in names])


def describe(system: System, logs: Sequence[Log]) -> Signals:
    for log in logs:
        if len(log) < 2:
            raise InputError(f"{log.source}: one row is too few to fit.")
    spans, deviations, notes = {}, {}, []
    for name in (*(u.name for u in system.inputs), *system.measured):
        values = np.concatenate([log[name] for log in logs])
        values = values[np.isfinite(values)]
        span = spans[name] = span_of(name, values)
        if max(-span.min, span.max) > _LARGEST:
            raise InputError(f"{name} has values beyond {_LARGEST:g}. Log it in larger units.")
        deviations[name] = float(values.std())
        if span.min == span.max:
            place = listing(log.source for log in logs)
            if name in system.measured:
                raise InputError(f"{place}: {name} is always {span.min:g}, so nothing can fit it.")
            notes.append(f"{place}: {name} is always {span.min:g}, so its effect is not learned.")
            deviations[name] = abs(span.min) or 1.0
    step = float(f"{np.median(np.concatenate([np.diff(log.time) for log in logs])):.10g}")
    longest = max(logs, key=len)
    measured = [filled(longest.time, longest[name]) for name in system.measured]
    lag = min(_half_life(_correlations(values)) for values in measured)
    quick = min(_half_life_of_changes(values, max(lag // 256, 1)) for values in measured)
    trending = _SEPARATION * quick < lag
    rate = 1 / (step * (2 * quick if trending else lag))
    return Signals(
        spans, deviations, step, float(np.ptp(longest.time)), rate, trending, tuple(notes)
    )


def span_of(name: str, values: np.ndarray) -> Span:
    lowest, highest = float(values.min()) + 0, float(values.max()) + 0  # never -0
    return Span(name, lowest, float(np.clip(values.mean(), lowest, highest)), highest)


def filled(time: np.ndarray, values: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    """Bridge the gaps in a signal by straight lines."""
    known = np.isfinite(values)
    if not known.any():
        return np.full(len(time), otherwise)
    return np.interp(time, time[known], values[known])


def _correlations(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean()
    return np.fft.irfft(np.abs(np.fft.rfft(centred, 2 * len(centred))) ** 2)


def _half_life(correlations: np.ndarray) -> int:
    return max(int(np.argmax(correlations <= correlations[0] / 2)), 1)


def _half_life_of_changes(values: np.ndarray, stride: int) -> float:
    """Return infinity if the changes are mostly noise, which shows only at the first two lags."""
    changes = np.diff(values[::stride])
    if len(changes) < 16 or (correlations := _correlations(changes))[2] <= correlations[0] / 5:
        return np.inf
    return stride * (2 + _half_life(correlations[2:]))
