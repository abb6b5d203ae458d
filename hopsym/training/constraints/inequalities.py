"""What can be required of a model, as inequalities for the barrier.

These only steer training. Whether a requirement holds is decided afterwards, by a proof.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp
from numpy.linalg import matrix_power

from hopsym.certificates.check import lmis
from hopsym.model.forms import FilterForm
from hopsym.numeric.functions import lambdify
from hopsym.training.constraints.linearised import solved
from hopsym.training.problem.task import Task

_POLE_RADIUS = 1 - 1e-6
_LARGEST_L = 100
_LEAST_GAIN = 0.01  # of what it would be if no paths opposed each other

MatrixStacks = Callable[[np.ndarray], list[np.ndarray]]


def matrix_values(task: Task, matrices: Sequence[sp.ImmutableMatrix]) -> MatrixStacks:
    """Return a function from weights (candidates, unknowns) to stacks of these matrices."""
    entries = [matrix.todok() for matrix in matrices]
    places = [np.array(list(e), dtype=int).reshape(-1, 2).T for e in entries]
    ends = np.cumsum([len(e) for e in entries])[:-1]
    function = lambdify(
        (task.problem.evaluator.program.parameters,), tuple(v for e in entries for v in e.values())
    )

    def evaluate(weights: np.ndarray) -> list[np.ndarray]:
        parts = np.split(function(task.problem.all_parameters(weights.T).T), ends, axis=1)
        stacks = [np.zeros((len(weights), *matrix.shape)) for matrix in matrices]
        for stack, place, part in zip(stacks, places, parts, strict=True):
            stack[:, place[0], place[1]] = part
        return stacks

    return evaluate


@dataclass(frozen=True, eq=False)
class LureStability:
    """The circle inequality if `contracting`, and otherwise Popov's. Slack adds decay."""

    task: Task
    state_sizes: np.ndarray
    contracting: bool

    @cached_property
    def start(self) -> np.ndarray:
        n, m = self.task.lure.B.shape
        return np.concatenate([_identity(n), np.ones(m), np.zeros(0 if self.contracting else m)])

    def blocks(self, weights: np.ndarray, own: np.ndarray, slack: np.ndarray) -> list[np.ndarray]:
        A, B, C = self._matrices(weights)
        size, rate, (n, m) = self.state_sizes, self.task.signals.rate, B.shape[1:]
        A = A * (size / size[:, None] / rate) - slack[:, None, None] * np.eye(n)
        reach, sector = self.task.reach, self.task.lure.activation.sector
        B, C = B * (reach * sector / size[:, None] / rate), C * (size / reach)
        P, multipliers = _symmetric(own, n), own[:, n * (n + 1) // 2 :]
        diagonals = multipliers.reshape(len(own), -1, m, 1).swapaxes(0, 1) * np.eye(m)
        inequality = (lmis.circle if self.contracting else lmis.popov)(A, B, C, P, *diagonals)
        # The inequality scales with its variables, so their size needs a bound.
        T, L = multipliers[:, :m], multipliers[:, m:]
        room = 2 * (n + m) - np.einsum("ijj->i", P) - T.sum(axis=1)
        margins = np.column_stack([T, room, _LARGEST_L - L, _LARGEST_L + L])
        return [-inequality[:, None], P[:, None], _scalars(margins)]

    @cached_property
    def _matrices(self) -> MatrixStacks:
        form = self.task.lure
        return matrix_values(self.task, [form.A, form.B, form.C])


@dataclass(frozen=True, eq=False)
class FilterStability:
    """Every reflection coefficient is below 1 in size. Slack widens the circle."""

    task: Task
    form: FilterForm
    start = np.empty(0)

    def blocks(self, weights: np.ndarray, own: np.ndarray, slack: np.ndarray) -> list[np.ndarray]:
        a = np.concatenate(self._denominators(weights), axis=1)
        powers, nu = np.arange(a.shape[-1]), float(self.form.nu)
        c = a * nu**powers / (_POLE_RADIUS + slack[:, None, None]) ** (powers + 1)
        margins = []
        while c.shape[-1]:
            k, c = c[..., -1:], c[..., :-1]
            margins += [1 - k, 1 + k]
            c = (c - k * c[..., ::-1]) / (1 - k**2)
        return [_scalars(np.concatenate(margins, axis=-1))]

    @cached_property
    def _denominators(self) -> MatrixStacks:
        return matrix_values(self.task, [layer.a for layer in self.form.layers])


@dataclass(frozen=True, eq=False)
class StableMatrix:
    """Lyapunov's inequality for a matrix that depends on the weights.

    Continuous time is mapped onto the unit disc, which slack widens. So a zero far out in the
    right half-plane is seen to be nearly stable, as it is: it can return through infinity.
    """

    task: Task
    matrix: Callable[[np.ndarray], np.ndarray]
    state_sizes: np.ndarray

    @cached_property
    def start(self) -> np.ndarray:
        return _identity(len(self.state_sizes))

    def blocks(self, weights: np.ndarray, own: np.ndarray, slack: np.ndarray) -> list[np.ndarray]:
        n, size, slack = len(self.state_sizes), self.state_sizes, slack[:, None, None]
        A, P = self.matrix(weights) * size / size[:, None], _symmetric(own, n)
        if not self.task.system.dt:
            scaled = A / self.task.signals.rate
            A = solved(np.eye(n) - scaled, np.eye(n) + scaled)
        decay = (1 + slack) ** 2 * P - A.mT @ P @ A
        return [decay[:, None], P[:, None], _scalars(2 * n - np.einsum("ijj->i", P))]


@dataclass(frozen=True, eq=False)
class Decaying:
    """Each entry of a diagonal A is negative, for which no Lyapunov matrix is needed."""

    task: Task
    start = np.empty(0)

    def blocks(self, weights: np.ndarray, own: np.ndarray, slack: np.ndarray) -> list[np.ndarray]:
        decays = slack[:, None] - self._diagonal(weights)[0][:, 0] / self.task.signals.rate
        return [_scalars(decays / (1 + abs(decays)))]  # or the barrier would reward any speed

    @cached_property
    def _diagonal(self) -> MatrixStacks:
        return matrix_values(self.task, [self.task.lure.A.diagonal()])


@dataclass(frozen=True, eq=False)
class OneSign:
    """The determinant of the gains has this sign, for a range of the neurons' slopes.

    Slopes are sampled, not states, since training moves the states away from any sample.
    """

    task: Task
    sign: float
    start = np.empty(0)

    def blocks(self, weights: np.ndarray, own: np.ndarray, slack: np.ndarray) -> list[np.ndarray]:
        matrices = [matrix[:, None] for matrix in self._matrices(weights)]
        largest = np.linalg.norm(self._gains(*map(abs, matrices)), axis=-1).prod(axis=-1)
        shares = self.sign * np.linalg.det(self._gains(*matrices)) / largest
        margins = shares - _LEAST_GAIN + slack[:, None]
        # One soft minimum, since a term for each sample would outweigh the data.
        softest = 1 / np.mean(1 / np.maximum(margins, 1e-300), axis=1)
        return [_scalars(np.where(margins.min(axis=1) > 0, softest, 0))]

    def _gains(self, *matrices: np.ndarray) -> np.ndarray:
        (A, B, C, F, G, H, J), network = matrices, self.task.network
        slopes, controls = (
            self._slopes[:, None],
            [network.inputs.index(u) for u in self.task.system.controls],
        )
        jacobian, readout = A + B * slopes @ C, H + J * slopes @ C
        driven = (F + B * slopes @ G)[..., controls]
        pairs = zip(network.output_positions, network.relative_order or (), strict=True)
        rows = [(readout @ matrix_power(jacobian, r - 1) @ driven)[..., i, :] for i, r in pairs]
        return np.stack(rows, axis=-2)

    @cached_property
    def _slopes(self) -> np.ndarray:
        """Each neuron is steep or nearly flat: alone, all but it, and in random company."""
        form = self.task.lure
        alone = np.eye(form.C.rows)
        mixed = np.random.default_rng(0).integers(2, size=(24, len(alone)))
        return form.activation.sector * np.maximum(np.vstack([alone, 1 - alone, mixed]), 1e-4)

    @cached_property
    def _matrices(self) -> MatrixStacks:
        form = self.task.lure
        return matrix_values(self.task, [form.A, form.B, form.C, form.F, form.G, form.H, form.J])


def _identity(n: int) -> np.ndarray:
    return np.eye(n)[np.tril_indices(n)]


def _symmetric(own: np.ndarray, n: int) -> np.ndarray:
    """Read a stack of symmetric matrices from the leading entries of each row."""
    index = np.arange(n)
    row, column = np.maximum.outer(index, index), np.minimum.outer(index, index)
    return own[:, row * (row + 1) // 2 + column]


def _scalars(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1, 1, 1)
