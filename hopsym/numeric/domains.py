"""Where equations are defined, and what they mean in floating point just beyond."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import sympy as sp

from hopsym.model.system import System
from hopsym.symbolic.functions import Abs, Atan2, Max, Min, Power, operation, sign
from hopsym.symbolic.walk import fold, nodes, substitute, symbols_in

TINY = sp.Rational(1, 10**200)
"""Stands for 0 under a root, whose slope would be infinite there."""
_ALMOST_ONE = 1 - TINY

OVERSHOOT = 1e-8
"""How far an edge may be passed by the error of a step, as a share of its terms."""


def guarded(
    system: System, expressions: Iterable[sp.Expr], varying: Collection[sp.Symbol] = ()
) -> tuple[sp.Expr, ...]:
    """Clamp each root's base at 0, and the argument of asin and acos at ±1.

    A draining tank reaches level 0, and a step overshoots it. A search, too, must be able to pass
    through such places. No result may rest on a clamp, so a run checks its `edges`.
    """
    known = {p: value for p, value in system.values.items() if p not in varying}

    def rebuild(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
        if node.is_Mul:
            arguments = _with_signs(arguments)
        if node.args and operation(node) == "atan2":
            return Atan2(*arguments)
        if operation(node) in ("asin", "acos"):
            return node.func(Min(Max(arguments[0], -_ALMOST_ONE), _ALMOST_ONE), evaluate=False)
        if operation(node) == "pow" and not (node.args[1].is_Integer or node.args[0].is_number):
            base, exponent = arguments
            (value,) = substitute([node.args[1]], known)
            if value.is_Integer:
                return Power(base, exponent)
            if not value.is_negative:
                return Power(Max(base, TINY), exponent)
        return node if tuple(arguments) == node.args else node.func(*arguments, evaluate=False)

    return tuple(fold(list(expressions), lambda leaf: leaf, rebuild))


def _with_signs(factors: list[sp.Expr]) -> list[sp.Expr]:
    """Write a/abs(a) as sign(a), which the solver knows for a jump."""
    for divisor in (factor for factor in factors if factor.is_Pow and factor.exp == -1):
        base = divisor.base
        inner, partner = (base.args[0],) * 2 if isinstance(base, Abs) else (base, Abs(base))
        if partner in factors:
            return [sign(inner), *_with_signs([f for f in factors if f not in (divisor, partner)])]
    return factors


def edge_of(node: sp.Expr) -> sp.Expr | None:
    """If this is a clamp of `guarded`, return what must not be negative."""
    if not (isinstance(node, Max | Min) and node.args[1] in (TINY, _ALMOST_ONE, -_ALMOST_ONE)):
        return None
    inner, limit = node.args
    return inner if limit == TINY else 1 + inner if isinstance(node, Max) else 1 - inner.args[0]


def edges(expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
    """List what must not be negative, for guarded expressions to equal the true ones."""
    found = (edge_of(node) for node in nodes(expressions))
    return list(dict.fromkeys(edge for edge in found if edge is not None))


def unguarded(expression: sp.Expr) -> sp.Expr:
    def rebuild(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
        return node.func(*arguments) if edge_of(node) is None else arguments[0]

    return fold([expression], lambda leaf: leaf, rebuild)[0]


def state_bounds(system: System) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and greatest value of each state, as far as edges show them plainly."""
    lower, upper = np.full(len(system.states), -np.inf), np.full(len(system.states), np.inf)
    if system.network is None:
        found = edges(guarded(system, [*system.equations.dynamics, *system.measured.values()]))
        for index, slope, root in _lines(system.valued(found), system.states):
            if slope > 0:
                lower[index] = max(lower[index], root)
            else:
                upper[index] = min(upper[index], root)
    return lower, upper


def _lines(
    expressions: Iterable[sp.Expr], states: Sequence[sp.Symbol]
) -> Iterator[tuple[int, float, float]]:
    """For those that are a number times one state, plus a number: the state, slope and root."""
    for expression in expressions:
        if len(read := symbols_in([expression])) == 1 and read[0] in states:
            offset, term = expression.as_independent(read[0], as_Add=True)
            if (slope := term / read[0]).is_number:
                yield states.index(read[0]), float(slope), float(-offset / slope)
