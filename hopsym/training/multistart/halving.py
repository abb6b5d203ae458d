"""Successive halving: many starts are each trained a little, and the better ones more."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from hopsym.numeric.marquardt import Descent
from hopsym.numeric.objective import Objective
from hopsym.numeric.problem import Problem
from hopsym.training.constraints.requirements import Claims
from hopsym.training.multistart.stages import POOR, Stages, is_lost, ranked
from hopsym.training.outcome import all_overflow
from hopsym.training.problem.windows import (
    cut_windows,
    longer_windows,
    searched_rows,
)
from hopsym.training.progress import Progress
from hopsym.training.starts.guesses import Starts

# The first penalty, times the number of measurements to spare. A path through filters is a product
# of many weights, which a penalty would press to 0 for good.
_PRIOR, _FILTER_PRIOR = 10.0, 1.5
_MOST_FIRST_PENALTY = 0.03
# Of the penalty, while starts compete, or it would silence neurons before they find a use.
EARLY_SHARE = 0.1
_SURVIVORS = 3
# A network can pass through every point of a short log, so an NMSE below this earns it little.
_SCARCE_FLOOR = 1e-3


@dataclass(frozen=True, eq=False)
class SuccessiveHalving:
    stages: Stages
    progress: Progress
    random: np.random.Generator
    shoots: bool = True
    """Whether a poor fit is a reason to try short windows."""

    @cached_property
    def starts(self) -> Starts:
        return Starts(self.stages.task)

    def survivors(self, claims: Claims, warm: np.ndarray | None = None) -> list[Descent]:
        """Compete on long windows and, if that fits poorly, on short ones that then lengthen.

        The `claims` are kept from the first step. Short windows serve unstable plants too.
        """
        task, stages = self.stages.task, self.stages
        count = stages.options.restarts or (12 if task.problem.varying <= 200 else 4)
        self.progress.begin("Trying starts")
        survivors = self._halved(self.starts.windows, count, claims, warm)
        is_poor = self.shoots and survivors[0].loss > POOR
        if is_poor or task.signals.trending or not task.system.network:
            survivors = self._with_shooting(
                survivors, count, claims if task.system.filters else frozenset()
            )
        if survivors[0].value == np.inf:
            raise all_overflow()
        return [survivor for survivor in survivors if survivor.value < np.inf]

    def _with_shooting(self, survivors: list[Descent], count: int, claims: Claims) -> list[Descent]:
        task, stages, long = self.stages.task, self.stages, self.starts.windows
        length = max(16, 4 * min(len(task.system.states), 12))
        if long.rows <= 3 * length * len(long.segments):
            return survivors
        self.progress.begin("Trying short windows")
        short = cut_windows(task, length, searched_rows(task))
        shooting = self._halved(short, -(-count // 2) if task.system.network else count, claims)
        steps = [*longer_windows(task, 3 * length), long]
        grown = list(stages.each(partial(stages.lengthened, steps=steps), shooting[:_SURVIVORS]))
        whole = [d for d in grown if d.objective.problem.has_rows_of(long)]
        survivors = ranked([*survivors, *whole])[: len(survivors)]
        is_unfollowed = shooting[0].value < np.inf and is_lost(survivors[0], grown[0])
        return grown[:1] if is_unfollowed else survivors

    def descent(self, problem: Problem, candidate: np.ndarray) -> Descent:
        task, penalty = self.stages.task, self.stages.options.penalty
        if penalty is None:
            prior = _FILTER_PRIOR if task.system.filters else _PRIOR
            spare = max(problem.count - problem.varying, 1)
            penalty = min(prior / spare, _MOST_FIRST_PENALTY) if task.has_prior else 0.0
        scarce = task.has_prior and problem.count < 2 * len(problem.ranges.size)
        floor = _SCARCE_FLOOR if scarce else self.stages.enough / 10
        return Descent(Objective(problem, EARLY_SHARE * penalty, floor=floor), candidate)

    def _halved(
        self, windows: Problem, count: int, claims: Claims, warm: np.ndarray | None = None
    ) -> list[Descent]:
        stages = self.stages
        starts = self.starts.drawn(windows, count, self.random)
        starts += [] if warm is None else [(starts[0][0], warm)]
        descents = [self.descent(*start) for start in starts]
        self.progress.best = self.progress.best or starts[0]
        descents = self.train_round(stages.inside(claims, descents) or descents, 10)
        return [
            *self.train_round(descents[:_SURVIVORS], 15),
            *descents[_SURVIVORS : _SURVIVORS + 1],
        ]

    def train_round(self, descents: Sequence[Descent], iterations: int) -> list[Descent]:
        """Train each, and put the best first. The rest rank by where their pace is taking them."""
        stages = self.stages
        train = partial(stages.train, iterations=round(iterations * stages.effort), tolerance=1e-2)
        trained = ranked(self.progress.counted(stages.each(train, descents), len(descents)))
        if trained:
            self.progress.watch(trained[0])
        return [*trained[:1], *sorted(trained[1:], key=lambda d: d.value - 2 * d.pace)]
