"""The default trainer: a race of Levenberg-Marquardt descents, made safe and then polished.

1. Starts race on a few windows of the logs. If they fit poorly, others race on short windows.
2. The finalists are moved inside the required inequalities, and those for stability too.
3. Cross-validation chooses the penalty, and gives up stability only if that costs accuracy.
4. The winner is trained on all the data, and its properties are proved.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from hopsym.errors import InputError, NotReachedError, listing
from hopsym.model.locally_recurrent import LocallyRecurrent
from hopsym.model.lure import LureNetwork
from hopsym.numeric.marquardt import Descent
from hopsym.numeric.objective import Objective
from hopsym.numeric.problem import Problem
from hopsym.training.barrier import with_wider_margin
from hopsym.training.openings import starts_on
from hopsym.training.options import Options
from hopsym.training.outcome import Outcome, all_overflow
from hopsym.training.progress import Progress
from hopsym.training.requirements import BOUNDED, ONE_SIGN, Requirements, unproved
from hopsym.training.segments import ladder, searched_rows, searched_windows, windows
from hopsym.training.stages import Stages, Validated, is_lost, penalised
from hopsym.training.task import Task

MOST_UNKNOWNS = 5_000
# The first penalty, times the number of measurements to spare. A path through filters is a product
# of many weights, which a penalty would press to 0 for good.
_PRIOR, _FILTER_PRIOR = 10.0, 1.5
_MOST_FIRST_PENALTY = 0.03
_POOR = 1e-3  # an NMSE that is worth a second race
_LARGEST_INEQUALITY = 64  # states and neurons
# Stability is given up if it doubles the held-back NMSE, unless that is still next to nothing.
_REAL_COST, _NO_COST = 2.0, 1e-8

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
        finalists = self._finalists() if start is None else [self._resumed(start)]
        claims, chosen, reason = self._choose(finalists)
        descent = self._proved(self._polished(chosen.descent), claims)
        objective = descent.objective
        held_back = chosen.held_back if self.task.system.network else None
        return Outcome(
            objective.problem,
            descent.candidate,
            descent.history,
            objective.penalty,
            held_back,
            reason,
        )

    def _finalists(self) -> list[Descent]:
        long = searched_windows(self.task)
        finalists = self._race(long, "Trying starts")
        length = max(16, 4 * min(len(self.task.system.states), 12))
        poor = finalists[0].loss > _POOR or not self.task.system.network
        if poor and long.rows > 3 * length * len(long.segments):
            shooting = self._race(
                windows(self.task, length, searched_rows(self.task)), "Trying short windows"
            )
            steps = [*ladder(self.task, 3 * length), long]
            grown = self._each(partial(self._stages.lengthened, ladder=steps), shooting)
            whole = [d for d in grown if d.objective.problem.segments is long.segments]
            finalists = _ranked([*finalists, *whole])[: len(finalists)]
            if not whole and shooting[0].value < np.inf and is_lost(finalists[0], shooting[0]):
                finalists = grown[:1]
        if finalists[0].value == np.inf:
            raise all_overflow()
        return [finalist for finalist in finalists if finalist.value < np.inf]

    def _race(self, on: Problem, stage: str) -> list[Descent]:
        """Train all starts a little, and the better ones more."""
        self.progress.begin(stage)
        count = self.options.restarts or self._restarts
        starts = starts_on(self.task, on, count, self._random)
        racing = [self._descent(problem, candidate) for problem, candidate in starts]
        self.progress.best = self.progress.best or starts[0]
        if isinstance(self.task.system.network, LocallyRecurrent):
            racing = self._inside(frozenset(["stable"]), racing) or racing
        # At first the penalty is light, or it would silence neurons before they find a use.
        for factor, iterations, kept in ((0.1, 10, -(-count // 2)), (10, 20, 3)):
            train = partial(self._stages.train, iterations=round(iterations * self._effort))
            best, *others = _ranked(self._each(train, [penalised(d, factor) for d in racing]))
            # One that is still falling fast may yet overtake one that has settled.
            racing = [best, *sorted(others, key=lambda d: d.value - d.pace)[: kept - 1]]
            self.progress.watch(best)
        return racing

    def _resumed(self, start: np.ndarray) -> Descent:
        descent = self._descent(self.task.problem, start)
        return self._stages.train(descent, 30, watch=self.progress.watch)

    def _descent(self, problem: Problem, candidate: np.ndarray) -> Descent:
        penalty = self.options.penalty
        if penalty is None:
            network, spare = self.task.system.network, max(problem.count - problem.varying, 1)
            prior = _FILTER_PRIOR if isinstance(network, LocallyRecurrent) else _PRIOR
            penalty = min(prior / spare, _MOST_FIRST_PENALTY) if network else 0.0
        return Descent(Objective(problem, penalty), candidate)

    def _choose(self, finalists: list[Descent]) -> tuple[Claims, Validated, str]:
        """Take the safest kind of model that is about as good as the freest."""
        *preferred, required = self._tracks
        freest: Validated | None = None
        reason = ""
        for claims in preferred:
            if safer := self._best(claims, finalists):
                if safer.descent.loss <= max(_REAL_COST * min(d.loss for d in finalists), _NO_COST):
                    return claims, safer, reason
                freest = freest or self._best(required, finalists)
                if not freest or safer.held_back <= max(_REAL_COST * freest.doubted, _NO_COST):
                    return claims, safer, reason
            reason = reason or _why_not_stable(safer, freest)
        freest = freest or self._best(required, finalists)
        if freest is None:
            raise NotReachedError(
                f"No model was found that is {listing(sorted(required))}. "
                "Fixed entries or bounds may rule that out."
            )
        return required, freest, reason

    @property
    def _tracks(self) -> list[Claims]:
        """List what to demand of the model, from the safest to the least that will do."""
        required, network = frozenset(self.options.require), self.task.system.network
        if isinstance(network, LocallyRecurrent):
            return [required | {"stable"}]
        optional = self.safe and not required & {"stable", "contracting"}
        if optional and isinstance(network, LureNetwork):
            small = sum(network.lure.from_neurons.shape) <= _LARGEST_INEQUALITY
            return [required | {"stable"}] * small + [required | {BOUNDED}, required]
        return [required]

    def _best(self, claims: Claims, finalists: Sequence[Descent]) -> Validated | None:
        self.progress.begin(f"Training to be {listing(sorted(claims))}" if claims else "Training")
        train = partial(self._stages.settled, iterations=round(30 * self._effort))
        inside = _ranked(self._each(train, self._inside(claims, finalists)))
        inside = [descent for descent in inside if descent.value < np.inf]
        if not inside:
            return None
        self.progress.watch(inside[0])
        if not self.task.system.network:
            return Validated(inside[0], inside[0].loss)
        self.progress.begin("Cross-validating")
        if self.options.penalty is None:
            return self._stages.with_best_penalty(inside[0])
        return self._stages.validated(inside[0])

    def _inside(self, claims: Claims, descents: Sequence[Descent]) -> list[Descent]:
        entered = self._each(partial(self._stages.constrained, claims=claims), descents)
        return [descent for descent in entered if descent]

    def _polished(self, descent: Descent) -> Descent:
        self.progress.begin("Training on all rows")
        task, searched, watch = self.task, descent.objective.problem, self.progress.watch
        length = searched.rows // len(searched.segments)
        if searched.rows < task.problem.rows or len(searched.segments) > len(task.logs):
            wider = [windows(task, length, 4 * searched.rows)] * (
                task.problem.rows > 8 * searched.rows
            )
            descent = self._stages.lengthened(descent, [*wider, task.problem], watch)
        iterations = int(np.clip(4e5 / descent.objective.problem.rows, 10, 200))
        return self._stages.train(descent, iterations, 2e-3, share=1e-3, watch=watch)

    def _proved(self, descent: Descent, claims: Claims) -> Descent:
        """Mend what the gain or the proofs still object to. The caller has the last word."""
        requirements, stages = Requirements(self.task), self._stages
        for _ in range(4):
            problem, candidate = descent.objective.problem, descent.candidate
            model, needed = self.task.model(problem, candidate, self.options), True
            if requirements.gain_changes_sign(problem, candidate):
                claims |= {ONE_SIGN}
                mended = stages.constrained(descent, claims)
            elif unproved(model, claims):
                mended = with_wider_margin(descent)
                needed = bool(unproved(model, self._tracks[-1]))
            else:
                break
            if mended is None:
                break
            self.progress.begin("Widening the margins")
            mended = stages.train(mended, 30, share=1e-3, watch=self.progress.watch)
            if not needed and mended.loss > max(_REAL_COST * descent.loss, _NO_COST):
                break
            descent = mended
        return descent

    def _each(self, job: Callable[[Descent], Any], descents: Iterable[Descent]) -> list[Any]:
        parallel = Parallel(n_jobs=self.options.jobs or -1, prefer="threads")
        return list(parallel(delayed(_quietly)(job, descent) for descent in descents))

    @cached_property
    def _stages(self) -> Stages:
        return Stages(self.task, self.options.iterations)

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self.options.seed)

    @property
    def _effort(self) -> float:
        """The longer the log, the more the race can cost beside the final training."""
        return float(np.clip(np.sqrt(self.task.problem.rows / searched_rows(self.task)) / 2, 1, 3))

    @property
    def _restarts(self) -> int:
        return 12 if self.task.problem.varying <= 200 else 4


def _quietly(job: Callable[[Descent], Any], descent: Descent) -> Any:
    with np.errstate(all="ignore"):  # which each thread sets for itself
        return job(descent)


def _ranked(descents: Iterable[Descent]) -> list[Descent]:
    return sorted(descents, key=lambda descent: descent.value)


def _why_not_stable(stable: Validated | None, free: Validated | None) -> str:
    if stable is None or free is None:
        return "no stable model was found"
    return (
        f"on held-back rows the best stable model had {stable.held_back / free.held_back:.3g} "
        "times the squared error"
    )
