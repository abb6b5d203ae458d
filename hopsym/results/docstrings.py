"""Docstrings with parts that several functions share."""

from collections.abc import Callable
from inspect import cleandoc
from string import Template
from typing import TypeVar

Function = TypeVar("Function", bound=Callable[..., object])


def documented(**parts: str) -> Callable[[Function], Function]:
    """Write each part in place of its $name in a function's docstring."""

    def fill(function: Function) -> Function:
        if function.__doc__:  # python -OO strips it
            stripped = {name: part.strip() for name, part in parts.items()}
            function.__doc__ = Template(cleandoc(function.__doc__)).substitute(stripped)
        return function

    return fill
