"""A controller connected to a plant, as one system."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from hopsym.errors import InputError, listing, quoted, suggestion
from hopsym.model.controller import Controller
from hopsym.model.equations import Equations
from hopsym.model.system import System
from hopsym.numeric.functions import NumpyFunctions
from hopsym.symbolic.names import symbol, unused
from hopsym.symbolic.walk import substitute, symbols_in


@dataclass(frozen=True)
class Wiring:
    """Signals are matched by name. Inputs of the plant that the law leaves alone stay inputs."""

    controller: Controller
    plant: System

    def __post_init__(self) -> None:
        if self.plant.clock:
            raise InputError(
                "The plant of a closed loop cannot depend on time. Give it a state that counts it."
            )
        inputs = [u.name for u in self.plant.controls]
        for name in self.controller.law:
            if name not in inputs:
                raise InputError(
                    f"The plant has no input {quoted(name)}. {suggestion(name, inputs)}"
                )
        for name in self.controller.delays:  # a trial may skip the wait only for a constant
            if self.signals[name] not in set(self.plant.inputs) - set(self.driven):
                raise InputError(
                    f"The law holds {name} back by a dead time, so the plant must have it as an "
                    "input that the law does not set."
                )
        read_by_law = set(symbols_in(self.controller.law.values()))
        for y in self.controller.measurements:
            at_once = {u for u in self.driven if not self.plant.delays.get(u.name)}
            if y in read_by_law and at_once & set(symbols_in([self.signals[y.name]])):
                raise InputError(
                    f"The law reads {y}, which in this plant depends on the input at the same "
                    "instant. Give the plant a state for its sensor or its actuator."
                )

    @property
    def is_delayed(self) -> bool:
        return self.plant.is_delayed or self.controller.is_delayed

    @property
    def dead_time(self) -> float:
        """The longest that lies inside the loop."""
        return max(self.plant.delays.get(name) or 0 for name in self.controller.law)

    @property
    def driven(self) -> list[sp.Symbol]:
        return list(map(symbol, self.controller.law))

    @cached_property
    def signals(self) -> dict[str, sp.Expr]:
        """The model's outputs and what the controller measures, in the plant's symbols."""
        model = self.controller.model
        known = {v.name: v for v in (*self.plant.inputs, *self.plant.states)} | self.plant.signals
        for name, output in model.outputs.items():  # a network's y is its first measured signal
            twins = [known[y] for y, h in model.measured.items() if h == output and y in known]
            if twins:
                known.setdefault(name, twins[0])
        names = [*model.outputs, *(y.name for y in self.controller.measurements)]
        if missing := [name for name in dict.fromkeys(names) if name not in known]:
            raise InputError(
                f"The plant has no output or state named {listing(missing)}. "
                f"{suggestion(missing[0], list(known))}"
            )
        return {name: known[name] for name in names}

    def first_states(
        self, plant_point: Mapping[sp.Symbol, float], targets: list[float]
    ) -> np.ndarray:
        """Return the plant's first state, and then the controller's."""
        x, u = ([plant_point[v] for v in group] for group in (self.plant.states, self.plant.inputs))
        readings = [self.signals[y.name] for y in self.controller.measurements]
        inputs = [*targets, *NumpyFunctions(self.plant).function_of(readings)(x, u)]
        start = NumpyFunctions(self.controller).function_of(self.controller.start)
        return np.concatenate([x, start(np.zeros(len(self.controller.states)), inputs)])

    @cached_property
    def system(self) -> System:
        """The loop, from the targets to the plant's signals and inputs. Both must share a `dt`."""
        plant, controller = self.plant, self.controller
        assert not self.is_delayed
        taken, own = {*plant.names, *self.signals}, {}
        for variable in (*controller.targets, *controller.states):
            taken.add(name := unused(variable.name, taken))
            own[variable] = symbol(name)
        sensed = {y: self.signals[y.name] for y in controller.measurements}
        law = substitute(list(controller.law.values()), own | sensed)
        applied = dict(zip(self.driven, law, strict=True))
        signals = dict(
            zip(self.signals, substitute([*self.signals.values()], applied), strict=True)
        )
        sensed = {y: signals[y.name] for y in controller.measurements}
        dynamics = [
            *substitute(plant.equations.dynamics, applied),
            *substitute(controller.equations.dynamics, own | sensed),
        ]
        equations = Equations(
            states=(*plant.states, *(own[x] for x in controller.states)),
            inputs=(
                *(own[target] for target in controller.targets),
                *(u for u in plant.inputs if u not in applied),
            ),
            dynamics=tuple(dynamics),
            outputs=tuple((name, signals[name]) for name in controller.model.outputs),
            measured=(*signals.items(), *zip(controller.law, law, strict=True)),
            dt=plant.dt,
        )
        return System(equations, plant.parameters)
