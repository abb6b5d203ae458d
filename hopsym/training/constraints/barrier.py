"""Training under matrix inequalities, by a log-determinant barrier.

A certificate's variables are trained with the weights, so one mechanism serves every
architecture, zero pattern and fixed entry. A last unknown, the slack, relaxes the inequalities
until the start satisfies them, and a rising price then drives it to 0.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from hopsym.numeric.marquardt import Descent
from hopsym.numeric.problem import Ranges
from hopsym.numeric.quadratic import Quadratic

_SLACKS = np.array([0, *2.0 ** np.arange(-8, 30)])
_PRICES = 4.0 ** np.arange(-1, 11)
# Against log(loss). A margin guards against overfitting, so it counts for less with more data.
_WEIGHT, _ENTRY_WEIGHT = 10.0, 2e-2
_DIFFERENCE = 1e-7  # of an unknown's size. The blocks are nearly linear in each.


class Constraint(Protocol):
    @property
    def start(self) -> np.ndarray:
        """Values of its own unknowns, with which enough slack satisfies it."""

    def blocks(self, weights: np.ndarray, own: np.ndarray, slack: np.ndarray) -> list[np.ndarray]:
        """Return stacks (candidates, count, d, d) of matrices that must be positive definite.

        The arguments have a row for each candidate.
        """


@dataclass(frozen=True, eq=False)
class LogBarrier:
    constraints: tuple[Constraint, ...]
    sizes: np.ndarray
    """Those of the varying parameters."""
    weight: float
    price: float = 0.0
    """What a unit of slack costs. With none, the slack is held at 0."""
    claims: frozenset[str] = frozenset()
    """What the constraints are for."""

    @cached_property
    def ranges(self) -> Ranges:
        count = sum(len(constraint.start) for constraint in self.constraints) + 1
        ranges = Ranges.unbounded(np.zeros(count), np.ones(count), prior_weight=0)
        ranges.lower[-1], ranges.upper[-1] = 0, np.inf if self.price else 0
        return ranges

    def values(self, candidates: np.ndarray) -> np.ndarray:
        values = self.price * candidates[-1]
        for block in self._blocks(candidates[self._entries(len(candidates))].T):
            block = np.where(np.isfinite(block), block, 0)
            eigenvalues = block if block.shape[-1] == 1 else np.linalg.eigvalsh(block)
            logarithms = np.log(np.maximum(eigenvalues, 0)).reshape(len(block), -1)
            values = values - self.weight * logarithms.sum(axis=1)
        return values

    def model(self, candidate: np.ndarray) -> Quadratic:
        """Whitened so that a block is I + X, its term is about weight * |X - I|² / 2."""
        entries, size = self._entries(len(candidate)), len(candidate)
        point = candidate[entries]
        nudges = _DIFFERENCE * np.hypot(np.concatenate([self.sizes, self.ranges.size]), point)
        blocks = self._blocks(np.vstack([point, point + np.diag(nudges)]))
        whiten = _whitener([block[0] for block in blocks])
        whitened = whiten(blocks)
        here, slopes = whitened[0], (whitened[1:] - whitened[0]) / nudges[:, None]

        def gradients_of(excess: np.ndarray) -> np.ndarray:
            gradients = np.zeros((size, excess.shape[1]))
            gradients[entries] = self.weight / 2 * slopes @ excess
            return gradients

        def second_order(steps: np.ndarray) -> np.ndarray:
            moves = steps[entries].T
            return gradients_of((whiten(self._blocks(point + moves)) - here - moves @ slopes).T)

        gradient, rows = gradients_of(-here[:, None])[:, 0], np.zeros((size, len(here)))
        gradient[-1] += self.price / 2
        rows[entries] = np.sqrt(self.weight / 2) * slopes
        return Quadratic(gradient, rows=(rows.T,), second_order=second_order)

    def _entries(self, length: int) -> np.ndarray:
        """The blocks depend on the parameters and on the barrier's own unknowns."""
        return np.r_[: len(self.sizes), length - len(self.ranges.size) : length]

    def _blocks(self, points: np.ndarray) -> list[np.ndarray]:
        blocks, first = [], len(self.sizes)
        for constraint in self.constraints:
            own = points[:, first : first + len(constraint.start)]
            blocks += constraint.blocks(points[:, : len(self.sizes)], own, points[:, -1])
            first += len(constraint.start)
        return blocks


def _whitener(matrices: list[np.ndarray]) -> Callable[[list[np.ndarray]], np.ndarray]:
    """Return the congruence that takes these matrices to I. It flattens each candidate's blocks."""
    roots = [
        vectors / np.sqrt(values)[:, None] for values, vectors in map(np.linalg.eigh, matrices)
    ]

    def whiten(blocks: list[np.ndarray]) -> np.ndarray:
        pairs = zip(roots, blocks, strict=True)
        whitened = (b * r**2 if r.shape[-1] == 1 else r.mT @ b @ r for r, b in pairs)
        return np.hstack([block.reshape(len(block), -1) for block in whitened])

    return whiten


def enter(
    descent: Descent, constraints: Sequence[Constraint], claims: frozenset[str]
) -> Descent | None:
    """Train on until the constraints hold. Return a descent that stays inside them."""
    objective, ranges = descent.objective, descent.objective.problem.ranges
    weight = min(_WEIGHT / objective.problem.count, _ENTRY_WEIGHT / 2)
    barrier = LogBarrier(
        tuple(constraints), objective.problem.parameters.size, weight, claims=claims
    )
    start = np.concatenate([descent.candidate[: len(ranges.size)], *(c.start for c in constraints)])
    with np.errstate(all="ignore"):
        inside = (
            barrier.values(np.vstack([np.tile(start[:, None], len(_SLACKS)), _SLACKS])) < np.inf
        )
    if not inside.any():
        return None
    descent = replace(descent, candidate=np.append(start, 2 * _SLACKS[inside.argmax()]))

    def until_inside(descent: Descent) -> bool:
        return descent.candidate[-1] == 0

    for price in _PRICES:
        if descent.candidate[-1] > 0:
            priced = replace(objective, barrier=replace(barrier, weight=_ENTRY_WEIGHT, price=price))
            descent = replace(descent, objective=priced).run(8, 0.03, until_inside)
    if descent.candidate[-1] > 0:
        return None
    return replace(descent, objective=replace(objective, barrier=barrier))


def claims_of(descent: Descent) -> frozenset[str]:
    barrier = descent.objective.barrier
    return barrier.claims if isinstance(barrier, LogBarrier) else frozenset()


def released(descent: Descent) -> Descent:
    objective, size = replace(descent.objective, barrier=None), len(descent.problem.ranges.size)
    return replace(descent, objective=objective, candidate=descent.candidate[:size])


def with_wider_margin(descent: Descent) -> Descent | None:
    barrier = descent.objective.barrier
    if not isinstance(barrier, LogBarrier):
        return None
    heavier = replace(barrier, weight=5 * barrier.weight)
    return replace(descent, objective=replace(descent.objective, barrier=heavier))
