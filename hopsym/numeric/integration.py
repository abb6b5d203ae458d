"""A system's motion from a known state, and the reasons for which it may not be trusted."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp

from hopsym.errors import listing, quoted
from hopsym.model.system import System
from hopsym.numeric.domains import OVERSHOOT, edges, guarded, unguarded
from hopsym.numeric.functions import NumpyFunctions
from hopsym.numeric.logged import constants_of
from hopsym.numeric.machine_code import is_allowed
from hopsym.numeric.program import program_for
from hopsym.numeric.sampled_log import SampledLog
from hopsym.numeric.solver.equations import FromEquations, from_equations
from hopsym.numeric.solver.matrices import FromMatrices
from hopsym.numeric.solver.runner import FINE, ROUGH, USUAL, Dynamics, Stop, solve
from hopsym.numeric.solver.work import OUT_OF_DOMAIN, TOO_MANY_STEPS
from hopsym.rigour.lure import LureField
from hopsym.symbolic.printer import TextPrinter

_AGREEMENT = 1e-3  # of a state's range, between two runs of different accuracy


class Failure(NamedTuple):
    """From `time` on, a run has no values or none that can be trusted."""

    time: float
    cause: str

    def __str__(self) -> str:
        return f"at t = {self.time:.6g}, {self.cause}"


class Integrator:
    def __init__(self, system: System) -> None:
        self.system = system
        self.dynamics: Dynamics
        if is_allowed() and (lure := LureField.of(system)):
            self.dynamics = FromMatrices(lure)
            self.parameters = self.dynamics.tables
            return
        program = program_for(system)
        if program.discrete:  # all its motion is a reset, which takes no time
            still = (sp.S.Zero,) * len(program.states)
            program = replace(
                program, sample=program.inputs, dynamics=still, reset=program.dynamics
            )
        self.dynamics, self.parameters = from_equations(program), constants_of(system, program)

    def advance(
        self, start: np.ndarray, sampled: SampledLog, time: np.ndarray
    ) -> tuple[np.ndarray, Failure | None]:
        """Return the state at each row, and why the run stopped if it did."""
        system = self.system
        if not system.dt:
            states, _, stop = solve(self.dynamics, self.parameters, start, sampled)
            return states, stop and self._failure(stop, time[stop.row])
        states = solve(
            self.dynamics, self.parameters, start, replace(sampled, steps=0 * time)
        ).states
        if np.isfinite(states).all() and not self._has_edges:
            return states, None
        updates = dict(zip(map(str, system.states), system.equations.dynamics, strict=True))
        if failure := breach(system, updates, time[:-1], states[:-1], sampled.inputs[:-1]):
            states[time > failure.time] = np.nan
        return states, failure

    @cached_property
    def _has_edges(self) -> bool:
        return bool(edges(guarded(self.system, self.system.equations.dynamics)))

    def run(
        self, start: np.ndarray, sampled: SampledLog, time: np.ndarray
    ) -> tuple[np.ndarray, Failure | None]:
        """As `advance`, and also fail from where errors have grown too large."""
        states, failure = self.advance(start, sampled, time)
        if failure or self.system.dt or not self.system.states:
            return states, failure
        # Error control in each step does not see errors grow. A rougher run shows whether they do.
        rough, _, stop = solve(self.dynamics, self.parameters, start, sampled, ROUGH)
        if not (stop or _rows_apart(states, rough, sampled.inputs).size):
            return states, None
        fine, _, stop = solve(self.dynamics, self.parameters, start, sampled, FINE)
        if (apart := _rows_apart(states, fine, sampled.inputs)).size:
            cause = (
                "the least error has grown into the motion. It is chaotic or unstable, or it "
                "magnifies rounding, as does a slow law that cancels a very fast mode."
            )
            return states, Failure(time[apart[0]], cause)
        return states if stop else fine, None

    def _failure(self, stop: Stop, time_of_row: float) -> Failure:
        system, time = self.system, time_of_row + stop.since_row
        if stop.cause == OUT_OF_DOMAIN:
            assert isinstance(self.dynamics, FromEquations)
            edge, rates = self.dynamics.gaps[stop.culprit], self.dynamics.dynamics
            pairs = zip(system.states, rates, strict=True)
            readers = [x.name for x, rate in pairs if edge in edges([rate])]
            return Failure(time, _outside(system, readers, edge))
        name, value = system.states[stop.culprit].name, stop.state[stop.culprit]
        if stop.cause == TOO_MANY_STEPS:
            return Failure(
                time,
                f"the steps do not reach the next row. Near {name} = "
                f"{value:.4g} the equations are singular, oscillate too fast or switch without "
                "end. A steep tanh in place of a sign ends the switching.",
            )
        return Failure(time, _undefined(name, f"{name} = {value:.4g}"))


def breach(
    system: System,
    equations: Mapping[str, sp.Expr],
    time: np.ndarray,
    states: np.ndarray,
    inputs: np.ndarray,
) -> Failure | None:
    """Find the first row at which one of these named expressions leaves its domain."""
    function_of, failures = NumpyFunctions(system).function_of, []
    clamped = dict(zip(equations, guarded(system, equations.values()), strict=True))
    with np.errstate(all="ignore"):
        for edge in edges(clamped.values()):
            terms = function_of(sp.Add.make_args(unguarded(edge)))(states, inputs)
            reach = np.fmax.accumulate(abs(terms).sum(axis=1))
            if (rows := np.flatnonzero(terms.sum(axis=1) < -OVERSHOOT * reach)).size:
                readers = [name for name, value in clamped.items() if edge in edges([value])]
                failures.append(Failure(time[rows[0]], _outside(system, readers, edge)))
        values = function_of(list(equations.values()))(states, inputs)
    for row, column in np.argwhere(~np.isfinite(values) & np.isfinite(states).all(axis=1)[:, None])[
        :1
    ]:
        place = listing(f"{x} = {v:.4g}" for x, v in zip(system.states, states[row], strict=True))
        failures.append(Failure(time[row], _undefined(list(equations)[column], place)))
    return min(failures, key=lambda failure: failure.time, default=None)


def _outside(system: System, readers: list[str], edge: sp.Expr) -> str:
    text = quoted(system.display.printer(TextPrinter, valued=False)(unguarded(edge)))
    return (
        f"the equation of {listing(readers)} leaves its domain: {text} is below 0. To stop "
        "there, write max(..., 0); for a flow that reverses, sign(...)*sqrt(abs(...))."
    )


def _undefined(name: str, place: str) -> str:
    return f"the equation of {name} overflows or is not defined, near {place}."


def _rows_apart(ours: np.ndarray, theirs: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    sizes, gaps = abs(ours).max(axis=0), abs(ours - theirs)
    # A state that holds only the others' rounding is small, and never agrees to begin with.
    is_small = sizes < _AGREEMENT * max(sizes.max(), abs(inputs).max(initial=0))
    counts = ~is_small | (gaps < _AGREEMENT**2 * abs(ours)).any(axis=0)
    allowed = _AGREEMENT * np.ptp(ours, axis=0) + 10 * USUAL.tolerance * sizes
    return np.flatnonzero((gaps > allowed)[:, counts].any(axis=1))
