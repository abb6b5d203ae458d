"""A log as evaluators take it, with the input between its samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hopsym.model.records import Hold

_MOST_PARTS = 2**16


@dataclass(frozen=True, eq=False)
class SampledLog:
    time: np.ndarray
    """(rows,): since the log began."""
    steps: np.ndarray
    """(rows,): the time to the next row."""
    curves: np.ndarray
    """(rows, inputs, 4): each input as a cubic in the fraction of the step, constant term first."""
    samples: np.ndarray
    """(rows, inputs + 2 * signals), laid out as `Program.sample`."""
    parts: np.ndarray
    """(rows,): how many usual steps each is long. A pause takes that many times the substeps."""

    whole: "SampledLog | None" = None
    """The log that this is a part of, where a late input finds its past."""

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        arrays = (self.time, self.steps, self.curves, self.samples, self.parts)
        time, steps, curves, samples, parts = (array[rows] for array in arrays)
        return type(self)(time, steps, curves, samples, parts, self.whole or self)

    @cached_property
    def usual_step(self) -> float:
        return float(np.median(self.steps[: max(len(self) - 1, 1)]))

    @cached_property
    def changes(self) -> np.ndarray:
        """The times at which some input does not simply stay as it was."""
        levels = self.curves[..., 0]
        curved = np.count_nonzero(self.curves[..., 1:], axis=(1, 2)) > 0
        jumps = (levels != np.roll(levels, 1, axis=0)).any(axis=1)
        jumps[0] = True  # from before the log
        return self.time[jumps | curved | np.append(False, curved[:-1])]

    @cached_property
    def held_first(self) -> "SampledLog":
        """One usual step of the first row's inputs, with nothing measured."""
        curves, samples = np.zeros_like(self.curves[:1]), np.zeros_like(self.samples[:1])
        curves[..., 0] = samples[:, : curves.shape[1]] = self.inputs[0]
        return SampledLog(np.zeros(1), np.array([self.usual_step]), curves, samples, np.ones(1))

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
        if hold == "backward":
            curves[:-1, index, 0] = inputs[1:, index]
        elif hold == "linear":
            curves[:-1, index, 1] = np.diff(inputs[:, index])
        elif hold == "cubic" and len(steps):
            from scipy.interpolate import CubicSpline  # half a second to import

            spline = CubicSpline(time, inputs[:, index])
            curves[:-1, index] = spline.c[::-1].T * steps[:, None] ** np.arange(4)
    known = np.isfinite(measurements)
    samples = np.hstack([inputs, np.where(known, measurements, 0), known / sizes])
    steps = np.append(steps, 0.0)
    return SampledLog(time - time[0], steps, curves, np.ascontiguousarray(samples), parts_of(steps))


def parts_of(steps: np.ndarray, usual: float = 0.0) -> np.ndarray:
    return np.clip(np.round(steps / (usual or np.median(steps) or 1)), 1, _MOST_PARTS)
