"""Starting weights for the continuous networks: the linear fit, with random neurons."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sympy as sp

from hopsym.model.network import Network
from hopsym.model.parameters import Role
from hopsym.numeric.functions import lambdify, lambdify_jacobian
from hopsym.numeric.problem import Problem
from hopsym.training.problem.task import Task
from hopsym.training.starts.at_random import place
from hopsym.training.starts.linear import FEW_STATES, LinearFit, Pattern, fit_linear

_REACH = (0.15, 1.5)  # the deviation of a neuron's argument: from nearly linear to well bent


def state_order(network: Network) -> list[int]:
    """List the states as a linear fit has them: the measured, then the deepest first."""
    measured, depths = network.leading_states, network.depths
    others = set(range(len(depths))) - set(measured)
    return [*measured, *sorted(others, key=lambda i: (-depths[i], i))]


def structured_linear_fit(task: Task, windows: Problem) -> LinearFit:
    """Fit a linear model with only the links that the network has."""
    form, order = task.lure, state_order(task.network)
    A, B, C, F, G, J, D = map(_nonzero, (form.A, form.B, form.C, form.F, form.G, form.J, form.D))
    links = A | (B @ C) | np.eye(len(A), dtype=bool)
    # A direct term can pass for up to a row less of dead time, so that is settled without one.
    late = {u for u, delay in task.system.dead_times if delay in task.position}
    direct = (D | (J @ G)) & [u not in late for u in task.system.inputs]
    links = links[np.ix_(order, order)]
    used = len(order) - task.idle
    if task.is_underdetermined:  # spare states would only fit noise
        used = min(used, max(FEW_STATES, _needed_states(task.network)))
    links[:, used:] = np.eye(len(A), dtype=bool)[:, used:]
    pattern = Pattern(links, (F | (B @ G))[order], direct.astype(bool))
    return fit_linear(task, pattern, windows, used)


def with_idle_state(task: Task) -> Task | None:
    """Hold at 0 the weights that read one more spare state. Return None if there is none."""
    form, order = task.lure, state_order(task.network)
    if len(order) - task.idle <= max(_needed_states(task.network), len(task.system.measured)):
        return None
    last = order[-1 - task.idle]
    readers = (form.A, form.C, form.H) if form.has_hidden_layer else (form.A, form.B)
    weights = {entry for matrix in readers for entry in matrix[:, last]} - {form.A[last, last]}
    names = set().union(*(weight.free_symbols for weight in weights))
    zero = sp.S.Zero
    unknowns = [
        replace(p, min=zero, max=zero) if p.symbol in names and p.min is p.max is None else p
        for p in task.unknowns
    ]
    idle = replace(task, unknowns=tuple(unknowns), idle=task.idle + 1)
    return idle.expecting(task.signals.rate)


def _needed_states(network: Network) -> int:
    return len({*network.leading_states, *(i for i, depth in enumerate(network.depths) if depth)})


def _nonzero(matrix: sp.ImmutableMatrix) -> np.ndarray:
    pattern = np.zeros(matrix.shape, dtype=bool)
    for at in matrix.todok():
        pattern[at] = True
    return pattern


@dataclass(frozen=True, eq=False)
class LureStarts:
    """Draws networks whose rates match the linear model's along its trajectory."""

    task: Task
    linear: LinearFit

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """Return a candidate for the linear fit's windows."""
        task, ranges = self.task, self.task.problem.parameters
        values = ranges.centre.copy()
        linear = self.linear.recentred(self._centre(random))
        if task.reach == 1 and task.lure.C.rows:
            linear = linear.with_random_tail(int(random.integers(*self._tails)), random)
        states, inputs, rates = linear.samples
        shift, change = self._coordinates(values, linear, random)
        states, rates = shift + states @ change.T, rates @ change.T
        self._draw_hidden_layer(values, states, inputs, random)
        values = np.where(held := ranges.lower == ranges.upper, ranges.lower, values)
        stated = np.array([unknown.start is not None for unknown in task.unknowns])
        values[stated] = task.given[stated]
        for u, delay in linear.delays.items():
            values[task.position[dict(task.system.dead_times)[u]]] = delay
        targets = rates if task.lure.measured_states else np.hstack([rates, linear.readings])
        self._match(values, self._outer & ~stated & ~held, (states, inputs), targets, random)
        firsts = linear.candidate[linear.problem.varying :].reshape(-1, len(shift))
        values = np.clip(values, ranges.lower, ranges.upper)
        return np.concatenate([values, (shift + firsts @ change.T).ravel()])

    @cached_property
    def _tails(self) -> tuple[int, int]:
        """The range of how many states to draw afresh. Some starts keep them all."""
        spare = len(self.task.network.states) - _needed_states(self.task.network)
        return -(spare // 3), spare + 1

    def _centre(self, random: np.random.Generator) -> np.ndarray:
        """Choose the inputs about which the network is odd: often 0, if the data come near it."""
        signals, names = self.task.signals, [u.name for u in self.task.system.inputs]
        means, sizes = signals.means(names), signals.sizes(names)
        if not self.task.network.scaling:
            return 0 * means
        if random.random() < 0.4:
            return np.where(abs(means) < 2 * sizes, 0, means)
        return means + 0.5 * sizes * random.normal(size=len(names))

    def _coordinates(
        self, values: np.ndarray, linear: LinearFit, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Choose the map from the linear model's states, and set the scaling that goes with it."""
        task, network = self.task, self.task.network
        n, measured = len(network.states), network.measured_names
        layered = task.lure.has_hidden_layer
        wanted = np.ones(n) if layered else task.reach * _log_uniform(random, _REACH[0], 1, n)
        deviations = np.sqrt(np.mean(linear.samples[0] ** 2, axis=0))
        shift, change = np.zeros(n), np.diag(wanted / np.maximum(deviations, 1e-3))

        scalings = {scaling.signal: scaling for scaling in network.scaling}
        for signal, (linear_offset, linear_scale) in linear.scaling.items():
            k = measured.index(signal) if signal in measured[:n] else None
            offset, scale = 0.0, 1.0
            if scaling := scalings.get(signal):
                offset = values[task.position[scaling.offset]] = linear_offset
                scale = float(task.system.values[scaling.scale])
                if k is not None and scaling.scale in task.position:
                    scale = task.signals.deviations[signal] / wanted[k]
                    values[task.position[scaling.scale]] = scale
            if k is not None:
                shift[k], change[k, k] = (linear_offset - offset) / scale, linear_scale / scale

        back = np.argsort(state_order(network))
        return shift[back], change[back]

    def _draw_hidden_layer(
        self,
        values: np.ndarray,
        states: np.ndarray,
        inputs: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        """Point each neuron in a random direction, and put its bend within the data."""
        task, form = self.task, self.task.lure
        directions = random.normal(size=form.C.shape) * _nonzero(form.C) / task.problem.states.size
        arguments, from_inputs = states @ directions.T, np.zeros(form.G.shape)
        if (is_fed := _nonzero(form.G)).any():
            # Valves and sensors bend one signal alone, which a random direction never finds.
            reads_states, reads_inputs = np.array([[1, 0], [0, 1], [1, 1]]).T[
                :, random.integers(3, size=len(is_fed))
            ]
            signals = self._dimensionless(values, inputs)
            reads_inputs = np.where(directions.any(axis=1), reads_inputs, 1)
            from_inputs = random.normal(size=is_fed.shape) ** 3 * is_fed * reads_inputs[:, None]
            from_inputs /= signals.std(axis=0) + 1e-9
            directions *= np.where(from_inputs.any(axis=1), reads_states, 1)[:, None]
            arguments = states @ directions.T + signals @ from_inputs.T
        gains = (
            task.reach
            * _log_uniform(random, *_REACH, len(directions))
            / (arguments.std(axis=0) + 1e-9)
        )
        centres = random.permuted(arguments, axis=0)[0]
        place(task, values, form.C, gains[:, None] * directions)
        place(task, values, form.G, gains[:, None] * from_inputs)
        place(task, values, form.d, -(gains * centres)[:, None])

    def _dimensionless(self, values: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        program, network = self.task.problem.evaluator.program, self.task.network
        scaled = tuple(network.dimensionless(u.name, u) for u in network.inputs)
        function = lambdify((program.inputs, program.parameters), scaled)
        return function(inputs, self.task.problem.all_parameters(values))

    @cached_property
    def _outer(self) -> np.ndarray:
        """Mark the weights outside the sigmoids, in which the rates are linear."""
        form = self.task.lure
        inner = form.C.free_symbols | form.G.free_symbols | form.d.free_symbols
        weights = (
            p.free and p.role != Role.DELAY and p.symbol not in inner for p in self.task.unknowns
        )
        return np.fromiter(weights, dtype=bool)

    def _match(
        self,
        values: np.ndarray,
        chosen: np.ndarray,
        at: tuple[np.ndarray, np.ndarray],
        targets: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        """Set the chosen weights by ridge regression, around small random values.

        The targets are the rates, and then the measured signals unless those are states.
        """
        problem = self.task.problem
        program, ranges = problem.evaluator.program, problem.parameters
        size = ranges.size[chosen]
        values[chosen] = 0.02 * size * random.normal(size=len(size))
        groups = (program.states, program.inputs, program.parameters)
        names = tuple(program.parameters[k] for k in np.flatnonzero(chosen))
        arguments = (*at, problem.all_parameters(values))
        unit = self.task.signals.rate * np.maximum(at[0].std(axis=0), 1e-9)
        rows, measured = program.dynamics, self.task.system.measured
        if targets.shape[1] > len(rows):
            rows, unit = (
                (*rows, *measured.values()),
                np.append(unit, self.task.signals.sizes([*measured])),
            )
        missing = (targets - lambdify(groups, rows)(*arguments)) / unit
        features = lambdify_jacobian(groups, rows, names)(*arguments) / unit[:, None]
        features = features.reshape(missing.size, -1) * size
        ridge = np.diag(1e-4 * len(missing) * ranges.prior_weight[chosen])
        values[chosen] += size * np.linalg.solve(
            features.T @ features + ridge, features.T @ missing.ravel()
        )


def _log_uniform(
    random: np.random.Generator, lowest: float, highest: float, count: int
) -> np.ndarray:
    return np.exp(random.uniform(np.log(lowest), np.log(highest), count))
