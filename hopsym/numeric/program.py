"""What an evaluator computes: a system's equations, compared with measurements."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from hopsym.errors import InputError
from hopsym.model.system import System
from hopsym.numeric.domains import guarded
from hopsym.numeric.readout import measured_states
from hopsym.symbolic.functions import sign
from hopsym.symbolic.names import symbol

# The classical Runge-Kutta method: where in the step each stage lies, and its weight.
RK4_NODES = (0.0, 0.5, 0.5, 1.0)
RK4_WEIGHTS = (1 / 6, 1 / 3, 1 / 3, 1 / 6)


@dataclass(frozen=True)
class Program:
    """A system's structure without its numbers, by which compiled code is cached.

    At each row of a log an evaluator takes the `residuals`, applies the `reset` if there is one,
    and advances the state to the next row.
    """

    states: tuple[sp.Symbol, ...]
    inputs: tuple[sp.Symbol, ...]
    parameters: tuple[sp.Symbol, ...]
    varying: int
    """Sensitivities are taken to this many leading parameters, and to the initial state."""
    dynamics: tuple[sp.Expr, ...]
    discrete: bool
    sample: tuple[sp.Symbol, ...]
    """A row of the log: the inputs, the measurements, and a weight for each, 0 where missing."""
    residuals: tuple[sp.Expr, ...]
    reset: tuple[sp.Expr, ...] = ()
    delays: tuple[int | None, ...] = ()
    """If any input is late, the parameter by which each is."""

    def delays_at(self, values: np.ndarray) -> np.ndarray:
        return np.array([0.0 if k is None else values[k] for k in self.delays])


def program_for(
    system: System, varying: Sequence[sp.Symbol] = (), *, one_step: bool = False
) -> Program:
    """With `one_step`, each measured state is put back on its measurement at every row."""
    readings = guarded(system, system.measured.values(), chosen := set(varying))
    # The spaces keep these apart from any name in a spec.
    targets = [symbol(f"measured {name}") for name in system.measured]
    weights = [symbol(f"weight {name}") for name in system.measured]
    errors = [reading - target for reading, target in zip(readings, targets, strict=True)]

    reset = list(system.states) if one_step else []
    if one_step:
        for (index, slope), error, weight in zip(
            _required_states(system), errors, weights, strict=True
        ):
            reset[index] -= sign(weight) * error / slope

    parameters = (*varying, *(p.symbol for p in system.parameters if p.symbol not in chosen))
    late = {u: parameters.index(delay) for u, delay in system.dead_times}
    return Program(
        states=system.states,
        inputs=system.inputs,
        parameters=parameters,
        varying=len(varying),
        dynamics=guarded(system, system.equations.dynamics, chosen),
        discrete=bool(system.dt),
        sample=(*system.inputs, *targets, *weights),
        residuals=tuple(weight * error for weight, error in zip(weights, errors, strict=True)),
        reset=tuple(reset),
        delays=tuple(map(late.get, system.inputs)) if late else (),
    )


def _required_states(system: System) -> list[tuple[int, sp.Expr]]:
    found = measured_states(system)
    indices = [pair and pair[0] for pair in found]
    for name, index in zip(system.measured, indices, strict=True):
        if index is None or indices.count(index) > 1:
            raise InputError(
                "The one-step horizon restarts each measured state from its measurement, "
                f"but {name} is not a state of its own. Use the free-run horizon."
            )
    return [pair for pair in found if pair]
