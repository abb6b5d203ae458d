"""Expressions in ball arithmetic: each result is certain to contain the true value."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import sympy as sp
from flint import arb, fmpq

from hopsym.symbolic.functions import operation
from hopsym.symbolic.walk import fold


def enclose(expressions: Sequence[sp.Expr], point: Mapping[sp.Symbol, arb]) -> list[arb]:
    """Evaluate over the balls in `point`. Outside a function's domain the result is not finite.

    Examples
    --------
    >>> x = sp.Symbol("x", real=True)
    >>> enclose([sp.tanh(x) - 1], {x: arb(3)})[0] < 0
    True
    """
    return fold(expressions, partial(_leaf, point), combine)


def enclose_smooth(expressions: Sequence[sp.Expr], point: Mapping[sp.Symbol, arb]) -> list[arb]:
    """Like `enclose`, but not finite on a kink or at the edge of a domain either.

    So a finite result also says that the expression is analytic near the point.
    """

    def guarded(node: sp.Expr, arguments: list[arb]) -> arb:
        return combine(node, arguments) if is_analytic(node, arguments) else arb.nan()

    return fold(expressions, partial(_leaf, point), guarded)


def ball(constant: sp.Expr) -> arb:
    return enclose([constant], {})[0]


def excludes_zero(value: arb) -> bool:
    return value.is_finite() and not value.contains(0)


def is_analytic(node: sp.Expr, arguments: Sequence[arb]) -> bool:
    """Say whether these arguments keep clear of the node's kink or cut, or its domain's edge."""
    match operation(node):
        case "abs" | "sign":
            return excludes_zero(arguments[0])
        case "min" | "max":
            return excludes_zero(arguments[0] - arguments[1])
        case "atan2":
            return excludes_zero(arguments[0]) or arguments[1] > 0
        case "asin" | "acos":
            return abs(arguments[0]) < 1
        case "pow" if not _is_whole(arguments[1]):
            return arguments[0] > 0
    return True


def combine(node: sp.Expr, arguments: list[arb]) -> arb:
    """Apply a node's operation to the balls of its arguments."""
    if not all(argument.is_finite() for argument in arguments):
        return arb.nan()  # flint bounds sin(nan) and sign(nan), which would hide a domain error
    first, last = arguments[0], arguments[-1]
    match operation(node):
        case "add":
            return sum(arguments[1:], first)
        case "mul":
            return math.prod(arguments[1:], start=first)
        case "pow":
            return _power(first, last)
        case "abs":
            return abs(first)
        case "sign":
            return first.sgn()
        case "min":
            return first.min(last)
        case "max":
            return first.max(last)
        case "atan2":
            return arb.atan2(first, last)  # across the cut, this holds the values of both sides
        case name:
            return getattr(first, name)()


def _leaf(point: Mapping[sp.Symbol, arb], atom: sp.Expr) -> arb:
    if atom.is_Symbol:
        return point[atom]
    if atom.is_Rational:
        return arb(fmpq(atom.p, atom.q))
    return {sp.pi: arb.pi, sp.E: arb.const_e}[atom]()


def _is_whole(value: arb) -> bool:
    return value.is_exact() and value.is_integer()


def _power(base: arb, exponent: arb) -> arb:
    if not (_is_whole(exponent) and exponent > 0 and base.contains(0)):
        return base**exponent
    # flint gives no bound for any power of a ball around 0.
    largest = base.abs_upper() ** exponent
    return largest.union(arb(0) if _is_whole(exponent / 2) else -largest)
