"""A log as evaluators take it, with the input between its samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsym.model.records import Hold

_MOST_PARTS = 2**16


@dataclass(frozen=True, eq=False)
class SampledLog:
    steps: np.ndarray
    """(rows,): the time to the next row."""
    curves: np.ndarray
    """(rows, inputs, 4): each input as a cubic in the fraction of the step, constant term first."""
    samples: np.ndarray
    """(rows, inputs + 2 * signals), laid out as `Program.sample`."""
    parts: np.ndarray
    """(rows,): how many usual steps each is long. A pause takes that many times the substeps."""

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.steps[rows], self.curves[rows], self.samples[rows], self.parts[rows])

    @property
    def inputs(self) -> np.ndarray:
        return self.samples[:, : self.curves.shape[1]]

    @property
    def weights(self) -> np.ndarray:
        return self.samples[:, (self.samples.shape[1] + self.curves.shape[1]) // 2 :]

    @property
    def measurements(self) -> np.ndarray:
        """(rows, signals), with NaN where there is none."""
        targets = self.samples[:, self.curves.shape[1] : -self.weights.shape[1]]
        return np.where(self.weights > 0, targets, np.nan)


def sample_log(
    time: np.ndarray,
    inputs: np.ndarray,
    holds: Sequence[Hold],
    measurements: np.ndarray,
    sizes: np.ndarray,
) -> SampledLog:
    """Residuals are divided by the signals' `sizes`. Each input has its own hold."""
    curves = np.zeros((*inputs.shape, 4))
    curves[:, :, 0] = inputs
    steps = np.diff(time)
    for index, hold in enumerate(holds):
        if hold == "linear":
            curves[:-1, index, 1] = np.diff(inputs[:, index])
        elif hold == "cubic" and len(steps):
            from scipy.interpolate import CubicSpline  # half a second to import

            spline = CubicSpline(time, inputs[:, index])
            curves[:-1, index] = spline.c[::-1].T * steps[:, None] ** np.arange(4)
    known = np.isfinite(measurements)
    samples = np.hstack([inputs, np.where(known, measurements, 0), known / sizes])
    steps = np.append(steps, 0.0)
    return SampledLog(steps, curves, np.ascontiguousarray(samples), parts_of(steps))


def parts_of(steps: np.ndarray) -> np.ndarray:
    return np.clip(np.round(steps / (np.median(steps) or 1)), 1, _MOST_PARTS)
