"""The steps that the search applies to one descent. Each may run in another thread or process."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed

from hopsym.numeric.marquardt import Descent, Watch
from hopsym.numeric.noise import ORDER
from hopsym.numeric.problem import Problem
from hopsym.training.constraints.barrier import claims_of, enter, released
from hopsym.training.constraints.requirements import Claims, Requirements
from hopsym.training.options import Options
from hopsym.training.problem.task import Task
from hopsym.training.problem.windows import carried, searched_rows

S = TypeVar("S")
T = TypeVar("T")

NEGLIGIBLE = 1e-12  # an NMSE at which nothing is left to gain
GROSS = 30  # a ratio of NMSEs that neither chance nor overfitting gives
NOTHING = 1e-8  # an NMSE that is of no account to a user
POOR = 5e-3  # an NMSE that is a fair part of most signals' variance


@dataclass(frozen=True, eq=False)
class Stages:
    task: Task
    options: Options
    models_noise: bool = True

    def each(self, job: Callable[[Descent], T], descents: Iterable[Descent]) -> Iterator[T]:
        """Run on threads, or on whatever backend joblib has been switched to."""
        return in_parallel(job, descents, self.options.jobs)

    def train(
        self,
        descent: Descent,
        iterations: int,
        tolerance: float = 3e-3,
        share: float = 0.03,
        watch: Watch | None = None,
    ) -> Descent:
        """Descend, with substeps enough that the integrator's error is a `share` of the loss."""
        iterations = min(iterations, self.options.iterations or iterations)

        def until_negligible(descent: Descent) -> bool:
            return bool(watch and watch(descent)) or descent.loss < self.enough

        if not descent.history:
            descent = self._refined(descent, 1)
        for allowed in (iterations, iterations // 4, iterations // 8):
            trained = descent.run(allowed, tolerance, until_negligible)
            descent = self._refined(trained, share)
            if descent is trained:
                return descent
        return descent.run(0)

    def settled(self, descent: Descent) -> Descent:
        return self.train(descent, round(20 * self.effort), 1e-2)

    def moved(self, descent: Descent, windows: Problem) -> Descent:
        """Carry a descent to other windows. More data leave the same prior less to say."""
        old = descent.objective.problem
        new, share = replace(old, segments=windows.segments), min(old.covered / windows.covered, 1)
        objective = replace(
            descent.objective, problem=new, penalty=descent.objective.penalty * share
        )
        candidate = carried(self.task, descent.candidate, old, new)
        descent = replace(descent, objective=objective, candidate=candidate)
        return reweighted(descent, ORDER if old.is_coloured else 0) if old.noise else descent

    def lengthened(
        self, descent: Descent, steps: list[Problem], watch: Watch | None = None
    ) -> Descent:
        """Move on to longer windows, for as long as the model can be run through them."""
        for windows in steps:
            longer = self.train(self.moved(descent, windows), 20, 1e-2, watch=watch)
            if is_lost(longer, descent):
                break
            descent = longer
        return descent

    def constrained(self, descent: Descent, claims: Claims) -> Descent | None:
        if claims_of(descent) == claims:
            return descent
        descent = released(descent)
        found = Requirements(self.task).constraints(claims, descent.problem, descent.candidate)
        return enter(descent, found, claims) if found else descent

    def inside(self, claims: Claims, descents: Iterable[Descent]) -> list[Descent]:
        """Return those descents that can be moved inside the claims' inequalities."""
        return list(filter(None, self.each(partial(self.constrained, claims=claims), descents)))

    @property
    def effort(self) -> float:
        """The longer the log, the more the search can cost beside the final training."""
        if self.task.system.filters:
            return 3.0  # it starts at random, not from a linear fit
        if self.task.is_underdetermined:
            return 0.5  # every start soon passes through the data
        rows = self.task.thinned.rows / searched_rows(self.task)
        return float(np.clip(np.sqrt(rows) / 2, 1, 3))

    @property
    def enough(self) -> float:
        """A grey box may be exact, and its parameters are wanted for their own sake."""
        return NEGLIGIBLE if self.task.has_prior else NEGLIGIBLE**1.5

    def _refined(self, descent: Descent, share: float) -> Descent:
        # Differences by each weight of a network would cost too much.
        problem, is_small = descent.objective.problem, self.task.system.network is None
        finer = problem.refined(
            descent.candidate,
            share=share,
            floor=self.enough,
            most=1024 if is_small else 64,
            or_adaptive=is_small,
        )
        if finer is problem:
            return descent
        return replace(descent, objective=replace(descent.objective, problem=finer))


def ranked(descents: Iterable[Descent]) -> list[Descent]:
    """Sort by objective. But on few data the penalty can favour a model that does nothing."""
    descents = list(descents)
    least = min((descent.loss + descent.objective.floor for descent in descents), default=0)
    return sorted(descents, key=lambda descent: (descent.loss > 10 * least, descent.value))


def reweighted(descent: Descent, order: int) -> Descent:
    """Fit a noise model of at most this order to the residuals. The loss is then their NMSE."""
    problem, candidate = descent.problem.plain, descent.candidate
    nmse, noise = (
        problem.loss(candidate),
        problem.noise_at(candidate, order, descent.objective.floor),
    )
    whitened = replace(problem, noise=noise).loss(candidate)
    is_idle = not 0 < whitened < np.inf or noise.filters.size == 1
    scaled = None if is_idle else noise.scaled(np.sqrt(nmse / whitened))
    return descent.on(replace(descent.problem, noise=scaled)).run(0)


def is_lost(longer: Descent, shorter: Descent) -> bool:
    """Say whether a model that follows short windows cannot follow longer ones at all."""
    return not longer.loss < max(POOR, GROSS * shorter.loss)


def in_parallel(job: Callable[[S], T], items: Iterable[S], jobs: int | None) -> Iterator[T]:
    """Yield the results in order, on threads unless joblib has been switched to another backend."""
    parallel = Parallel(n_jobs=jobs or -1, prefer="threads", return_as="generator")
    yield from parallel(delayed(_quietly)(job, item) for item in items)


def _quietly(job: Callable[[S], T], item: S) -> T:
    with np.errstate(all="ignore"):  # which each thread sets for itself
        return job(item)
