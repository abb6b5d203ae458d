"""The checks of the tests that hold for all states and inputs of a continuous network."""

from collections.abc import Iterable

import numpy as np
from flint import arb, arb_mat

from hopsym.certificates.check import lmis
from hopsym.certificates.check.evidence import (
    CONTRACTING,
    MalformedError,
    is_negative,
    loop_balls,
    lyapunov_form,
    multiplier,
    numbers,
)
from hopsym.certificates.check.sweep import SWEEP, certifies_sweep
from hopsym.rigour.lure import LureField
from hopsym.rigour.verdicts import PROVED, UNKNOWN, Evidence, Finding

CONTRACTION_TESTS = ("M-matrix", "log-norm", "circle")

_TITLES = {
    "M-matrix": "the M-matrix test",
    "log-norm": "the log-norm test",
    "circle": "the circle criterion",
    "diagonal": "diagonal stability",
    "Popov": "the Popov criterion",
    SWEEP: "the Popov criterion, on one range of the input at a time",
}


def judge_certificate(lure: LureField, claim: str, certificate: Evidence) -> Finding:
    test = certificate.get("test")
    if (claim != CONTRACTING or test in CONTRACTION_TESTS) and certifies(lure, certificate):
        return Finding(PROVED, claim, f"by {_TITLES[certificate['test']]}", certificate)
    return Finding(UNKNOWN, claim, "the certificate does not pass")


def certifies(lure: LureField, certificate: Evidence) -> bool:
    """Say whether the certificate passes the test that it names."""
    try:
        return _certifies(lure, certificate)
    except MalformedError:
        return False


def _certifies(lure: LureField, certificate: Evidence) -> bool:
    (n, m), test = lure.B.shape, certificate.get("test")
    if test == SWEEP:
        return certifies_sweep(lure, certificate)
    if test == "M-matrix":
        return _shrinks_weighted_sum(lure, numbers(certificate, "v", n))
    if test == "diagonal":
        D = multiplier(certificate, "D", m)
        return lure.is_simple and is_negative(lmis.diagonal(*loop_balls(lure), D))
    P, T = lyapunov_form(certificate, n), multiplier(certificate, "T", m)
    if test in ("log-norm", "circle"):
        rate = float(numbers({"rate": 0} | dict(certificate), "rate"))
        return rate >= 0 and is_negative(lmis.circle(*loop_balls(lure), P, T, rate))
    if test == "Popov":
        L = multiplier(certificate, "L", m, signed=True)
        return is_negative(lmis.popov(*loop_balls(lure), P, T, L))
    return False


def _shrinks_weighted_sum(lure: LureField, v: np.ndarray) -> bool:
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
