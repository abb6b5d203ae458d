"""What a file holds, for someone who has yet to choose its signals."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hopsym.errors import InputError, counted, listing, located
from hopsym.files import FilePath, accessing
from hopsym.logs.cells import Columns
from hopsym.logs.checks import check_order, check_values, overload_notes
from hopsym.logs.headings import TIME
from hopsym.logs.parts import has_times, rows_in, split_name
from hopsym.logs.reading import read_file, request_for
from hopsym.logs.timing import timed
from hopsym.results.blocks import Block, Gap, Heading, Note, Table, Text
from hopsym.results.result import Result, plain

_GAP = 1.5  # usual steps, so that one lost row is a gap and jitter is none
_MOST_GAPS = 100


@dataclass(frozen=True, eq=False)
class Signal:
    position: int
    heading: str
    values: np.ndarray | None
    """None for a column that holds no numbers."""
    is_time: bool
    is_chosen: bool
    """Whether the caller has named it."""

    def to_dict(self) -> dict[str, Any]:
        keys: dict[str, Any] = {"position": self.position, "heading": self.heading}
        keys |= dict.fromkeys(("rows", "missing", "min", "max"))
        if self.values is not None:
            known = self.values[~np.isnan(self.values)]
            keys |= {"rows": len(self.values), "missing": len(self.values) - len(known)}
            keys |= {"min": float(known.min()), "max": float(known.max())} if len(known) else {}
        return keys | {"is_time": self.is_time}


@dataclass(frozen=True, eq=False, repr=False)
class Survey(Result):
    source: str
    rows: int
    signals: Sequence[Signal]
    time: np.ndarray | None
    stamps: tuple[str, str] | None
    """The first and the last, as the file writes them."""
    notes: Sequence[str]

    @property
    def steps(self) -> np.ndarray:
        return np.empty(0) if self.time is None else np.diff(self.time)

    @property
    def step(self) -> float | None:
        rising = self.steps[self.steps > 0]
        return float(f"{np.median(rising):.10g}") if len(rising) else None

    @property
    def gaps(self) -> np.ndarray:
        """(gaps, 2): the times of the rows before and after each."""
        if self.time is None or self.step is None:
            return np.empty((0, 2))
        rows = np.flatnonzero(self.steps > _GAP * self.step)
        return np.column_stack([self.time[rows], self.time[rows + 1]])

    def blocks(self) -> Iterator[Block]:
        yield Heading(f"{self.source}: {counted(self.rows, 'row')}")
        if self.time is not None and self.step:
            written = f" s, that is {' to '.join(self.stamps)}" if self.stamps else ""
            yield Text(f"time: {self.time[0]:.15g} to {self.time[-1]:.15g}{written}")
            rising = self.steps[self.steps > 0]
            spread = f", from {rising.min():.6g} to {rising.max():.6g}"
            is_even = np.ptp(rising) < 1e-3 * self.step
            yield Text(f"step: {self.step:.6g}{'' if is_even else spread}")
            gaps = self.gaps
            longest = gaps[np.argsort(gaps[:, 0] - gaps[:, 1], kind="stable")[:3]]
            shown = listing(f"{start:.12g} to {end:.12g}" for start, end in longest)
            yield Text(f"gaps: {len(gaps):,}, the longest from {shown}" if shown else "gaps: none")
            if repeats := np.count_nonzero(self.steps == 0):
                yield Text(f"repeated times: {repeats:,}")
        yield Gap()
        figures, rows = ("rows", "missing", "min", "max"), []
        for signal in self.signals:
            keys = signal.to_dict()
            name = " ".join([*signal.heading.split(), *["(the time)"] * signal.is_time])
            rows.append([f"#{signal.position}  {name}", *(_shown(keys[key]) for key in figures)])
        yield Table([["column", *figures], *rows])
        yield Gap()
        yield from map(Note, self.notes)

    def to_dict(self) -> dict[str, Any]:
        start, end = (None, None) if self.time is None or not self.rows else self.time[[0, -1]]
        return plain(
            {
                "rows": self.rows,
                "start": start,
                "end": end,
                "step": self.step,
                "gaps": self.gaps[:_MOST_GAPS],
                "repeated_times": int(np.count_nonzero(self.steps == 0)),
                "signals": [signal.to_dict() for signal in self.signals],
                "notes": list(self.notes),
            }
        )


def survey(
    source: FilePath,
    columns: Mapping[str, str] | None = None,
    header: Sequence[str] | None = None,
) -> Survey:
    """List a file's columns. What would keep it from being read as a log is a note."""
    label, name = os.fspath(source), split_name(source)
    request, step = request_for(None, [], [], columns or {}, header)
    with accessing(label), located(label):
        table = read_file(name, replace(request, is_survey=True))
        if table.columns and (step or table.step):
            table = timed(table, step, None)
        rows = slice(0, None)
        if name.span:
            if TIME not in table.columns and has_times(name.span):
                raise InputError("\n".join(["a range needs the log's time.", *table.notes]))
            times = table.columns.get(TIME, np.arange(table.rows, dtype=float))
            table = table.take(rows := rows_in(name.span, times))
    notes, time = [*table.notes, *overload_notes(table)], table.columns.get(TIME)
    stamps = None
    if time is not None:
        try:
            check_values(replace(table, columns={TIME: time}), ())
            stamps = None if table.stamps is None else (table.time_at(0), table.time_at(-1))
            check_order(table, name.uncut, rows.start)
        except InputError as error:
            notes.append(str(error))
        time = time if np.isfinite(time).all() else None
    return Survey(label, table.rows, [*_signals(table, request.headings)], time, stamps, notes)


def _shown(figure: float | None) -> object:
    return f"{figure:.7g}" if isinstance(figure, float) else figure


def _signals(table: Columns, chosen: Collection[str]) -> Iterator[Signal]:
    names = {position: name for name, copies in table.positions.items() for position in copies}
    for j, heading in enumerate(table.headings):
        if (name := names.get(j, "")) or heading:
            own = "" if heading == f"#{j + 1}" else heading
            yield Signal(j + 1, own, table.columns.get(name), name == TIME, name in chosen)
