"""States that can be read off a measurement."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from hopsym.model.system import System
from hopsym.numeric.functions import lambdify
from hopsym.numeric.sampled_log import SampledLog
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.walk import substitute, symbols_in

_NEAR_ROWS = 50


def measured_states(system: System) -> list[tuple[int, sp.Expr] | None]:
    """For each measured signal that is offset + slope * state, give the state's index and slope."""
    found: list[tuple[int, sp.Expr] | None] = []
    variables = {*system.states, *system.inputs}
    for reading in system.measured.values():
        found.append(None)
        read = variables.intersection(symbols_in([reading]))
        if len(read) == 1 and (state := read.pop()) in system.states:
            slope = gradient(reading, {state}).get(state)
            if slope is not None and not slope.has(state):
                found[-1] = (system.states.index(state), slope)
    return found


@dataclass(frozen=True)
class Readout:
    system: System
    parameters: tuple[sp.Symbol, ...]
    """The order of the values that `guess` takes."""

    def guess(self, values: np.ndarray, sampled: SampledLog, otherwise: np.ndarray) -> np.ndarray:
        """Guess the first state of each candidate: as first measured, and `otherwise`."""
        state = np.empty((len(otherwise), *values.shape[1:]))
        state.T[:] = otherwise
        measurements = sampled[:_NEAR_ROWS].measurements
        for signal, index, line in self._lines:
            if len(known := measurements[np.isfinite(measurements[:, signal]), signal]):
                used = tuple(symbols_in(line))
                rows = [self._position[name] for name in used]
                with np.errstate(all="ignore"):
                    offset, slope = lambdify((used,), line)(values[rows].T).T
                    state[index] = np.where(slope, (known[0] - offset) / slope, state[index])
        return state

    @cached_property
    def _position(self) -> dict[sp.Symbol, int]:
        return {name: index for index, name in enumerate(self.parameters)}

    @cached_property
    def _lines(self) -> list[tuple[int, int, tuple[sp.Expr, sp.Expr]]]:
        system, lines = self.system, []
        pairs = zip(system.measured.values(), measured_states(system), strict=True)
        for signal, (reading, found) in enumerate(pairs):
            if found:
                index, slope = found
                (offset,) = substitute([reading], {system.states[index]: sp.S.Zero})
                lines.append((signal, index, (offset, slope)))
        return lines
