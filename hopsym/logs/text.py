"""Logs as CSV, TSV or columns aligned with spaces."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
from charset_normalizer import from_bytes

from hopsym import limits
from hopsym.errors import InputError
from hopsym.logs.cells import Columns, decimal_mark, is_datum
from hopsym.logs.grid import COMMENT, HEAD_ROWS, Layout, Row, find_layout, is_aside, is_sample
from hopsym.logs.headings import TIME, Request
from hopsym.logs.plain import blocks, read_plain

# A log has too few letters to tell code pages apart. Any other one still gives its ASCII intact.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_SEPARATORS = ";|,\t "  # in order of preference, since the last three also stand within cells
_PADDING = " \t\n\0\x1a\u00a0\u200b\ufeff"  # a logger that loses power leaves NULs
_ENDING_CHARACTERS = 2_000  # within which a cut row or a footer is looked for
_HEADING = re.compile(r"[^\s,;\[(]+(?:\s*(?:\[[^\[\]]*\]|\([^()]*\)))?")


def read_text(path: Path, request: Request) -> Columns:
    file = _separated(_decoded(path), request)
    layout = find_layout(file.head, request, "line")
    usual_mark = "." if file.separator == "," else None
    mark = decimal_mark(cell for _, cells in layout.sample for cell in cells) or usual_mark
    return file.read_quickly(layout, mark) or layout.read(file.rows(), usual_mark)


def _decoded(path: Path) -> str:
    with path.open("rb") as file:
        stream = file if file.seekable() else io.BytesIO(file.read())  # a pipe is read only once
        _check_size(stream)
        stream.seek(0)
        # At the default threshold, a title in another code page would count as noise.
        decoded = from_bytes(
            stream.read(), cp_isolation=_ENCODINGS, threshold=2.5, preemptive_behaviour=False
        ).best()
    if decoded is None:
        raise InputError("this is not text. A log is CSV or other text, .xlsx or .mat.")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(str(decoded), final=True)


def _lines(text: str) -> Iterator[str]:
    return chain.from_iterable(map(io.StringIO, blocks(text, 0, len(text))))


@dataclass(frozen=True)
class _TextFile:
    text: str
    separator: str

    def rows(self) -> Iterator[Row]:
        return self._split(_lines(self.text))

    @cached_property
    def head(self) -> list[Row]:
        rows, is_spaced = islice(self.rows(), HEAD_ROWS), self.separator == " "
        return [(n, _spaced_headings(cells) if is_spaced else cells) for n, cells in rows]

    def fit(self, request: Request) -> tuple[bool, bool, int]:
        """Say whether most rows are whole and stand under a name, and count those with data."""
        lenient = replace(request, optional=frozenset(request.headings), every_column=False)
        try:
            layout = find_layout(self.head, lenient, "line")
        except InputError:
            return False, False, 0
        width, named = len(layout.header), layout.columns.values()
        rows = [cells for _, cells in layout.sample if is_sample(cells, named or range(width), 0)]
        whole = [cells for cells in rows if not layout.is_irregular(cells)]
        # Spaces find names inside longer headings too, which leaves the header too wide.
        aligned = any(self.separator != " " or len(cells) == width for cells in whole)
        return 2 * len(whole) >= len(layout.sample), aligned and bool(named), len(rows)

    def _split(self, lines: Iterable[str]) -> Iterator[Row]:
        if self.separator == " ":
            lines = (" ".join(line.split()) + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        number = 1
        try:
            for cells in reader:
                if reader.line_num > number and self._swallows_rows(cells):
                    raise csv.Error
                yield number, [cell.strip(_PADDING) for cell in cells]
                number = reader.line_num + 1
        except csv.Error:
            raise InputError(f"line {number}: a quotation mark is never closed.") from None

    def _swallows_rows(self, cells: Sequence[str]) -> bool:
        """Tell data between two stray quotation marks from a heading or a remark on two lines."""
        for cell in (cell for cell in cells if "\n" in cell):
            pieces = [piece.strip() for piece in re.split(rf"[\n{self.separator}]", cell)]
            spans_a_row = len(pieces) > len(cells) and any(map(is_datum, pieces))
            if spans_a_row or re.search(rf"\n[-+\d.:]+[{self.separator}]", cell):
                return True
        return False

    def read_quickly(self, layout: Layout, mark: str | None) -> Columns | None:
        """Read what `layout.read` would, unless the rows are more than numpy can take."""
        first = layout.sample[0][0]
        start = sum(map(len, islice(_lines(self.text), first - 1)))
        stop, ending = self._ending(layout, start)
        columns = read_plain(blocks(self.text, start, stop), layout, self.separator, mark)
        if columns is None:
            return None
        if TIME not in columns:  # numpy skips blank lines, which here may be missing samples
            lines = self.text.count("\n", start, stop - 1) + 1
            if any(len(column) < lines for column in columns.values()):
                return None

        def place(row: int) -> str:
            numbers = (n for n, cells in self.rows() if n >= first and not is_aside(cells))
            return f"line {next(islice(numbers, row, None))}"

        return Columns(columns, place, (*layout.notes, *layout.describe_ending(ending)))

    def _ending(self, layout: Layout, start: int) -> tuple[int, list[Row]]:
        """Find where the whole rows stop, and the irregular rows that follow them."""
        text, stop = self.text, len(self.text)
        ending: list[Row] = []
        while stop > max(start, len(text) - _ENDING_CHARACTERS):
            above = text.rfind("\n", 0, stop - 1) + 1
            if '"' in text[above:stop]:  # it may have opened on an earlier line
                break
            _, cells = next(self._split([text[above:stop]]))
            if layout.hides_sample(cells):
                break
            if not is_aside(cells):
                if not layout.is_irregular(cells):
                    break
                ending.insert(0, (text.count("\n", 0, above) + 1, cells))
            stop = above
        return stop, ending


def _separated(text: str, request: Request) -> _TextFile:
    """Take the first separator that gives whole rows under names, or else the nearest to that."""
    start = "".join(islice(_lines(text), HEAD_ROWS)) + " "  # a single column has no separator
    fits = {}
    for file in (_TextFile(text, separator) for separator in _SEPARATORS if separator in start):
        fits[file] = is_whole, is_named, _ = file.fit(request)
        if is_whole and is_named:
            return file
    return max(fits, key=fits.__getitem__)


def _check_size(stream: IO[bytes]) -> None:
    lines = 0
    while block := stream.read(limits.LOG_LINE_BYTES):
        codes = np.frombuffer(block, np.uint8)
        ends = np.count_nonzero(codes == ord("\n")) or block.count(b"\r")
        if not ends and len(block) == limits.LOG_LINE_BYTES:
            raise InputError(f"a line is longer than the limit of {len(block):,} bytes.")
        lines += int(ends)
        if lines > limits.LOG_ROWS + 1:
            raise InputError(f"it has more than the limit of {limits.LOG_ROWS:,} rows.")


def _spaced_headings(cells: list[str]) -> list[str]:
    """Keep "# angle [rad]" in one piece, and split the "t,u,y" that np.savetxt is often given."""
    if not cells or not (cells[0][:1].isalpha() or COMMENT.match(cells[0])):
        return cells
    if any(" " in cell for cell in cells):  # so the headings are in quotes
        return cells
    line = " ".join(cells)
    mark = COMMENT.match(line)
    headings = _HEADING.findall(line, mark.end() if mark else 0) or [""]
    if mark:
        return [mark[0] + headings[0], *headings[1:]]
    return headings if cells[1:] or not any(map(is_datum, headings)) else cells
