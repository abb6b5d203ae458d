"""A model's gain and zeros in floating point, for many candidates at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopsym.numeric.functions import NumpyFunctions
from hopsym.training.problem.task import Task

_NEWTON_STEPS = 30


@dataclass(frozen=True, eq=False)
class Linearised:
    """Arrays of weights have a row for each candidate."""

    task: Task
    orders: tuple[int, ...]

    def decoupling(self, weights: np.ndarray, states: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Return the matrix for each sample of one candidate, or for each candidate at one."""
        linear = self._by_controls(states, inputs, self._parameters(weights))
        return self._derivatives(*linear, pole=0)[1]

    def inverse_dynamics(self, weights: np.ndarray, rest: np.ndarray) -> np.ndarray:
        """Linearise at the equilibrium near `rest`, and feed back so that the outputs just decay.

        The eigenvalues of the result are the zeros, and the chosen rate of decay.
        """
        system, parameters = self.task.system, self._parameters(weights)
        A, B, C, D = self._by_controls(self.equilibria(weights, rest), self._input, parameters)
        by_state, gain = self._derivatives(A, B, C, D, 0 if system.dt else -self.task.signals.rate)
        return A - B @ solved(gain, by_state)

    def jacobian(self, weights: np.ndarray, rest: np.ndarray) -> np.ndarray:
        at = (self.equilibria(weights, rest), self._input, self._parameters(weights))
        return self._functions.linearize(*at)[0]

    def equilibria(self, weights: np.ndarray, rest: np.ndarray) -> np.ndarray:
        """Follow a network's equilibrium as its weights change. A plant's point is given."""
        system, parameters = self.task.system, self._parameters(weights)
        x, held = (
            np.tile(rest, (len(weights), 1)),
            np.eye(len(rest)) if system.dt else np.zeros((len(rest),) * 2),
        )
        for _ in range(_NEWTON_STEPS if system.network else 0):
            rate = self._functions.dynamics(x, self._input, parameters) - x @ held
            slope = self._functions.linearize(x, self._input, parameters)[0] - held
            step = solved(slope, rate[..., None])[..., 0]
            x = x - step
            if not (abs(step) > 1e-7 * (1 + abs(x))).any():
                break
        return x

    def _by_controls(
        self, *at: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        (A, B, C, D), system = self._functions.linearize(*at), self.task.system
        kept = [system.inputs.index(u) for u in system.controls]
        return A, B[..., kept], C, D[..., kept]

    def _derivatives(
        self, A: np.ndarray, B: np.ndarray, C: np.ndarray, D: np.ndarray, pole: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return how (d/dt - pole)^order of each output depends on the state and the input."""
        by_state, by_input = C.copy(), D.copy()
        for k, order in enumerate(self.orders):
            for _ in range(order):
                row = by_state[..., k : k + 1, :]
                by_input[..., k : k + 1, :] = row @ B
                by_state[..., k : k + 1, :] = row @ A - pole * row
        return by_state, by_input

    def _parameters(self, weights: np.ndarray) -> np.ndarray:
        return self.task.problem.all_parameters(weights.T)[self._order].T

    @cached_property
    def _order(self) -> list[int]:
        names = self.task.problem.evaluator.program.parameters
        position = {name: index for index, name in enumerate(names)}
        return [position[parameter.symbol] for parameter in self.task.system.parameters]

    @cached_property
    def _functions(self) -> NumpyFunctions:
        return NumpyFunctions(self.task.system)

    @cached_property
    def _input(self) -> np.ndarray:
        system = self.task.system
        given, spans = dict(system.point), self.task.signals.spans
        usual = {u: spans[u.name].mean if system.network else 0 for u in system.inputs}
        return np.array([float(given.get(u, usual[u])) for u in system.inputs])


def solved(matrices: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve each system. A singular one gives NaN, and does not spoil the others."""
    usable = (abs(np.linalg.det(matrices)) > 0)[..., None, None]
    safe = np.where(usable, matrices, np.eye(matrices.shape[-1]))
    return np.where(usable, np.linalg.solve(safe, right), np.nan)
