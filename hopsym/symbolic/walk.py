"""Walks over expressions that visit a shared part once, and never recurse."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import sympy as sp

from hopsym.errors import InputError, quoted
from hopsym.symbolic.functions import apply, operation
from hopsym.symbolic.names import symbol
from hopsym.symbolic.numbers import exact

T = TypeVar("T")


def nodes(expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
    """List each distinct subexpression once, after its arguments."""
    ordered: dict[sp.Expr, None] = {}
    stack = [(None, iter(expressions))]
    while stack:
        parent, arguments = stack[-1]
        for node in arguments:
            if node not in ordered:
                if node.args:
                    stack.append((node, iter(node.args)))
                    break
                ordered[node] = None
        else:
            stack.pop()
            if parent is not None:
                ordered[parent] = None
    return list(ordered)


def symbols_in(expressions: Iterable[sp.Expr]) -> list[sp.Symbol]:
    return [node for node in nodes(expressions) if node.is_Symbol]


def fold(
    expressions: Sequence[sp.Expr],
    leaf: Callable[[sp.Expr], T],
    combine: Callable[[sp.Expr, list[T]], T],
) -> list[T]:
    """Evaluate expressions in any arithmetic.

    `leaf` gets each symbol and constant (a rational, pi or e). `combine` gets every other node,
    whose `operation` says what to do, with the values of its arguments.

    Examples
    --------
    >>> x = symbol("x")
    >>> fold([sp.sin(x + 1)], leaf=lambda _: 0, combine=lambda _, depths: 1 + max(depths))
    [2]
    """
    values: dict[sp.Expr, T] = {}
    for node in nodes(expressions):
        values[node] = combine(node, [values[a] for a in node.args]) if node.args else leaf(node)
    return [values[expression] for expression in expressions]


def substitute(
    expressions: Sequence[sp.Expr], values: Mapping[sp.Symbol, sp.Expr]
) -> list[sp.Expr]:
    """Replace symbols all at once. Unlike `subs`, this is quick and refuses 9**(9**9) and 1/0."""

    def rebuild(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
        return node if tuple(arguments) == node.args else apply(operation(node), *arguments)

    return fold(expressions, lambda leaf: values.get(leaf, leaf), rebuild)


def adopt(expression: sp.Expr) -> sp.Expr:
    """Rebuild a user's sympy expression from our symbols, exact numbers and functions."""

    def adopt_leaf(leaf: sp.Expr) -> sp.Expr:
        if leaf.is_Symbol:
            return symbol(leaf.name)
        if leaf.is_Float:
            return exact(float(leaf))
        if leaf.is_Rational or leaf in (sp.pi, sp.E):
            return leaf
        raise InputError(f"{quoted(leaf)} is not a finite real number.")

    return fold([expression], adopt_leaf, lambda node, args: apply(operation(node), *args))[0]
