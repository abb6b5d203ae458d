"""A quadratic model of an objective, and its damped minimum."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

Solve = Callable[[np.ndarray], np.ndarray]


class Quadratic(NamedTuple):
    """A change of about 2 gradient @ step + step @ hessian @ step.

    The Hessian is diag(diagonal) + rowsᵀ rows + gram. Where the rows are few and there is no
    `gram`, it is never formed.
    """

    gradient: np.ndarray
    diagonal: np.ndarray | float = 0.0
    rows: tuple[np.ndarray, ...] = ()
    gram: np.ndarray | float = 0.0
    second_order: Callable[[np.ndarray], np.ndarray] = np.zeros_like
    """For each of some steps, the gradient that is due to what the model leaves out."""

    def plus(self, other: "Quadratic") -> "Quadratic":
        return Quadratic(
            self.gradient + other.gradient,
            self.diagonal + other.diagonal,
            (*self.rows, *other.rows),
            self.gram + other.gram,
            lambda steps: self.second_order(steps) + other.second_order(steps),
        )

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(sum(map(np.sum, (self.gradient, self.gram, *self.rows)))))

    @property
    def hessian(self) -> np.ndarray:
        hessian = np.diag(self.diagonal + 0 * self.gradient) + self.gram
        for rows in self.rows:
            hessian += rows.T @ rows
        return hessian

    def solver(self, unit: np.ndarray) -> Callable[[float], Solve]:
        """For a damping, solve (H + damping I) x = b, with H the Hessian in these units."""
        if np.ndim(self.gram) or not is_wide(sum(map(len, self.rows)), len(unit)):
            hessian = self.hessian * unit * unit[:, None]
            return lambda damping: _cholesky(hessian.copy(), damping)
        rows, diagonal = np.vstack(self.rows) * unit, self.diagonal * unit**2

        def by_woodbury(damping: float) -> Solve:
            root = np.sqrt(diagonal + damping)
            scaled = rows / root
            small = _cholesky(scaled @ scaled.T, 1)
            return lambda b: (b / root - small(scaled @ (b / root)) @ scaled) / root

        return by_woodbury


def is_wide(rows: int, unknowns: int) -> bool:
    """Say whether a system with an equation for each row is the cheaper to solve."""
    return 2 * rows < unknowns


def _cholesky(matrix: np.ndarray, shift: float) -> Solve:
    """Overwrite the matrix. If rounding leaves it indefinite, every solution is 0."""
    matrix.flat[:: len(matrix) + 1] += shift
    factor, failed = dpotrf(matrix.T, overwrite_a=True, clean=False)
    return np.zeros_like if failed else lambda b: dpotrs(factor, b)[0]
