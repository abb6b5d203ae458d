"""The default trainer: Levenberg-Marquardt from many starts, made safe and then polished.

1. Starts compete, by successive halving, on as much of the logs as the model's size calls for.
   A network keeps to the inequalities for stability from its first step.
2. The survivors are moved inside any other inequalities that are required.
3. The best is refined with a model of the noise, and with the prior that the data suggest.
4. It stays bent only if it scores better than a linear model, and is stable unless that is costly.
5. The winner is trained on all the data, and its properties are proved.

Each descent is Levenberg-Marquardt with geodesic acceleration (`numeric.marquardt`).
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from hopsym.errors import InputError, NotReachedError, listing
from hopsym.numeric import WARMUP
from hopsym.numeric.marquardt import Descent
from hopsym.training.constraints.barrier import released, with_wider_margin
from hopsym.training.constraints.requirements import (
    BOUNDED,
    ONE_SIGN,
    STABILITY,
    Claims,
    Requirements,
    unproved,
)
from hopsym.training.multistart.halving import EARLY_SHARE, SuccessiveHalving
from hopsym.training.multistart.refining import Refined, refined, without
from hopsym.training.multistart.stages import GROSS, NOTHING, Stages, ranked
from hopsym.training.multistart.starting import PLAINLY, started_nmse
from hopsym.training.multistart.straight import bent_or_straight
from hopsym.training.options import Options
from hopsym.training.outcome import Outcome
from hopsym.training.posterior import Posterior
from hopsym.training.problem.initial_states import with_first_rows_weighted
from hopsym.training.problem.task import Task
from hopsym.training.problem.windows import cut_windows
from hopsym.training.progress import Progress
from hopsym.training.starts.from_linear import with_idle_state
from hopsym.training.starts.guesses import Start

MOST_UNKNOWNS = 5_000
_LARGEST_INEQUALITY = 64  # states and neurons
_IDLE = "a state is left unused, since no warm-up could find its initial value. Fewer would do."


class Choice(NamedTuple):
    """The best model of a search, before it has seen all the rows."""

    best: Refined
    claims: Claims
    why_not_stable: str


@dataclass(frozen=True, eq=False)
class Multistart:
    task: Task
    options: Options
    progress: Progress
    safe: bool = True
    """Whether to prefer a stable model where none is required. Not so for a sub-network."""
    shoots: bool = True
    warmup: int = WARMUP

    def run(self, start: Start | None = None) -> Outcome:
        """Search from random starts, or go on from this one."""
        task, require = self.task, self.options.require
        if start is None:
            survivors = self._survivors()
        else:
            survivors = [self._stages.settled(self._halving.descent(*start))]
        for demanded in (require, (*require, ONE_SIGN)):
            choice = self._choose(survivors, self._constraint_sets(frozenset(demanded)))
            # A sub-network's states have given units, in which its neurons cannot be straight.
            if start is None and self.safe:
                best = bent_or_straight(self._halving, choice.best, choice.claims)
                choice = choice._replace(best=best)
            choice = choice._replace(best=self._without_direct_term(choice.best))
            outcome = replace(self.finished(choice), keeps_sign=ONE_SIGN in demanded)
            model = task.model(outcome.problem, outcome.candidate, self.options)
            if not (task.system.continuous_lure and Requirements(task).lost_gain(model)):
                break
        return self.or_with_fewer_states(outcome) if start is None else outcome

    def or_with_fewer_states(self, outcome: Outcome) -> Outcome:
        """Do without a spare state, if no warm-up can find its initial value."""
        fewer = with_idle_state(self.task) if self.task.system.continuous_lure else None
        if fewer is None or not self.safe:
            return outcome
        started = started_nmse(self.task, outcome.posterior, self.warmup)
        if started < max(GROSS * outcome.posterior.nmse, NOTHING):
            return outcome
        with suppress(NotReachedError):
            other = replace(self, task=fewer).run()
            if PLAINLY * started_nmse(fewer, other.posterior, self.warmup) < started:
                return replace(other, notes=(_IDLE,))
        return outcome

    def searched(self, warm: np.ndarray | None) -> Choice:
        """Search, with this candidate for the searched windows among the starts."""
        constraint_sets = self._constraint_sets(frozenset(self.options.require))
        return self._choose(self._survivors(warm)[:1], constraint_sets)

    def finished(self, choice: Choice) -> Outcome:
        descent = self._proved(self._polished(choice.best.descent), choice.claims)
        if descent.problem.has_rows_of(self.task.problem):  # without the first rows' weights
            descent = descent.on(replace(descent.problem, segments=self.task.problem.segments))
        problem = descent.problem.plain
        return Outcome(
            problem,
            descent.candidate,
            (*descent.history[:-1], problem.loss(descent.candidate)),
            Posterior(descent.run(0)),
            choice.best.posterior,
            choice.why_not_stable,
        )

    def _survivors(self, warm: np.ndarray | None = None) -> list[Descent]:
        if self.task.problem.varying > MOST_UNKNOWNS:
            raise InputError(
                f"{self.task.problem.varying:,} unknowns are more than the limit of "
                f"{MOST_UNKNOWNS:,} for Levenberg-Marquardt. Use method ga or spsa."
            )
        safest = self._constraint_sets(frozenset(self.options.require))[0]
        kept = safest & STABILITY if self.task.system.network else frozenset()
        return self._halving.survivors(kept, warm)

    def _choose(self, survivors: list[Descent], constraint_sets: list[Claims]) -> Choice:
        """Take the safest kind of model that is about as good as the freest."""
        *preferred, required = constraint_sets
        loose = cache(lambda: self._loosened(survivors))
        freest = cache(
            lambda: self._validated(self._trained(required, loose() if preferred else survivors))
        )
        reason = ""
        for claims in preferred:
            trained = self._trained(claims, loose() if reason else survivors)
            safer = self._validated(trained)
            if safer and (
                self.task.is_underdetermined or about_as_good(trained[0].loss, loose()[0].loss)
            ):
                return Choice(safer, claims, reason)
            # An unstable model can follow noise, and then flatters itself when validated too.
            free = freest()
            mark = free.posterior.expected_nmse**2 / free.posterior.nmse if free else np.inf
            if safer and about_as_good(safer.posterior.expected_nmse, mark):
                return Choice(safer, claims, reason)
            reason = reason or _why_not_stable(safer, free)
        if (free := freest()) is None:
            raise NotReachedError(
                f"No model was found that is {listing(sorted(required))}. "
                "Fixed entries or bounds may rule that out."
            )
        return Choice(free, required, reason)

    def _loosened(self, survivors: list[Descent]) -> list[Descent]:
        """Let the best go on without its inequalities, to see what they cost."""
        free = [released(survivor).run(0) for survivor in survivors]
        return ranked([*self._halving.train_round(free[:1], 20), *free[1:]])

    def _constraint_sets(self, required: Claims) -> list[Claims]:
        """List what to demand of the model, from the safest to the least that will do."""
        system = self.task.system
        if system.filters:
            return [required | {"stable"}]
        if not self.safe:  # a sub-network may integrate, but must not grow without bound
            return [required | {BOUNDED}, required]
        optional = not required & {"stable", "contracting"}
        if optional and system.continuous_lure:
            if not system.continuous_lure.C.rows:
                return [required | {"stable"}, required]
            if sum(system.continuous_lure.B.shape) > _LARGEST_INEQUALITY:
                return [required | {BOUNDED}, required]
            return [required | {"stable"}, required | {BOUNDED}, required]
        return [required]

    def _trained(self, claims: Claims, survivors: Sequence[Descent]) -> list[Descent]:
        """Move the survivors inside the claims' inequalities, and train on there."""
        stages, halving = self._stages, self._halving
        self.progress.begin(f"Training to be {listing(sorted(claims))}" if claims else "Training")
        trained = halving.train_round(
            halving.train_round(stages.inside(claims, survivors), 15)[:2], 20
        )
        return [descent for descent in trained[:2] if descent.value < np.inf]

    def _validated(self, trained: Sequence[Descent]) -> Refined | None:
        if not trained:
            return None
        stages = self._stages
        best = ranked(stages.each(stages.settled, [d.penalised(1 / EARLY_SHARE) for d in trained]))[
            0
        ]
        self.progress.begin("Fitting the noise")
        return refined(
            stages, best, tunes_prior=self.task.has_prior and self.options.penalty is None
        )

    def _without_direct_term(self, fit: Refined) -> Refined:
        """One can pass for up to a row less of dead time, so it must earn its place."""
        form = self.task.system.continuous_lure
        if not (form and self.task.free_delays and (form.D.todok() or (form.J * form.G).todok())):
            return fit
        descent = without(self._stages, fit.descent, [form.J, form.D])
        if descent.value == np.inf:
            return fit
        return (
            fit if fit.beats(plain := refined(self._stages, descent, tunes_prior=False)) else plain
        )

    def _polished(self, descent: Descent) -> Descent:
        self.progress.begin("Training on all rows")
        task, searched, watch = self.task, descent.objective.problem, self.progress.watch
        steps = []
        if task.thinned.rows > 8 * searched.rows:
            steps.append(
                cut_windows(task, searched.rows // len(searched.segments), 4 * searched.rows)
            )
        if searched.rows < task.thinned.rows < task.problem.rows:
            steps.append(task.thinned)
        if not searched.has_rows_of(task.problem):
            steps.append(task.problem)
        descent = self._stages.lengthened(descent, steps, watch)
        iterations = int(np.clip(2e5 / descent.objective.problem.rows, 8, 200))
        iterations = 8 if task.is_underdetermined else iterations
        self.progress.expect(iterations)
        descent = self._stages.train(descent, iterations, 2e-3, share=1e-3, watch=watch)
        if descent.problem.has_rows_of(task.problem) and (
            heavier := with_first_rows_weighted(descent)
        ):
            return self._stages.train(heavier, max(iterations, 40), 2e-3, share=1e-3, watch=watch)
        return descent

    def _proved(self, descent: Descent, claims: Claims) -> Descent:
        """Widen the margins until the proofs go through. The caller has the last word."""
        required = self._constraint_sets(frozenset(self.options.require))[-1]
        for _ in range(4):
            model = self.task.model(descent.objective.problem, descent.candidate, self.options)
            if not unproved(model, claims) or not (wider := with_wider_margin(descent)):
                break
            self.progress.begin("Widening the margins")
            wider = self._stages.train(wider, 30, share=1e-3, watch=self.progress.watch)
            if not (unproved(model, required) or about_as_good(wider.loss, descent.loss)):
                break
            descent = wider
        return descent

    @cached_property
    def _stages(self) -> Stages:
        # The noise on a sub-network's inputs is added on purpose, and is not to be modelled.
        return Stages(self.task, self.options, models_noise=self.safe)

    @cached_property
    def _halving(self) -> SuccessiveHalving:
        random = np.random.default_rng(self.options.seed)
        return SuccessiveHalving(self._stages, self.progress, random, self.shoots)


def about_as_good(error: float, other: float) -> bool:
    """Twice the NMSE is a real cost, unless that is still next to nothing."""
    return error <= max(2 * other, NOTHING)


def _why_not_stable(stable: Refined | None, free: Refined | None) -> str:
    if stable is None or free is None:
        return "no stable model was found"
    return (
        f"the best stable model had an expected NMSE of {stable.posterior.expected_nmse:.2g}, "
        f"against {free.posterior.expected_nmse:.2g}"
    )
