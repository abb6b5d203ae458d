"""Rows that share a time: a step in an input, or a duplicate."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hopsym.errors import InputError, counted
from hopsym.logs.cells import Columns
from hopsym.logs.checks import step_option
from hopsym.logs.headings import TIME

_COARSE = 0.1  # the share of the rows beyond which dropping them would thin the log
_INSTANT = 1e-3  # of the shortest step


def merge_repeats(table: Columns, inputs: Collection[str] | None, hold: str) -> Columns:
    """Make the time rise strictly, keeping the last row of each instant.

    The row before a step is kept too where the next would not imply it: at the start of the log,
    and under a `hold` that reads the input at the end of an interval.
    """
    time = table.columns[TIME]
    if (is_new := np.r_[True, time[1:] > time[:-1]]).all():
        return table
    firsts = np.flatnonzero(is_new)
    lasts = np.r_[firsts[1:], len(time)] - 1
    signals = {name: values for name, values in table.columns.items() if name != TIME}
    changes = {name: np.r_[False, abs(np.diff(values)) > 0] for name, values in signals.items()}
    if inputs is None:  # what moves only in steps is no measurement
        causes = [name for name in signals if not changes[name][is_new].any()]
    else:
        causes = list(inputs)
    moved, measured_anew = np.zeros((2, len(time)), bool)
    for name, changed in changes.items():
        (moved if name in causes else measured_anew)[changed & ~is_new] = True
    _check_resolution(table, measured_anew | moved & ~np.roll(is_new, 1), len(firsts))

    is_step = np.logical_or.reduceat(moved | measured_anew if inputs is None else moved, firsts)
    steps = np.diff(time[firsts])
    if hold in ("linear", "backward"):
        before, lead = firsts[is_step], _INSTANT * steps.min()
    else:
        before, lead = firsts[:1][is_step[:1]], np.quantile(steps, 0.5, method="lower")
    notes = _notes(table, lasts[is_step], "a step, from which the last row's values hold")
    notes += _notes(table, lasts[~is_step & (lasts > firsts)], "a duplicate, and the last is kept")
    if table.stamps is not None and np.median(steps) == 3_600:
        notes.append(f"if the clock changed from summer time, use {step_option(3_600)}.")
    if is_step[0]:
        start = time[0] - lead
        notes.append(f"{table.place(0)}: the values before the step are put at {start:.10g}.")

    rows = np.sort(np.r_[before, lasts])
    merged = table.take(rows)
    merged.columns[TIME][np.isin(rows, before)] -= lead
    for name, values in signals.items():  # each row of an instant may hold another sensor
        latest = np.maximum.accumulate(np.where(is_new | ~np.isnan(values), range(len(time)), 0))
        merged.columns[name] = values[latest[rows]]
    return replace(merged, notes=(*table.notes, *notes))


def _check_resolution(table: Columns, is_lost: np.ndarray, instants: int) -> None:
    """Refuse times that are written more coarsely than the rows were sampled."""
    if instants < 2 or is_lost.sum() > max(2, _COARSE * len(is_lost)):
        row = max(int(is_lost.argmax()), 1)
        time = table.columns[TIME]
        mean = (time[-1] - time[0]) / max(time.searchsorted(time[-1]), 1) or 1
        raise InputError(
            f"{table.place(row)}: the time repeats {table.time_at(row)}, and {len(time):,} rows "
            f"share {counted(instants, 'time')}. Save times with more digits or, for evenly "
            f"spaced rows, give their step, as in {step_option(mean)}."
        )


def _notes(table: Columns, rows: np.ndarray, meaning: str) -> list[str]:
    if not len(rows):
        return []
    others = f" So for {counted(len(rows) - 1, 'later time')}." if len(rows) > 1 else ""
    repeated = f"the time repeats {table.time_at(rows[0])}"
    return [f"{table.place(rows[0])}: {repeated}. It is read as {meaning}.{others}"]
