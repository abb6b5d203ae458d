"""Numbers from cells, with whichever decimal mark and thousands separator the log uses."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hopsym.errors import InputError, quoted
from hopsym.logs.headings import TIME
from hopsym.logs.stamps import as_bytes, elapsed, is_stamp
from hopsym.logs.steps import Step

_MISSING = ("", "-", "--", "nan", "na", "n/a", "#n/a", "#nv", "<na>", "null", "none")
_WORDS = dict.fromkeys(_MISSING, math.nan) | {"true": 1.0, "false": 0.0}
_OTHER_MARK = {".": ",", ",": "."}
_TYPESET = str.maketrans("−–\u00a0\u202f\u2009’", "--   '")


def _number_pattern(mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}([{_OTHER_MARK[mark]} '])\d{{3}}(?:\1\d{{3}})*"
    return re.compile(rf"[-+]?(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


_NUMBER = {mark: _number_pattern(mark) for mark in ".,"}


@dataclass(frozen=True)
class Columns:
    """The requested columns as numbers, not yet checked."""

    columns: dict[str, np.ndarray]
    place: Callable[[int], str]
    """Where a row stands in the source, such as "line 7"."""
    notes: tuple[str, ...] = ()
    stamps: np.ndarray | None = None
    """The time as the source writes it, unless that is as numbers."""
    step: Step | None = None
    """The step that the source states. With one, a time column counts steps."""
    headings: Sequence[str] = ()
    """Those of all the source's columns."""
    positions: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Where each name's column, and any copy of it, stands among those."""

    @property
    def rows(self) -> int:
        time = self.columns.get(TIME)
        return max(map(len, self.columns.values()), default=0) if time is None else len(time)

    def take(self, rows: np.ndarray | slice) -> "Columns":
        """Keep these rows, of the columns that are as long as the time."""
        origins = np.arange(count := self.rows)[rows]
        return replace(
            self,
            columns={
                name: values[rows] for name, values in self.columns.items() if len(values) == count
            },
            place=lambda row: self.place(int(origins[row])),
            stamps=None if self.stamps is None else self.stamps[rows],
        )

    def time_at(self, row: int) -> str:
        if self.stamps is None:
            return f"{self.columns[TIME][row]:.15g}"
        stamp = self.stamps[row]
        return quoted((stamp.decode("latin-1") if isinstance(stamp, bytes) else str(stamp)).strip())


def is_missing(cell: object) -> bool:
    return isinstance(cell, str) and cell.lower() in _MISSING


def is_number(cell: object) -> bool:
    if isinstance(cell, str):
        return bool(_marks_that_fit(cell)) or cell.lower() in ("true", "false")
    return isinstance(cell, int | float)


def is_datum(cell: object) -> bool:
    return is_number(cell) or is_stamp(cell)


def is_text(cell: object) -> bool:
    return not (is_datum(cell) or is_missing(cell))


def decimal_mark(cells: Iterable[Any]) -> str | None:
    """Return the mark of the first number that leaves no doubt, as 0,05 does and 2,400 does not."""
    fitting = (_marks_that_fit(cell) for cell in cells if _has_mark(cell))
    return next((marks[0] for marks in fitting if len(marks) == 1), None)


def _has_mark(cell: object) -> bool:
    return isinstance(cell, str) and ("." in cell or "," in cell)


def _marks_that_fit(cell: str) -> list[str]:
    cell = cell.translate(_TYPESET)
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]


def to_table(
    columns: Mapping[str, Sequence[Any]],
    place: Callable[[int], str],
    usual_mark: str | None = ".",
    is_survey: bool = False,
) -> Columns:
    """Convert columns of text, numbers and time stamps. A survey leaves out those that it cannot.

    A column's own numbers settle its decimal mark. Where they cannot, the other columns do, and
    then `usual_mark`, which is None in a format that is as often written with a decimal comma.
    """
    is_stamped = len(columns.get(TIME, ())) and is_stamp(columns[TIME][0])
    stamps = as_bytes(columns[TIME]) if is_stamped else None
    own_marks = {
        n: decimal_mark(cells) for n, cells in columns.items() if n != TIME or not is_stamped
    }
    shown = {mark for mark in own_marks.values() if mark}
    common_mark = shown.pop() if len(shown) == 1 else None
    numbers, notes = {}, []

    def converted(name: str, cells: Sequence[Any]) -> np.ndarray:
        if name == TIME and stamps is not None:
            return elapsed(stamps, place)
        what = "the time" if name == TIME else name
        mark = own_marks[name] or common_mark
        if not own_marks[name] and (row := _first_in_doubt(cells)) is not None:
            doubt = f"{place(row)}: {what} is {quoted(cells[row])}"
            if not mark and "," in cells[row]:
                raise InputError(
                    f"{doubt}, where the comma may mark decimals or thousands. "
                    "Save the log with decimal points and without thousands separators."
                )
            if (mark or usual_mark or "?") not in cells[row]:
                notes.append(f"{doubt}, which is read as {_number(cells[row], mark or '.'):.10g}.")
        return _numbers(cells, mark or ".", what, place)

    for name, cells in columns.items():
        try:
            numbers[name] = converted(name, cells)
        except InputError as error:
            if not is_survey:
                raise
            notes.append(str(error))
    return Columns(numbers, place, tuple(notes), stamps)


def _first_in_doubt(cells: Sequence[Any]) -> int | None:
    for row, cell in enumerate(cells):
        if _has_mark(cell) and _marks_that_fit(cell)[1:]:
            return row
    return None


def _numbers(cells: Sequence[Any], mark: str, what: str, place: Callable[[int], str]) -> np.ndarray:
    values = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            values[row] = _number(cell, mark)
        except (ValueError, TypeError, OverflowError):
            other = isinstance(cell, str) and _marks_that_fit(cell)
            cause = f"but other rows mark decimals with {mark!r}" if other else "not a number"
            raise InputError(f"{place(row)}: {what} is {quoted(cell)}, {cause}.") from None
    return values


def _number(cell: Any, mark: str) -> float:
    if not isinstance(cell, str):
        return float(cell)
    if not cell:
        return math.nan
    if _OTHER_MARK[mark] not in cell and "_" not in cell:
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            pass
    if cell.lower() in _WORDS:
        return _WORDS[cell.lower()]
    if not (number := _NUMBER[mark].fullmatch(cell.translate(_TYPESET))):
        raise ValueError
    return float(number[0].replace(number[1] or " ", "").replace(",", "."))
