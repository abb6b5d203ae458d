"""What Levenberg-Marquardt minimises, and its quadratic model.

The objective is log(loss) + penalty * |distance from the centres|^2, plus a barrier if there is
one. Against the logarithm, the penalty weighs the same in any units, and fades by itself on
data without noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from hopsym.numeric.problem import Problem, Ranges

EXACT = 1e-26  # a loss that is only rounding
_KEPT_ENTRIES = 2**22  # a Jacobian up to this size is kept whole


class Barrier(Protocol):
    """A term that is infinite where a requirement fails. Its own unknowns end a candidate."""

    @property
    def ranges(self) -> Ranges: ...

    def values(self, candidates: np.ndarray) -> np.ndarray: ...

    def derivatives(self, candidate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient and a positive semidefinite stand-in for the Hessian."""


@dataclass(frozen=True, eq=False)
class Model:
    """Half the objective near a candidate: gradient @ step + step @ hessian @ step / 2."""

    gradient: np.ndarray
    hessian: np.ndarray
    squares: float
    blocks: list[tuple[np.ndarray, np.ndarray]] | None
    """Rows of [Jacobian, residual], with the entries of a candidate that their columns are for."""


@dataclass(frozen=True, eq=False)
class Objective:
    problem: Problem
    penalty: float = 0.0
    barrier: Barrier | None = None

    @cached_property
    def ranges(self) -> Ranges:
        own = self.problem.ranges
        return Ranges.joined([own, self.barrier.ranges]) if self.barrier else own

    @cached_property
    def ridge(self) -> np.ndarray:
        return self.penalty * self.ranges.stiffness / self.ranges.size**2

    def costs(self, candidates: np.ndarray) -> np.ndarray:
        """Return the penalty and the barrier, which need no simulation."""
        costs = self.ridge @ (candidates - self.ranges.centre[:, None]) ** 2
        return costs + self.barrier.values(candidates) if self.barrier else costs

    def values(self, losses: np.ndarray, costs: np.ndarray) -> np.ndarray:
        return np.fmin(np.log(losses + EXACT) + costs, np.inf)

    def model(self, candidate: np.ndarray) -> Model:
        problem, size = self.problem, len(candidate)
        shared, signals = problem.varying, problem.segments[0].drive.weights.shape[1]
        keep = problem.rows * signals * (shared + len(problem.states.centre)) <= _KEPT_ENTRIES
        gram, blocks = np.zeros((size + 1, size + 1)), []
        for segment, rows in problem.jacobian_blocks(candidate):
            # Slices, since fancy indexing would cost as much as the product.
            product, own = rows.T @ rows, problem.state_entries(segment)
            parts = ((slice(shared), slice(shared)), (own, slice(shared, -1)), (-1, -1))
            for whole_i, part_i in parts:
                for whole_j, part_j in parts:
                    gram[whole_i, whole_j] += product[part_i, part_j]
            if keep:
                blocks.append((rows, self._entries[segment]))
        squares = gram[-1, -1] + EXACT * problem.count
        gradient = gram[-1, :-1] / squares + self.ridge * (candidate - self.ranges.centre)
        hessian = gram[:-1, :-1] / squares + np.diag(self.ridge)
        if self.barrier:
            slope, curvature = self.barrier.derivatives(candidate)
            gradient, hessian = gradient + slope / 2, hessian + curvature / 2
        return Model(gradient, hessian, squares, blocks if keep else None)

    @cached_property
    def _entries(self) -> list[np.ndarray]:
        problem = self.problem
        count = len(problem.segments)
        return [np.r_[: problem.varying, problem.state_entries(k)] for k in range(count)]
