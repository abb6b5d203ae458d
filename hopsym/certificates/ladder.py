"""The sufficient tests for continuous networks, from the cheapest to the strongest."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from hopsym.certificates.budget import Budget
from hopsym.certificates.checks import certifies
from hopsym.certificates.findings import Claim, Evidence, Finding
from hopsym.certificates.frequencies import propose_absolute, propose_diagonal
from hopsym.certificates.multipliers import proposing
from hopsym.certificates.scaling import Balanced
from hopsym.rigour.lure import Lure

Rung = Callable[[Lure, Budget], Iterator[Evidence]]

_LARGEST_GENERAL = 40  # states and neurons together; Clarabel then takes about a second
_TITLES = {
    "M-matrix": "the M-matrix test",
    "log-norm": "the log-norm test",
    "circle": "the circle criterion",
    "diagonal": "diagonal stability",
    "Popov": "the Popov criterion",
}


def climb(lure: Lure, claim: Claim, budget: Budget, tried_contraction: bool = False) -> Finding:
    """Return the first certificate of the claim that passes its check, or "unknown"."""
    rungs: list[Rung] = [] if tried_contraction else [_m_matrix, _log_norm, circle]
    if claim == "stable":  # where it applies, diagonal stability holds whenever circle does
        rungs = [*rungs[:1], _diagonal] if lure.is_simple else [*rungs, _popov]
    if certificate := first_certified(lure, rungs, budget):
        return Finding("proved", claim, f"by {_TITLES[certificate['test']]}", certificate)
    return Finding("unknown", claim, f"no certificate was found{budget.excuse}")


def first_certified(lure: Lure, rungs: Sequence[Rung], budget: Budget) -> Evidence | None:
    for rung in rungs:
        with proposing():
            for certificate in rung(lure, budget):
                if certifies(lure, certificate):
                    return certificate
    return None


def circle(lure: Lure, budget: Budget, rate: float = 0.0) -> Iterator[Evidence]:
    for numbers in _absolute(lure, budget, popov=False, rate=rate):
        yield {"test": "circle", "rate": rate, **numbers}


def _popov(lure: Lure, budget: Budget) -> Iterator[Evidence]:
    for numbers in _absolute(lure, budget, popov=True):
        yield {"test": "Popov", **numbers}


def _absolute(lure: Lure, budget: Budget, popov: bool, rate: float = 0.0) -> Iterator[Evidence]:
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
        from hopsym.certificates.general import propose_with_most_margin

        yield from propose_with_most_margin(system, popov, budget)


def _diagonal(lure: Lure, budget: Budget) -> Iterator[Evidence]:
    check_fits = partial(budget.allows_products, 6, lure.A.shape[0])
    for numbers in propose_diagonal(*lure.loop, budget) if check_fits() else ():
        if check_fits():
            yield {"test": "diagonal", **numbers}


def _m_matrix(lure: Lure, budget: Budget) -> Iterator[Evidence]:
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


def _log_norm(lure: Lure, budget: Budget) -> Iterator[Evidence]:
    """The test μ(A) + ‖B‖ ‖C‖ < 0 is the circle criterion with P = I and T = ‖B‖/‖C‖."""
    A, B, C = lure.loop
    if not budget.allows_products(4, sum(B.shape)):
        return
    out, back = np.linalg.norm(C, 2), np.linalg.norm(B, 2)
    if np.linalg.eigvalsh(A + A.T)[-1] / 2 + out * back < 0:
        yield {"test": "log-norm", "P": np.eye(len(A)), "T": np.full(len(C), back / out)}
