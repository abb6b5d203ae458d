"""What Levenberg-Marquardt minimises, and its quadratic model.

The objective is log(loss) + penalty * |distance from the centres|², plus a barrier if there is
one. Against the logarithm, a penalty weighs the same in any units, and fades by itself on data
without noise.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from hopsym.numeric.problem import Problem, Ranges
from hopsym.numeric.quadratic import Quadratic, is_wide

_KEPT_ENTRIES = 2**22  # a Jacobian up to this size is kept, for `Quadratic.second_order`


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
        penalty = Quadratic(self.ridge * (candidate - self.ranges.centre), self.ridge)
        return penalty.plus(self.barrier.model(candidate)) if self.barrier else penalty

    def _gauss_newton(self, candidate: np.ndarray) -> Quadratic:
        """Model log(loss)."""
        problem, size = self.problem, len(candidate)
        shared, n = problem.varying, len(problem.states.centre)
        keep = problem.count * (shared + n) <= _KEPT_ENTRIES
        blocks: Iterable[tuple[np.ndarray, slice]] = (
            (rows, problem.state_entries(k)) for k, rows in problem.jacobian_blocks(candidate)
        )
        blocks = list(blocks) if keep else blocks
        floor = self.floor * problem.count
        if is_wide(problem.count, size):
            table = np.vstack([_placed(rows, own, shared, size) for rows, own in blocks])
            table = table[table.any(axis=1)]
            squares = table[:, -1] @ table[:, -1] + floor
            table /= np.sqrt(squares)
            model = Quadratic(table[:, -1] @ table[:, :-1], rows=(table[:, :-1],))
        else:
            gram = _gram(blocks, shared, size)
            gram /= (squares := gram[-1, -1] + floor)
            model = Quadratic(gram[-1, :-1], gram=gram[:-1, :-1])

        def second_order(steps: np.ndarray) -> np.ndarray:
            residuals, gradients = problem.residuals(candidate[:, None] + steps), 0 * steps
            for rows, own in blocks:
                step = np.vstack([steps[:shared], steps[own], np.ones(steps.shape[1])])
                gradient = rows.T @ (residuals[: len(rows)] - rows @ step)
                gradients[:shared] += gradient[:shared]
                gradients[own] += gradient[shared:-1]
                residuals = residuals[len(rows) :]
            return gradients / squares

        return model._replace(second_order=second_order) if keep else model

    @cached_property
    def ridge(self) -> np.ndarray:
        return self.penalty * self.ranges.prior_weight / self.ranges.size**2


def _gram(blocks: Iterable[tuple[np.ndarray, slice]], shared: int, size: int) -> np.ndarray:
    """Add up the products of blocks, each with the place of its segment's own unknowns."""
    gram = np.zeros((size + 1, size + 1))
    for rows, own in blocks:
        # Slices, since fancy indexing would cost as much as the product.
        product = rows.T @ rows
        parts = ((slice(shared), slice(shared)), (own, slice(shared, -1)), (-1, -1))
        for whole_i, part_i in parts:
            for whole_j, part_j in parts:
                gram[whole_i, whole_j] += product[part_i, part_j]
    return gram


def _placed(rows: np.ndarray, own: slice, shared: int, size: int) -> np.ndarray:
    table = np.zeros((len(rows), size + 1))
    table[:, np.r_[:shared, own, size]] = rows
    return table
