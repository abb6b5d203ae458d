"""Truncated power series of balls, which give high derivatives without forming them."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

import sympy as sp
from flint import arb, arb_series

from hopsym.rigour.balls import ball, combine, is_analytic
from hopsym.rigour.context import flint_setting
from hopsym.symbolic.functions import operation
from hopsym.symbolic.walk import fold


class NotAnalytic(Exception):
    """The series would start on a kink, a pole or the edge of a domain."""


def truncation(terms: int) -> AbstractContextManager[None]:
    """Keep this many terms."""
    return flint_setting("cap", terms)


def expand(
    expressions: Sequence[sp.Expr],
    curves: Mapping[sp.Symbol, arb_series],
    constants: Mapping[sp.Symbol, arb],
) -> list[arb_series]:
    """Return the Taylor series of each expression along the `curves`.

    Examples
    --------
    >>> x = sp.Symbol("x", real=True)
    >>> with truncation(4):
    ...     tanh = expand([sp.tanh(x)], {x: arb_series([0, 1])}, {})[0]
    >>> (3 * tanh[3]).contains(-1)
    True
    """

    def leaf(atom: sp.Expr) -> arb_series:
        if atom in curves:
            return curves[atom]
        return arb_series([constants[atom] if atom.is_Symbol else ball(atom)])

    return fold(expressions, leaf, _combine)


def _combine(node: sp.Expr, arguments: list[arb_series]) -> arb_series:
    first, last = arguments[0], arguments[-1]
    if node.is_Add:
        return sum(arguments[1:], first)
    if node.is_Mul:
        return math.prod(arguments[1:], start=first)
    starts = [argument[0] for argument in arguments]
    if not (is_analytic(node, starts) and combine(node, starts).is_finite()):
        raise NotAnalytic
    match operation(node):
        case "pow" if node.args[1].is_Integer:
            return _whole_power(first, int(node.args[1]))
        case "pow" if starts[0] > 0:
            return (last * first.log()).exp()
        case "pow":
            raise NotAnalytic
        case "abs":
            return first * starts[0].sgn()
        case "sign":
            return arb_series([starts[0].sgn()])
        case "min":
            return first if starts[0] < starts[1] else last
        case "max":
            return first if starts[0] > starts[1] else last
        case "atan2":
            is_steep = starts[0].abs_lower() > starts[1].abs_lower()
            above, below = (-last, first) if is_steep else (first, last)
            angle = (above * _whole_power(below, -1)).atan()  # right but for a constant
            angle[0] = combine(node, starts)
            return angle
        case "sinh":
            return (first.exp() - (-first).exp()) / 2
        case "cosh":
            return (first.exp() + (-first).exp()) / 2
        case "tanh":
            side = 1 if starts[0].mid() > 0 else -1
            return side * (2 * _whole_power(1 + (-2 * side * first).exp(), -1) - 1)
        case name:
            return getattr(first, name)()


def _whole_power(base: arb_series, exponent: int) -> arb_series:
    if exponent < 0:
        if base[0].contains(0):
            raise NotAnalytic
        return _whole_power(base.inv(), -exponent)
    if exponent < 2:
        return base if exponent else arb_series([1])
    half = _whole_power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half
