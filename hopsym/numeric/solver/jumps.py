"""The jumps of some equations, each written as the sign of a gap that crosses 0."""

from collections.abc import Collection, Iterable, Sequence
from itertools import product

import sympy as sp

from hopsym.numeric.domains import edge_of
from hopsym.symbolic.functions import Abs, Max, Min, atan2, sign
from hopsym.symbolic.walk import fold, nodes, symbols_in

_MOST_KINKS = 6  # within one sign; each doubles the cases


def without_cuts(expressions: Sequence[sp.Expr], variables: Collection[sp.Symbol]) -> list[sp.Expr]:
    """Write each atan2(y, x) as an angle in the first quadrant, and the signs of y and x.

    That of y makes the jumps across the x axis, and that of x the one along it, at the origin.
    """

    def side(gap: sp.Expr) -> sp.Expr:
        """The sign, but 1 at 0. As this is not linear, a sliding state mixes the two sides."""
        return 1 + sign(gap) - sign(gap) ** 2

    def written(node: sp.Expr, arguments: list[sp.Expr], *, in_gap: bool) -> sp.Expr:
        if not isinstance(node, atan2) or set(symbols_in([node])).isdisjoint(variables):
            return node if tuple(arguments) == node.args else node.func(*arguments, evaluate=False)
        y, x = arguments
        if x.is_number and x.is_positive:
            return sp.atan(y / x, evaluate=False)
        # A relay that holds an angle at 0 needs its slope there, which a held sign would spoil.
        acute = node.func(y, Abs(x)) if in_gap else side(y) * node.func(Abs(y), Abs(x))
        return side(x) * acute + (1 - side(x)) * side(y) * sp.pi / 2

    def rebuild(node: sp.Expr, parts: list[tuple[sp.Expr, sp.Expr]]) -> tuple[sp.Expr, sp.Expr]:
        """Return the node as the rates have it, and as the argument of a sign does."""
        gap = written(node, [part for _, part in parts], in_gap=True)
        if isinstance(node, sign):
            return gap, gap
        return written(node, [part for part, _ in parts], in_gap=False), gap

    if not any(isinstance(node, atan2) for node in nodes(expressions)):
        return list(expressions)
    return [rate for rate, _ in fold(expressions, lambda leaf: (leaf, leaf), rebuild)]


def with_crossing_gaps(
    expressions: Sequence[sp.Expr], variables: Collection[sp.Symbol]
) -> list[sp.Expr]:
    """Rewrite a sign whose argument stays at 0 for a stretch, as in a relay with a dead band.

    Such a stretch is no surface to slide on. Its ends are the jumps.

    Examples
    --------
    >>> v = sp.Symbol("v", real=True)
    >>> with_crossing_gaps([sign(Max(-2 * v, 0))], [v])
    [-(1/2 - sign(v)/2)*sign(v)]
    """

    def varies(expression: sp.Expr) -> bool:
        return any(symbol in variables for symbol in symbols_in([expression]))

    def cases(gap: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
        """List the gap's pieces, each with a weight that is 1 where it applies."""
        kink = next((node for node in nodes([gap]) if _is_kink(node) and varies(node)), None)
        if kink is None:
            return [(sp.S.One, gap)]
        first, second = (kink.args[0], -kink.args[0]) if isinstance(kink, Abs) else kink.args
        side = crossing(second - first if isinstance(kink, Min) else first - second)
        branches = ((1 + side) / 2, first), ((1 - side) / 2, second)
        return [
            (a * b, piece) for a, one in branches for b, piece in cases(gap.xreplace({kink: one}))
        ]

    def crossing(gap: sp.Expr) -> sp.Expr:
        """One surface gets one sign, however its gap is scaled."""
        factor, rest = gap.as_independent(*variables, as_Add=False)
        if not varies(gap):
            return sign(gap)
        if rest.could_extract_minus_sign():
            factor, rest = -factor, -rest
        return sign(factor) * sign(rest)

    def rebuild(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
        if not isinstance(node, sign):
            return node if tuple(arguments) == node.args else node.func(*arguments, evaluate=False)
        (gap,) = arguments
        pieces = cases(gap) if sum(map(_is_kink, nodes([gap]))) <= _MOST_KINKS else []
        if all(varies(piece) or (piece.is_number and piece != 0) for _, piece in pieces):
            return crossing(gap)
        return sp.Add(*(weight * crossing(piece) for weight, piece in pieces))

    if not any(isinstance(node, sign) for node in nodes(expressions)):
        return list(expressions)
    return fold(expressions, lambda leaf: leaf, rebuild)


def nonlinear_signs(expressions: Iterable[sp.Expr]) -> set[sp.Expr]:
    """Return the signs in which the expressions are not linear, each taken by itself."""
    found: set[sp.Expr] = set()

    def signs_in(node: sp.Expr, parts: list[set[sp.Expr]]) -> set[sp.Expr]:
        if isinstance(node, sign):
            return {node}
        seen: set[sp.Expr] = set()
        for part in parts:
            found.update(() if node.is_Add else seen & part if node.is_Mul else part)
            seen |= part
        return seen

    fold(list(expressions), lambda _: set(), signs_in)
    return found


def on_each_side(gap: sp.Expr, signs: Collection[sp.Expr]) -> list[sp.Expr]:
    """Write a gap out for each value of the signs in it, as a sliding state visits them all."""
    read = [node for node in nodes([gap]) if node in signs]
    if len(read) > _MOST_KINKS:
        return [gap]
    sides = product((sp.S.One, sp.S.NegativeOne), repeat=len(read))
    return [gap.xreplace(dict(zip(read, side, strict=True))) for side in sides]


def _is_kink(node: sp.Expr) -> bool:
    return isinstance(node, Abs | Max | Min) and edge_of(node) is None
