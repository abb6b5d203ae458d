"""Which cells of a log are bad, and the log without them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hopsym.errors import counted, listing, option
from hopsym.logs.log import Log
from hopsym.model.system import System
from hopsym.numeric.simulation import Simulation
from hopsym.training.problem.responses import LAGS, after, evidence, is_driven
from hopsym.training.problem.signals import filled
from hopsym.training.problem.spikes import (
    FAR,
    GROSS,
    RUN,
    Test,
    gross,
    heights,
    jumps,
    overloads,
    spikes,
    suspects,
)

_MATERIAL = 0.1  # of a signal's squared error, which is 5% of its RMSE
_SLIGHT = 1e-3  # of a signal's range. A model without noise has spikes of its own below that.


@dataclass(frozen=True, eq=False)
class Screened:
    """A log as it was read, with a verdict on each cell."""

    raw: Log
    inputs: list[int]
    measured: list[int]
    """The columns of each."""
    bad: np.ndarray
    """Shaped like the log's values."""
    doubtful: np.ndarray
    """Cells of inputs that are far out, and kept for want of evidence."""

    @property
    def rows(self) -> list[int]:
        return np.flatnonzero(self.bad.any(axis=1)).tolist()

    @cached_property
    def log(self) -> Log:
        """The log to train on: bad measurements are missing, and bad inputs bridged."""
        notes = [
            *self._notes(self.bad, self.measured, "set aside {} as bad"),
            *self._notes(self.bad, self.inputs, "bridged {}, to which nothing responds"),
        ]
        notes[-1:] = [
            f"{note} {option('outliers', 'keep')} keeps every cell." for note in notes[-1:]
        ]
        notes += self._notes(
            self.doubtful, self.inputs, "kept {} of no plain effect, though far out"
        )
        if not notes:
            return self.raw
        return replace(self.raw, values=self._without(self.bad), notes=(*self.raw.notes, *notes))

    @property
    def test_log(self) -> Log:
        """The log whole, since a score must not choose its rows."""
        columns = [*self.inputs, *self.measured]
        notes = self._notes(self.bad, columns, "the score includes {} that may be bad")
        return replace(self.raw, notes=(*self.raw.notes, *notes))

    def reviewed(self, run: Simulation) -> Self:
        """Take back the cells that a model explains, and set aside the spikes of its residuals."""
        bad, time, inputs = self.bad.copy(), self.raw.time, self.log.values[:, self.inputs]
        pulsed = after(_any(spikes, inputs), LAGS)
        steps = _any(jumps, inputs)
        stepped = after(steps, RUN + _late_rows(run))
        for k in self.measured:
            values, modelled = self.raw.values[:, k], run.response[self.raw.names[k]]
            kept, errors = self.log.values[:, k], values - modelled
            bridged = filled(time, kept), filled(time, kept - modelled)
            bad[:, k] &= ~(abs(errors - bridged[1]) < abs(values - bridged[0]) / 2)

            errors = np.where(bad[:, k], np.nan, errors)
            sizes, span = heights(errors), np.ptp(bridged[0])
            new = spikes(errors) & ~pulsed & (sizes > _SLIGHT * span)
            if steps.any():
                # A model's own fault recurs at each step, and the measurement has no spike there.
                usual = np.median(np.maximum.reduceat(sizes * stepped, np.flatnonzero(steps)))
                new &= ~stepped | (sizes > FAR * usual) | (heights(kept) > sizes / 2)
            if np.sum(errors[new] ** 2) > _MATERIAL * np.nansum(errors**2):
                bad[:, k] |= new
        return self if (bad == self.bad).all() else replace(self, bad=bad)

    def _without(self, cells: np.ndarray) -> np.ndarray:
        values = np.where(cells, np.nan, self.raw.values)
        for k in self.inputs:
            values[:, k] = filled(self.raw.time, values[:, k])
        return values

    def _with_inputs_judged(self, suspect: np.ndarray) -> Self:
        """Put back an input's outlying cells, the smallest first, as a regression advises."""
        values = np.where(self.bad, np.nan, self.raw.values)
        odd, far, alone, unproved = np.zeros((4, *values.shape), bool)
        for k in self.inputs:
            odd[:, k], far[:, k], alone[:, k] = _outlying(values[:, k])
        aside = self.bad | suspect | odd
        offsets = np.where(odd, values - self._without(aside), 0)
        for cells in _alike(offsets):
            rows = _rows(cells)
            # A suspect measurement just after them may be their response, or a fault of its own.
            trial = aside & ~cells & ~(suspect & after(rows, RUN)[:, None])
            found = self._evidence(trial, aside)
            otherwise = self._evidence(aside & ~cells, aside)
            if otherwise > found and (otherwise > 0 or not far[cells].all()):
                found, trial = otherwise, aside & ~cells
            # The regression is blind to a response that is itself a spike.
            is_ignored = far[cells].all() and not suspect[after(rows, LAGS)].any()
            if found > 0 or (found == 0 and not is_ignored):
                aside = trial
            if found == 0 and not is_driven(_rows(suspect), 1.0 * odd[:, self.inputs]):
                unproved |= cells & (far | alone)
        # Without evidence, a cell is not worth a word beside the input's real moves.
        slight = unproved & (abs(offsets) < np.ptp(self._without(aside | unproved), axis=0))
        bad = self.bad | (aside & odd & ~slight)
        return replace(self, bad=bad, doubtful=unproved & ~bad & ~slight)

    def _evidence(self, trial: np.ndarray, aside: np.ndarray) -> float:
        tables = self._without(trial), self._without(aside)
        return evidence(*((t[:, self.inputs], t[:, self.measured]) for t in tables))

    def _notes(self, cells: np.ndarray, columns: Sequence[int], phrase: str) -> list[str]:
        log, notes = self.raw, []
        for k in columns:
            if len(rows := np.flatnonzero(cells[:, k])):
                places = [
                    f"{log.values[r, k]:.6g} in row {r} (t = {log.time[r]:.10g})" for r in rows[:3]
                ]
                places += [f"{len(rows) - 3:,} more"] if len(rows) > 3 else []
                what = phrase.format(f"{counted(len(rows), 'cell')} of {log.names[k]}")
                notes.append(f"{log.source}: {what}: {listing(places)}.")
        return notes


def screen(system: System, log: Log) -> Screened:
    """Find the bad cells without a model."""
    inputs = [log.names.index(u.name) for u in system.inputs if u != system.clock]
    measured = [log.names.index(name) for name in system.measured]
    bad, suspect = np.zeros((2, *log.values.shape), bool)
    with np.errstate(all="ignore"):
        for k in (*inputs, *measured):
            bad[:, k] = overloads(log.values[:, k])
        values = np.where(bad, np.nan, log.values)
        for k in measured:
            suspect[:, k] = suspects(values[:, k])
        screened = Screened(log, inputs, measured, bad, bad)._with_inputs_judged(suspect)
        if not suspect.any():
            return screened
        driving = screened._without(screened.bad)[:, inputs]
        excused = after(_any(spikes, driving), LAGS)
        for k in measured:
            # The initial state may explain the first cells, so the residuals decide on those.
            is_first = np.logical_and.accumulate(suspect[:, k])
            suspect[:, k] &= gross(values[:, k]) | ~(excused | is_first)
            suspect[:, k] &= not is_driven(suspect[:, k], driving)
    return replace(screened, bad=screened.bad | suspect)


def _outlying(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Mark an input's suspects that lie beyond its other values. Within those, any move is fair.

    Also mark the gross ones, and say whether the input is otherwise constant.
    """
    found = suspects(values) | spikes(values)
    rest = values[~found & np.isfinite(values)]
    low, high = rest.min(initial=np.inf), rest.max(initial=-np.inf)
    # A constant has no range, so its size must serve.
    far = abs(values) > GROSS * abs(low) if low == high != 0 else gross(values)
    return found & ((values < low) | (values > high)), far, low == high


def _alike(offsets: np.ndarray) -> Iterator[np.ndarray]:
    """Group the nonzero cells by sign and decade, smallest first. A row goes by its largest."""
    largest = offsets[np.arange(len(offsets)), abs(offsets).argmax(axis=1)]
    decades, signs = np.floor(np.log10(abs(largest))), np.sign(largest)
    for decade, sign in np.unique(np.column_stack([decades, signs])[signs != 0], axis=0):
        yield (offsets != 0) & ((decades == decade) & (signs == sign))[:, None]


def _rows(cells: np.ndarray) -> np.ndarray:
    return np.logical_or.reduce(cells, axis=1)


def _any(test: Test, inputs: np.ndarray) -> np.ndarray:
    return np.any([np.zeros(len(inputs), bool), *map(test, inputs.T)], axis=0)


def _late_rows(run: Simulation) -> int:
    delay = max((delay or 0 for delay in run.system.delays.values()), default=0)
    return int(np.ceil(delay / np.median(np.diff(run.time))))
