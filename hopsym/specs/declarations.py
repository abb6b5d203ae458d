"""The names and parameters that a spec declares."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import sympy as sp

from hopsym.errors import InputError, Problems, quoted, suggestion
from hopsym.model.parameters import Parameter
from hopsym.specs.schema import is_scalar
from hopsym.symbolic.names import check_name, symbol
from hopsym.symbolic.reader import expression

FREE = "*"
PARAMETER_KEYS = ("start", "min", "max")
_NO_BOUND = {"min": -math.inf, "max": math.inf}


def declare(groups: Mapping[str, Iterable[str]], problems: Problems) -> dict[str, str]:
    """Check that the names under these keys are valid and distinct. Map each to its key."""
    declared: dict[str, str] = {}
    for key, names in groups.items():
        for name in names:
            with problems.at(key):
                check_name(name)
                if name in declared:
                    raise InputError(f"{name!r} is already declared in {declared[name]}.")
                declared[name] = key
    return declared


def read_parameters(table: Mapping[str, Any], problems: Problems) -> dict[str, Parameter]:
    parameters = {}
    for name, given in table.items():
        parameters[name] = Parameter(symbol(name))
        with problems.at(f"parameters.{name}"):
            parameters[name] = read_parameter(symbol(name), given)
    return parameters


def read_parameter(name: sp.Symbol, given: object) -> Parameter:
    if given == FREE:
        return Parameter(name)
    if is_scalar(given):
        return Parameter(name, expression(given), free=False)
    if not isinstance(given, dict):
        raise InputError(
            f'expected a number, "*" or {{ start = ..., min = ... }}, but found {quoted(given)}.'
        )
    for key, value in given.items():
        if key not in PARAMETER_KEYS:
            hint = suggestion(str(key), PARAMETER_KEYS)
            raise InputError(f"there is no key {quoted(key)}. {hint}")
        if not is_scalar(value):
            raise InputError(f"{key} must be a number, but is {quoted(value)}.")
    start, lowest, highest = (
        expression(given[key]) if key in given and given[key] != _NO_BOUND.get(key) else None
        for key in PARAMETER_KEYS
    )
    if lowest is not None and highest is not None and lowest >= highest:
        raise InputError("min must be below max. To fix the value, write just the number.")
    parameter = Parameter(name, start=start, min=lowest, max=highest)
    if start is not None:
        check_bounds(parameter, start)
    return parameter


def check_bounds(parameter: Parameter, value: sp.Expr) -> None:
    if parameter.min is not None and value < parameter.min:
        raise InputError(f"{float(value):g} is below its min of {float(parameter.min):g}.")
    if parameter.max is not None and value > parameter.max:
        raise InputError(f"{float(value):g} is above its max of {float(parameter.max):g}.")


def positive(given: object, key: str, problems: Problems) -> sp.Expr | None:
    """Read an optional constant that must be above 0."""
    if given is not None:
        with problems.at(key):
            if (value := expression(given)) > 0:
                return value
            raise InputError(f"it must be above 0, but is {quoted(given)}.")
    return None
