"""A controller to and from the keys of its file."""

import math
from typing import Any

import sympy as sp

from hopsym.errors import Problems, listing
from hopsym.model.controller import Channel, Controller, controller_equations, held_back
from hopsym.model.system import System
from hopsym.specs.declarations import declare
from hopsym.specs.schema import ControllerSpec
from hopsym.symbolic.names import symbol
from hopsym.symbolic.printer import TextPrinter
from hopsym.symbolic.reader import expression


def controller_keys(controller: Controller) -> dict[str, Any]:
    """Return all but the model. The law is stored, so that no later design can change it."""
    names = [name for name, _ in controller.steps]
    variables = [*controller.inputs, *names, *controller.states]
    show = TextPrinter(variables, hides_pi=symbol("pi") in variables)
    states = [state.name for state in controller.states]
    return {
        "kind": "controller",
        "inputs": [u.name for u in controller.inputs],
        "divisors": list(map(show, controller.divisors)),
        "findings": list(controller.findings),
        "notes": list(controller.notes),
        "steps": {name.name: show(value) for name, value in controller.steps},
        "updates": dict(zip(states, map(show, controller.updates), strict=True)),
        "start": dict(zip(states, map(show, controller.start), strict=True)),
        "channels": {
            channel.output: {"poles": [[pole.real, pole.imag] for pole in channel.poles]}
            | ({} if channel.integral is None else {"integral": channel.integral})
            for channel in controller.channels
        },
        "limits": {
            name: {key: side for key, side in (("min", low), ("max", high)) if math.isfinite(side)}
            for name, (low, high) in controller.limits
        },
        "sources": dict(controller.sources),
    }


def read_controller(spec: ControllerSpec, model: System, problems: Problems) -> Controller:
    def read(place: str, given: object, names: list[str]) -> sp.Expr:
        with problems.at(place):
            return expression(given, names)
        return sp.S.Zero

    declare({"inputs": spec.inputs, "updates": spec.updates, "steps": spec.steps}, problems)
    own, steps = [*spec.inputs, *spec.updates], dict[sp.Symbol, sp.Expr]()
    for name, given in spec.steps.items():
        steps[symbol(name)] = read(f"steps.{name}", given, [*own, *map(str, steps)])
    everything = [*own, *spec.steps]
    updates = {symbol(x): read(f"updates.{x}", f, everything) for x, f in spec.updates.items()}
    start = [read(f"start.{x}", spec.start.get(x, 0), spec.inputs) for x in spec.updates]
    divisors = [read("divisors", given, own) for given in spec.divisors]
    for key, found, wanted in (
        ("steps", spec.steps, [u.name for u in model.controls]),
        ("start", spec.start, spec.updates),
        ("channels", spec.channels, model.outputs),
    ):
        if missing := [name for name in wanted if name not in found]:
            problems.add(key, f"there is no entry for {listing(missing)}.")
    problems.raise_any()
    channels = [(name, spec.channels[name]) for name in model.outputs]
    inputs = list(map(symbol, spec.inputs))
    parameters, dead_times = held_back(model, inputs)
    return Controller(
        controller_equations(model, inputs, steps, updates),
        parameters=parameters,
        dead_times=dead_times,
        model=model,
        channels=tuple(
            Channel(y, tuple(complex(*p) for p in c.poles), c.integral) for y, c in channels
        ),
        limits=tuple((name, (table.min, table.max)) for name, table in spec.limits.items()),
        sources=tuple(spec.sources.items()),
        start=tuple(start),
        steps=tuple(steps.items()),
        updates=tuple(updates.values()),
        divisors=tuple(divisors),
        findings=tuple(spec.findings),
        notes=tuple(spec.notes),
    )
