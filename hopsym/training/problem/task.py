"""A system and its logs as a problem for the trainers, and their answer as a system again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import sympy as sp

from hopsym.errors import InputError
from hopsym.logs.log import Log
from hopsym.model.forms import LureForm
from hopsym.model.network import Network
from hopsym.model.parameters import Parameter, Role
from hopsym.model.records import Hold, Training
from hopsym.model.system import System
from hopsym.numeric.logged import constants_of, evaluator_for, sampled_for
from hopsym.numeric.problem import Problem, Segment
from hopsym.numeric.program import program_for
from hopsym.numeric.readout import Readout
from hopsym.symbolic.numbers import exact
from hopsym.training.options import Options
from hopsym.training.problem.dead_time import guess_delays
from hopsym.training.problem.priors import expected_ranges
from hopsym.training.problem.signals import Signals, describe, span_of
from hopsym.training.problem.thinning import thinned


@dataclass(frozen=True, eq=False)
class Task:
    system: System
    """With its scaling, if it is to have any."""
    unknowns: tuple[Parameter, ...]
    """The free parameters, then the offsets and scales that are fitted with them."""
    logs: tuple[Log, ...]
    signals: Signals
    problem: Problem
    """With one segment for each log."""
    evaluator: str
    holds: tuple[Hold, ...] | None = None
    reach: float = 1.0
    """The expected size of a neuron's argument."""
    sized_for: int | None = None
    """The number of unknowns for which the searched rows are chosen, if not the task's own."""
    idle: int = 0
    """How many of the last states nothing may read."""

    @property
    def network(self) -> Network:
        assert self.system.network is not None
        return self.system.network

    @property
    def lure(self) -> LureForm:
        assert self.system.continuous_lure is not None
        return self.system.continuous_lure

    @property
    def has_prior(self) -> bool:
        """Whether a penalty applies. Physical constants have none, and are wanted exactly."""
        return bool(self.problem.parameters.prior_weight.any())

    @cached_property
    def in_neurons(self) -> np.ndarray:
        """Mark the unknowns that bend the model."""
        return np.array([unknown.role == Role.NEURON for unknown in self.unknowns], dtype=bool)

    @cached_property
    def groups(self) -> np.ndarray:
        """Number the unknowns, alike where they link one neuron with one kind of signal."""
        groups = np.arange(len(self.unknowns))
        if form := self.system.lure:
            for matrix in (form.C, form.G, form.B.T, form.J.T):
                firsts: dict[int, int] = {}
                for (neuron, _), entry in matrix.todok().items():
                    if (k := self.position.get(entry)) is not None:
                        groups[k] = firsts.setdefault(neuron, k)
        return groups

    @cached_property
    def free_delays(self) -> list[int]:
        """The places of the dead times among the unknowns."""
        return [k for k, unknown in enumerate(self.unknowns) if unknown.role == Role.DELAY]

    @cached_property
    def delay_guesses(self) -> np.ndarray:
        """Rows of values for them."""
        bounds = np.array([self.problem.parameters.lower, self.problem.parameters.upper])
        searched = {
            self.unknowns[k].symbol: (*bounds[:, k], self.given[k]) for k in self.free_delays
        }
        return guess_delays(self.system, self.logs, self.signals, searched)

    @cached_property
    def position(self) -> dict[sp.Symbol, int]:
        return {unknown.symbol: index for index, unknown in enumerate(self.unknowns)}

    @cached_property
    def given(self) -> np.ndarray:
        """Each unknown's value from an earlier fit, or its `start`, or NaN."""
        starts = (p.start if p.value is None else p.value for p in self.unknowns)
        return np.array([np.nan if start is None else float(start) for start in starts])

    @cached_property
    def readout(self) -> Readout:
        return Readout(self.system, self.problem.evaluator.program.parameters)

    @property
    def is_refit(self) -> bool:
        return self.system.training is not None and all(p.value is not None for p in self.unknowns)

    @property
    def is_underdetermined(self) -> bool:
        return self.problem.count <= len(self.problem.ranges.size)

    @cached_property
    def thinned(self) -> Problem:
        return thinned(self.problem, 1 / (self.signals.rate * self.signals.step))

    def expecting(self, rate: float, reach: float = 1.0) -> Self:
        """Expect the plant to move at another rate than its signals suggest, or to bend less."""
        signals = replace(self.signals, rate=rate)
        parameters, states = expected_ranges(self.system, self.unknowns, signals, reach)
        problem = replace(self.problem, parameters=parameters, states=states)
        return replace(self, signals=signals, problem=problem, reach=reach)

    def model(
        self, problem: Problem, candidate: np.ndarray, options: Options, penalty: float = 0.0
    ) -> System:
        """Return the system at a candidate, with the record of its training."""
        states = np.nan_to_num(problem.trace(candidate, "states"), posinf=0, neginf=0)
        training = Training(
            method=options.method,
            seed=int(options.seed),
            sample_time=self.signals.step,
            penalty=penalty,
            signals=tuple(self.signals.spans.values()),
            states=tuple(map(span_of, map(str, self.system.states), states.T)),
        )
        return replace(self.system_at(candidate), training=training)

    def system_at(self, candidate: np.ndarray) -> System:
        values = {}
        for unknown, number in zip(self.unknowns, candidate.tolist(), strict=False):
            value = exact(number)
            # A bound need not be a double, and the nearest double may lie beyond it.
            if unknown.min is not None and value < unknown.min:
                value = unknown.min
            if unknown.max is not None and value > unknown.max:
                value = unknown.max
            values[unknown.symbol] = value
        return self.system.with_values(values)


def prepare(
    system: System,
    logs: Sequence[Log],
    *,
    one_step: bool = False,
    evaluator: str = "kernel",
    holds: tuple[Hold, ...] | None = None,
) -> Task:
    signals = describe(system, logs)
    system = _scaled(_with_period(system, logs, signals), signals)
    unknowns = (*system.free_parameters, *_fitted_scaling(system))
    program = program_for(system, [unknown.symbol for unknown in unknowns], one_step=one_step)
    spreads = signals.spreads(list(system.measured))
    problem = Problem(
        evaluator_for(program, evaluator),
        constants_of(system, program),
        *expected_ranges(system, unknowns, signals),
        tuple(
            Segment(k, 0, 1, sampled_for(system, log, spreads, holds)) for k, log in enumerate(logs)
        ),
    )
    return Task(system, unknowns, tuple(logs), signals, problem, evaluator, holds)


def _with_period(system: System, logs: Sequence[Log], signals: Signals) -> System:
    network = system.network
    if network is None or network.period is not None:
        return system
    for log in logs:
        if not np.isclose(step := np.median(np.diff(log.time)), signals.step, rtol=0.01, atol=0):
            raise InputError(
                f"{log.source}: its rows are {step:g} apart, and other logs' {signals.step:g}. "
                "A discrete model has one sample time."
            )
    return replace(system, definition=replace(network, period=exact(signals.step)))


def _scaled(system: System, signals: Signals) -> System:
    network = system.network
    if network is None or not network.scalable or network.scaling:
        return system
    spans = signals.spans.values()
    return system.with_scaling({s.name: (s.mean, signals.deviations[s.name]) for s in spans})


def _fitted_scaling(system: System) -> list[Parameter]:
    """Fit only what no weight can do instead.

    Most networks have no bias, so centring on the means would pin an equilibrium there that the
    plant may not have. And where a measured state passes through a sigmoid, its scale decides
    how much that bends.
    """
    network = system.network
    if network is None:
        return []
    rigid = not _all_entries_free(system, network)
    fitted = set()
    for scaling in network.scaling:
        measured = scaling.signal in network.measured_names
        if measured or rigid or not system.filters:
            fitted.add(scaling.offset)
        if rigid or (measured and system.lure and not system.lure.has_hidden_layer):
            fitted.add(scaling.scale)
    return [parameter for parameter in system.parameters if parameter.symbol in fitted]


def _all_entries_free(system: System, network: Network) -> bool:
    """Numbers in H do not count, since they only choose the states' units."""
    matrices = (m for name, m in network.matrices if name != "H" or m.free_symbols)
    entries = [entry for matrix in matrices for entry in matrix.todok().values()]
    free = {p.symbol for p in system.free_parameters if p.role != Role.DELAY}
    return len(entries) == len(free) and free.issuperset(entries)
