"""The best linear model of the data: a start for the networks, and the mark for them to beat."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import sympy as sp
from numpy.linalg import norm
from scipy.linalg import block_diag

from hopsym.model.system import System
from hopsym.numeric.functions import lambdify
from hopsym.numeric.logged import holds_of
from hopsym.numeric.marquardt import Descent
from hopsym.numeric.objective import Objective
from hopsym.numeric.problem import Problem
from hopsym.specs.builders import lure
from hopsym.symbolic.names import symbol
from hopsym.training.problem.signals import filled
from hopsym.training.problem.task import Task, prepare
from hopsym.training.problem.windows import carried, first_states
from hopsym.training.starts.subspace import subspace_model

_STRIDES = (1, 3, 10, 30, 100)
_SAMPLES = 256
_WILD = 100  # deviations
PENALTY = 1e-2
FEW_STATES = 8  # enough for a linear model that is only a start, or a mark to beat


@dataclass(frozen=True, eq=False)
class LinearFit:
    """x' = A x + F u, y = H x + D u in standardised signals, whose leading states are in y."""

    task: Task
    problem: Problem
    candidate: np.ndarray

    @cached_property
    def scaling(self) -> dict[str, tuple[float, float]]:
        """The offset and scale of each signal."""
        network, program = self.task.system.network, self.problem.evaluator.program
        assert network is not None
        values = dict(
            zip(program.parameters, self.problem.all_parameters(self.candidate), strict=True)
        )
        return {s.signal: (values[s.offset], values[s.scale]) for s in network.scaling}

    @property
    def delays(self) -> dict[sp.Symbol, float]:
        """The dead time of each input for which one was fitted."""
        position, late = self.task.position, self.task.system.dead_times
        return {u: self.candidate[position[p]] for u, p in late if p in position}

    @property
    def weights(self) -> np.ndarray:
        """[[A, F], [H, D]]."""
        places, fixed = self._layout
        return np.where(places < 0, fixed, self.candidate[places])

    @property
    def order(self) -> int:
        return len(self.task.system.states)

    @property
    def loss(self) -> float:
        return self.problem.loss(self.candidate)

    @property
    def poles(self) -> np.ndarray:
        return np.linalg.eigvals(self.weights[: self.order, : self.order])

    @cached_property
    def samples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some states along the trajectory, the inputs there in the log's units, and the rates."""
        problem, program = self.problem, self.problem.evaluator.program
        every = -(-problem.rows // _SAMPLES)
        states = problem.trace(self.candidate, "states")[::every]
        inputs = problem.inputs(self.candidate)[::every]
        dynamics = lambdify((program.states, program.inputs, program.parameters), program.dynamics)
        return states, inputs, dynamics(states, inputs, problem.all_parameters(self.candidate))

    @property
    def readings(self) -> np.ndarray:
        """The measured signals at the `samples`, in the log's units."""
        offsets, scales = self._scaling_of(list(self.task.system.measured))
        return offsets + scales * (self._known @ self.weights[self.order :].T)

    def with_weights(self, weights: np.ndarray) -> Self:
        """Set the leading rows, as far as they are free."""
        candidate, places = self.candidate.copy(), self._layout[0][: len(weights)]
        candidate[places[places >= 0]] = weights[places >= 0]
        return replace(self, candidate=candidate)

    def recentred(self, inputs: np.ndarray) -> Self:
        """Describe the same model about its equilibrium at these inputs, if that is near."""
        system, n, moved = self.task.system, self.order, self.candidate.copy()
        offsets, scales = self._scaling_of([u.name for u in system.inputs])
        (A, F), change = np.hsplit(self.weights[:n], [n]), (inputs - offsets) / scales
        rest = np.linalg.lstsq(A, -F @ change)[0]
        if not (abs(rest).max() < _WILD and norm(A @ rest + F @ change) <= 1e-6 * norm(F @ change)):
            return self
        offsets, scales = self._scaling_of(list(system.measured))
        centres = [*inputs, *(offsets + scales * (self.weights[n:] @ np.append(rest, change)))]
        moved[[self.task.position[s.offset] for s in self.task.network.scaling]] = centres
        moved[self.problem.varying :] -= np.tile(rest, len(self.problem.segments))
        return replace(self, candidate=moved)

    def with_random_tail(self, count: int, random: np.random.Generator) -> Self:
        """Replace the last states by random filters of the others, which do without them.

        A linear model has no use for spare states, but a network bends through them.
        """
        n, signals = self.order, self.task.signals
        kept = n - count
        if kept >= n:
            return self
        weights, known, rates = self.weights[:n], self._known, self.samples[2]
        sources = self._layout[0][:n] >= 0
        sources[:, kept:n] = weights[:, kept:n] = 0
        for i, used in enumerate(sources):
            if i < kept:
                weights[i, used] = np.linalg.lstsq(known[:, used], rates[:, i])[0]
                continue
            rate = signals.rate * (1.5 / self.problem.step / signals.rate) ** random.random()
            mix = random.normal(size=used.sum()) ** 3  # mostly one source
            weights[i, used] = rate * mix / ((known[:, used] @ mix).std() + 1e-9)
            weights[i, i] = -rate
        redrawn = self.with_weights(weights)
        return redrawn if abs(redrawn.samples[0]).max() < _WILD else self

    def _scaling_of(self, names: list[str]) -> np.ndarray:
        return np.reshape([self.scaling[name] for name in names], (-1, 2)).T

    @property
    def _known(self) -> np.ndarray:
        """The states and the standardised inputs of the `samples`."""
        states, inputs, _ = self.samples
        offsets, scales = self._scaling_of([u.name for u in self.task.system.inputs])
        return np.hstack([states, (inputs - offsets) / scales])

    @cached_property
    def _layout(self) -> tuple[np.ndarray, np.ndarray]:
        """Each weight's place in a candidate, or -1 where it is fixed; and the fixed ones."""
        form, position = self.task.lure, self.task.position
        entries = np.block(
            [[np.array(m) for m in row] for row in ((form.A, form.F), (form.H, form.D))]
        )
        places = np.array([position.get(entry, -1) for entry in entries.flat]).reshape(
            entries.shape
        )
        return places, np.where(places < 0, entries, 0).astype(float)

    def on(self, problem: Problem, iterations: int) -> Self:
        """Go on with the fit on other windows of the same logs."""
        problem = replace(self.problem, segments=problem.segments)
        start = carried(self.task, self.candidate, self.problem, problem)
        problem = problem.refined(start, share=0.03, floor=1e-9, most=4)
        descent = Descent(Objective(problem, PENALTY), start).run(iterations, tolerance=1e-2)
        return replace(self, problem=problem, candidate=descent.candidate)


class Pattern(NamedTuple):
    """Which entries of A, F and D are free."""

    links: np.ndarray
    driven: np.ndarray
    direct: np.ndarray


def fit_linear(task: Task, pattern: Pattern, windows: Problem, used: int) -> LinearFit:
    """Fit a linear model to the task's signals, with the dead times that the task leaves free.

    The states after the first `used` start as lags of the inputs.
    """
    system, order = task.system, len(pattern.links)
    is_read = np.eye(len(system.measured), order, dtype=int).tolist()
    matrices = dict(zip("AFD", map(_starred, pattern), strict=True))
    design = lure(
        order,
        0,
        inputs=system.inputs,
        measured=list(system.measured),
        outputs=list(system.measured),
        hold=system.sampling.hold,
        matrices=matrices | {"H": [row if any(row) else ["*"] * order for row in is_read]},
    )
    holds = task.holds or tuple(holds_of(system))
    linear = prepare(_as_late(design, system), task.logs, evaluator=task.evaluator, holds=holds)
    problem = replace(linear.problem, segments=windows.segments)
    start = first_states(linear, problem, problem.parameters.centre)
    tried: list[tuple[float, LinearFit]] = []
    for delays in task.delay_guesses:
        start[linear.free_delays] = delays
        late = problem.evaluator.program.delays_at(problem.all_parameters(start))
        for guess in _guesses(task, used, late):
            fit = LinearFit(linear, problem, start).with_weights(_padded(task, *guess, order))
            substeps = 1 if max(abs(fit.poles)) * problem.step < 1 else 2
            # Near the Nyquist rate, long steps would damp a model that is really unstable.
            substeps = 4 if task.signals.rate * problem.step >= 1 else substeps
            stepped = replace(problem, substeps=substeps)
            descent = Descent(Objective(stepped, PENALTY), fit.candidate).run(6)
            tried.append(
                (descent.value, replace(fit, problem=stepped, candidate=descent.candidate))
            )
    return min(tried, key=lambda pair: pair[0])[1].on(problem, 30)


def _as_late(design: System, system: System) -> System:
    """Give the design the system's dead times, under names that no weight has."""
    names = {p: symbol(f"dead time {p}") for _, p in system.dead_times}
    delays = [replace(p, symbol=names[p.symbol]) for p in system.parameters if p.symbol in names]
    dead_times = tuple((u, names[p]) for u, p in system.dead_times)
    return replace(design, parameters=(*design.parameters, *delays), dead_times=dead_times)


def _padded(task: Task, A: np.ndarray, F: np.ndarray, order: int) -> np.ndarray:
    """Return [A, F] with further states: lags of the inputs, from slow to quick."""
    rates = task.signals.rate * np.geomspace(0.3, 3, order - len(A))
    return np.hstack(
        [block_diag(A, -np.diag(rates)), np.vstack([F, np.outer(rates, 0 * F[0] + 1)])]
    )


def _starred(free: np.ndarray) -> list[list[object]]:
    return [["*" if entry else 0 for entry in row] for row in free]


def _guesses(task: Task, order: int, delays: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    signals, runs = task.signals, []
    inputs, measured = [u.name for u in task.system.inputs], list(task.system.measured)[:order]
    for log in task.logs:
        y = np.column_stack([filled(log.time, log[n], signals.spans[n].mean) for n in measured])
        u = (log.select(inputs) - signals.means(inputs)) / signals.sizes(inputs)
        for j in np.flatnonzero(delays):
            u[:, j] = np.interp(log.time - delays[j], log.time, u[:, j])
        if task.system.sampling.hold == "backward":
            u[:-1] = u[1:]
        runs.append((u, (y - signals.means(measured)) / signals.sizes(measured)))
    for stride in _STRIDES:
        slow_enough = stride == 1 or stride * signals.step * signals.rate < 1
        if slow_enough and (model := subspace_model(runs, order, stride)):
            yield model[0] / signals.step, model[1] / signals.step
    # A chain of lags always simulates, however short or strange the log.
    chain = np.eye(order, k=1) - np.eye(order)
    yield signals.rate * chain, np.full((order, len(inputs)), 0.1 * signals.rate)
