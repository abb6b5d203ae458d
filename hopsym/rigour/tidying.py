"""How long expressions are, and how to keep them short."""

import sympy as sp

from hopsym.rigour.algebra import BUDGET, Algebra, OutOfReach
from hopsym.symbolic.walk import fold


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


def length(*expressions: sp.Expr) -> int:
    """Count the nodes of expressions as they would be printed, with shared parts repeated."""
    return sum(fold(expressions, lambda _: 1, lambda _, lengths: 1 + sum(lengths)))


def printing_effort(expression: sp.Expr) -> int:
    """Add up the lengths of all parts, since the printer sorts each by what it contains."""

    def combine(_: sp.Expr, parts: list[tuple[int, int]]) -> tuple[int, int]:
        size = 1 + sum(size for size, _ in parts)
        return size, size + sum(effort for _, effort in parts)

    return fold([expression], lambda _: (1, 1), combine)[0][1]
