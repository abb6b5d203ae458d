"""The checks of global certificates, in ball arithmetic and against the model's own numbers.

Nothing here trusts a solver. A certificate's floats are taken as exact.
"""

from collections.abc import Iterable

import numpy as np
from flint import arb, arb_mat

from hopsym.certificates import lmis
from hopsym.certificates.findings import Evidence
from hopsym.certificates.lmis import Balls
from hopsym.rigour.arrays import as_balls
from hopsym.rigour.definite import is_positive_definite
from hopsym.rigour.lure import Lure

CONTRACTION_TESTS = ("M-matrix", "log-norm", "circle")


class MalformedError(Exception):
    """Some number that the test needs is absent, of the wrong shape or of the wrong sign."""


def certifies(lure: Lure, certificate: Evidence) -> bool:
    """Say whether the certificate passes the test that it names."""
    try:
        return _certifies(lure, certificate)
    except MalformedError:
        return False


def _certifies(lure: Lure, certificate: Evidence) -> bool:
    (n, m), test = lure.B.shape, certificate.get("test")
    if test == "M-matrix":
        return _shrinks_weighted_sum(lure, numbers(certificate, "v", n))
    if test == "diagonal":
        D = multiplier(certificate, "D", m)
        return lure.is_simple and is_negative(lmis.diagonal(*loop_balls(lure), D))
    P, T = form(certificate, n), multiplier(certificate, "T", m)
    if test in ("log-norm", "circle"):
        rate = float(numbers({"rate": 0} | dict(certificate), "rate"))
        return rate >= 0 and is_negative(lmis.circle(*loop_balls(lure), P, T, rate))
    if test == "Popov":
        L = multiplier(certificate, "L", m, signed=True)
        return is_negative(lmis.popov(*loop_balls(lure), P, T, L))
    return False


def numbers(evidence: Evidence, name: str, *shape: int) -> np.ndarray:
    try:
        array = np.asarray(evidence[name], dtype=float)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise MalformedError from None
    if array.shape != shape or not np.isfinite(array).all():
        raise MalformedError
    return array


def form(certificate: Evidence, size: int) -> Balls:
    """Return the symmetric part of P, once it is proved positive definite."""
    P = as_balls(numbers(certificate, "P", size, size))
    if not is_positive_definite(P):
        raise MalformedError
    return Balls((P + P.transpose()) / 2)


def multiplier(certificate: Evidence, name: str, size: int, *, signed: bool = False) -> Balls:
    """Only a diagonal is read: a multiplier that couples neurons certifies unstable networks."""
    entries = numbers(certificate, name, size)
    if not signed and (entries < 0).any():
        raise MalformedError
    return _diagonal(entries)


def loop_balls(lure: Lure) -> tuple[Balls, Balls, Balls]:
    return Balls(lure.A.dense), Balls(lure.B.dense), Balls(lure.C.dense)


def sector_balls(lure: Lure, lower: np.ndarray, upper: np.ndarray) -> tuple[Balls, Balls, Balls]:
    """Enclose the loop whose neurons' slopes lie between these bounds."""
    return lmis.in_sector(*loop_balls(lure), _diagonal(lower), _diagonal(upper))


def is_negative(inequality: Balls) -> bool:
    return is_positive_definite(-inequality.matrix)


def _diagonal(entries: np.ndarray) -> Balls:
    return Balls(as_balls(np.diag(entries)))


def _shrinks_weighted_sum(lure: Lure, v: np.ndarray) -> bool:
    """Prove that Σ vᵢ |zᵢ| decreases, whatever the neurons' slopes."""
    if not (v > 0).all():
        return False
    weights = [arb(weight) for weight in v.tolist()]
    A, B, C = lure.A, lure.B, lure.C
    if C.is_diagonal:  # column j of the Jacobian is affine in slope j, so the two ends suffice
        steep = dict(A.entries)
        for (i, j), weight in B.entries.items():
            steep[i, j] = steep.get((i, j), 0) + weight * C.entries[j, j]
        vertices = (_column_growth(vertex.items(), weights) for vertex in (A.entries, steep))
        return all(growth < 0 for vertex in vertices for growth in vertex)
    middle = (A.dense + B.dense * C.dense / 2).tolist()
    entries = (((i, j), entry) for i, row in enumerate(middle) for j, entry in enumerate(row))
    spread = arb_mat([weights]) * _absolute(B.dense) * _absolute(C.dense) / 2
    columns = zip(_column_growth(entries, weights), spread.entries(), strict=True)
    return all(growth + most < 0 for growth, most in columns)


def _column_growth(entries: Iterable[tuple[tuple[int, int], arb]], v: list[arb]) -> list[arb]:
    growth = [arb(0)] * len(v)
    for (i, j), entry in entries:
        growth[j] = growth[j] + v[i] * (entry if i == j else abs(entry))
    return growth


def _absolute(matrix: arb_mat) -> arb_mat:
    return arb_mat(matrix.nrows(), matrix.ncols(), [abs(entry) for entry in matrix.entries()])
