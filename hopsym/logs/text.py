"""Logs as CSV, TSV or columns aligned with spaces."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
from charset_normalizer import from_bytes
from clevercsv import Detector

from hopsym import limits
from hopsym.errors import InputError
from hopsym.logs.cells import Table, decimal_mark
from hopsym.logs.grid import COMMENT, HEAD_ROWS, Layout, Row, find_layout, is_aside
from hopsym.logs.headings import Request, folded

# A log has too few letters to tell code pages apart. Any other one still gives its ASCII intact.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_SEPARATORS = ",;\t| "
_PADDING = " \t\n\0\x1a\u00a0\u200b\ufeff"  # a logger that loses power leaves NULs
_SNIFFED_BYTES = 16_384
_SNIFFED_LINES = 20
_UNIT = r"\[[^\[\]]*\]|\([^()]*\)"
_HEADING = re.compile(rf"[^\s,;\[(]+(?:\s*(?:{_UNIT}))?")
_BRACKETED = re.compile(rf" ?(?:{_UNIT})")
_GAP = re.compile(r"[ \0\n]+")

Opener = Callable[[], IO[bytes]]


def read_text(path: Path, request: Request) -> Table:
    piped = path.read_bytes() if path.is_fifo() else None  # which can be read only once

    def opener() -> IO[bytes]:
        return path.open("rb") if piped is None else io.BytesIO(piped)

    _check_size(opener)
    file = _TextFile.sniffed(opener, request)
    head = list(islice(file.rows(), HEAD_ROWS))
    if file.separator == " ":
        head = [(number, _spaced_headings(cells)) for number, cells in head]
    layout = find_layout(head, request, "line")
    usual_mark = "." if file.separator == "," else None
    sample = (cell for _, cells in layout.sample for cell in cells)
    if (decimal_mark(sample) or usual_mark) == "." and (table := file.read_plain(layout)):
        return table
    return layout.read(file.rows(), usual_mark)


@dataclass(frozen=True)
class _TextFile:
    lines: Callable[[], IO[str]]
    separator: str
    quote: str

    @classmethod
    def sniffed(cls, opener: Opener, request: Request) -> "_TextFile":
        with opener() as stream:
            start = stream.read(_SNIFFED_BYTES)
            if stream.read(1):
                start = start.rstrip(bytes(range(128, 256)))  # half a character
        charset = from_bytes(start, cp_isolation=_ENCODINGS, threshold=np.inf).best()
        if charset is None or "\0" in str(charset).partition("\n")[0]:
            raise InputError("this is not text. A log is CSV or other text, .xlsx or .mat.")

        def lines() -> IO[str]:
            encoding = "utf_8_sig" if charset.encoding in ("ascii", "utf_8") else charset.encoding
            return io.TextIOWrapper(opener(), encoding, errors="replace")

        with lines() as text:
            sample = _from_header(list(islice(text, HEAD_ROWS)), request)
        dialect = Detector().detect(sample, delimiters=_SEPARATORS)
        if dialect is None:
            raise InputError("its first rows do not show how cells are separated. Save it as CSV.")
        return cls(lines, dialect.delimiter or " ", dialect.quotechar or '"')

    def rows(self) -> Iterator[Row]:
        swallowed_row = re.compile(rf"\n[-+\d.:]+[{self.separator}]")
        with self.lines() as stream:
            lines = (
                (" ".join(s.split()) + "\n" for s in stream) if self.separator == " " else stream
            )
            reader = csv.reader(
                lines, delimiter=self.separator, quotechar=self.quote, skipinitialspace=True
            )
            number = 1
            try:
                for cells in reader:
                    if reader.line_num > number and any(map(swallowed_row.search, cells)):
                        raise csv.Error
                    yield number, [cell.strip(_PADDING) for cell in cells]
                    number = reader.line_num + 1
            except csv.Error:
                raise InputError(f"line {number}: a quotation mark is never closed.") from None

    def read_plain(self, layout: Layout) -> Table | None:
        """Read at numpy's speed, if every row is whole and every wanted cell a plain number."""
        start, first = layout.sample[0]
        wanted = set(layout.columns.values())
        if len(first) < len(layout.header) or any(first[len(layout.header) :]):
            return None
        # Unlike `usecols`, a field for each column has numpy check the length of every row.
        fields = [(str(j), float if j in wanted else "U1") for j in range(len(first))]
        separator = None if self.separator == " " else self.separator
        with self.lines() as stream:
            try:
                data = np.loadtxt(
                    stream, fields, comments=None, delimiter=separator, skiprows=start - 1, ndmin=1
                )
            except ValueError:
                return None
        has_comments = 0 not in wanted and np.isin(data["0"], list("#%/")).any()
        overflows = any((data[name] != "").any() for name, _ in fields[len(layout.header) :])
        if has_comments or overflows:
            return None

        def place(row: int) -> str:
            numbers = (n for n, cells in self.rows() if n >= start and not is_aside(cells))
            return f"line {next(islice(numbers, row, None))}"

        columns = {name: data[str(j)] for name, j in layout.columns.items()}
        return Table(columns, place, layout.notes)


def _check_size(opener: Opener) -> None:
    lines = 0
    with opener() as stream:
        while block := stream.read(limits.LOG_LINE_BYTES):
            codes = np.frombuffer(block, np.uint8)
            ends = np.count_nonzero(codes == ord("\n")) or block.count(b"\r")
            if not ends and len(block) == limits.LOG_LINE_BYTES:
                raise InputError(f"a line is longer than the limit of {len(block):,} bytes.")
            lines += int(ends)
            if lines > limits.LOG_ROWS + 1:
                raise InputError(f"it has more than the limit of {limits.LOG_ROWS:,} rows.")


def _from_header(lines: Sequence[str], request: Request) -> str:
    """Return the rows from the one that holds most of the names, without units or padding."""
    names = {folded(choice) for choices in request.headings.values() for choice in choices}
    words = {word for name in names for word in re.findall(r"[^\W_]+", name)}
    scores = [len(words.intersection(re.findall(r"[^\W_]+", line.casefold()))) for line in lines]
    start = scores.index(max(scores)) if scores else 0
    table = (_GAP.sub(" ", _BRACKETED.sub("", line)).strip(" ") for line in lines[start:])
    kept = (line for line in table if line and not COMMENT.match(line))
    return "\n".join(islice(kept, _SNIFFED_LINES))


def _spaced_headings(cells: list[str]) -> list[str]:
    """Keep "# angle [rad]" in one piece, and split the "t,u,y" that np.savetxt is often given."""
    if not cells or not (cells[0][:1].isalpha() or COMMENT.match(cells[0])):
        return cells
    if any(" " in cell for cell in cells):  # so the headings are in quotes
        return cells
    line = " ".join(cells)
    mark = COMMENT.match(line)
    headings = _HEADING.findall(line, mark.end() if mark else 0) or [""]
    return [mark[0] + headings[0], *headings[1:]] if mark else headings
