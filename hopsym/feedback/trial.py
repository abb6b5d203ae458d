"""How a closed loop is tried: its sample time, its start, its targets and its length."""

import math
from collections.abc import Mapping
from typing import Any

import sympy as sp

from hopsym.errors import InputError, located
from hopsym.feedback.options import by_name
from hopsym.feedback.wiring import Wiring
from hopsym.model.controller import Controller
from hopsym.model.system import System
from hopsym.numeric.functions import NumpyFunctions
from hopsym.operating_point.point import operating_point
from hopsym.operating_point.rest import at_rest
from hopsym.symbolic.numbers import exact

_SAMPLES_PER_TIME_CONSTANT = 50


def positive(number: Any, name: str) -> float:
    """Return 0 for None."""
    with located(name):
        if number is not None and not exact(number) > 0:
            raise InputError("it must be positive.")
    return float(number or 0)


def period_of(wiring: Wiring, given: float) -> float:
    """Return the time between the controller's samples, which is 0 if it is continuous."""
    own, plants = float(wiring.controller.dt), float(wiring.plant.dt)
    period = own or given or plants
    if not period and wiring.is_delayed:  # a loop with a dead time is always sampled
        period = float(f"{time_constant(wiring.controller) / _SAMPLES_PER_TIME_CONSTANT:.1g}")
    if given and not math.isclose(given, period):
        raise InputError(f"sample_time: the controller is discrete, with dt = {own:g}.")
    if plants and not math.isclose(period / plants, round(period / plants)):
        raise InputError(
            f"The controller's step, {period:g}, is no whole multiple of the plant's, {plants:g}."
        )
    return period


def first_point(plant: System, given: Mapping[str, float]) -> dict[sp.Symbol, float]:
    """What the spec's point names is kept, at rest or not. The rest is at equilibrium."""
    values = {**operating_point(at_rest(plant)).values, **dict(plant.point)}
    with located("initial_state"):
        named = by_name(given, [x.name for x in plant.states], "a state of the plant")
        return {v: float(exact(named[v.name]) if v.name in named else values[v]) for v in values}


def targets_of(wiring: Wiring, point: Mapping[sp.Symbol, float], given: Any) -> dict[str, float]:
    """An output without a target stays where it is. If none has one, all take a modest step."""
    plant, model = wiring.plant, wiring.controller.model
    x, u = ([point[v] for v in group] for group in (plant.states, plant.inputs))
    outputs = NumpyFunctions(plant).function_of([wiring.signals[name] for name in model.outputs])(
        x, u
    )
    first = dict(zip(model.outputs, outputs.tolist(), strict=True))
    if given is not None:
        with located("target"):
            named = by_name(given, list(first), "an output")
            return first | {name: float(exact(value)) for name, value in named.items()}
    widths = model.training.widths if model.training else {}
    return {n: y + float(f"{0.1 * (widths.get(n) or abs(y) or 1):.1g}") for n, y in first.items()}


def time_constant(controller: Controller) -> float:
    channels, dt = controller.channels, float(controller.dt)
    poles = [p for c in channels for p in (*c.poles, c.integral) if p is not None]
    if dt:
        return dt / -math.log(max([0.5, *map(abs, poles)]))
    return 1 / min((-pole.real for pole in poles), default=1)
