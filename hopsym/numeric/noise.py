"""The noise model: each measured signal's residuals are an autoregression of its own.

Errors of simulation last many rows. Only what a residual adds to those before it, its innovation,
is news. A filter that takes residuals to innovations turns least squares into maximum likelihood.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dtbtrs
from scipy.sparse import csr_array

ORDER = 4
_LONGEST_GAP = 4  # usual steps between measurements. After a longer one, the noise starts afresh.
_LEAST_INNOVATION = 1e-10  # of the variance. Below it lie rounding and the integrator's error.


@dataclass(frozen=True, eq=False)
class Noise:
    filters: np.ndarray
    """(signals, rows, taps). Row k serves a residual that has only k before it."""

    @classmethod
    def fitted(
        cls, residuals: Sequence[np.ndarray], known: Sequence[np.ndarray], order: int, floor: float
    ) -> Self:
        """Fit filters whose innovations have variance 1, to each segment's (rows, signals).

        The `floor` is added to each signal's variance.
        """
        filters = []
        for j in range(residuals[0].shape[1]):
            runs = [_runs(mask[:, j]) for mask in known]
            series = [r[rows, j] for r, (rows, _) in zip(residuals, runs, strict=True)]
            ages = np.concatenate([age for _, age in runs])
            filters.append(_burg(np.concatenate(series), ages, order, floor))
        used = 1 + max(np.flatnonzero(np.any(filters, axis=(0, 1))))
        return cls(np.array(filters)[:, :used, :used])

    @property
    def is_white(self) -> bool:
        return self.filters.shape[-1] == 1

    @property
    def orders(self) -> np.ndarray:
        return np.count_nonzero(self.filters[:, -1, 1:], axis=1)

    @property
    def log_variance(self) -> np.ndarray:
        """That of each signal's innovations."""
        return -2 * np.log(self.filters[:, -1, 0])

    def scaled(self, factor: float) -> Self:
        return type(self)(factor * self.filters)

    def matrix(self, known: np.ndarray) -> csr_array:
        """Return the filters as a lower triangular matrix, for the flattened (rows, signals)."""
        signals, taps = known.shape[1], self.filters.shape[-1]
        entries = np.zeros((*known.shape, taps))
        columns = np.repeat(np.arange(known.size), taps).reshape(entries.shape)
        for j, filters in enumerate(self.filters):
            rows, ages = _runs(known[:, j])
            depths = np.minimum(ages, taps - 1)
            earlier = np.arange(len(rows))[:, None] - np.minimum(np.arange(taps), depths[:, None])
            entries[rows, j], columns[rows, j] = filters[depths], rows[earlier] * signals + j
        starts = taps * np.arange(known.size + 1)
        return csr_array((entries.ravel(), columns.ravel(), starts), (known.size, known.size))

    def by_innovation(self, table: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Turn the effects of each residual, a row for each, into those of each innovation."""
        table, taps = table.reshape(*known.shape, -1).copy(), self.filters.shape[-1]
        for j, filters in enumerate(self.filters):
            rows, ages = _runs(known[:, j])
            if len(rows):
                band = filters[np.minimum(ages, taps - 1), ::-1].T
                table[rows, j] = dtbtrs(band, table[rows, j])[0]
        return table.reshape(known.size, -1)


def _runs(known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that have a measurement, and how many precede each with no long gap."""
    rows = np.flatnonzero(known)
    gaps, count = np.diff(rows), np.arange(len(rows))
    is_first = np.append(True, gaps > _LONGEST_GAP * np.median(gaps) if len(gaps) else [])
    return rows, count - np.maximum.accumulate(count * is_first[: len(rows)].astype(int))


def _burg(values: np.ndarray, ages: np.ndarray, order: int, floor: float) -> np.ndarray:
    """Return the predictors of each order, by Burg's method. BIC says when to stop."""
    count = max(len(values), 1)
    whole = variance = values @ values / count + floor
    forward = backward = values
    ladder = [(np.eye(1, order + 1)[0], variance)]
    best, least = 0, np.log(variance)
    for k in range(1, order + 1):
        backward, used = np.roll(backward, 1), ages >= k
        f, b = forward[used], backward[used]
        white = 2 * len(f) * (floor + _LEAST_INNOVATION * whole) + 1e-300
        reflection = -2 * (f @ b) / (f @ f + b @ b + white)
        forward, backward = forward + reflection * backward, backward + reflection * forward
        taps = ladder[-1][0].copy()
        taps[: k + 1] += reflection * taps[k::-1]
        variance *= 1 - reflection**2
        ladder.append((taps, variance))
        if (criterion := np.log(variance) + k * np.log(count + 1) / count) < least:
            best, least = k, criterion
    chosen = (ladder[min(k, best)] for k in range(order + 1))
    return np.array([taps / np.sqrt(variance) for taps, variance in chosen])


def filtered(matrix: csr_array, blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Multiply by a banded lower triangular matrix, a block of rows at a time."""
    start, past = 0, None
    for block in blocks:
        if len(block) == matrix.shape[0]:
            yield matrix @ block
            return
        if past is None:
            firsts = matrix.indices[matrix.indptr[1:] - 1]
            past, reach = block[:0], int((np.arange(len(firsts)) - firsts).max())
        rows, stop = np.concatenate([past, block]), start + len(block)
        yield matrix[start:stop, stop - len(rows) : stop] @ rows
        start, past = stop, rows[max(len(rows) - reach, 0) :]
