"""Whether all roots of a polynomial are stable, decided from its coefficients."""

from collections.abc import Sequence
from typing import Any

import sympy as sp
from flint import arb, fmpq

from hopsym.rigour.balls import ball
from hopsym.rigour.context import working_precision

BITS = 1024  # for coefficients such as -1.8*cos(0.3), which are not rational
_LONG = 10


def is_hurwitz(coefficients: Sequence[fmpq]) -> bool:
    """Run Routh's test on a monic polynomial, from its highest power down."""
    upper, lower = coefficients[::2], coefficients[1::2]
    while lower:
        if lower[0] <= 0:
            return False
        ratio = upper[0] / lower[0]
        pairs = zip(upper[1:], [*lower[1:], fmpq(0)], strict=False)
        upper, lower = lower, [above - ratio * below for above, below in pairs]
    return True


def filter_polynomial(denominator: Sequence[sp.Expr], nu: sp.Expr) -> list[fmpq | arb]:
    ratio, *numbers = (fmpq(c.p, c.q) if c.is_Rational else ball(c) for c in (nu, *denominator))
    return [a * ratio**j if j else a for j, a in enumerate(numbers)]


def schur_cohn(coefficients: Sequence[fmpq | arb]) -> bool | None:
    """Test a monic polynomial, given without its 1, for |z| < 1. Only balls can give None."""
    if len(coefficients) > _LONG:  # fractions grow with each step, so try balls first
        with working_precision(BITS + 4 * len(coefficients)):
            if (verdict := _step_down([arb(c) for c in coefficients])) is not None:
                return verdict
    return _step_down(coefficients)


def _step_down(coefficients: Sequence[fmpq | arb]) -> bool | None:
    """Check that each reflection coefficient is less than 1 in size."""
    c: list[Any] = list(coefficients)
    while c:
        k = c.pop()
        if not abs(k) < 1:
            return False if abs(k) >= 1 else None
        c = [(p - k * q) / (1 - k * k) for p, q in zip(c, reversed(c), strict=True)]
    return True
