"""Reading a certificate's numbers. Nothing here trusts a solver, and its floats count as exact."""

import numpy as np

from hopsym.certificates.check import lmis
from hopsym.certificates.check.lmis import BallMatrix
from hopsym.rigour.arrays import as_balls
from hopsym.rigour.definite import is_positive_definite
from hopsym.rigour.lure import LureField
from hopsym.rigour.verdicts import Evidence

LOCALLY_STABLE, STABLE, CONTRACTING = CLAIMS = ("locally stable", "stable", "contracting")


class MalformedError(Exception):
    """Some number that the test needs is absent, of the wrong shape or of the wrong sign."""


def numbers(evidence: Evidence, name: str, *shape: int) -> np.ndarray:
    try:
        array = np.asarray(evidence[name], dtype=float)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise MalformedError from None
    if array.shape != shape or not np.isfinite(array).all():
        raise MalformedError
    return array


def lyapunov_form(certificate: Evidence, size: int) -> BallMatrix:
    """Return the symmetric part of P, once it is proved positive definite."""
    P = as_balls(numbers(certificate, "P", size, size))
    if not is_positive_definite(P):
        raise MalformedError
    return BallMatrix((P + P.transpose()) / 2)


def multiplier(certificate: Evidence, name: str, size: int, *, signed: bool = False) -> BallMatrix:
    """Only a diagonal is read: a multiplier that couples neurons certifies unstable networks."""
    entries = numbers(certificate, name, size)
    if not signed and (entries < 0).any():
        raise MalformedError
    return _diagonal(entries)


def loop_balls(lure: LureField) -> tuple[BallMatrix, BallMatrix, BallMatrix]:
    return BallMatrix(lure.A.dense), BallMatrix(lure.B.dense), BallMatrix(lure.C.dense)


def sector_balls(
    lure: LureField, lower: np.ndarray, upper: np.ndarray
) -> tuple[BallMatrix, BallMatrix, BallMatrix]:
    """Enclose the loop whose neurons' slopes lie between these bounds."""
    return lmis.in_sector(*loop_balls(lure), _diagonal(lower), _diagonal(upper))


def is_negative(inequality: BallMatrix) -> bool:
    return is_positive_definite(-inequality.matrix)


def _diagonal(entries: np.ndarray) -> BallMatrix:
    return BallMatrix(as_balls(np.diag(entries)))
