"""Sparse polynomials whose variables are symbols and whole calls such as tanh(x + 1).

They settle identities between networks many times faster than sympy's `expand`, which builds an
expression for each term and rewrites the inside of every call.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce

import sympy as sp

from hopsym.symbolic.walk import fold

Polynomial = dict[tuple[int, ...], int | Fraction]
"""From the sorted numbers of a term's variables to its coefficient, which is never 0."""

_MOST_TERMS = 10_000  # a product that would expand to more stays whole, as a variable


class Ring:
    """Converts expressions to polynomials and back, numbering the variables as it meets them.

    Examples
    --------
    >>> x, y = sp.symbols("x y")
    >>> ring = Ring()
    >>> p, q = ring.polynomials([x + sp.tanh(y), x - sp.tanh(y)])
    >>> ring.expression(dot([(p, q)]))
    x**2 - tanh(y)**2
    """

    def __init__(self) -> None:
        self._numbers: dict[sp.Expr, int] = {}

    def polynomials(self, expressions: Sequence[sp.Expr]) -> list[Polynomial]:
        return fold(expressions, self._leaf, self._combine)

    def expression(self, polynomial: Polynomial) -> sp.Expr:
        variables = list(self._numbers)
        terms = polynomial.items()
        return sp.Add(*(sp.Mul(sp.Rational(c), *(variables[k] for k in key)) for key, c in terms))

    def _leaf(self, node: sp.Expr) -> Polynomial:
        if node.is_Rational:
            return {(): node.p if node.q == 1 else Fraction(node.p, node.q)} if node.p else {}
        return {(self._numbers.setdefault(node, len(self._numbers)),): 1}

    def _combine(self, node: sp.Expr, arguments: list[Polynomial]) -> Polynomial:
        if node.is_Add:
            return _collect(term for argument in arguments for term in argument.items())
        if node.is_Mul and math.prod(map(len, arguments)) <= _MOST_TERMS:
            return reduce(lambda p, q: dot([(p, q)]), arguments)
        return self._leaf(node)


def dot(pairs: Iterable[tuple[Polynomial, Polynomial]]) -> Polynomial:
    """Return the sum of the products of the pairs."""
    return _collect(
        (tuple(sorted(left + right)), a * b)
        for p, q in pairs
        for left, a in p.items()
        for right, b in q.items()
    )


def _collect(terms: Iterable[tuple[tuple[int, ...], int | Fraction]]) -> Polynomial:
    total: Polynomial = {}
    for key, coefficient in terms:
        if coefficient := total.pop(key, 0) + coefficient:
            total[key] = coefficient
    return total
