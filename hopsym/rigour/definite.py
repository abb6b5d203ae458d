"""Proofs that a matrix is positive definite. Floating-point tests accept some that are not."""

import numpy as np
from flint import arb_mat

from hopsym.rigour.arrays import as_balls, midpoints


def is_positive_definite(matrix: arb_mat) -> bool:
    """Prove that vᵀ M v > 0 for each M in the ball and each v ≠ 0. False means not proved.

    X, the inverse of a floating-point Cholesky factor, makes X M Xᵀ nearly the identity. Any X
    would be sound: a symmetric matrix whose diagonal dominates its rows is positive definite.

    Examples
    --------
    >>> is_positive_definite(arb_mat([[1, 1], [1, 1 + 1e-12]]))
    True
    >>> is_positive_definite(arb_mat([[1, 1], [1, 1]]))
    False
    """
    symmetric = matrix + matrix.transpose()
    factor = cholesky(midpoints(symmetric))
    if factor is None:
        return False
    # Rows of one size, so that the inverse is as accurate for badly scaled matrices.
    sizes = np.linalg.norm(factor, axis=1)
    X = as_balls(np.tril(np.linalg.inv(factor / sizes[:, None])) / sizes)
    rows = (X * symmetric * X.transpose()).tolist()
    return all(row[i] > sum(map(abs, row[:i] + row[i + 1 :])) for i, row in enumerate(rows))


def cholesky(matrices: np.ndarray) -> np.ndarray | None:
    """Return the lower factors if the matrices look positive definite. This proves nothing."""
    if not np.isfinite(matrices).all():
        return None
    try:
        return np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        return None
