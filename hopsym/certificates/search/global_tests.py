"""Proposals for the sufficient tests of continuous networks, from the cheapest to the strongest."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from hopsym.certificates.check.evidence import STABLE
from hopsym.certificates.check.global_tests import judge_certificate
from hopsym.certificates.search.budget import Budget
from hopsym.certificates.search.kyp import propose_absolute, propose_diagonal
from hopsym.certificates.search.multipliers import proposing
from hopsym.certificates.search.scaling import Balanced
from hopsym.rigour.lure import LureField
from hopsym.rigour.verdicts import UNKNOWN, Evidence, Finding

Proposer = Callable[[LureField, Budget], Iterator[Evidence]]

_LARGEST_GENERAL = 40  # states and neurons together; Clarabel then takes about a second


def seek_certificate(
    lure: LureField, claim: str, budget: Budget, tried_contraction: bool = False
) -> Finding:
    """Return the first certificate of the claim that passes its check, or "unknown"."""
    tests: list[Proposer] = [] if tried_contraction else [_m_matrix, _log_norm, circle]
    if claim == STABLE:  # where it applies, diagonal stability holds whenever circle does
        tests = [*tests[:1], _diagonal] if lure.is_simple else [*tests, _popov]
    return first_proved(lure, claim, tests, budget)


def first_proved(lure: LureField, claim: str, tests: Sequence[Proposer], budget: Budget) -> Finding:
    for propose in tests:
        with proposing():
            for certificate in propose(lure, budget):
                if (finding := judge_certificate(lure, claim, certificate)).verdict == "proved":
                    return finding
    return Finding(UNKNOWN, claim, f"no certificate was found{budget.if_spent}")


def circle(lure: LureField, budget: Budget, rate: float = 0.0) -> Iterator[Evidence]:
    for numbers in _absolute(lure, budget, popov=False, rate=rate):
        yield {"test": "circle", "rate": rate, **numbers}


def _popov(lure: LureField, budget: Budget) -> Iterator[Evidence]:
    for numbers in _absolute(lure, budget, popov=True):
        yield {"test": "Popov", **numbers}


def _absolute(
    lure: LureField, budget: Budget, popov: bool, rate: float = 0.0
) -> Iterator[Evidence]:
    """Turn to the general solver only if the structured one can neither solve nor rule out."""
    A, B, C = lure.loop
    size = sum(B.shape)
    if not budget.allows_products(5, size):
        return
    system = Balanced.of(A + rate * np.eye(len(A)), B, C)
    with suppress(np.linalg.LinAlgError):
        for numbers in propose_absolute(system, popov, budget):
            if budget.allows_products(3.5, size):
                yield numbers
    if size <= _LARGEST_GENERAL:
        from hopsym.certificates.search.sdp import propose_with_most_margin

        yield from propose_with_most_margin(system, popov, budget)


def _diagonal(lure: LureField, budget: Budget) -> Iterator[Evidence]:
    check_fits = partial(budget.allows_products, 6, lure.A.shape[0])
    for numbers in propose_diagonal(*lure.loop, budget) if check_fits() else ():
        if check_fits():
            yield {"test": "diagonal", **numbers}


def _m_matrix(lure: LureField, budget: Budget) -> Iterator[Evidence]:
    """Bound each entry of the Jacobian, and seek weights under which every column shrinks."""
    A, B, C = lure.loop
    if not budget.allows_products(0.05 if lure.C.is_diagonal else 2, max(B.shape)):
        return
    middle = A + B @ C / (1 if lure.is_simple else 2)
    bound = np.abs(middle)
    np.fill_diagonal(bound, middle.diagonal())
    if not lure.is_simple:
        bound += np.abs(B) @ np.abs(C) / 2
    yield {"test": "M-matrix", "v": np.linalg.solve(bound.T, bound.diagonal())}


def _log_norm(lure: LureField, budget: Budget) -> Iterator[Evidence]:
    """The test μ(A) + ‖B‖ ‖C‖ < 0 is the circle criterion with P = I and T = ‖B‖/‖C‖."""
    A, B, C = lure.loop
    if not budget.allows_products(4, sum(B.shape)):
        return
    out, back = np.linalg.norm(C, 2), np.linalg.norm(B, 2)
    if np.linalg.eigvalsh(A + A.T)[-1] / 2 + out * back < 0:
        yield {"test": "log-norm", "P": np.eye(len(A)), "T": np.full(len(C), back / out)}
