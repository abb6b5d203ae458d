"""The header and the data among the rows of a text file or a sheet."""

import re
from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile, takewhile
from typing import Any

from hopsym import limits
from hopsym.errors import InputError, counted, located, option, quoted
from hopsym.logs.cells import Columns, is_datum, is_missing, is_number, is_text, to_table
from hopsym.logs.headings import TIME, Request
from hopsym.logs.omissions import left_out, may_be_sample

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

    def read(self, rows: Iterable[Row], usual_mark: str | None = ".") -> Columns:
        """Convert the data among all of the grid's `rows`."""
        cells: dict[str, list[Any]] = {name: [] for name in self.columns}
        targets = [(cells[name].append, column) for name, column in self.columns.items()]
        numbers = array("q")
        start = self.sample[0][0]
        irregular: list[Row] = []  # harmless if no data follows
        doubtful: list[int] = []
        blank: list[int] = []
        for number, row in rows:
            if number < start or row == self.header:
                continue
            if is_aside(row):
                if self.hides_sample(row):
                    doubtful.append(number)
                elif not any(row):
                    blank.append(number)
                continue
            if self.is_irregular(row):
                irregular.append((number, row))
                continue
            if irregular:
                raise InputError(self._fault(*irregular[0]))
            numbers.append(number)
            for append, column in targets:
                append(row[column])
        notes = left_out(self.unit, doubtful, "a comment")
        if TIME not in self.columns:  # only the count of the rows tells the time
            gaps = [number for number in blank if number < max(numbers[-1:], default=0)]
            notes += left_out(self.unit, gaps, "blank")
        notes += self.describe_ending(irregular)
        table = to_table(cells, lambda row: f"{self.unit} {numbers[row]}", usual_mark)
        return replace(table, notes=(*self.notes, *table.notes, *notes))

    def is_irregular(self, row: list[Any]) -> bool:
        """Say whether a row has too many or too few cells, or starts with a word."""
        return self._misfits(row) or _is_label(row, self._key)

    def hides_sample(self, row: list[Any]) -> bool:
        """Say whether a comment may be data whose first cell only starts like one, as #### does."""
        mark = COMMENT.match(row[0]) if row else None
        if mark is None or self._misfits(row):
            return False
        is_commented_out = self._key == 0 and is_datum(row[0][mark.end() :])
        return not is_commented_out and may_be_sample(row, self.columns.values())

    def _misfits(self, row: list[Any]) -> bool:
        most = len(self.header)
        overflows = len(row) > most and any(cell != "" for cell in row[most:])
        return overflows or len(row) < self._least_width

    @cached_property
    def _key(self) -> int:
        """The column where a word starts a footer: a leading index, or the first one read."""
        first = self.sample[0][1]
        leading = next((j for j, cell in enumerate(first) if cell != ""), 0)
        footer = dropwhile(is_datum, (row[leading] for _, row in self.sample if row[leading:]))
        if is_datum(first[leading]) and all(map(is_text, footer)):
            return leading
        read = sorted(j for j in self.columns.values() if j < len(first))
        return next((j for j in read if is_datum(first[j])), min(read, default=0))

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
        place, header = f"{unit} {rows[index][0]}", rows[index][1]
        above, below = rows[:index], rows[index + 1 :]
    else:
        place, header = option("header"), list(request.header)
        above, below = [], rows
    headings = _headings(header)
    named = {name: columns[0] for name, columns in request.matches(headings).items()}
    title_width = None if request.header is None else len(header)
    body = [(number, cells) for number, cells in below if not is_aside(cells)]
    data = (
        i
        for i, (_, cells) in enumerate(body)
        if is_sample(cells, named.values(), min(len(header), len(body[i : i + 2][-1][1])))
        or not _is_caption(body[i : i + 2], title_width)
    )
    first = next(data, len(body))
    sample = body[first:][:_SAMPLE_ROWS]
    with located(place):
        columns = request.locate(headings, lambda j: _holds_numbers(sample, j))
        if not sample:
            raise InputError("no rows of numbers follow this header.")
    layout = Layout(header, columns, sample, unit, tuple(request.notes(headings, columns)))
    asides = [row for row in below if row[0] < sample[0][0] and is_aside(row[1])]
    return replace(layout, notes=(*layout.notes, *_head_notes(layout, above, body[:first], asides)))


def _head_notes(
    layout: Layout, above: Sequence[Row], captions: Sequence[Row], asides: Sequence[Row]
) -> list[str]:
    """Own up to each row before the data that may be a sample."""
    wanted, unit = layout.columns.values(), layout.unit
    early = [
        number
        for number, cells in above
        if may_be_sample(cells, wanted) and not is_text(cells[min(wanted)])
    ]
    # Without a time, nothing tells a row of units from a failed reading.
    untimed_width = None if TIME in layout.columns else len(layout.header)
    titles = [
        number
        for number, cells in captions
        if may_be_sample(cells, wanted) or len(cells) == untimed_width
    ]
    return [
        *left_out(unit, early, "standing above the header"),
        *left_out(unit, titles, "a title or units"),
        *left_out(unit, [n for n, cells in asides if layout.hides_sample(cells)], "a comment"),
    ]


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
        first = next((i for i in candidates if not any(map(is_datum, rows[i][1]))), candidates[0])
        above_data = takewhile(
            lambda i: not any(map(is_datum, rows[i][1])), range(first, len(rows))
        )
        rivals = [i for i in above_data if scores[i] == best]
        return max(rivals, key=lambda i: (not is_aside(rows[i][1]), i), default=first)
    width = len(rows[len(rows) * 3 // 4][1])
    for index, (_, cells) in enumerate(rows):
        if len(cells) == width and cells[-1] != "" and not any(map(is_datum, cells)):
            return index  # and `locate` will say what it lacks
    wanted = ", ".join(choices[0] for choices in request.headings.values())
    raise InputError(
        f"no header with the names {wanted} is among the first {limits.LINES_ABOVE_HEADER:,} rows. "
        f"If there is none, name every column in order with {option('header')}."
    )


def _is_label(row: Sequence[Any], key: int) -> bool:
    """Say whether a word, such as "Total", stands where the data has its first number."""
    cell = row[min(key, len(row) - 1)]
    return isinstance(cell, str) and not cell[:1].isdigit() and is_text(cell)


def is_sample(cells: Sequence[Any], wanted: Collection[int], width: int) -> bool:
    """Say whether a whole row has data in the `wanted` columns, whatever stands beside them."""
    if len(cells) < width or len(cells) <= max(wanted, default=0):
        return False
    return any(is_datum(cells[j]) for j in wanted) and not any(is_text(cells[j]) for j in wanted)


def _is_caption(rows: Sequence[Row], width: int | None) -> bool:
    """Say whether the first of `rows` gives units or, if it has not this `width`, is a title."""
    cells, following = rows[0][1], rows[-1][1]
    if not any(map(is_text, cells)):
        return all(cell in ("", "-", "--") for cell in cells)
    numbers = [cell for cell in cells if is_datum(cell)]
    if not numbers or width not in (None, len(cells)):
        return True
    # A unit may be 1, but so may data beside a remark.
    heads_numbers = any(is_text(a) and is_datum(b) for a, b in zip(cells, following, strict=False))
    return heads_numbers and not is_datum(cells[0]) and set(numbers) <= {"1", 1}


def _holds_numbers(sample: Sequence[Row], column: int) -> bool:
    """Go by the first cell that is not empty."""
    filled = (row[column] for _, row in sample if row[column:] and not is_missing(row[column]))
    return is_number(next(filled, None))
