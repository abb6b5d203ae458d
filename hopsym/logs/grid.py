"""The header and the data among the rows of a text file or a sheet."""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any

from hopsym import limits
from hopsym.errors import InputError, counted, located, quoted
from hopsym.logs.cells import Table, is_missing, is_number, to_table
from hopsym.logs.headings import Request
from hopsym.logs.stamps import is_stamp

Row = tuple[int, list[Any]]
"""The number of a line, and its cells."""

HEAD_ROWS = limits.LINES_ABOVE_HEADER + 50
COMMENT = re.compile(r"(#(?![A-Z/0]+[!?]|N/A|NV)|%|//)+\s*")  # a spreadsheet's #N/A is a cell
_SAMPLE_ROWS = 50


@dataclass(frozen=True)
class Layout:
    """Where a grid keeps the requested columns."""

    header: list[Any]
    columns: dict[str, int]
    sample: list[Row]
    """The first rows of data."""
    unit: str
    """What messages call a row."""
    notes: tuple[str, ...]

    def read(self, rows: Iterable[Row], usual_mark: str | None = ".") -> Table:
        """Convert the data among all of the grid's `rows`."""
        cells: dict[str, list[Any]] = {name: [] for name in self.columns}
        targets = [(cells[name].append, column) for name, column in self.columns.items()]
        numbers = array("q")
        start = self.sample[0][0]
        irregular: list[Row] = []  # harmless if no data follows
        for number, row in rows:
            if number < start or is_aside(row) or row == self.header:
                continue
            if self.is_irregular(row):
                irregular.append((number, row))
                continue
            if irregular:
                raise InputError(self._fault(*irregular[0]))
            numbers.append(number)
            for append, column in targets:
                append(row[column])
        notes = self.describe_ending(irregular)
        table = to_table(cells, lambda row: f"{self.unit} {numbers[row]}", usual_mark)
        return replace(table, notes=(*self.notes, *table.notes, *notes))

    def is_irregular(self, row: list[Any]) -> bool:
        """Say whether a row has too many or too few cells, or starts with a word."""
        most = len(self.header)
        overflows = len(row) > most and any(cell != "" for cell in row[most:])
        return overflows or len(row) < self._least_width or _is_label(row, self._key)

    @cached_property
    def _key(self) -> int:
        """The column in which the data has its first number."""
        return next((j for j, cell in enumerate(self.sample[0][1]) if _is_datum(cell)), 0)

    @cached_property
    def _least_width(self) -> int:
        """Rows may stop short of a column of remarks, but not of one of numbers."""
        numeric = (j for j in range(len(self.header)) if _holds_numbers(self.sample, j))
        return 1 + max([*self.columns.values(), *numeric], default=0)

    def _fault(self, number: int, row: list[Any]) -> str:
        place, width = f"{self.unit} {number}", len(self.header)
        if _is_label(row, self._key):
            label = quoted(row[min(self._key, len(row) - 1)])
            return f"{place}: {label} is not a number. Correct it, or put # before the row."
        remedy = "Keep a separator for each empty cell."
        if len(row) > width:
            remedy = "A separator inside a number or a name would cause this."
        return f"{place}: {counted(len(row), 'cell')}, but the header has {width}. {remedy}"

    def describe_ending(self, irregular: Sequence[Row]) -> list[str]:
        """Describe what follows the data: a row that was cut off, then a footer."""
        notes: list[str] = []
        for index, (number, row) in enumerate(irregular):
            if _is_label(row, self._key):
                shown = quoted(" ".join(map(str, row)).strip())
                return [*notes, f"{self.unit} {number}: the data ends before {shown}."]
            if index or len(row) > len(self.header):
                raise InputError(self._fault(*irregular[0]))
            notes.append(f"{self.unit} {number}: the last row was cut short, and is left out.")
        return notes


def find_layout(head: Sequence[Row], request: Request, unit: str) -> Layout:
    """Find the header, which is the row that holds the requested names, in a grid's first rows."""
    rows = [(number, cells) for number, cells in head if any(cell != "" for cell in cells)]
    if request.header is None:
        index = _header_index(rows, request)
        place, header, below = f"{unit} {rows[index][0]}", rows[index][1], rows[index + 1 :]
    else:
        place, header, below = "--header", list(request.header), rows
    below = [(number, cells) for number, cells in below if not is_aside(cells)]
    title_width = None if request.header is None else len(header)
    data = (i for i in range(len(below)) if not _is_caption(below[i : i + 2], title_width))
    sample = below[next(data, len(below)) :][:_SAMPLE_ROWS]
    headings = _headings(header)
    with located(place):
        columns = request.locate(headings, lambda j: _holds_numbers(sample, j))
        if not sample:
            raise InputError("no rows of numbers follow this header.")
    return Layout(header, columns, sample, unit, tuple(request.notes(headings, columns)))


def _headings(cells: Sequence[Any]) -> list[str]:
    first, *rest = (str(cell).strip() for cell in cells)
    return [first[mark.end() :] if (mark := COMMENT.match(first)) else first, *rest]


def names_held(cells: Sequence[Any], request: Request) -> int:
    if not any(isinstance(cell, str) and cell[:1] not in "-.0123456789" for cell in cells):
        return 0
    return len(request.matches(_headings(cells)))


def is_aside(cells: Sequence[Any]) -> bool:
    """Say whether a row is blank or a comment."""
    if not cells or cells[0] == "":
        return all(cell == "" for cell in cells)
    return isinstance(cells[0], str) and COMMENT.match(cells[0]) is not None


def _header_index(rows: Sequence[Row], request: Request) -> int:
    if not rows:
        raise InputError("it is empty.")
    scores = [names_held(cells, request) for _, cells in rows]
    if best := max(scores):
        candidates = [index for index, score in enumerate(scores) if score == best]
        # Titles may hold names too, as "time, 14:30" does. The header is the last above the data.
        first = next((i for i in candidates if not any(map(_is_datum, rows[i][1]))), candidates[0])
        above_data = takewhile(
            lambda i: not any(map(_is_datum, rows[i][1])), range(first, len(rows))
        )
        rivals = [i for i in above_data if scores[i] == best]
        return max(rivals, key=lambda i: (not is_aside(rows[i][1]), i), default=first)
    width = len(rows[len(rows) * 3 // 4][1])
    for index, (_, cells) in enumerate(rows):
        if len(cells) == width and cells[-1] != "" and not any(map(_is_datum, cells)):
            return index  # and `locate` will say what it lacks
    wanted = ", ".join(choices[0] for choices in request.headings.values())
    raise InputError(
        f"no header with the names {wanted} is among the first {limits.LINES_ABOVE_HEADER:,} rows. "
        "If there is none, name every column in order with --header."
    )


def _is_datum(cell: object) -> bool:
    return is_number(cell) or is_stamp(cell)


def _is_text(cell: object) -> bool:
    return not (_is_datum(cell) or is_missing(cell))


def _is_label(row: Sequence[Any], key: int) -> bool:
    """Say whether a word, such as "Total", stands where the data has its first number."""
    cell = row[min(key, len(row) - 1)]
    return isinstance(cell, str) and not cell[:1].isdigit() and _is_text(cell)


def _is_caption(rows: Sequence[Row], width: int | None) -> bool:
    """Say whether the first of `rows` gives units or, if it has not this `width`, is a title."""
    cells, following = rows[0][1], rows[-1][1]
    if not any(map(_is_text, cells)):
        return all(cell in ("", "-", "--") for cell in cells)
    numbers = [cell for cell in cells if _is_datum(cell)]
    if not numbers or width not in (None, len(cells)):
        return True
    # A unit may be 1, but so may data beside a remark.
    heads_numbers = any(
        _is_text(a) and _is_datum(b) for a, b in zip(cells, following, strict=False)
    )
    return heads_numbers and not _is_datum(cells[0]) and set(numbers) <= {"1", 1}


def _holds_numbers(sample: Sequence[Row], column: int) -> bool:
    """Go by the first cell that is not empty."""
    filled = (row[column] for _, row in sample if row[column:] and not is_missing(row[column]))
    return is_number(next(filled, None))
