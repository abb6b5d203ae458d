"""Walks over expressions that visit a shared part once, and never recurse."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import TypeVar

import sympy as sp
from sympy.core.function import AppliedUndef

from hopsym import limits
from hopsym.errors import InputError, quoted
from hopsym.symbolic.functions import apply, operation
from hopsym.symbolic.names import symbol, unknown_call
from hopsym.symbolic.numbers import exact
from hopsym.symbolic.signals import name_of

T = TypeVar("T")


def nodes(expressions: Iterable[sp.Expr], known: Container[sp.Expr] = ()) -> list[sp.Expr]:
    """List each distinct subexpression once, after its arguments, without entering the `known`."""
    ordered: dict[sp.Expr, None] = {}
    stack = [(None, iter(expressions))]
    while stack:
        parent, arguments = stack[-1]
        for node in arguments:
            if node not in ordered and node not in known:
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
    expressions: Sequence[sp.Expr],
    values: Mapping[sp.Symbol, sp.Expr],
    build: Callable[..., sp.Expr] = apply,
) -> list[sp.Expr]:
    """Replace symbols all at once. Unlike `subs`, this is quick and refuses 9**(9**9) and 1/0."""

    def rebuild(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
        return node if tuple(arguments) == node.args else build(operation(node), *arguments)

    return fold(expressions, lambda leaf: values.get(leaf, leaf), rebuild)


def expanded(
    expressions: Sequence[sp.Expr], definitions: Mapping[sp.Symbol, sp.Expr]
) -> list[sp.Expr]:
    """Write out names, each of which is defined in terms of earlier ones."""
    known: dict[sp.Symbol, sp.Expr] = {}
    for name, value in definitions.items():
        (known[name],) = substitute([value], known)
    return substitute(expressions, known)


def adopt(expression: sp.Expr, *, signals: bool = False, learned: Container[str] = ()) -> sp.Expr:
    """Rebuild a user's sympy expression from our symbols, exact numbers and functions.

    With `signals`, x(t) stands for the name x, unless x is among the `learned` functions.
    """
    names = {}
    for node in reversed(nodes([expression])):  # outermost first, as its parts may be no numbers
        if isinstance(node, sp.Piecewise | sp.Heaviside):
            raise InputError(
                f"{type(node).__name__} is not among the functions. Write it with min, max or "
                "sign: a limit is min(max(x, -1), 1), and a step at 0 is (1 + sign(x))/2."
            )
        is_learned = isinstance(node, AppliedUndef) and node.name in learned
        if signals and isinstance(node, AppliedUndef | sp.Derivative) and not is_learned:
            names[node] = symbol(name_of(node))

    def adopt_leaf(leaf: sp.Expr) -> sp.Expr:
        if leaf.is_Symbol:
            return symbol(leaf.name)
        if leaf.is_Float:
            return exact(float(leaf))
        if leaf.is_Rational or leaf in (sp.pi, sp.E):
            return leaf
        raise InputError(f"{quoted(leaf)} is not a finite real number.")

    def adopt_node(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
        if isinstance(node, AppliedUndef) and node.name in learned:
            return unknown_call(node.name, arguments)
        return names[node] if node in names else build(operation(node), *arguments)

    build = GuardedBuilder()
    return fold([expression], adopt_leaf, adopt_node)[0]


class GuardedBuilder:
    """`apply` for a user's expression, which also refuses nesting that sympy cannot cope with."""

    def __init__(self) -> None:
        self._depths: dict[sp.Expr, tuple[int, int, int, bool]] = {}

    def __call__(self, name: str, *arguments: sp.Expr) -> sp.Expr:
        result = apply(name, *arguments)
        for node in nodes([result], known=self._depths):
            inner = [self._depths[part] for part in node.args] or [(-1, 0, 0, node.is_number)]
            depths, calls, sizes, constants = zip(*inner, strict=True)
            is_call = node.is_Function or node.is_Pow
            self._depths[node] = (
                1 + max(depths),
                is_call + max(calls),
                1 + sum(sizes),
                all(constants),
            )
        depth, calls_deep, size, is_constant = self._depths[result]
        limits.check_limit(size, limits.EXPRESSION_CHARACTERS, "parts, once written out,")
        if depth > limits.DEPTH:
            raise InputError(f"it is nested deeper than the limit of {limits.DEPTH} operations.")
        if is_constant and calls_deep > limits.CONSTANT_NESTING:
            raise InputError(
                f"a constant is nested deeper than the limit of {limits.CONSTANT_NESTING} "
                "functions. Write its value."
            )
        return result


def substitute_matrix(
    matrix: sp.ImmutableMatrix, values: Mapping[sp.Symbol, sp.Expr]
) -> sp.ImmutableMatrix:
    entries = matrix.todok()
    replaced = dict(zip(entries, substitute(list(entries.values()), values), strict=True))
    return sp.ImmutableMatrix.from_dok(*matrix.shape, replaced)
