"""Many starts, each trained a little, and the better ones more."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from hopsym.model.locally_recurrent import LocallyRecurrent
from hopsym.numeric.marquardt import Descent
from hopsym.numeric.objective import Objective
from hopsym.numeric.problem import Problem
from hopsym.training import segments
from hopsym.training.openings import starts_on
from hopsym.training.outcome import all_overflow
from hopsym.training.progress import Progress
from hopsym.training.random_starts import random_weights
from hopsym.training.stages import POOR, Stages, is_lost, ranked

# The first penalty, times the number of measurements to spare. A path through filters is a product
# of many weights, which a penalty would press to 0 for good.
_PRIOR, _FILTER_PRIOR = 10.0, 1.5
_MOST_FIRST_PENALTY = 0.03
LIGHT = 0.1  # of the penalty, during a race, or it would silence neurons before they find a use
_FINALISTS = 3
# A network can pass through every point of a short log, so an NMSE below this earns it little.
_SCARCE_FLOOR = 1e-3


@dataclass(frozen=True, eq=False)
class Race:
    stages: Stages
    progress: Progress
    random: np.random.Generator
    _untrained: list[Descent] = field(default_factory=list)

    def finalists(self) -> list[Descent]:
        """Race on long windows. If that fits poorly, race on short ones too, and lengthen them."""
        task, stages = self.stages.task, self.stages
        count = stages.options.restarts or (12 if task.problem.varying <= 200 else 4)
        self.progress.begin("Trying starts")
        finalists = self._race(long := segments.searched_windows(task), count)

        length = max(16, 4 * min(len(task.system.states), 12))
        poor = finalists[0].loss > POOR or task.signals.trending or not task.system.network
        if poor and long.rows > 3 * length * len(long.segments):
            self.progress.begin("Trying short windows")
            short = segments.windows(task, length, segments.searched_rows(task))
            shooting = self._race(short, -(-count // 2) if task.system.network else count)
            steps = [*segments.ladder(task, 3 * length), long]
            grown = stages.each(partial(stages.lengthened, ladder=steps), shooting[:_FINALISTS])
            whole = [d for d in grown if d.objective.problem.has_rows_of(long)]
            finalists = ranked([*finalists, *whole])[: len(finalists)]
            if shooting[0].value < np.inf and is_lost(finalists[0], grown[0]):
                finalists = grown[:1]
        if finalists[0].value == np.inf:
            raise all_overflow()
        return [finalist for finalist in finalists if finalist.value < np.inf]

    def calm_starts(self, problem: Problem) -> list[Descent]:
        """Return untrained starts, for when the finalists are too far from what is required."""
        task = self.stages.task
        weights = random_weights(task, self.random, 2)[:, 1:]
        weights[problem.parameters.stiffness == 1] /= 4
        starts = [segments.first_states(task, problem, weights)[:, 0]]
        for first in self._untrained[:1]:
            starts.append(segments.carried(task, first.candidate, first.objective.problem, problem))
        return [self.descent(problem, start) for start in starts]

    def descent(self, problem: Problem, candidate: np.ndarray) -> Descent:
        network, penalty = self.stages.task.system.network, self.stages.options.penalty
        if penalty is None:
            prior = _FILTER_PRIOR if isinstance(network, LocallyRecurrent) else _PRIOR
            spare = max(problem.count - problem.varying, 1)
            penalty = min(prior / spare, _MOST_FIRST_PENALTY) if network else 0.0
        scarce = network and problem.count < 2 * len(problem.ranges.size)
        floor = _SCARCE_FLOOR if scarce else self.stages.enough / 10
        return Descent(Objective(problem, LIGHT * penalty, floor=floor), candidate)

    def _race(self, windows: Problem, count: int) -> list[Descent]:
        stages = self.stages
        starts = starts_on(stages.task, windows, count, self.random)
        racing = [self.descent(*start) for start in starts]
        self._untrained.append(racing[0])
        self.progress.best = self.progress.best or starts[0]
        if isinstance(stages.task.system.network, LocallyRecurrent):
            racing = stages.inside({"stable"}, racing) or racing
        racing = self.heat(racing, 10)
        return [*self.heat(racing[:_FINALISTS], 15), *racing[_FINALISTS : _FINALISTS + 1]]

    def heat(self, descents: Sequence[Descent], iterations: int) -> list[Descent]:
        """Train each, and put the best first. Of the others, one still falling fast counts more."""
        stages = self.stages
        train = partial(stages.train, iterations=round(iterations * stages.effort), tolerance=1e-2)
        trained = ranked(stages.each(train, descents))
        if trained:
            self.progress.watch(trained[0])
        return [*trained[:1], *sorted(trained[1:], key=lambda d: d.value - 2 * d.pace)]
