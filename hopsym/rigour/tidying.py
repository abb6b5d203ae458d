"""How long expressions are, and how to keep them short."""

from collections.abc import Mapping, Sequence

import sympy as sp

from hopsym.rigour.algebra import BUDGET, Algebra, OutOfReach
from hopsym.symbolic.functions import apply
from hopsym.symbolic.walk import fold, substitute


def tidy(expression: sp.Expr) -> sp.Expr:
    """Cancel and factor an expression for people to read, unless that makes it no shorter.

    Examples
    --------
    >>> x, k = sp.symbols("x k", real=True)
    >>> tidy(k * sp.sin(x) ** 2 + k * sp.cos(x) ** 2)
    k
    """
    try:
        algebra = Algebra([expression], BUDGET // 10)
        factored = algebra.write(algebra.factorise(algebra.read(expression)))
    except OutOfReach:
        return expression
    return min(expression, factored, key=length)


def compose(expressions: Sequence[sp.Expr], values: Mapping[sp.Symbol, sp.Expr]) -> list[sp.Expr]:
    """Substitute, but leave calls on nested tanh as they are: sympy would expand all inside."""

    def build(name: str, *arguments: sp.Expr) -> sp.Expr:
        if name in ("tanh", "sinh", "cosh", "exp", "sin", "cos") and arguments[0].has(sp.tanh):
            return getattr(sp, name)(*arguments, evaluate=False)
        return apply(name, *arguments)

    return substitute(expressions, values, build)


def length(*expressions: sp.Expr) -> int:
    """Count the nodes of expressions as they would be printed, with shared parts repeated."""
    return sum(fold(expressions, lambda _: 1, lambda _, lengths: 1 + sum(lengths)))


def printing_effort(expression: sp.Expr) -> int:
    """Add up the lengths of all parts, since the printer sorts each by what it contains."""

    def combine(_: sp.Expr, parts: list[tuple[int, int]]) -> tuple[int, int]:
        size = 1 + sum(size for size, _ in parts)
        return size, size + sum(effort for _, effort in parts)

    return fold([expression], lambda _: (1, 1), combine)[0][1]
