"""A walk among designs: linear ones first, then networks, for as long as the score gains."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np

from hopsym.errors import InputError, NotReachedError, counted, listing
from hopsym.training.constraints.requirements import Requirements
from hopsym.training.identification.candidates import Candidate, Trials
from hopsym.training.identification.design import Design
from hopsym.training.multistart.stages import NOTHING, in_parallel
from hopsym.training.multistart.trainer import about_as_good
from hopsym.training.problem.task import Task

Move = Callable[[Design], Iterable[Design]]

# Measurements for each weight. On fewer, neurons fit the log and fail just beyond it.
_FOR_LINEAR, _FOR_BENT = 2, 5


@dataclass(eq=False)
class Search:
    trials: Trials
    show: Callable[[str], None]
    deadline: float
    """By `time.monotonic`."""
    tried: dict[Design, Candidate | None] = field(default_factory=dict)
    is_cut_short: bool = False
    _slowest: float = 0.0

    def run(self, promising: Sequence[Design] = ()) -> Candidate:
        """Return the simplest candidate that no other beats."""
        Requirements(self._task).check_possible(self.trials.options.require)
        self._try([self._first, *promising], None)
        self._try(self._other_dead_times(self._first), self.chosen)
        self._grow(lambda design: design.with_late(self._late).with_more_states(), self.chosen)
        self._walk(self._other_dead_times, Design.with_other_orders, self._other_holds)
        self._bend()
        moves = (Design.with_fewer_states, Design.with_other_orders, Design.with_more_states)
        for _ in range(2):
            self._walk(*moves)
            self._grow(self._more_neurons, self.chosen)
            self._walk(self._other_dead_times, self._other_holds)
        self._walk(Design.with_fewer_neurons)
        return self.chosen

    @property
    def ranking(self) -> list[Candidate]:
        return sorted(filter(None, self.tried.values()), key=lambda c: c.fit.score)

    @property
    def plausible(self) -> list[Candidate]:
        """Those that no other beats, or failing that the one with the best score."""
        ranking = self.ranking
        if not ranking:
            raise NotReachedError(
                f"No model was found that is {listing(self.trials.options.require)}."
            )
        return [c for c in ranking if not any(o.beats(c) for o in ranking)] or ranking[:1]

    @property
    def chosen(self) -> Candidate:
        return min(self.plausible, key=lambda candidate: candidate.design.complexity)

    def _grow(self, move: Move, here: Candidate) -> None:
        """Go on while the score or the free run gains, since a noise model hides smooth errors."""
        while self._try(designs := list(move(here.design)), here):
            size = (designs[0].states, designs[0].neurons)
            larger = [c for c in self.ranking if (c.design.states, c.design.neurons) == size]
            nmse = min((candidate.fit.posterior.nmse for candidate in larger), default=np.inf)
            gains = any(candidate.beats(here) for candidate in larger)
            if not gains and about_as_good(here.fit.posterior.nmse, nmse):
                return
            here = larger[0]

    def _walk(self, *moves: Move) -> None:
        """Repeat each move while it changes the choice."""
        for move in moves:
            while self._try(move((here := self.chosen).design), here):
                pass

    def _bend(self) -> None:
        """Spare linear states often only mimic a bend, so neurons are tried without them too."""
        linear = self.chosen
        near = [
            c
            for c in self.ranking
            if about_as_good(c.fit.posterior.nmse, linear.fit.posterior.nmse)
        ]
        for start in dict.fromkeys([min(near, key=lambda c: c.design.states), linear]):
            self._try(
                islice(start.design.with_more_neurons(), 1 if start.is_exhaustive else None), start
            )
        # Some bends show only with a state that no linear model has a use for.
        bent = [c for c in self.ranking if c.design.neurons and not linear.is_exhaustive]
        if bent and not self.chosen.design.neurons:
            self._grow(Design.with_more_states, bent[0])

    def _try(self, designs: Iterable[Design], neighbour: Candidate | None) -> bool:
        """Say whether any design was new."""
        new = [d for d in dict.fromkeys(designs) if d not in self.tried and self._is_sensible(d)]
        if neighbour and neighbour.fit.posterior.nmse < NOTHING:
            new = [design for design in new if design.complexity < neighbour.design.complexity]
        started = time.monotonic()
        self.is_cut_short |= bool(new and neighbour and started + self._slowest > self.deadline)
        if not new or self.is_cut_short:
            return False
        size = f"{counted(new[0].states, 'state')} and {counted(new[0].neurons, 'neuron')}"
        self.show(f"Trying {size}, after {counted(len(self.tried), 'model')}")
        # A lone candidate spends the jobs on its starts.
        jobs = self.trials.options.jobs
        outer, inner = (jobs, 1) if new[1:] else (1, jobs)
        trials = replace(self.trials, options=replace(self.trials.options, jobs=inner))
        pairs = [(design, self._nearest(design) or neighbour) for design in new]
        self.tried |= dict.fromkeys(new)
        for found in filter(None, in_parallel(partial(_trained, trials), pairs, outer)):
            earlier = self.tried.get(found.design) or found
            self.tried[found.design] = min(earlier, found, key=lambda c: c.fit.score)
        self._slowest = max(self._slowest, time.monotonic() - started)
        return True

    def _nearest(self, design: Design) -> Candidate | None:
        """Find the best one that differs only by having fewer neurons."""
        alike = (c for c in self.ranking if replace(c.design, neurons=design.neurons) == design)
        return next((c for c in alike if 0 < c.design.neurons < design.neurons), None)

    def _is_sensible(self, design: Design) -> bool:
        inner = design.states + design.neurons
        weights = (inner + len(design.orders)) * (inner + len(self._inputs)) - design.neurons**2
        is_afforded = (
            _FOR_BENT if design.neurons else _FOR_LINEAR
        ) * weights <= self._task.problem.count
        if not (design.is_possible and (is_afforded or not self.tried)):
            return False
        try:
            design.system(self.trials.signals, {}, 1)
        except InputError:  # too few states for these chains
            return False
        return True

    @property
    def _late(self) -> set[str]:
        """The inputs for which any linear model has found a dead time."""
        return {name for candidate in self.ranking for name in candidate.design.late}

    def _more_neurons(self, design: Design) -> Iterator[Design]:
        """Where only noise is left, they can still make a higher order fit."""
        grown = design.with_more_neurons()
        return (d for d in grown if d.orders != design.orders or not self.chosen.is_exhaustive)

    def _other_dead_times(self, design: Design) -> Iterator[Design]:
        for name in self._inputs:
            yield design.with_late({*design.late} ^ {name})

    def _other_holds(self, design: Design) -> Iterator[Design]:
        """An input that stays put between most rows was held, and not sampled from a curve."""
        moves = [np.diff(log.select(self._inputs), axis=0) != 0 for log in self.trials.logs]
        is_smooth = np.concatenate(moves).mean(axis=0).max() > 0.5
        # A backward hold is a dead time of minus one row.
        delays, step = self.chosen.delays, self._task.signals.step
        is_prompt = min(delays.get(name, 0) for name in self._inputs) < step / 2
        wanted = {"backward": is_prompt, "linear": is_smooth, "cubic": is_smooth}
        if not self.chosen.is_exhaustive:
            yield from (d for d in design.with_other_holds() if wanted.get(d.hold, True))

    @property
    def _inputs(self) -> list[str]:
        return list(self.trials.signals["inputs"])

    @property
    def _first(self) -> Design:
        outputs = len(self.trials.signals["outputs"])
        return Design(outputs, 0, (1,) * outputs, ())

    @cached_property
    def _task(self) -> Task:
        return self.trials.task(self._first, {})


def _trained(trials: Trials, pair: tuple[Design, Candidate | None]) -> Candidate | None:
    return trials.trained(*pair)
