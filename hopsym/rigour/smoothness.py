"""Where expressions may have a kink, a jump or no value. Every proof by derivatives asks here.

What derivatives show on one open set holds almost everywhere only if there is no `break`. That a
derivative is zero shows that there is no influence only if there is no `jump`. Both can hide:
sqrt(z² - 2 z + 1) is |z - 1|, and atan(z) + atan(1/z) is π/2 sign(z). The cut of atan2 is
both, and its derivatives are smooth across it, so a slope at a point needs `may_jump` too.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import sympy as sp
from flint import arb

from hopsym.rigour.balls import enclose, is_analytic
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.functions import atan2, operation
from hopsym.symbolic.walk import fold, nodes, symbols_in

_KINKS = ("abs", "sign", "min", "max")
_JUMPS = ("sign", "atan2")
_WITHIN_ONE = ("sin", "cos", "tanh", "sign")


class _Bound(NamedTuple):
    """A lower bound. If it `is_strict`, it is not reached."""

    value: Fraction | float
    is_strict: bool = False


_ANY, _NONNEGATIVE = _Bound(-math.inf), _Bound(0)


def kinks(expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
    return [node for node in nodes(expressions) if _is_kink(node)]


def restrictions(expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
    """List the parts of the expressions that may be undefined on some open set."""
    return [node for node in nodes(expressions) if _is_restricted(node)]


def divisors(expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
    """List what is divided by, unless it is plainly never 0."""
    found = []
    for node in nodes(expressions):
        if operation(node) == "tan":
            found.append(sp.cos(node.args[0], evaluate=False))
        elif operation(node) == "pow" and not node.args[1].is_positive:
            found.append(node.args[0])
    return [divisor for divisor in found if not (divisor.is_number or _is_positive(divisor))]


def domain_limits(expressions: Sequence[sp.Expr]) -> set[sp.Expr]:
    """Return the arguments whose values decide whether the expressions are defined."""
    partial = (node for node in restrictions(expressions) if not _is_always_defined(node))
    return {*(node.args[0] for node in partial), *divisors(expressions)}


def breaks(expressions: Iterable[sp.Expr], variables: Collection[sp.Symbol]) -> list[sp.Expr]:
    """List the parts at which the expressions may go over from one analytic function to another.

    Examples
    --------
    >>> x, z = sp.symbols("x z", real=True)
    >>> breaks([sp.sqrt(x - z), sp.log(1 + z**2), sp.sqrt(z**2 - 2 * z + 1)], {x, z})
    [sqrt(z**2 - 2*z + 1)]
    """
    found = []
    for node in nodes(expressions):
        name = operation(node) if node.args else ""
        if _is_kink(node):
            is_break = _reads(node, variables)
        elif name == "atan2":
            is_break = any(_reads(divisor, variables) for divisor in divisors(node.args))
        elif name == "atan" or (name and _is_restricted(node)):
            argument = node.args[0]
            # A linear argument cuts the domain along a plane, which leaves it in one piece.
            is_whole = name == "atan" or _is_always_defined(node) or _is_linear(argument, variables)
            is_break = not is_whole or any(_reads(d, variables) for d in divisors([argument]))
        else:
            is_break = False
        if is_break:
            found.append(node)
    return found


def jumps(expressions: Iterable[sp.Expr], variables: Collection[sp.Symbol]) -> list[sp.Expr]:
    """List each sign and cut, and each break that may become one by a division, as in a/abs(a)."""
    found = []
    for expression in expressions:
        if suspects := breaks([expression], variables):
            dividing = {v for v in symbols_in(divisors([expression])) if v in variables}
            found += [b for b in suspects if operation(b) in _JUMPS or _reads(b, dividing)]
    return found


def may_jump(
    expressions: Iterable[sp.Expr], variables: Collection[sp.Symbol], point: Mapping[sp.Symbol, arb]
) -> bool:
    """Say whether the `variables` may make a sign or an atan2 jump, within these balls."""
    jumps = (node for node in nodes(expressions) if operation(node) in ("sign", "atan2"))
    return any(_reads(j, variables) and not is_analytic(j, enclose(j.args, point)) for j in jumps)


def is_nonzero_densely(nonzero: sp.Expr, variables: Collection[sp.Symbol]) -> bool:
    """Given that it is nonzero on some open set, prove that it is so almost everywhere."""
    if nonzero.is_Mul:
        return all(is_nonzero_densely(factor, variables) for factor in nonzero.args)
    if nonzero.args and operation(nonzero) in ("pow", "abs", "sign"):
        return is_nonzero_densely(nonzero.args[0], variables)
    return _is_positive(nonzero) or _is_positive(-nonzero) or not breaks([nonzero], variables)


def _reads(expression: sp.Expr, variables: Collection[sp.Symbol]) -> bool:
    return any(name in variables for name in symbols_in([expression]))


def _is_kink(node: sp.Expr) -> bool:
    if isinstance(node, atan2):  # unless it plainly keeps to a half-plane without the cut
        y, x = node.args
        return not any(map(_is_positive, (x, y, -y)))
    return bool(node.args) and operation(node) in _KINKS


def _is_restricted(node: sp.Expr) -> bool:
    name = operation(node)
    return name in ("log", "asin", "acos") or (name == "pow" and not node.args[1].is_Integer)


def _is_always_defined(node: sp.Expr) -> bool:
    argument = node.args[0]
    if operation(node) in ("asin", "acos"):
        return _is_positive(1 - argument) and _is_positive(1 + argument)
    return _is_positive(argument)


def _is_linear(expression: sp.Expr, variables: Collection[sp.Symbol]) -> bool:
    calls = (node for node in nodes([expression]) if node.is_Function)
    slopes = gradient(expression, variables).values()
    return not any(_reads(part, variables) for part in (*calls, *slopes))


def _is_positive(expression: sp.Expr) -> bool:
    """Prove by its form alone that it is above 0 wherever it is defined."""

    def lowest(node: sp.Expr, parts: list[_Bound]) -> _Bound:
        name, is_plus = operation(node), all(part >= _NONNEGATIVE for part in parts)
        if name == "add":
            return _Bound(sum(part.value for part in parts), any(part.is_strict for part in parts))
        if name == "mul":
            size, rest = node.as_coeff_Mul()
            if rest.args and operation(rest) in _WITHIN_ONE:
                return _Bound(-abs(Fraction(size.p, size.q)))
            return _Bound(0, all(part > _NONNEGATIVE for part in parts)) if is_plus else _ANY
        if name == "pow":
            is_even = node.args[1].is_even or not (
                node.args[1].is_Integer or node.args[1].free_symbols
            )
            return (
                _Bound(0, parts[0] > _NONNEGATIVE) if is_even or parts[0] >= _NONNEGATIVE else _ANY
            )
        if name in ("min", "max"):
            return min(parts) if name == "min" else max(parts)
        known = {"exp": _Bound(0, True), "cosh": _Bound(1), "abs": _NONNEGATIVE}
        return known.get(name, _Bound(-1) if name in _WITHIN_ONE else _ANY)

    def leaf(atom: sp.Expr) -> _Bound:
        if atom.is_Rational:
            return _Bound(Fraction(atom.p, atom.q))
        return _ANY if atom.is_Symbol else _Bound(2)  # pi or e

    return fold([expression], leaf, lowest)[0] > _NONNEGATIVE


def is_smooth(
    expressions: Sequence[sp.Expr],
    variables: set[sp.Symbol],
    point: Mapping[sp.Symbol, arb],
    times: int,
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
    corners = (node for node in parts if not is_analytic(node, [values[a] for a in node.args]))
    moving = (kink for kink in corners if variables.intersection(symbols_in([kink])))
    return all(times <= _derivatives(kink, parent) for kink in moving for parent in parents[kink])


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
