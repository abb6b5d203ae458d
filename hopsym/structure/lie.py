"""Lie derivatives and brackets."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsFloat, TypeAlias

import sympy as sp

from hopsym.errors import InputError, counted, quoted
from hopsym.rigour.tidying import length
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.functions import operation
from hopsym.symbolic.names import Name, symbol
from hopsym.symbolic.numbers import exact
from hopsym.symbolic.walk import adopt, fold, substitute, symbols_in

VectorField = Mapping[sp.Symbol, sp.Expr]
FieldLike: TypeAlias = Iterable[sp.Expr | SupportsFloat] | sp.MatrixBase

_LONGEST = 300_000  # nodes of a derivative, which grow exponentially with its order
_SYMPY_KINKS = {"abs": sp.Abs, "sign": sp.sign, "min": sp.Min, "max": sp.Max, "atan2": sp.atan2}


def lie_derivative(
    h: sp.Expr | SupportsFloat, field: FieldLike, states: Iterable[Name], times: int = 1
) -> sp.Expr:
    """Return L_f h = (dh/dx) f, the rate of `h` along `field`.

    Symbols are matched by name and taken as real, and the answer is in your own symbols.

    Parameters
    ----------
    h : sympy.Expr
    field : list of sympy.Expr, or sympy.Matrix
        f, with a component for each state.
    states : list of sympy.Symbol or str
        x, in the order of the components.
    times : int, default 1
        k, for L_f^k h.

    Returns
    -------
    sympy.Expr

    Examples
    --------
    >>> import sympy as sp
    >>> import hopsym as hs
    >>> angle, speed = sp.symbols("angle speed")
    >>> hs.lie_derivative(angle, [speed, -sp.sin(angle)], [angle, speed], times=2)
    -sin(angle)
    """
    (f,), restore = _adopted([field], states, times, also=h)
    result = adopt(_expression(h))
    for _ in range(times):
        result = rate(result, f)
    return restore(result)


def lie_bracket(
    f: FieldLike, g: FieldLike, states: Iterable[Name], times: int = 1
) -> sp.ImmutableMatrix:
    """Return [f, g] = (dg/dx) f - (df/dx) g.

    Symbols are matched by name and taken as real, and the answer is in your own symbols.

    Parameters
    ----------
    f, g : list of sympy.Expr, or sympy.Matrix
        Vector fields, with a component for each state.
    states : list of sympy.Symbol or str
        x, in the order of the components.
    times : int, default 1
        k, for ad_f^k g = [f, ad_f^(k-1) g].

    Returns
    -------
    sympy.ImmutableMatrix
        A column.

    Examples
    --------
    >>> import sympy as sp
    >>> import hopsym as hs
    >>> angle, speed = sp.symbols("angle speed")
    >>> hs.lie_bracket([speed, -sp.sin(angle)], [0, 1], [angle, speed], times=2).T
    Matrix([[0, -cos(angle)]])
    """
    (along, result), restore = _adopted([f, g], states, times)
    for _ in range(times):
        result = bracket(along, result)
    return sp.ImmutableMatrix([restore(result[x]) for x in along])


def rate(h: sp.Expr, field: VectorField) -> sp.Expr:
    """The Lie derivative, in our own symbols. Components that `field` leaves out are 0."""
    return _checked(sp.Add(*(slope * field[x] for x, slope in gradient(h, field).items())))


def bracket(f: VectorField, g: VectorField) -> dict[sp.Symbol, sp.Expr]:
    zero = sp.S.Zero
    return {x: rate(g.get(x, zero), f) - rate(f.get(x, zero), g) for x in {**f, **g}}


def advanced(h: sp.Expr, dynamics: VectorField, *, discrete: bool) -> sp.Expr:
    """Return the rate of `h` or, in discrete time, its next value."""
    return _checked(substitute([h], dynamics)[0]) if discrete else rate(h, dynamics)


def _checked(expression: sp.Expr) -> sp.Expr:
    if length(expression) > _LONGEST:
        raise InputError(
            f"A derivative has grown beyond {_LONGEST:,} terms and factors. "
            "relative_order finds the order and the gain without forming it."
        )
    return expression


def _expression(given: Any) -> sp.Expr:
    if isinstance(given, sp.MatrixBase) and len(given) == 1:
        return given[0]
    if isinstance(given, str):
        raise InputError(f"{quoted(given)} is text. Pass sympy expressions or numbers.")
    return given if isinstance(given, sp.Expr) else exact(given)


def _adopted(
    fields: Sequence[FieldLike], states: Iterable[Name], times: int, also: Any = 0
) -> tuple[list[VectorField], Callable[[sp.Expr], sp.Expr]]:
    """Return the fields in our own symbols, and a function that gives the user's symbols back."""
    if not isinstance(times, int | sp.Integer) or times < 0:
        raise InputError(f"times must be a whole number, 0 or more, not {quoted(times)}.")
    states = list(states)
    if wrong := [x for x in states if not isinstance(x, str | sp.Symbol)]:
        raise InputError(f"A state must be a symbol or a name, not {quoted(wrong[0])}.")
    ours = [symbol(x if isinstance(x, str) else x.name) for x in states]
    if len(set(ours)) < len(ours):
        raise InputError("Two states have the same name.")
    given = [list(map(_expression, field)) for field in fields]
    for field in given:
        if len(field) != len(ours):
            sizes = f"{counted(len(field), 'component')} for {counted(len(ours), 'state')}"
            raise InputError(f"A vector field has {sizes}.")
    used = symbols_in([_expression(also), *(entry for field in given for entry in field)])
    theirs = {symbol(s.name): s for s in reversed(used)}

    def rebuild(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
        return _SYMPY_KINKS.get(operation(node), node.func)(*arguments)

    def restore(expression: sp.Expr) -> sp.Expr:
        return fold([expression], lambda leaf: theirs.get(leaf, leaf), rebuild)[0]

    return [dict(zip(ours, map(adopt, field), strict=True)) for field in given], restore
