"""Logs as CSV, TSV or columns aligned with spaces."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
from charset_normalizer import from_bytes

from hopsym import limits
from hopsym.errors import InputError
from hopsym.logs.cells import Columns, decimal_mark, is_datum, is_missing
from hopsym.logs.grid import Layout, find_layout
from hopsym.logs.header import COMMENT, HEAD_ROWS, Row, is_aside, is_sample, names_held
from hopsym.logs.headings import TIME, Request
from hopsym.logs.labelled import labels_in, read_labelled
from hopsym.logs.plain import blocks, read_plain
from hopsym.logs.stamps import elapsed, is_stamp

# A log has too few letters to tell code pages apart. Any other one still gives its ASCII intact.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_SEPARATORS = ";|,\t "  # in order of preference, since the last three also stand within cells
_PADDING = " \t\n\0\x1a\u00a0\u200b\ufeff"  # a logger that loses power leaves NULs
_ENDING_CHARACTERS = 2_000  # within which a cut row or a footer is looked for
_HEADING = re.compile(r"[^\s,;\[(]+(?:\s*(?:\[[^\[\]]*\]|\([^()]*\)))?")
# What a serial monitor puts before each line.
_MONITOR = re.compile(
    r"^(\d\d?:\d\d:\d\d\.\d+) -?> ?|^\[([-\d ]*\d\d:\d\d:\d\d[.\d]*)\] ?", re.MULTILINE
)


def read_text(path: Path, request: Request) -> Columns:
    text = _decoded(path)
    head = list(islice(_lines(text), HEAD_ROWS))
    file, is_table = _separated("".join(head), request)
    if not is_table and (labels := labels_in(head)):
        return read_labelled(_lines(text), labels, request)
    layout = file.layout(request)
    file = replace(file, written=text)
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
        raise InputError(
            "this is not text. Save it as CSV, or end its name in its own type: "
            ".xlsx, .mat, .npy, .npz or .parquet."
        )
    return io.IncrementalNewlineDecoder(None, translate=True).decode(str(decoded), final=True)


def _lines(text: str) -> Iterator[str]:
    return chain.from_iterable(map(io.StringIO, blocks(text, 0, len(text))))


@dataclass(frozen=True)
class _TextFile:
    written: str
    separator: str

    @cached_property
    def is_monitored(self) -> bool:
        return len(_MONITOR.findall("".join(islice(_lines(self.written), HEAD_ROWS)))) > 1

    @cached_property
    def text(self) -> str:
        """The text, with a monitor's stamps as a first column of the rows that hold numbers."""

        def column(stamp: re.Match[str]) -> str:
            rest = self.written[stamp.end() : self.written.find("\n", stamp.end())]
            is_data = re.search(rf"(?:^|[{self.separator}\t])\s*[-+.]?\d", rest)
            return (stamp[1] or stamp[2]).replace(" ", "T") + self.separator if is_data else ""

        return _MONITOR.sub(column, self.written) if self.is_monitored else self.written

    def layout(self, request: Request) -> Layout:
        # R quotes each row's own name, but not its numbers.
        cut = f"[{self.separator}]"
        names = re.findall(rf'(?m)^"([^"\n]*)"{cut}.*(?<={cut})[-\d]', self.text)
        has_names = len(set(names)) == len(names) > 1 and not is_stamp(names[0])
        return find_layout(self.head, request, "line", has_names or self.is_monitored)

    def rows(self) -> Iterator[Row]:
        return self._split(_lines(self.text))

    @cached_property
    def head(self) -> list[Row]:
        rows, is_spaced = islice(self.rows(), HEAD_ROWS), self.separator == " "
        return [(n, _spaced_headings(cells) if is_spaced else cells) for n, cells in rows]

    def fit(self, request: Request) -> tuple[bool, bool, float]:
        """Say whether most rows are whole and stand under a name, and what share is numbers."""
        lenient = replace(
            request, is_survey=True, every_column=False, optional=frozenset(request.headings)
        )
        try:
            layout = self.layout(lenient)
        except InputError:
            return False, False, 0
        width, named = len(layout.header), layout.columns.values()
        rows = [cells for _, cells in layout.sample if any(map(is_datum, cells))]
        whole = [
            c for c in rows if (not named or is_sample(c, named, 0)) and not layout.is_irregular(c)
        ]
        # Spaces find names inside longer headings too, which leaves the header too wide.
        aligned = any(self.separator != " " or len(row) == width for row in whole)
        is_named = aligned and bool(names_held(layout.header, request))
        cells = [cell for _, row in layout.sample for cell in row if not is_missing(cell)]
        share = sum(map(is_datum, cells)) / max(len(cells), 1)
        return 2 * len(whole) >= len(layout.sample), is_named, share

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
            if (
                spans_a_row
                or is_datum(pieces[0])
                or re.search(rf"\n[-+\d.:]+[{self.separator}]", cell)
            ):
                return True
        return False

    def read_quickly(self, layout: Layout, mark: str | None) -> Columns | None:
        """Read what `layout.read` would, unless the rows are more than numpy can take."""
        first = layout.sample[0][0]
        start = sum(map(len, islice(_lines(self.text), first - 1)))
        stop, ending = self._ending(layout, start)
        read = read_plain(blocks(self.text, start, stop), layout, self.separator, mark)
        if read is None:
            return None
        if any(
            read[j].tobytes() != read[c[0]].tobytes()
            for c in layout.located.values()
            for j in c[1:]
        ):
            return None
        columns = {name: read[j] for name, j in layout.columns.items()}
        count = len(next(iter(read.values())))

        @cache
        def has_blanks() -> bool:
            return count <= self.text.count("\n", start, stop - 1)

        def place(row: int) -> str:
            numbers = (n for n, cells in self.rows() if n >= first and not is_aside(cells))
            return f"line {next(islice(numbers, row, None)) if has_blanks() else first + row}"

        if TIME not in columns and has_blanks():  # numpy skips them, but they may be lost samples
            return None
        stamps = columns[TIME] if layout.stamped else None
        if stamps is not None:
            try:
                columns[TIME] = elapsed(stamps, str)
            except InputError:  # it may be a comment or a footer
                return None
        if any(values.dtype != float for values in columns.values()):  # stamps as a signal too
            return None
        return layout.finished(Columns(columns, place, (), stamps), layout.describe_ending(ending))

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


def _separated(head: str, request: Request) -> tuple[_TextFile, bool]:
    """Take the first separator that gives whole rows under names, or else the nearest to that."""
    fits = {}
    # A single column has no separator.
    for file in (
        _TextFile(head, separator) for separator in _SEPARATORS if separator in f"{head} "
    ):
        fits[file] = is_whole, is_named, _ = file.fit(request)
        if is_whole and is_named:
            return file, True
    return max(fits, key=fits.__getitem__), False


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
    if COMMENT.fullmatch(cells[0]) and any(map(is_datum, cells[1:2])):
        return cells  # a row whose first cell is ####
    line = " ".join(cells)
    mark = COMMENT.match(line)
    headings = _HEADING.findall(line, mark.end() if mark else 0) or [""]
    if mark:
        return [mark[0] + headings[0], *headings[1:]]
    return headings if cells[1:] or not any(map(is_datum, headings)) else cells
