"""Whether equations can be differentiated near a point, kinks and all."""

from collections import defaultdict
from collections.abc import Sequence

import sympy as sp
from flint import arb

from hopsym.rigour.balls import enclose, is_analytic
from hopsym.rigour.witness import Point
from hopsym.symbolic.functions import operation
from hopsym.symbolic.walk import nodes, symbols_in


def is_smooth(
    expressions: Sequence[sp.Expr], variables: set[sp.Symbol], point: Point, times: int
) -> bool:
    """Prove that the expressions have `times` continuous derivatives near the point.

    Examples
    --------
    >>> x = sp.Symbol("x", real=True)
    >>> [is_smooth([x * abs(x)], {x}, {x: arb(0)}, times) for times in (1, 2)]
    [True, False]
    """
    parts = nodes(expressions)
    values: dict[sp.Expr, arb] = dict(zip(parts, enclose(parts, point), strict=True))
    if not all(value.is_finite() for value in values.values()):
        return False
    parents = defaultdict(list, {expression: [None] for expression in expressions})
    for node in parts:
        for argument in node.args:
            parents[argument].append(node)
    for node in parts:
        if is_analytic(node, [values[argument] for argument in node.args]):
            continue
        if variables.intersection(symbols_in([node])):
            if times > min(_derivatives(node, parent) for parent in parents[node]):
                return False
    return True


def _derivatives(kink: sp.Expr, parent: sp.Expr | None) -> int:
    """Count the continuous derivatives of a kink in its place: one for a abs(a), -1 for a jump."""
    name = operation(kink)
    if name not in ("abs", "sign"):
        return 0 if name in ("min", "max") else -1
    own = 0 if name == "abs" else -1
    if parent is None or not (parent.is_Mul or parent.is_Pow):
        return own
    powers, argument = parent.as_powers_dict(), kink.args[0]
    vanishing = powers.get(argument, 0) + powers.get(-argument, 0)
    if name == "abs":
        vanishing += powers.get(kink, 1) - 1
    return own + int(vanishing) if sp.S(vanishing).is_Integer and vanishing > 0 else own
