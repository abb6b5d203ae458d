"""The residuals' correlation with their own past and with the inputs. Lags count rows."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from hopsym.numeric.simulation import Simulation

LAGS = 25
RISK = 0.01
"""The chance that one lag of unrelated signals leaves its band."""

_FEWEST = 20  # measurements
_EXACT = 1e-6  # of a signal's range; smaller residuals are the solver's and the trainer's


class Correlation(NamedTuple):
    lags: np.ndarray
    """At a positive lag, the residual is the later of the two."""
    values: np.ndarray
    """NaN where gaps leave too few pairs."""
    deviation: np.ndarray
    """The standard deviation of each value, if the signals are unrelated."""

    @property
    def band(self) -> np.ndarray:
        """The half-width within which each value then stays with a chance of 99%."""
        return self.limit(1)

    def limit(self, tests: int) -> np.ndarray:
        """Return the half-width that so many values all keep to, by Bonferroni's inequality."""
        return NormalDist().inv_cdf(1 - RISK / 2 / tests) * self.deviation


def residuals_of(runs: Sequence[Simulation], name: str) -> list[np.ndarray]:
    """Return measurement less model for each run, with NaN in the rows that are not scored."""
    errors = [run.log[name] - run.response[name] for run in runs]
    for run, error in zip(runs, errors, strict=True):
        error[: run.warmup] = np.nan
    return errors


def correlations(
    runs: Sequence[Simulation], inputs: Sequence[str]
) -> tuple[dict[str, Correlation], dict[str, dict[str, Correlation]]]:
    """Return each measured signal's autocorrelation, and its correlation with each moving input."""
    drives = {u: _Signal.of([run.log[u] for run in runs]) for u in inputs}
    own, crossed = {}, {}
    for name in runs[0].system.measured:
        residual = _Signal.of(residuals_of(runs, name))
        measured = np.concatenate([run.log[name] for run in runs])
        if residual and residual.size > _EXACT * (np.nanmax(measured) - np.nanmin(measured)):
            lags = min(LAGS, residual.rows // 4)
            if np.isfinite((found := _auto(residual, lags)).values).any():
                own[name] = found
            crossed[name] = {u: _cross(residual, v, lags) for u, v in drives.items() if v}
    return own, crossed


class _Signal(NamedTuple):
    """A signal through all logs, with mean 0 and variance 1, and 0 in gaps and between logs."""

    values: np.ndarray
    known: np.ndarray
    rows: int
    size: float
    power: np.ndarray
    """The transform of its products with itself at every lag."""

    @classmethod
    def of(cls, logs: Sequence[np.ndarray]) -> "_Signal | None":
        whole = np.concatenate([np.pad(log, (0, LAGS), constant_values=np.nan) for log in logs])
        known = np.isfinite(whole)
        seen = whole[known]
        if len(seen) < _FEWEST or not (reach := np.ptp(seen)):
            return None
        size = reach * np.std(seen / reach)  # the squares of a run that drifted may overflow
        values = np.where(known, (whole - seen.mean()) / size, 0)
        length = min(k << (2 * len(whole) // k).bit_length() for k in (2, 6, 10))
        spectrum = np.fft.rfft(values, length)
        power = spectrum.real**2 + spectrum.imag**2
        power[1:-1] *= 2**0.5  # each stands for its mirror image too, in a product of two powers
        return cls(values, known, len(seen), size, power / length**0.5)


def _auto(residual: _Signal, most: int) -> Correlation:
    lags, e, known = np.arange(1, most + 1), residual.values, residual.known
    pairs = np.array([np.count_nonzero(known[k:] & known[:-k]) for k in lags], float)
    pairs[pairs < _FEWEST / 2] = np.nan
    return Correlation(lags, np.array([e[k:] @ e[:-k] for k in lags]) / pairs, pairs**-0.5)


def _cross(residual: _Signal, drive: _Signal, most: int) -> Correlation:
    """The variance is Bartlett's: the sum of the product of both autocorrelations.

    It runs over every lag, since a sum cut short gives slow signals far too narrow a band.
    """
    lags, e, u = np.arange(-most, most + 1), residual.values, drive.values
    sums = np.array([e[k:] @ u[: len(u) - k] if k >= 0 else e[:k] @ u[-k:] for k in lags])
    deviation = np.sqrt(residual.power @ drive.power / drive.rows) / residual.rows
    return Correlation(lags, sums / residual.rows, np.full(len(lags), deviation))
