"""The transmission zeros of a linearisation of any shape, exactly."""

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from hopsym.model.system import System
from hopsym.operating_point.point import Values
from hopsym.symbolic.calculus import jacobian
from hopsym.symbolic.walk import substitute_matrix

_MOST_STATES = 40

Pencil = tuple[DomainMatrix, DomainMatrix, DomainMatrix, DomainMatrix]
"""A, B, C and D."""


def transmission_matrix(system: System, point: Values) -> tuple[sp.Matrix, bool] | None:
    """Return a matrix whose eigenvalues are the zeros, and whether the system is linear.

    Such zeros vanish under the least change, so the slopes must be rational, or None is returned.

    Examples
    --------
    >>> import hopsym as hs
    >>> tall = hs.equations({"a": "b", "b": "u - a"}, outputs={"y": "b - 3*a", "z": "6*a - 2*b"})
    >>> transmission_matrix(tall, {})
    (Matrix([[3]]), True)
    """
    n = len(system.states)
    if n > _MOST_STATES or not system.controls or system.unvalued:
        return None
    rows = system.valued([*system.equations.dynamics, *system.outputs.values()])
    slopes = jacobian(rows, (*system.states, *system.controls))
    is_linear = not slopes.free_symbols and not any(row.has(sp.sign) for row in rows)
    slopes = substitute_matrix(slopes, point)
    if not all(entry.is_Rational for entry in slopes.values()):
        return None
    M = DomainMatrix.from_Matrix(slopes).convert_to(sp.QQ)
    pencil = _reduced((M[:n, :n], M[:n, n:], M[n:, :n], M[n:, n:]))
    A, C, B, D = (block.transpose() for block in pencil)
    A, B, C, D = _reduced((A, B, C, D))
    return (A - B * D.inv() * C if D.shape[0] else A).to_Matrix(), is_linear


def _reduced(pencil: Pencil) -> Pencil:
    """Remove the states that resting outputs pin, until D has full row rank."""
    A, B, C, D = pencil
    while True:
        inputs = D.shape[1]
        echelon, pivots = D.hstack(C).rref()
        free, rank = sum(column < inputs for column in pivots), len(pivots)
        D, C, pinned = echelon[:free, :inputs], echelon[:free, inputs:], echelon[free:rank, inputs:]
        if free == rank:
            return A, B, C, D
        kept = [j for j in range(A.shape[0]) if j + inputs not in pivots]
        basis = pinned.nullspace_from_rref().transpose()
        # What pins the states must stay at rest, so its rate becomes an output.
        C, D = (C * basis).vstack(pinned * A * basis), D.vstack(pinned * B)
        A, B = (M.extract(kept, range(M.shape[1])) for M in (A * basis, B))
