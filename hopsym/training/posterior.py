"""What the data say of a fitted candidate, in the objective's quadratic model about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from hopsym.numeric.marquardt import Descent
from hopsym.numeric.noise import ORDER, Noise
from hopsym.numeric.problem import Problem

DECISIVE = 10.0  # a difference in score: odds of 150 to 1
FALSE_ALARMS = 1e-3
_TELLING = 0.01  # the share of some weight's variance that is left by knowing the start


def information_criterion(noise: Noise, known: Sequence[np.ndarray], unknowns: float) -> float:
    """Return BIC, with a higher price on unknowns that leave few measurements to spare."""
    counts = np.concatenate(known).sum(axis=0)
    count, unknowns = counts.sum(), unknowns + noise.orders.sum()
    price = unknowns * np.log(count) * count / max(count - unknowns, 0.1)
    return float(np.fmin(counts @ noise.log_variance + price, np.inf))


class Moments(NamedTuple):
    """Sums over the measurements, with J the Jacobian of what the loss squares."""

    gram: np.ndarray
    """JᵀJ."""
    scatter: np.ndarray
    """The covariance of Jᵀ times the noise, which is coloured, and shared between signals."""
    optimism: np.ndarray
    """The covariance of that with the same for the plain residuals."""
    rest: np.ndarray
    """What starting at rest adds to JᵀJ."""


@dataclass(frozen=True, eq=False)
class Posterior:
    descent: Descent

    @property
    def problem(self) -> Problem:
        return self.descent.problem

    @cached_property
    def noise(self) -> Noise:
        return Noise.fitted(
            self._residuals, self.problem.known, ORDER, self.descent.objective.floor
        )

    @cached_property
    def score(self) -> float:
        """BIC of the innovations, with the number of unknowns that the data determine.

        The model with the lower score is the better. Neurons that only learn a drift gain nothing
        by it, since the noise model predicts a drift as well.
        """
        return information_criterion(self.noise, self.problem.known, self.determined.sum())

    @cached_property
    def determined(self) -> np.ndarray:
        """The share of each unknown that the data decide, and not the prior or a constraint."""
        return np.einsum("ij,ji->i", self._inverse, self.moments.gram)

    @property
    def spare(self) -> float:
        """The number of measurements that are not spent on an unknown."""
        return max(self.problem.count - self.determined.sum(), 0.1)

    @cached_property
    def inflation(self) -> float:
        """How many measurements count as one, since their noise is correlated."""
        spread = np.sum(self._inverse * self.moments.scatter) / self.variance
        return float(np.fmax(spread / self.determined.sum(), 1))

    @cached_property
    def covariance(self) -> np.ndarray:
        return self._inverse * self.variance * self.inflation

    @cached_property
    def nmse(self) -> float:
        return float(sum(np.sum(part**2) for part in self._residuals) / self.problem.count)

    @cached_property
    def expected_nmse(self) -> float:
        """That on new rows of the same kind, by Mallows's correction for fitted noise."""
        fitted = np.sum(self._inverse * self.moments.optimism) / self.problem.count
        return float(np.fmin(self.nmse + 2 * max(fitted, 0), np.inf))

    @cached_property
    def is_noise(self) -> bool:
        """Whether the innovations are as large wherever the states are, and however they move.

        A disturbance is. An error of the model is not. This is Glejser's test.
        """
        problem = self.problem
        if self.score == np.inf:
            return False
        runs = problem.traces(self.descent.candidate, "states")
        states = np.concatenate(runs)
        moves = np.concatenate([abs(np.diff(run, axis=0, prepend=run[:1])) for run in runs])
        causes = np.nan_to_num(
            np.hstack([states, abs(states - states.mean(axis=0)), moves]), posinf=0, neginf=0
        )
        gain, known = 0.0, np.concatenate(problem.known)
        for sizes, rows in zip(abs(self._innovations).T, known.T, strict=True):
            a, b = (part[rows] - part[rows].mean(axis=0) for part in (causes, sizes))
            a /= a.std(axis=0) + 1e-300
            left = b - a @ np.linalg.lstsq(a, np.nan_to_num(b, posinf=0, neginf=0))[0]
            gain += len(b) * (1 - left @ left / (b @ b + 1e-300))
        return bool(gain <= chdtri(causes.shape[1] * known.shape[1] or 1, FALSE_ALARMS))

    def unexplained(self, columns: np.ndarray) -> np.ndarray:
        """Return the Gram matrix of further columns of J, less what the unknowns can mimic."""
        products, first = np.zeros((len(self._inverse), columns.shape[1])), 0
        for segment, rows in self.problem.jacobian_blocks(self.descent.candidate):
            products[self._entries(segment)] += rows[:, :-1].T @ columns[first : first + len(rows)]
            first += len(rows)
        return columns.T @ columns - products.T @ self._inverse @ products

    def may_start_at_rest(self, segment: int) -> bool:
        """Say whether that settles a weight that is open otherwise, and passes Wald's test."""
        entries, move = (
            self._entries(segment),
            self.problem.first_move(self.descent.candidate, segment),
        )
        slopes, rates = move[:, :-1], move[:, -1]
        spread = slopes @ self.covariance[np.ix_(entries, entries)] @ slopes.T
        if not (np.isfinite(spread).all() and (spread.diagonal() > 0).all()):
            return False
        unit = spread.diagonal() ** -0.5
        spread, rates = spread * unit * unit[:, None] + 1e-12 * np.eye(len(unit)), rates * unit
        own, by_state = (
            self.problem.state_entries(segment),
            slopes[:, self.problem.varying :] * unit[:, None],
        )
        alone = by_state @ np.linalg.pinv(self._information[own, own], hermitian=True) @ by_state.T
        left = np.linalg.eigvals(
            np.linalg.solve(spread, alone * self.variance * self.inflation)
        ).real
        distance = rates @ np.linalg.solve(spread, rates)
        return bool(distance < len(rates) * np.log(self.problem.count) and left.min() < _TELLING)

    @cached_property
    def moments(self) -> Moments:
        problem, candidate = self.problem, self.descent.candidate
        size, innovations = len(problem.ranges.size), self._innovations
        counts = np.sqrt(np.concatenate(problem.known).sum(axis=0))
        correlations = innovations.T @ innovations / np.maximum(np.outer(counts, counts), 1)
        np.fill_diagonal(correlations, 1)
        moments = Moments(*np.zeros((4, size, size)))
        for k, known in enumerate(problem.known):
            plain = np.concatenate([rows[:, :-1] for rows in problem.sensitivities(candidate, k)])
            rows = problem.whiteners[k] @ plain if problem.noise else plain
            effects = plain_effects = self.noise.by_innovation(plain, known)
            if problem.noise:
                effects = self.noise.by_innovation(problem.whiteners[k].T @ rows, known)
            shared = (correlations @ effects.reshape(*known.shape, -1)).reshape(effects.shape)
            at, rest = np.ix_(*[self._entries(k)] * 2), problem.rest_rows(candidate, k)[:, :-1]
            pairs = ((rows, rows), (effects, shared), (plain_effects, shared), (rest, rest))
            for total, (left, right) in zip(moments, pairs, strict=True):
                total[at] += left.T @ right
        return moments

    def _entries(self, segment: int) -> np.ndarray:
        return np.r_[: self.problem.varying, self.problem.state_entries(segment)]

    @cached_property
    def _residuals(self) -> list[np.ndarray]:
        return self.problem.traces(self.descent.candidate, "residuals")

    @cached_property
    def _innovations(self) -> np.ndarray:
        pairs = zip(self.problem.known, self._residuals, strict=True)
        return np.concatenate(
            [(self.noise.matrix(k) @ r.ravel()).reshape(r.shape) for k, r in pairs]
        )

    @property
    def variance(self) -> float:
        """That of what the loss squares."""
        return self.descent.loss + self.descent.objective.floor

    @property
    def prior(self) -> np.ndarray:
        """What the penalty adds to the diagonal of JᵀJ."""
        ridge = self.descent.objective.ridge[: len(self.problem.ranges.size)]
        return ridge * self.variance * self.problem.count

    @cached_property
    def _information(self) -> np.ndarray:
        """JᵀJ with the prior and the constraints, whose own unknowns come last."""
        size, costs = (
            len(self.moments.gram),
            self.descent.objective.model_of_costs(self.descent.candidate),
        )
        information = costs.hessian * self.variance * self.problem.count
        information[:size, :size] += self.moments.gram + self.moments.rest
        return information

    @cached_property
    def _inverse(self) -> np.ndarray:
        """That of the information. An unknown at its bound stays there."""
        ranges, candidate = self.descent.objective.ranges, self.descent.candidate
        size, squares = len(self.moments.gram), self.variance * self.problem.count
        is_free = (candidate > ranges.lower) & (candidate < ranges.upper)
        unit = is_free * np.hypot(ranges.size, candidate - ranges.centre)
        scaled = self._information * unit * unit[:, None] / squares
        if not np.isfinite(scaled).all():
            return np.full((size, size), np.nan)
        scaled += np.diag(1e-12 + 1e-13 * scaled.diagonal())
        return (np.linalg.inv(scaled) * unit * unit[:, None])[:size, :size] / squares
