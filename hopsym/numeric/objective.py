"""What Levenberg-Marquardt minimises, and its quadratic model.

The objective is log(loss) + penalty * |distance from the centres|², plus a barrier if there is
one. Against the logarithm, a penalty weighs the same in any units, and fades by itself on data
without noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from hopsym.numeric.problem import Problem, Ranges

_KEPT_ENTRIES = 2**22  # a Jacobian up to this size is kept, for `Quadratic.second_order`


class Quadratic(NamedTuple):
    """A change of about 2 gradient @ step + step @ hessian @ step."""

    gradient: np.ndarray
    hessian: np.ndarray
    second_order: Callable[[np.ndarray], np.ndarray] = np.zeros_like
    """For each of some steps, the gradient that is due to what the model leaves out."""

    def plus(self, other: "Quadratic") -> "Quadratic":
        return Quadratic(
            self.gradient + other.gradient,
            self.hessian + other.hessian,
            lambda steps: self.second_order(steps) + other.second_order(steps),
        )


class Barrier(Protocol):
    """A term that is infinite where a requirement fails. Its own unknowns end a candidate."""

    @property
    def ranges(self) -> Ranges: ...

    def values(self, candidates: np.ndarray) -> np.ndarray: ...

    def model(self, candidate: np.ndarray) -> Quadratic: ...


@dataclass(frozen=True, eq=False)
class Objective:
    problem: Problem
    penalty: float = 0.0
    barrier: Barrier | None = None
    floor: float = 1e-26
    """Added to the loss, so that an exact fit is not an infinitely deep well."""

    @cached_property
    def ranges(self) -> Ranges:
        own = self.problem.ranges
        return Ranges.joined([own, self.barrier.ranges]) if self.barrier else own

    def costs(self, candidates: np.ndarray) -> np.ndarray:
        """Return the penalty and the barrier, which need no simulation."""
        costs = self.ridge @ (candidates - self.ranges.centre[:, None]) ** 2
        return costs + self.barrier.values(candidates) if self.barrier else costs

    def values(self, losses: np.ndarray, costs: np.ndarray) -> np.ndarray:
        return np.fmin(np.log(losses + self.floor) + costs, np.inf)

    def model(self, candidate: np.ndarray) -> Quadratic:
        return self._gauss_newton(candidate).plus(self.model_of_costs(candidate))

    def model_of_costs(self, candidate: np.ndarray) -> Quadratic:
        penalty = Quadratic(self.ridge * (candidate - self.ranges.centre), np.diag(self.ridge))
        return penalty.plus(self.barrier.model(candidate)) if self.barrier else penalty

    def _gauss_newton(self, candidate: np.ndarray) -> Quadratic:
        """Model log(loss), adding up JᵀJ block by block."""
        problem, size = self.problem, len(candidate)
        shared, n = problem.varying, len(problem.states.centre)
        keep = problem.count * (shared + n) <= _KEPT_ENTRIES
        gram, blocks = np.zeros((size + 1, size + 1)), []
        for segment, rows in problem.jacobian_blocks(candidate):
            # Slices, since fancy indexing would cost as much as the product.
            product, own = rows.T @ rows, problem.state_entries(segment)
            parts = ((slice(shared), slice(shared)), (own, slice(shared, -1)), (-1, -1))
            for whole_i, part_i in parts:
                for whole_j, part_j in parts:
                    gram[whole_i, whole_j] += product[part_i, part_j]
            if keep:
                blocks.append((rows, own))
        squares = gram[-1, -1] + self.floor * problem.count

        def second_order(steps: np.ndarray) -> np.ndarray:
            residuals, gradients = problem.residuals(candidate[:, None] + steps), 0 * steps
            for rows, own in blocks:
                step = np.vstack([steps[:shared], steps[own], np.ones(steps.shape[1])])
                gradient = rows.T @ (residuals[: len(rows)] - rows @ step)
                gradients[:shared] += gradient[:shared]
                gradients[own] += gradient[shared:-1]
                residuals = residuals[len(rows) :]
            return gradients / squares

        gram /= squares
        return Quadratic(gram[-1, :-1], gram[:-1, :-1], second_order if keep else np.zeros_like)

    @cached_property
    def ridge(self) -> np.ndarray:
        return self.penalty * self.ranges.prior_weight / self.ranges.size**2
