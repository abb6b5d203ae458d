"""What equations mean in floating point at the edge of their domain."""

from collections.abc import Iterable

import sympy as sp

from hopsym.model.system import System
from hopsym.symbolic.functions import Max, Power, operation
from hopsym.symbolic.walk import fold

_TINY = sp.Rational(1, 10**200)


def guarded(system: System, expressions: Iterable[sp.Expr]) -> tuple[sp.Expr, ...]:
    """Make a root of a negative number 0, with slope 0.

    A draining tank reaches level 0, where sqrt has no derivative, and a solver's step overshoots
    it. Every numeric consumer evaluates the guarded expressions, so they all agree.
    """
    fixed = {p.symbol: p.value for p in system.parameters if not p.free}

    def rebuild(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
        if operation(node) == "pow" and not node.args[1].is_Integer:
            base, exponent = arguments
            known = exponent.xreplace(fixed)
            if known.is_Integer:
                return sp.Pow(base, known)
            if not known.is_negative:
                return Power(Max(base, _TINY), exponent)
        return node if tuple(arguments) == node.args else node.func(*arguments)

    return tuple(fold(list(expressions), lambda leaf: leaf, rebuild))
