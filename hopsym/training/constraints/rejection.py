"""Requirements for the trainers without gradients, which simply reject candidates."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hopsym.errors import NotReachedError, listing
from hopsym.numeric.problem import Problem
from hopsym.training.constraints.inequalities import FilterStability
from hopsym.training.constraints.requirements import unproved
from hopsym.training.options import Options
from hopsym.training.outcome import all_overflow
from hopsym.training.problem.task import Task
from hopsym.training.problem.windows import first_states
from hopsym.training.starts.at_random import random_weights

_ATTEMPTS = 8


@dataclass(frozen=True, eq=False)
class Rejection:
    task: Task
    options: Options

    @cached_property
    def problem(self) -> Problem:
        """With substeps for rates a few times those of the signals, and for a typical start."""
        task, signals = self.task, self.task.signals
        problem = replace(task.problem, substeps=int(np.ceil(4 * signals.rate * signals.step)))
        if task.system.network:
            return problem
        start = first_states(task, problem, random_weights(task, np.random.default_rng(0), 1))
        return problem.refined(start[:, 0], share=1e-6, floor=1e-9)

    def losses(self, candidates: np.ndarray) -> np.ndarray:
        """A candidate with an unstable filter ranks last, like one that overflows."""
        losses = self.problem.losses(candidates)
        if self._filters:
            weights, slack = candidates[: self.problem.varying].T, np.zeros(len(losses))
            (margins,) = self._filters.blocks(weights, weights[:, :0], slack)
            losses[~(margins > 0).all(axis=(1, 2, 3))] = np.inf
        return losses

    def admits(self, candidate: np.ndarray) -> bool:
        """Prove what is required. That takes milliseconds, so ask only of leading candidates."""
        claims = self.options.require
        return not claims or not unproved(
            self.task.model(self.problem, candidate, self.options), claims
        )

    def first_candidates(self, random: np.random.Generator, count: int) -> np.ndarray:
        """Draw candidates, with weaker neurons each time, until the best admitted one is first."""
        ranges, finite = self.problem.parameters, False
        for attempt in range(_ATTEMPTS):
            weights = random_weights(self.task, random, count)
            weights[self.task.in_neurons] *= 0.5**attempt
            weights = np.clip(weights.T, ranges.lower, ranges.upper).T
            candidates = first_states(self.task, self.problem, weights)
            losses = self.losses(candidates)
            ranked = np.argsort(losses, kind="stable")[: np.isfinite(losses).sum()]
            for k in ranked:
                if self.admits(candidates[:, k]):
                    return np.roll(candidates, -k, axis=1)
            finite |= bool(np.isfinite(self.problem.losses(candidates)).any())
        if not finite:
            raise all_overflow()
        raise NotReachedError(
            f"No start was found that is {listing(self.options.require or ['stable'])}. "
            "Fixed entries or bounds may rule that out."
        )

    @cached_property
    def _filters(self) -> FilterStability | None:
        form = self.task.system.filters
        return FilterStability(self.task, form) if form and not self.options.stabilise else None
