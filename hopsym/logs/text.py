"""Logs as CSV, TSV or columns aligned with spaces."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
from charset_normalizer import from_bytes
from clevercsv import Detector

from hopsym import limits
from hopsym.errors import InputError
from hopsym.logs.cells import Table, decimal_mark, is_datum
from hopsym.logs.grid import COMMENT, HEAD_ROWS, Layout, Row, find_layout, is_aside
from hopsym.logs.headings import TIME, Request, folded
from hopsym.logs.plain import blocks, read_plain

# A log has too few letters to tell code pages apart. Any other one still gives its ASCII intact.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_SEPARATORS = ",;\t| "
_PADDING = " \t\n\0\x1a\u00a0\u200b\ufeff"  # a logger that loses power leaves NULs
_SAMPLE_LINES = 20
_ENDING_CHARACTERS = 2_000  # within which a cut row or a footer is looked for
_UNIT = r"\[[^\[\]]*\]|\([^()]*\)"
_HEADING = re.compile(rf"[^\s,;\[(]+(?:\s*(?:{_UNIT}))?")
_BRACKETED = re.compile(rf" ?(?:{_UNIT})")
_GAP = re.compile(r"[ \0\n]+")


def read_text(path: Path, request: Request) -> Table:
    text = _decoded(path)
    sample = _from_header(list(islice(_lines(text), HEAD_ROWS)), request)
    dialect = Detector().detect(sample, delimiters=_SEPARATORS)
    if dialect is None:
        raise InputError("its first rows do not show how cells are separated. Save it as CSV.")
    file = _TextFile(text, dialect.delimiter or " ")  # a single column has no separator

    head = list(islice(file.rows(), HEAD_ROWS))
    if file.separator == " ":
        head = [(number, _spaced_headings(cells)) for number, cells in head]
    layout = find_layout(head, request, "line")
    usual_mark = "." if file.separator == "," else None
    mark = decimal_mark(cell for _, cells in layout.sample for cell in cells) or usual_mark
    return file.read_quickly(layout, mark) or layout.read(file.rows(), usual_mark)


def _decoded(path: Path) -> str:
    with path.open("rb") as file:
        stream = file if file.seekable() else io.BytesIO(file.read())  # a pipe is read only once
        _check_size(stream)
        stream.seek(0)
        # At the default threshold, a title in another code page would count as noise.
        decoded = from_bytes(stream.read(), cp_isolation=_ENCODINGS, threshold=2.5).best()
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

    def read_quickly(self, layout: Layout, mark: str | None) -> Table | None:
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

        return Table(columns, place, (*layout.notes, *layout.describe_ending(ending)))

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


def _from_header(lines: Sequence[str], request: Request) -> str:
    """Return the rows from the one that holds most of the names, without units or padding."""
    names = {folded(choice) for choices in request.headings.values() for choice in choices}
    words = {word for name in names for word in re.findall(r"[^\W_]+", name)}
    scores = [len(words.intersection(re.findall(r"[^\W_]+", line.casefold()))) for line in lines]
    start = scores.index(max(scores)) if scores else 0
    table = (_GAP.sub(" ", _BRACKETED.sub("", line)).strip(" ") for line in lines[start:])
    kept = (line for line in table if line and not COMMENT.match(line))
    return "\n".join(islice(kept, _SAMPLE_LINES))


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
