"""The matrix inequalities for z' = A z + B p, p = S C z, with S diagonal and between 0 and 1.

Here z is the difference of two trajectories, and p that of their neurons' outputs. Each function
returns a symmetric matrix that must be negative definite, for a symmetric P > 0 and diagonal
multipliers T ≥ 0, D ≥ 0 and L. Each is written once, for three kinds of matrix: cvxpy's expressions
(the solver), `BallMatrix` (the check), and stacks of numpy arrays (training).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from flint import arb_mat

Matrix = Any


def circle(A: Matrix, B: Matrix, C: Matrix, P: Matrix, T: Matrix, rate: float = 0.0) -> Matrix:
    """Contraction: along any two trajectories, zᵀ P z decays faster than exp(-2 rate t).

    Examples
    --------
    >>> one = np.eye(1)
    >>> circle(-one, one / 2, one, P=2 * one, T=one)
    array([[-4.,  2.],
           [ 2., -2.]])
    """
    flow = P @ A + P * rate if rate else P @ A
    return _symmetric([[_he(flow), P @ B + _t(C) @ T], [T * -2]])


def popov(A: Matrix, B: Matrix, C: Matrix, P: Matrix, T: Matrix, L: Matrix) -> Matrix:
    """One global attractor for each constant input: zᵀ P z + 2 Σ Lᵢᵢ ∫ pᵢ d(Cz)ᵢ decreases.

    L may have either sign, and a hardening spring needs a negative one. That function is still
    positive: it is zᵀ Q z, with Q = P + Cᵀ L S C for some slopes S. The inequality gives
    He(Q (A + B S C)) < 0 for every S, so no Q is singular, and all are definite like P at S = 0.
    """
    LC = L @ C
    return _symmetric([[_he(P @ A), P @ B + _t(LC @ A) + _t(C) @ T], [_he(LC @ B) + T * -2]])


def diagonal(A: Matrix, B: Matrix, C: Matrix, D: Matrix) -> Matrix:
    """One global attractor, for diagonal A < 0 and diagonal C: 2 Σ Dᵢᵢ ∫ pᵢ d(Cz)ᵢ decreases."""
    return _he(D @ (A + C @ B))


def gain(
    loop: Sequence[Matrix], ports: Sequence[Matrix], P: Matrix, T: Matrix, bound: Matrix
) -> Matrix:
    """With `bound` = g I, the incremental L2 gain from u to y is below √g.

    The `ports` are F, G, H, J and D: u adds F u to z' and G u to C z, and y = H z + J p + D u.
    """
    (A, B, C), (F, G, H, J, D) = loop, ports
    return _symmetric(
        [
            [_he(P @ A) + _t(H) @ H, P @ B + _t(C) @ T + _t(H) @ J, P @ F + _t(H) @ D],
            [T * -2 + _t(J) @ J, T @ G + _t(J) @ D],
            [bound * -1 + _t(D) @ D],
        ]
    )


def in_sector(
    A: Matrix, B: Matrix, C: Matrix, lower: Matrix, upper: Matrix
) -> tuple[Matrix, Matrix, Matrix]:
    """Return the loop whose slopes run from 0 to 1 as S runs between two diagonal matrices."""
    return A + B @ lower @ C, B @ (upper + lower * -1), C


@dataclass(frozen=True)
class BallMatrix:
    """A matrix of balls with numpy's operators, since flint spells the product `*`."""

    matrix: arb_mat

    def __add__(self, other: "BallMatrix") -> "BallMatrix":
        return BallMatrix(self.matrix + other.matrix)

    def __matmul__(self, other: "BallMatrix") -> "BallMatrix":
        return BallMatrix(self.matrix * other.matrix)

    def __mul__(self, factor: float) -> "BallMatrix":
        return BallMatrix(self.matrix * factor)

    @property
    def T(self) -> "BallMatrix":
        return BallMatrix(self.matrix.transpose())


def _t(matrix: Matrix) -> Matrix:
    return matrix.mT if isinstance(matrix, np.ndarray) else matrix.T


def _he(matrix: Matrix) -> Matrix:
    return matrix + _t(matrix)


def _symmetric(upper: list[list[Matrix]]) -> Matrix:
    """Assemble a symmetric matrix from its blocks on and above the diagonal."""
    rows = [[_t(upper[j][i - j]) for j in range(i)] + row for i, row in enumerate(upper)]
    blocks = list(chain(*upper))
    if all(isinstance(block, np.ndarray) for block in blocks):
        batch = np.broadcast_shapes(*(block.shape[:-2] for block in blocks))
        return np.block([[np.broadcast_to(b, batch + b.shape[-2:]) for b in row] for row in rows])
    if isinstance(blocks[0], BallMatrix):
        strips = (zip(*(block.matrix.tolist() for block in row), strict=True) for row in rows)
        return BallMatrix(arb_mat([list(chain(*pieces)) for pieces in chain(*strips)]))
    import cvxpy

    return cvxpy.bmat(rows)
