"""Passing between floating-point arrays, which propose, and matrices of balls, which decide."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import arb, arb_mat
from numpy.typing import ArrayLike


def as_balls(array: ArrayLike) -> arb_mat:
    """Take floats as exact. A vector becomes a column."""
    floats = np.asarray(array, dtype=float)
    rows, columns = floats.shape if floats.ndim == 2 else (len(floats), 1)
    return arb_mat(rows, columns, floats.ravel().tolist())


def midpoints(matrix: arb_mat) -> np.ndarray:
    return np.fromiter(map(float, matrix.entries()), float).reshape(matrix.nrows(), matrix.ncols())


@dataclass(frozen=True)
class SparseBalls:
    """A matrix whose entries are exactly 0, but for those listed."""

    shape: tuple[int, int]
    entries: dict[tuple[int, int], arb]

    @cached_property
    def floats(self) -> np.ndarray:
        array = np.zeros(self.shape)
        for place, entry in self.entries.items():
            array[place] = float(entry)
        return array

    @cached_property
    def dense(self) -> arb_mat:
        matrix = arb_mat(*self.shape)
        for place, entry in self.entries.items():
            matrix[place] = entry
        return matrix

    @cached_property
    def is_diagonal(self) -> bool:
        """Whether it is square, with entries all along its diagonal and nowhere else."""
        rows, columns = self.shape
        return rows == columns == len(self.entries) and all(i == j for i, j in self.entries)


def power_of_two(sizes: ArrayLike) -> np.ndarray:
    """Round to factors by which floats scale exactly."""
    return np.exp2(np.round(np.log2(sizes)))


def balancing(matrix: np.ndarray) -> np.ndarray:
    """Return powers of two s for which `matrix * s / s[:, None]` has like rows and columns."""
    from scipy.linalg.lapack import dgebal

    return dgebal(matrix, scale=1, permute=0)[3]
