"""A fitted model as a rig to experiment on, with the ranges and times that its data covered."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hopsym.errors import InputError
from hopsym.model.records import Span
from hopsym.numeric.functions import NumpyFunctions
from hopsym.numeric.integration import Integrator
from hopsym.numeric.sampled_log import sample_log
from hopsym.numeric.simulation import Simulation
from hopsym.operating_point.linearization import StateSpace, linearize
from hopsym.operating_point.point import Values, operating_point
from hopsym.operating_point.rest import at_rest
from hopsym.rigour.balls import ball
from hopsym.rigour.smoothness import may_jump
from hopsym.symbolic.numbers import exact

_STILL, _NEARLY_STILL = 1e-6, 1e-3  # of a signal's range, in the length of a log
_FAR = 10  # ranges from the data, where a signal is taken to be running away
_PATIENCE = 8  # logs' lengths, in the last stretch of a wait
_SAMPLES = 64  # in each stretch
_NOTICED = 0.1  # growth in the length of a log
_ROUNDING = 1e-12  # of an input's range
_TURNS = 8  # in a stretch, from which a swing that does not fade is taken to last


class Settling(NamedTuple):
    time: np.ndarray
    signals: np.ndarray
    """(samples, measured signals)."""
    state: np.ndarray | None
    """The last, unless a signal ran away."""
    final: np.ndarray
    """Where each signal came to rest, or NaN."""


class Rig:
    """Inputs act at once here. With the others held, a dead time only shifts a response."""

    def __init__(self, runs: Sequence[Simulation]) -> None:
        self.runs, self.system = runs, runs[0].system
        self.inputs = [self._span(u.name) for u in self.system.inputs]
        self.measured = [self._span(name) for name in self.system.measured]
        self.widths = np.array([y.width or abs(y.mean) or 1 for y in self.measured])
        steps = np.concatenate([np.diff(run.time) for run in runs])
        self.sample_time = float(self.system.dt) or float(np.median(steps))
        self.duration = max(float(np.ptp(run.time)) for run in runs)

    @property
    def moved(self) -> list[tuple[int, Span]]:
        """The inputs that have a range, each with its place."""
        pairs = enumerate(zip(self.system.inputs, self.inputs, strict=True))
        return [(k, span) for k, (u, span) in pairs if span.width and u != self.system.clock]

    @cached_property
    def rest(self) -> Values | None:
        """The operating point, moved to an equilibrium if need be. None if none is found."""
        system = self.system
        if system.clock:
            return None
        if system.states and (point := operating_point(at_rest(system))).is_equilibrium:
            return point.values
        # Newton's method misses a rest on a kink, or within rounding of 0.
        _, _, state, final = self.settle(self.extremes[0], self._means)
        if state is None or np.isnan(final).any():
            return None
        values = map(exact, [*state.tolist(), *self._means.tolist()])
        return dict(zip((*system.states, *system.inputs), values, strict=True))

    @cached_property
    def linear(self) -> StateSpace | None:
        """The slopes at the `rest`. A mass that dry friction holds there has none."""
        system = self.system
        if self.rest is None or not system.states:
            return None
        if not system.network:
            equations = system.valued([*system.equations.dynamics, *system.measured.values()])
            point = {variable: ball(value) for variable, value in self.rest.items()}
            if may_jump(equations, tuple(point), point):
                return None
        with suppress(InputError):  # there is no finite slope
            return linearize(system, self.rest, system.measured.values())
        return None

    @property
    def poles(self) -> np.ndarray:
        """At the `rest`, in continuous time."""
        poles, dt = self.linear.poles if self.linear else np.empty(0), float(self.system.dt)
        return np.log(poles + 1e-300j) / dt if dt else poles

    @property
    def is_unstable(self) -> bool:
        """Whether the model leaves its `rest` fast enough for a log to show."""
        return bool((self.poles.real * self.duration > _NOTICED).any())

    @cached_property
    def held(self) -> np.ndarray:
        """The inputs at the `rest`, or else their means."""
        if self.rest is None:
            return self._means
        return self._rounded([float(self.rest[u]) for u in self.system.inputs])

    def held_with(self, k: int, level: float) -> np.ndarray:
        return np.where(np.arange(len(self.held)) == k, level, self.held)

    @cached_property
    def extremes(self) -> np.ndarray:
        """The states at which the runs had their first signal lowest, and highest."""
        first = np.concatenate([run.response[self.measured[0].name] for run in self.runs])
        states = np.vstack([run.states for run in self.runs])
        known = np.isfinite(first)
        rows = [np.where(known, sign * first, np.inf).argmin() for sign in (1, -1)]
        return states[rows]

    def run(
        self, start: np.ndarray, inputs: np.ndarray, span: float, samples: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Hold the inputs. Return the times, the signals and the last state; NaN after a failure.

        A discrete model has a sample for each step.
        """
        if self.system.dt:
            time = self.sample_time * np.arange(max(round(span / self.sample_time), 1) + 1)
        else:
            time = np.linspace(0, span, samples + 1)
        rows, states = np.tile(inputs, (len(time), 1)), np.empty((len(time), 0))
        with np.errstate(all="ignore"):
            if self.system.states:
                unmeasured = np.full((len(time), len(self.measured)), np.nan)
                sampled = sample_log(time, rows, [], unmeasured, self.widths)
                states, _ = self._integrator.advance(start, sampled, time)
            return time, self.signals(states, rows), states[-1]

    def signals(self, states: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        return self._functions.measured(states, inputs)

    @np.errstate(all="ignore")
    def settle(self, state: np.ndarray, inputs: np.ndarray) -> Settling:
        """Hold the inputs for ever longer stretches, until each signal rests or clearly will not.

        Waiting finds only rests that attract, and serves one signal while another integrates.
        The data say nothing of a rest that takes many times their length to reach.
        """
        longest, centres = _PATIENCE * self.duration, [y.mean for y in self.measured]
        halvings = max(int(np.log2(longest / self.sample_time / _SAMPLES)), 1)
        times, stretches, earlier = [np.zeros(1)], [self.signals(state, inputs)[None]], np.inf
        for span in longest / 2.0 ** np.arange(halvings, -1, -1):
            time, signals, state = self.run(state, inputs, span, _SAMPLES)
            times.append(times[-1][-1] + time[1:])
            stretches.append(signals[1:])
            swing = np.ptp(signals, axis=0)
            is_near = abs(signals[-1] - centres) < _FAR * self.widths
            drift = swing / self.widths * self.duration / span
            turns = np.count_nonzero(np.diff(np.diff(signals, axis=0) > 0, axis=0), axis=0)
            if ((drift < _STILL) | ~is_near | ((turns > _TURNS) & (swing > 0.99 * earlier))).all():
                break
            earlier = swing
        final = np.where(is_near & (drift < _NEARLY_STILL), signals[-1], np.nan)
        last = state if is_near.all() else None
        return Settling(np.concatenate(times), np.vstack(stretches), last, final)

    @property
    def _means(self) -> np.ndarray:
        return self._rounded([u.mean for u in self.inputs])

    def _rounded(self, inputs: list[float]) -> np.ndarray:
        """The mean of a symmetric input is 0 but for rounding."""
        return np.where(np.abs(inputs) > [_ROUNDING * u.width for u in self.inputs], inputs, 0)

    @cached_property
    def _integrator(self) -> Integrator:
        return Integrator(self.system)

    @cached_property
    def _functions(self) -> NumpyFunctions:
        return NumpyFunctions(self.system)

    def _span(self, name: str) -> Span:
        values = np.concatenate([run.log[name] for run in self.runs])
        known = values[np.isfinite(values)]
        return Span(
            name, *(float(f(known)) if len(known) else 0 for f in (np.min, np.mean, np.max))
        )
