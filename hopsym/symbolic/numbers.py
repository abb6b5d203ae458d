"""Exact numbers from decimals, and decimals from exact numbers."""

import math
import sys
from decimal import Context, Decimal, Inexact, InvalidOperation
from numbers import Rational

import sympy as sp

from hopsym import limits
from hopsym.errors import InputError, quoted

_EXACTLY = Context(prec=limits.DIGITS, traps=[Inexact])
_LARGEST = int(sys.float_info.max)


def exact(number: object) -> sp.Rational:
    """Return a number as it is written: a float means its shortest decimal.

    Examples
    --------
    >>> exact(0.1) + exact("0.2") - exact(0.3)
    0
    """
    if type(number) is float and math.isfinite(number):  # by the million, in a large matrix
        return _from_decimal(Decimal(repr(number)))
    if isinstance(number, Rational):
        if abs(int(number.numerator)) > _LARGEST * int(number.denominator):
            raise InputError("this number is too large. Numbers must stay below 1e308.")
        return sp.Rational(int(number.numerator), int(number.denominator))
    written = decimal(str(number))
    if not written.is_finite():
        raise InputError(f"{number} is not a finite number.")
    too_long = len(written.as_tuple().digits) > limits.DIGITS
    if too_long or written.copy_abs() > _LARGEST or written.adjusted() < -limits.EXPONENT:
        raise InputError(
            f"{quoted(number)} is out of range. Numbers lie between 1e-{limits.EXPONENT} and "
            f"1e308 in size, and have at most {limits.DIGITS:,} digits."
        )
    return _from_decimal(written)


def _from_decimal(written: Decimal) -> sp.Rational:
    return sp.Rational.from_coprime_ints(*written.as_integer_ratio())


def as_float(number: sp.Expr) -> float:
    """Return the nearest float. For a rational, sympy's own way takes fifty times as long."""
    return number.p / number.q if number.is_Rational else float(number)


def decimal(text: str) -> Decimal:
    try:
        return Decimal(text)
    except InvalidOperation:
        raise InputError(f"{quoted(text)} is not a number in range.") from None


def as_decimal(number: sp.Expr) -> Decimal | None:
    """Return the decimal that equals `number` exactly, if there is one."""
    if not number.is_Rational:
        return None
    try:
        return _EXACTLY.divide(Decimal(number.p), Decimal(number.q))
    except Inexact:
        return None


def number_text(number: sp.Expr, digits: int | None = None) -> str:
    """Write a rational exactly, or any constant rounded to `digits` significant digits.

    Examples
    --------
    >>> number_text(exact(9.8)), number_text(sp.Rational(1, 3)), number_text(sp.pi, 3)
    ('9.8', '1/3', '3.14')
    """
    written = as_decimal(number)
    if digits is not None:
        written = Context(prec=digits).create_decimal(written or str(number.evalf(digits + 5)))
    if written is None:
        return f"{number.p}/{number.q}"
    written = written.normalize(_EXACTLY)
    return format(written, "f" if -5 < written.adjusted() < 16 else "e")
