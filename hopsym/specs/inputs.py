"""What a spec says of its inputs: which are disturbances, and which are late."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from hopsym.errors import InputError, Problems, quoted, suggestion
from hopsym.model.parameters import Parameter, Role, delay_name
from hopsym.model.system import System
from hopsym.specs.declarations import FREE, PARAMETER_KEYS, declare, read_parameter
from hopsym.symbolic.names import symbol
from hopsym.symbolic.reader import expression


def read_disturbances(
    given: Sequence[str] | None, inputs: Sequence[str], problems: Problems
) -> tuple[sp.Symbol, ...]:
    for name in declare({"disturbances": given or ()}, problems):
        if name not in inputs:
            hint = suggestion(name, inputs)
            problems.add("disturbances", f"{quoted(name)} is not among the inputs. {hint}")
    return tuple(symbol(name) for name in inputs if name in (given or ()))


def with_delays(system: System, given: Any, problems: Problems) -> System:
    """Give each late input a parameter. One value, start or bound serves all inputs."""
    if given is None:
        return system
    inputs = [u.name for u in system.inputs if u != system.clock]
    if system.dt or not inputs:
        cause = "a discrete system is delayed by more states" if system.dt else "there is no input"
        problems.add("delay", f"{cause}.")
        return system
    is_for_all = not isinstance(given, dict) or given.keys() <= set(PARAMETER_KEYS) - set(inputs)
    table = dict.fromkeys(inputs, given) if is_for_all and given != {} else given
    for name in table.keys() - inputs:
        problems.add("delay", f"{quoted(name)} is not an input. {suggestion(name, inputs)}")
    parameters, dead_times = {p.name: p for p in system.parameters}, []
    for name in (name for name in inputs if name in table):
        with problems.at("delay" if is_for_all else f"delay.{name}"):
            parameter = _delay(system, name, table[name])
            parameters[parameter.name] = parameter
            dead_times.append((symbol(name), parameter.symbol))
    return replace(system, parameters=tuple(parameters.values()), dead_times=tuple(dead_times))


def _delay(system: System, name: str, given: object) -> Parameter:
    """Equations may name one of their own parameters."""
    own = {} if system.network else {p.name: p for p in system.parameters}
    if own and isinstance(given, str | sp.Expr) and given != FREE:
        given = expression(given, own)
    if isinstance(given, sp.Symbol) and given.name in own:
        parameter = own[given.name]
    elif own and isinstance(given, sp.Expr) and given.free_symbols:
        raise InputError("a dead time is a number or one parameter, and not a formula in them.")
    else:
        parameter = read_parameter(symbol(delay_name(name, system.names)), given)
    limits = (parameter.value, parameter.start, parameter.min, parameter.max)
    if any(limit is not None and limit < 0 for limit in limits):
        raise InputError("a dead time cannot be negative.")
    if parameter.free and parameter.max == 0:
        raise InputError("max must be above 0. To fix the value, write just the number.")
    least = parameter.min or sp.S.Zero if parameter.free else None
    return replace(parameter, min=least, role=Role.DELAY)
