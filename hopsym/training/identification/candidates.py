"""One design, trained on the rows that all designs share, from where a neighbour ended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hopsym.errors import NotReachedError
from hopsym.logs.log import Log
from hopsym.model.forms import LURE_BLOCKS
from hopsym.training.constraints.inequalities import matrix_values
from hopsym.training.identification.design import Design
from hopsym.training.multistart.refining import Refined
from hopsym.training.multistart.starting import started_nmse
from hopsym.training.multistart.trainer import Choice, Multistart
from hopsym.training.options import Options
from hopsym.training.posterior import DECISIVE
from hopsym.training.problem.task import Task, prepare
from hopsym.training.problem.windows import initial_states, searched_windows
from hopsym.training.progress import Progress
from hopsym.training.starts.at_random import place

_RESTARTS = 3
_USUAL_SIZE = 40  # unknowns for each output, for which the shared rows are chosen
_LUCK = 0.02  # of the innovations' variance
_HELPFUL = 0.8  # a ratio of NMSEs
_NO_DELAY = 0.1  # rows
# Of the longest log. Later responses are too few to tell from a daily cycle or chance.
_LATEST = 0.2
_HOPELESS = 0.02  # an NMSE that is a good part of any signal's variance
_FAINT = 1e-3  # the effect of a new neuron or state, against that of a usual weight


@dataclass(frozen=True, eq=False)
class Candidate:
    design: Design
    task: Task
    choice: Choice

    @property
    def fit(self) -> Refined:
        return self.choice.best

    @property
    def weights(self) -> np.ndarray:
        return self.fit.descent.candidate[: self.task.problem.varying]

    @property
    def is_exhaustive(self) -> bool:
        """Whether it leaves only white noise."""
        return self.fit.posterior.noise.is_white and self.fit.posterior.is_noise

    def beats(self, other: "Candidate") -> bool:
        """Luck in training alone moves the score by a share of the rows.

        Under feedback a row's input betrays its output, so looking ahead must help a free run too.
        """
        if self.design.looks_ahead > other.design.looks_ahead and not (
            self.fit.posterior.nmse < _HELPFUL * other.fit.posterior.nmse
        ):
            return False
        is_sure = self.design.states == other.design.states and not (
            self.design.neurons or other.design.neurons
        )
        luck = 0 if is_sure else _LUCK * self.fit.descent.problem.count
        return self.fit.beats(other.fit, DECISIVE + luck)

    @cached_property
    def delays(self) -> dict[str, float]:
        late, position = self.task.system.dead_times, self.task.position
        return {u.name: float(self.weights[position[delay]]) for u, delay in late}


@dataclass(frozen=True, eq=False)
class Trials:
    """All that a worker needs to train any design."""

    signals: Mapping[str, Any]
    logs: Sequence[Log]
    options: Options
    warmup: int

    def task(self, design: Design, delays: Mapping[str, float]) -> Task:
        longest = _LATEST * max(np.ptp(log.time) for log in self.logs)
        task = prepare(design.system(self.signals, delays, longest), self.logs)
        return replace(task, sized_for=_USUAL_SIZE * len(design.orders))

    def trained(self, design: Design, neighbour: Candidate | None) -> Candidate | None:
        """Return None if what is required is not reached. A dead time of next to 0 is dropped."""
        # A zero or a lag can pass for dead time, so each linear model searches for that afresh.
        task = self.task(design, neighbour.delays if neighbour and design.neurons else {})
        options = replace(self.options, restarts=_RESTARTS if design.neurons else 1)
        random = np.random.default_rng(options.seed)
        warm = _embedded(neighbour, task, random) if neighbour else None
        # Short windows are dear, and of use only where no free run comes near.
        windows = searched_windows(task)
        is_followed = neighbour and neighbour.fit.descent.problem.has_rows_of(windows)
        shoots = not (neighbour and is_followed and neighbour.fit.posterior.nmse < _HOPELESS)
        try:
            choice = Multistart(task, options, Progress(), shoots=shoots).searched(warm)
        except NotReachedError:
            return None
        score = choice.best.score * windows.count / choice.best.descent.problem.count
        score += np.log(windows.count) * len(design.late)  # each was sought in many places
        started = started_nmse(task, choice.best.posterior, self.warmup)
        best = replace(choice.best, score=score, started=started)
        found = Candidate(design, task, choice._replace(best=best))
        late = {u for u, delay in found.delays.items() if delay > _NO_DELAY * task.signals.step}
        return found if late == {*design.late} else self.trained(design.with_late(late), found)


def _embedded(old: Candidate, task: Task, random: np.random.Generator) -> np.ndarray:
    """Copy the matrices' corners that both have. New neurons and states hardly show."""
    ranges, problem = task.problem.parameters, old.fit.descent.problem
    values = np.clip(ranges.centre, ranges.lower, ranges.upper)
    shared = [p.symbol for p in task.unknowns if p.symbol in old.task.position]
    values[[task.position[s] for s in shared]] = old.weights[[old.task.position[s] for s in shared]]

    matrices = [getattr(old.task.lure, letter) for letter in LURE_BLOCKS]
    known = matrix_values(old.task, matrices)(old.weights[None])
    states = problem.trace(old.fit.descent.candidate, "states")
    n, rate = task.lure.A.rows, task.signals.rate
    kept = min(n, states.shape[1])
    sizes = np.append(np.sqrt(np.mean(states**2, axis=0))[:kept] + 1e-9, np.ones(n - kept))
    for (letter, (target, source)), (corner,) in zip(LURE_BLOCKS.items(), known, strict=True):
        matrix = getattr(task.lure, letter)
        # Each new neuron or state mostly reads one source, as a valve or a sensor does.
        wanted = random.normal(size=matrix.shape) ** 3 / 3 * (rate if target == "x" else 1)
        wanted /= sizes if source == "x" else 1
        wanted[: matrix.rows if target == "y" else len(corner)] *= _FAINT
        if letter == "A":
            np.fill_diagonal(wanted, -2 * rate)
        rows, columns = np.minimum(corner.shape, matrix.shape)
        wanted[:rows, :columns] = corner[:rows, :columns]
        place(task, values, matrix, wanted)

    windows = replace(problem, segments=searched_windows(old.task).segments)
    firsts = initial_states(old.task, problem, old.fit.descent.candidate, windows)
    return np.append(values, np.pad(firsts[:, :kept], ((0, 0), (0, n - kept))))
