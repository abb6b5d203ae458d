"""The best linear model of the data: a start for the networks, and the mark for them to beat."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.linalg import norm

from hopsym.numeric.functions import lambdify
from hopsym.numeric.marquardt import Descent
from hopsym.numeric.objective import Objective
from hopsym.numeric.problem import Problem
from hopsym.specs.builders import hopfield
from hopsym.training.problem.initial_states import with_first_rows_weighted
from hopsym.training.problem.signals import filled
from hopsym.training.problem.task import Task, prepare
from hopsym.training.problem.windows import carried, first_states
from hopsym.training.starts.subspace import subspace_model

_STRIDES = (1, 3, 10, 30, 100)
_SAMPLES = 256
_WILD = 100  # deviations
_PENALTY = 1e-2


@dataclass(frozen=True, eq=False)
class LinearFit:
    """x' = A x + B (u - offset)/deviation, whose leading states are the standardised signals."""

    task: Task
    free: np.ndarray
    """Which entries of [A, B] are fitted."""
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
    def weights(self) -> np.ndarray:
        """[A, B], side by side."""
        weights = np.zeros(self.free.shape)
        weights[self._places] = self.candidate[: self.free.sum()]
        weights[:, : len(weights)] *= -1
        return weights

    @property
    def loss(self) -> float:
        return self.problem.loss(self.candidate)

    @property
    def poles(self) -> np.ndarray:
        return np.linalg.eigvals(self.weights[:, : len(self.free)])

    @cached_property
    def samples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some states along the trajectory, the inputs there in the log's units, and the rates."""
        problem, program = self.problem, self.problem.evaluator.program
        every = -(-problem.rows // _SAMPLES)
        states = problem.trace(self.candidate, "states")[::every]
        inputs = problem.inputs[::every]
        dynamics = lambdify((program.states, program.inputs, program.parameters), program.dynamics)
        return states, inputs, dynamics(states, inputs, problem.all_parameters(self.candidate))

    def with_weights(self, weights: np.ndarray) -> Self:
        candidate, n = self.candidate.copy(), len(weights)
        candidate[: self.free.sum()] = np.hstack([-weights[:, :n], weights[:, n:]])[self._places]
        return replace(self, candidate=candidate)

    def recentred(self, inputs: np.ndarray) -> Self:
        """Describe the same model about its equilibrium at these inputs, if that is near."""
        system, n, moved = self.task.system, len(self.free), self.candidate.copy()
        assert system.network is not None
        offsets, scales = self._scaling_of([u.name for u in system.inputs])
        A, B = np.hsplit(self.weights, [n])
        drive = B @ ((inputs - offsets) / scales)
        rest = np.linalg.lstsq(A, -drive)[0]
        if not (abs(rest).max() < _WILD and norm(A @ rest + drive) <= 1e-6 * norm(drive)):
            return self
        offsets, scales = self._scaling_of(list(system.measured))
        centres = [*inputs, *(offsets + scales * rest[: len(scales)])]
        moved[[self.task.position[s.offset] for s in system.network.scaling]] = centres
        moved[self.problem.varying :] -= np.tile(rest, len(self.problem.segments))
        return replace(self, candidate=moved)

    def with_random_tail(self, count: int, random: np.random.Generator) -> Self:
        """Replace the last states by random filters of the others, which do without them.

        A linear model has no use for spare states, but a network bends through them.
        """
        weights, n, signals = self.weights, len(self.free), self.task.signals
        kept = n - count
        if kept >= n:
            return self
        states, inputs, rates = self.samples
        offsets, scales = self._scaling_of([u.name for u in self.task.system.inputs])
        known = np.hstack([states, (inputs - offsets) / scales])
        sources = self.free.copy()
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

    @cached_property
    def _places(self) -> tuple[np.ndarray, ...]:
        """Where in [A, B] each of a candidate's weights belongs."""
        n = len(self.free)
        places = np.vstack([np.argwhere(self.free[:, :n]), np.argwhere(self.free[:, n:])])
        places[self.free[:, :n].sum() :, 1] += n
        return tuple(places.T)

    def on(self, problem: Problem, iterations: int) -> Self:
        """Go on with the fit on other windows of the same logs."""
        problem = replace(self.problem, segments=problem.segments)
        start = carried(self.task, self.candidate, self.problem, problem)
        problem = problem.refined(start, share=0.03, floor=1e-9, most=4)
        descent = Descent(Objective(problem, _PENALTY), start).run(iterations, tolerance=1e-2)
        return replace(self, problem=problem, candidate=descent.candidate)

    def with_first_rows_weighted(self) -> Self:
        """Make the initial states agree with the first rows, as the networks' do."""
        heavier = with_first_rows_weighted(
            Descent(Objective(self.problem, _PENALTY), self.candidate).run(0)
        )
        return replace(self, candidate=heavier.run(40).candidate) if heavier else self


def fit_linear(task: Task, links: np.ndarray, driven: np.ndarray, windows: Problem) -> LinearFit:
    """Fit the entries of A that `links` allows, and those of B that `driven` allows."""
    system, order = task.system, len(links)
    design = hopfield(
        order,
        inputs=system.inputs,
        measured=list(system.measured),
        outputs=list(system.measured),
        hold=system.sampling.hold,
        matrices={"B": _pattern(links), "W": [0] * order, "Gamma": _pattern(driven)},
    )
    linear = prepare(design, task.logs, evaluator=task.evaluator, holds=task.holds)
    problem = replace(linear.problem, segments=windows.segments)
    start = first_states(linear, problem, problem.parameters.centre)
    blank = LinearFit(linear, np.hstack([links, driven]), problem, start)
    tried: list[tuple[float, LinearFit]] = []
    for guess in _guesses(task, order):
        fit = blank.with_weights(np.hstack(guess))
        substeps = 1 if max(abs(fit.poles)) * problem.step < 1 else 2
        stepped = replace(problem, substeps=substeps)
        descent = Descent(Objective(stepped, _PENALTY), fit.candidate).run(6)
        tried.append((descent.value, replace(fit, problem=stepped, candidate=descent.candidate)))
    return min(tried, key=lambda pair: pair[0])[1].on(problem, 30)


def _pattern(free: np.ndarray) -> list[list[object]]:
    return [["*" if entry else 0 for entry in row] for row in free]


def _guesses(task: Task, order: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    signals, runs = task.signals, []
    inputs, measured = [u.name for u in task.system.inputs], list(task.system.measured)
    for log in task.logs:
        y = np.column_stack([filled(log.time, log[n], signals.spans[n].mean) for n in measured])
        u = (log.select(inputs) - signals.means(inputs)) / signals.sizes(inputs)
        runs.append((u, (y - signals.means(measured)) / signals.sizes(measured)))
    for stride in _STRIDES:
        slow_enough = stride == 1 or stride * signals.step * signals.rate < 1
        if slow_enough and (model := subspace_model(runs, order, stride)):
            yield model[0] / signals.step, model[1] / signals.step
    # A chain of lags always simulates, however short or strange the log.
    chain = np.eye(order, k=1) - np.eye(order)
    yield signals.rate * chain, np.full((order, len(inputs)), 0.1 * signals.rate)
