"""The one place where symbols are made."""

from collections.abc import Container, Mapping, Sequence
from typing import Any, TypeVar

import sympy as sp

from hopsym.errors import InputError, quoted

Value = TypeVar("Value")
Name = str | sp.Symbol
ByName = Mapping[Any, Value]
"""Keyed by `Name`s. Keys are invariant, so saying that would refuse a dict[str, float]."""


def symbol(name: str) -> sp.Symbol:
    """Return hopsym's symbol for `name`.

    `Symbol("x")` and `Symbol("x", real=True)` differ, and a derivative by the wrong one is
    silently 0. So every symbol comes from here.
    """
    return sp.Symbol(name, real=True)


def unknown_call(name: str, arguments: Sequence[sp.Expr]) -> sp.Expr:
    """Return a use of a learned function, as it is written."""
    return sp.Function(name, real=True)(*arguments)


def check_name(name: str) -> None:
    if not name.isidentifier():
        raise InputError(
            f"{quoted(name)} is not a name. Use letters, digits and _, and start with a letter; "
            "[columns] maps such a name to any heading in a log."
        )


def unused(name: str, taken: Container[str]) -> str:
    """Return `name`, with underscores added until it is none of the user's own names."""
    while name in taken:
        name += "_"
    return name
