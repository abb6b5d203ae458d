"""Bands about a free run, from the residuals in training, and how they held on the test logs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hopsym.numeric.simulation import Simulation
from hopsym.training.validation.correlation import residuals_of
from hopsym.training.validation.rig import Rig

LEVEL = 0.95
_LEAST_COVERAGE = 0.8
_FEWEST = 40  # measurements, of which two then lie outside
_MARGIN = 0.1  # of a range in training, as in a run's notes
_FORGOTTEN = 0.02  # of a signal's range


class Band(NamedTuple):
    half_width: float
    """95% of the residuals in training are smaller."""
    coverage: float | None
    """The share of the test logs' measurements within it, of those in `familiar_rows`."""

    @property
    def is_trusted(self) -> bool:
        return self.coverage is None or self.coverage >= _LEAST_COVERAGE


def prediction_bands(rig: Rig, tests: Sequence[Simulation]) -> dict[str, Band]:
    """Return one for each signal that forgets its start. Any other's error grows with time."""
    if any(run.failure for run in rig.runs):
        return {}
    low, high = (rig.settle(start, rig.held).final for start in rig.extremes)
    familiar, bands = [familiar_rows(rig, run) for run in tests], {}
    for y, forgets in zip(rig.measured, abs(high - low) < _FORGOTTEN * rig.widths, strict=True):
        trained = _sizes(residuals_of(rig.runs, y.name))
        if forgets and len(trained) >= _FEWEST:
            half_width = float(np.quantile(trained, LEVEL))
            pairs = zip(residuals_of(tests, y.name), familiar, strict=True)
            tested = _sizes([errors[rows] for errors, rows in pairs])
            coverage = float(np.mean(tested <= half_width)) if len(tested) else None
            bands[y.name] = Band(half_width, coverage)
    return bands


def familiar_rows(rig: Rig, run: Simulation) -> np.ndarray:
    """Mark the rows in which the inputs and states are in their ranges in training.

    The states remember an input that was out of range, after it has come back.
    """
    inputs = [u.name for u in run.system.inputs if u != run.system.clock]
    familiar = run.time < (run.failure.time if run.failure else np.inf)
    for part in (lambda r: r.log.select(inputs), lambda r: r.states):
        low = np.min([part(trained).min(axis=0) for trained in rig.runs], axis=0)
        high = np.max([part(trained).max(axis=0) for trained in rig.runs], axis=0)
        margin, values = _MARGIN * (high - low), part(run)
        familiar &= ((low - margin <= values) & (values <= high + margin)).all(axis=1)
    return familiar


def _sizes(errors: Sequence[np.ndarray]) -> np.ndarray:
    whole = np.concatenate([np.empty(0), *errors])
    return abs(whole[np.isfinite(whole)])
