"""Signals written as functions of time, as sympy's `dynamicsymbols` are: x(t) is the name x."""

from collections.abc import Mapping
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from hopsym.errors import InputError, quoted

TIME = "t"
DEAD_TIME = 'Dead time on an input is the spec key `delay`, as in delay = { u = "*" }.'
_ADD_A_STATE = "Add a state for the rate: x'' = f is written as {x: v, v: f}."


def name_of(given: Any) -> Any:
    """Return the name of a symbol or of x(t), and anything else as it is.

    Examples
    --------
    >>> name_of(sp.Function("x")(sp.Symbol("t")))
    'x'
    """
    if isinstance(given, sp.Derivative):
        raise InputError(
            f"{quoted(given)} is a derivative, which cannot stand here. {_ADD_A_STATE}"
        )
    if isinstance(given, AppliedUndef) and not _is_signal(given):
        if len(given.args) == 1 and any(map(_is_time, sp.Add.make_args(given.args[0]))):
            raise InputError(f"{quoted(given)} is a signal at another time. {DEAD_TIME}")
        raise InputError(
            f"{quoted(given)} is an undefined function. "
            f"Write it out, list it as `learned` or, for a signal, write {given.name}({TIME})."
        )
    return given.name if isinstance(given, sp.Symbol | AppliedUndef) else given


def by_state(dynamics: Any, *, discrete: bool) -> Any:
    """Key the dynamics by name. As a key, the derivative of x(t) also stands for x."""
    if not isinstance(dynamics, Mapping):
        return dynamics
    named = {}
    for key, value in dynamics.items():
        is_rate = isinstance(key, sp.Derivative) and _is_signal(key.expr)
        is_rate = is_rate and key.derivative_count == 1 and _is_time(key.variables[0])
        if is_rate and discrete:
            raise InputError(f"dynamics: with dt there are no rates. Use {key.expr} as the key.")
        name = name_of(key.expr if is_rate else key)
        if name in named:  # as in {x: x', x': f}, which means two states
            raise InputError(f"dynamics: two keys stand for {quoted(name)}. {_ADD_A_STATE}")
        named[name] = value
    return named


def _is_signal(given: sp.Expr) -> bool:
    return isinstance(given, AppliedUndef) and len(given.args) == 1 and _is_time(given.args[0])


def _is_time(given: sp.Basic) -> bool:
    return isinstance(given, sp.Symbol) and given.name == TIME
