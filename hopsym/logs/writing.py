"""Logs as CSV."""

import csv
import io

import numpy as np

from hopsym.errors import InputError, listing
from hopsym.file_kinds import REMEDY, TABLE, kind_of
from hopsym.files import FilePath, accessing, holds_content, writing
from hopsym.logs.log import Log

_BLOCK_ROWS = 10_000


def write_csv(log: Log, path: FilePath, time_heading: str = "t") -> None:
    """Write each number in the fewest digits that read back exactly, and NaN as an empty cell."""
    headings = [_as_text(heading) for heading in (time_heading, *log.names)]
    # Without the byte-order mark, Excel takes θ for two Western letters.
    encoding = "utf-8" if "".join(headings).isascii() else "utf-8-sig"
    row = ",".join(["%r"] * len(headings)) + "\n"
    with writing(path) as file, io.TextIOWrapper(file, encoding, newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerow(headings)
        for start in range(0, len(log), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = np.column_stack([log.time[rows], log.values[rows]])
            stream.write((row * len(block) % tuple(block.ravel().tolist())).replace("nan", ""))


def check_same_run(log: Log, path: FilePath, time_heading: str = "t") -> None:
    """Refuse a log with other columns or times. Those tell a measurement from a response."""
    with accessing(path) as file:
        if not holds_content(file) or kind_of(file) != TABLE:
            return
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            found = next(csv.reader([stream.readline(csv.field_size_limit())]), [])
            if found != [_as_text(heading) for heading in (time_heading, *log.names)]:
                raise InputError(f"{path}: this log has other columns: {listing(found)}. {REMEDY}")
            if [row.partition(",")[0] for row in stream] != list(map(repr, log.time.tolist())):
                raise InputError(f"{path}: this log has other times. {REMEDY}")


def _as_text(heading: str) -> str:
    """Keep a spreadsheet from running a heading as a formula."""
    heading = " ".join(heading.split())
    return "'" + heading if heading.startswith(("=", "+", "-", "@")) else heading
