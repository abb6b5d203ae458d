"""The data among the rows of a text file or a sheet."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile, zip_longest
from typing import Any

from hopsym.errors import InputError, counted, located, option, quoted
from hopsym.logs.cells import Columns, is_datum, is_missing, is_number, is_text, to_table
from hopsym.logs.header import (
    COMMENT,
    Row,
    find_header,
    headings_in,
    is_aside,
    is_sample,
    typical_row,
)
from hopsym.logs.headings import TIME, Request
from hopsym.logs.omissions import left_out, may_be_sample
from hopsym.logs.stamps import is_stamp
from hopsym.logs.steps import Step, settings_in, stated_step

_SAMPLE_ROWS = 50


class Sample(list[Row]):
    """The first rows of data. The first cell that is not empty tells what a column holds."""

    def cells(self, column: int) -> list[Any]:
        return [row[column] for _, row in self if row[column:] and not is_missing(row[column])]

    def is_numeric(self, column: int) -> bool:
        return any(map(is_number, self.cells(column)[:1]))

    def is_stamps(self, column: int) -> bool:
        return len(set(cells := self.cells(column))) > 1 and is_stamp(cells[0])

    def are_alike(self, column: int, other: int) -> bool:
        return self.cells(column) == self.cells(other)


@dataclass(frozen=True)
class Layout:
    """Where a grid keeps the requested columns."""

    request: Request
    header: list[Any]
    headings: list[str]
    located: dict[str, list[int]]
    """Each name's column, then those that must be copies of it."""
    sample: Sample
    unit: str
    """What messages call a row."""
    notes: tuple[str, ...]
    step: Step | None

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: columns[0] for name, columns in self.located.items()}

    @cached_property
    def wanted(self) -> set[int]:
        return {column for columns in self.located.values() for column in columns}

    @property
    def stamped(self) -> list[int]:
        first = self.sample[0][1]
        return [j for j in self.located.get(TIME, ()) if any(map(is_stamp, first[j : j + 1]))]

    def finished(self, table: Columns, notes: Sequence[str]) -> Columns:
        return replace(
            table,
            notes=(*self.notes, *table.notes, *notes),
            step=self.step,
            headings=self.headings,
            positions=self.located,
        )

    def read(self, rows: Iterable[Row], usual_mark: str | None = ".") -> Columns:
        """Convert the data among all of the grid's `rows`."""
        cells: dict[int, list[Any]] = {column: [] for column in self.wanted}
        targets = [(cells[column].append, column) for column in cells]
        numbers = array("q")
        start = self.sample[0][0]
        irregular: list[Row] = []  # harmless if no data follows
        doubtful: list[int] = []
        blank: list[int] = []
        titles: list[int] = []
        for number, row in rows:
            if number < start or row == self.header:
                if all(_is_label(title, self._key) for _, title in irregular):
                    titles += [n for n, _ in irregular]
                    irregular.clear()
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
        notes += left_out(self.unit, titles, "titles above a repeated header")
        if TIME not in self.columns:  # only the count of the rows tells the time
            gaps = [number for number in blank if number < max(numbers[-1:], default=0)]
            notes += left_out(self.unit, gaps, "blank")
        notes += self.describe_ending(irregular)
        for name, (column, *copies) in self.located.items():
            for copy in (copy for copy in copies if cells[copy] != cells[column]):
                row_pairs = zip(numbers, cells[copy], cells[column], strict=True)
                doubt = self.request.rivalry(name, [column, copy], self.headings)
                notes.append(f"{self.unit} {next(n for n, a, b in row_pairs if a != b)}: {doubt}")
                if not self.request.is_survey:
                    raise InputError(notes[-1])
        table = to_table(
            {name: cells[column] for name, column in self.columns.items()},
            lambda row: f"{self.unit} {numbers[row]}",
            usual_mark,
            self.request.is_survey,
        )
        return self.finished(table, notes)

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

        def is_steady(column: int) -> bool:
            cells = (row[column] for _, row in self.sample if row[column:])
            return is_datum(first[column]) and all(map(is_text, dropwhile(is_datum, cells)))

        if is_steady(leading := next((j for j, cell in enumerate(first) if cell != ""), 0)):
            return leading
        asked = {j for name, j in self.columns.items() if name in self.request.headings}
        read = sorted(j for j in self.wanted if j < len(first) and (j in asked or is_steady(j)))
        return next((j for j in read if is_datum(first[j])), min(read, default=0))

    @cached_property
    def _least_width(self) -> int:
        """Rows may stop short of a column of remarks, but not of one of numbers."""
        numeric = (j for j in range(len(self.header)) if self.sample.is_numeric(j))
        return 1 + max([*self.wanted, *numeric], default=0)

    def _fault(self, number: int, row: list[Any]) -> str:
        place, width = f"{self.unit} {number}", len(self.header)
        if _is_label(row, self._key):
            label = quoted(row[min(self._key, len(row) - 1)])
            return f"{place}: {label} is not a number. Correct it, or put # before the row."
        remedy = "Keep a separator for each empty cell."
        if len(row) > width:
            remedy = (
                "Remove any separator inside a number or a name, "
                f"or name every column in order with {option('header')}."
            )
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


def find_layout(
    head: Sequence[Row], request: Request, unit: str, has_row_names: bool = False
) -> Layout:
    """Find the header, the first data and the requested columns in a grid's first rows.

    If it `has_row_names`, the header may lack a name for its first column.
    """
    rows = [(number, cells) for number, cells in head if any(cell != "" for cell in cells)]
    index = find_header(rows, request) if request.header is None else None
    if index is not None:
        place, header = f"{unit} {rows[index][0]}", rows[index][1]
        headings, above, below = headings_in(header), rows[:index], rows[index + 1 :]
    elif request.header is not None:
        place, header = option("header"), list(request.header)
        headings, above, below = [heading.strip() for heading in header], [], rows
    else:
        place, header = "without a header", [f"#{j + 1}" for j in range(len(typical_row(rows)))]
        headings, above, below = header, [], rows
    body = [(number, cells) for number, cells in below if not is_aside(cells)]
    notes = []
    if has_row_names and body and typical_row(body)[len(header) :] not in ([], [""]):
        header, headings = ["", *header], ["", *headings]
        if not is_stamp(typical_row(body)[0]):
            notes.append(f"{place}: the first column has no heading, and is taken for row names.")

    named = [columns[0] for columns in request.matches(headings).values()]
    title_width = len(header) if index is None else None
    data = (
        i
        for i, (_, cells) in enumerate(body)
        if is_sample(cells, named, min(len(header), len(body[i : i + 2][-1][1])))
        or not _is_caption(body[i : i + 2], title_width)
    )
    first = next(data, len(body))
    # A capture from a serial port starts within a line.
    widths = [len(cells) for _, cells in body[first : first + 3]]
    if index is None and widths[2:] and widths[0] < min(*widths[1:], len(header)):
        notes.append(f"{unit} {body[first][0]}: the first row was cut short, and is left out.")
        del body[first]
    sample = Sample(body[first:][:_SAMPLE_ROWS])
    start = sample[0][0] if sample else 0
    asides = [row for row in below if row[0] < start and is_aside(row[1])]

    settings = [header, *(cells for _, cells in (*above, *asides, *body[:first], *sample))]
    for _, cells in body[:first]:  # beside the data, a number may stand under its name
        pairs = enumerate(zip(headings, cells, strict=False))
        settings += [list(pair) for j, pair in pairs if not sample.cells(j)]
    step = stated_step(settings_in(settings))
    with located(place):
        found, doubts = (request.with_step() if step else request).locate(headings, sample)
        if not sample:
            raise InputError("no rows of numbers follow this header.")
    is_scope = step and step.heading.lower() == "increment" and step.heading in headings
    if is_scope and _starts_with_a_count(sample, found, request):
        found = {TIME: [0]} | {name: columns for name, columns in found.items() if columns[0]}
    elif TIME in found:
        step = None
    layout = Layout(request, header, headings, found, sample, unit, (*notes, *doubts), step)
    return replace(layout, notes=(*layout.notes, *_head_notes(layout, above, body[:first], asides)))


def _starts_with_a_count(sample: Sample, found: dict[str, list[int]], request: Request) -> bool:
    """Say whether the first column holds whole numbers, and is free to give the time."""
    if not request.headings[TIME] or found.get(TIME, [0]) != [0]:
        return False
    is_signal = any(found.get(name) == [0] for name in request.headings if name != TIME)
    counts = [str(cell).lstrip("-").isdecimal() for cell in sample.cells(0)]
    return not is_signal and any(counts) and all(counts)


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


def _is_label(row: Sequence[Any], key: int) -> bool:
    """Say whether a word, such as "Total", stands where the data has its first number."""
    cell = row[min(key, len(row) - 1)]
    return isinstance(cell, str) and not cell[:1].isdigit() and is_text(cell)


def _is_caption(rows: Sequence[Row], width: int | None) -> bool:
    """Say whether the first of `rows` gives units or, if it has not this `width`, is a title."""
    cells, following = rows[0][1], rows[-1][1]
    if not any(map(is_text, cells)):
        return all(cell in ("", "-", "--") for cell in cells)
    pairs = list(zip_longest(cells, following, fillvalue=""))
    # Numbers beyond the data's last column are settings.
    width_below = max((j + 1 for j, cell in enumerate(following) if cell != ""), default=0)
    numbers = [cell for cell in cells[:width_below] if is_datum(cell)]
    if not numbers or width not in (None, len(cells)):
        return True
    # A unit may be 1, but so may data beside a remark.
    heads_numbers = any(is_text(a) and is_datum(b) for a, b in pairs)
    return heads_numbers and not is_datum(cells[0]) and set(numbers) <= {"1", 1}
