"""Expressions in ball arithmetic: each result is certain to contain the true value."""

import math
from collections.abc import Mapping, Sequence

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

    def leaf(atom: sp.Expr) -> arb:
        if atom.is_Symbol:
            return point[atom]
        if atom.is_Rational:
            return arb(fmpq(atom.p, atom.q))
        return {sp.pi: arb.pi, sp.E: arb.const_e}[atom]()

    return fold(expressions, leaf, _combine)


def ball(constant: sp.Expr) -> arb:
    return enclose([constant], {})[0]


def _combine(node: sp.Expr, arguments: list[arb]) -> arb:
    if not all(argument.is_finite() for argument in arguments):
        return arb.nan()  # flint bounds sin(nan) and sign(nan), which would hide a domain error
    first, last = arguments[0], arguments[-1]
    match operation(node):
        case "add":
            return sum(arguments[1:], first)
        case "mul":
            return math.prod(arguments[1:], start=first)
        case "pow" if node.args[1].is_Integer:
            whole = int(node.args[1])
            return first**whole if whole >= 0 else 1 / first**-whole
        case "pow":
            return first**last
        case "abs":
            return abs(first)
        case "sign":
            return first.sgn()
        case "min":
            return first.min(last)
        case "max":
            return first.max(last)
        case name:
            return getattr(first, name)()
