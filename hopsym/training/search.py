"""The default trainer: Levenberg-Marquardt from many starts, made safe and then polished.

1. Starts race on as much of the logs as the model's size calls for.
2. The finalists are moved inside the required inequalities, and those for stability too.
3. Cross-validation chooses the penalty, and gives up stability only if that costs accuracy.
4. The winner is trained on all the data, and its properties are proved.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from hopsym.errors import InputError, NotReachedError, listing
from hopsym.model.locally_recurrent import LocallyRecurrent
from hopsym.model.lure import LureNetwork
from hopsym.numeric.marquardt import Descent
from hopsym.training.anchors import anchored
from hopsym.training.barrier import with_wider_margin
from hopsym.training.options import Options
from hopsym.training.outcome import Outcome
from hopsym.training.progress import Progress
from hopsym.training.race import LIGHT, Race
from hopsym.training.requirements import BOUNDED, ONE_SIGN, Requirements, unproved
from hopsym.training.segments import windows
from hopsym.training.stages import Stages, Validated, penalised, ranked
from hopsym.training.task import Task

MOST_UNKNOWNS = 5_000
_LARGEST_INEQUALITY = 64  # states and neurons

Claims = frozenset[str]


@dataclass(frozen=True, eq=False)
class Search:
    task: Task
    options: Options
    progress: Progress
    safe: bool = True
    """Whether to prefer a stable model where none is required."""

    def run(self, start: np.ndarray | None = None) -> Outcome:
        """Search from random starts, or go on from a candidate for the whole logs."""
        if self.task.problem.varying > MOST_UNKNOWNS:
            raise InputError(
                f"{self.task.problem.varying:,} unknowns are more than the limit of "
                f"{MOST_UNKNOWNS:,} for Levenberg-Marquardt. Use method ga or spsa."
            )
        requirements = Requirements(self.task)
        if start is None:
            finalists = self._race.finalists()
        else:
            finalists = [self._stages.settled(self._race.descent(self.task.problem, start))]
        for demanded in (self.options.require, (*self.options.require, ONE_SIGN)):
            tracks = self._tracks(frozenset(demanded))
            claims, chosen, reason = self._choose(finalists, tracks)
            descent = self._proved(self._polished(chosen.descent), claims, tracks[-1])
            if not requirements.gain_changes_sign(descent.objective.problem, descent.candidate):
                break
        problem = descent.objective.problem
        if problem.has_rows_of(self.task.problem):  # without the anchors' weights
            problem = replace(problem, segments=self.task.problem.segments)
        return Outcome(
            problem,
            descent.candidate,
            descent.history,
            descent.objective.penalty,
            chosen.held_back if self.task.system.network else None,
            reason,
        )

    def _choose(
        self, finalists: list[Descent], tracks: list[Claims]
    ) -> tuple[Claims, Validated, str]:
        """Take the safest kind of model that is about as good as the freest."""
        *preferred, required = tracks
        freest = cache(lambda: self._validated(self._trained(required, finalists)))
        reason = ""
        for claims in preferred:
            trained = self._trained(claims, finalists)
            safer = self._validated(trained)
            if safer and (
                self.task.is_underdetermined or _about_as_good(trained[0].loss, finalists[0].loss)
            ):
                return claims, safer, reason
            # An unstable model can follow noise, and then flatters itself when validated too.
            mark = free.held_back * free.optimism if (free := freest()) else np.inf
            if safer and _about_as_good(safer.held_back, mark):
                return claims, safer, reason
            reason = reason or _why_not_stable(safer, free)
        if (free := freest()) is None:
            raise NotReachedError(
                f"No model was found that is {listing(sorted(required))}. "
                "Fixed entries or bounds may rule that out."
            )
        return required, free, reason

    def _tracks(self, required: Claims) -> list[Claims]:
        """List what to demand of the model, from the safest to the least that will do."""
        network = self.task.system.network
        if isinstance(network, LocallyRecurrent):
            return [required | {"stable"}]
        optional = self.safe and not required & {"stable", "contracting"}
        if optional and isinstance(network, LureNetwork):
            small = sum(network.lure.from_neurons.shape) <= _LARGEST_INEQUALITY
            return [required | {"stable"}] * small + [required | {BOUNDED}, required]
        return [required]

    def _trained(self, claims: Claims, finalists: Sequence[Descent]) -> list[Descent]:
        """Move the finalists inside the claims' inequalities, and race on there."""
        stages, race, leader = self._stages, self._race, finalists[0]
        self.progress.begin(f"Training to be {listing(sorted(claims))}" if claims else "Training")
        trained = race.heat(race.heat(stages.inside(claims, finalists), 15)[:2], 20)
        if claims and not (trained and _about_as_good(trained[0].loss / 2, leader.loss)):
            calm = stages.inside(claims, race.calm_starts(leader.objective.problem))
            trained = ranked([*trained, *race.heat(calm, 35)])
        return [descent for descent in trained[:2] if descent.value < np.inf]

    def _validated(self, trained: Sequence[Descent]) -> Validated | None:
        if not trained:
            return None
        stages = self._stages
        best = ranked(stages.each(stages.settled, [penalised(d, 1 / LIGHT) for d in trained]))[0]
        if not self.task.system.network:
            return Validated(best, best.loss)
        self.progress.begin("Cross-validating")
        tuned = self.options.penalty is None
        return stages.with_best_penalty(best) if tuned else stages.validated(best)

    def _polished(self, descent: Descent) -> Descent:
        self.progress.begin("Training on all rows")
        task, searched, watch = self.task, descent.objective.problem, self.progress.watch
        steps = []
        if task.thinned.rows > 8 * searched.rows:
            steps.append(windows(task, searched.rows // len(searched.segments), 4 * searched.rows))
        if searched.rows < task.thinned.rows < task.problem.rows:
            steps.append(task.thinned)
        if not searched.has_rows_of(task.problem):
            steps.append(task.problem)
        descent = self._stages.lengthened(descent, steps, watch)
        iterations = int(np.clip(2e5 / descent.objective.problem.rows, 8, 200))
        descent = self._stages.train(descent, iterations, 2e-3, share=1e-3, watch=watch)
        if descent.objective.problem.has_rows_of(task.problem) and (heavier := anchored(descent)):
            return self._stages.train(heavier, max(iterations, 40), 2e-3, share=1e-3, watch=watch)
        return descent

    def _proved(self, descent: Descent, claims: Claims, required: Claims) -> Descent:
        """Widen the margins until the proofs go through. The caller has the last word."""
        for _ in range(4):
            model = self.task.model(descent.objective.problem, descent.candidate, self.options)
            if not unproved(model, claims) or not (wider := with_wider_margin(descent)):
                break
            self.progress.begin("Widening the margins")
            wider = self._stages.train(wider, 30, share=1e-3, watch=self.progress.watch)
            if not (unproved(model, required) or _about_as_good(wider.loss, descent.loss)):
                break
            descent = wider
        return descent

    @cached_property
    def _stages(self) -> Stages:
        return Stages(self.task, self.options)

    @cached_property
    def _race(self) -> Race:
        random = np.random.default_rng(self.options.seed)
        return Race(self._stages, self.progress, random)


def _about_as_good(error: float, other: float) -> bool:
    """Twice the NMSE is a real cost, unless that is still next to nothing."""
    return error <= max(2 * other, 1e-8)


def _why_not_stable(stable: Validated | None, free: Validated | None) -> str:
    if stable is None or free is None:
        return "no stable model was found"
    return (
        f"the best stable model had an NMSE of {stable.held_back:.2g} on held-back rows, "
        f"against {free.held_back:.2g}"
    )
