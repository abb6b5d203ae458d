"""Whole rows of numbers and stamps, at numpy's speed. Other rows are for `grid.Layout.read`."""

from collections.abc import Iterable, Iterator

import numpy as np

from hopsym.logs.grid import Layout
from hopsym.logs.stamps import MOST_CHARACTERS

_BLOCK_CHARACTERS = 50_000  # small enough to stay in the cache, and to be read twice
_SWAPPED_MARKS = bytes.maketrans(b",.", b".,")
_GAPS = ("", '""', "NA")  # the usual missing measurements that numpy refuses


def blocks(text: str, start: int, stop: int) -> Iterator[str]:
    """Cut text[start:stop] into blocks of whole lines."""
    while start < stop:
        end = text.find("\n", start + _BLOCK_CHARACTERS, stop) + 1 or stop
        yield text[start:end]
        start = end


def read_plain(
    lines: Iterable[str], layout: Layout, separator: str, mark: str | None
) -> dict[int, np.ndarray] | None:
    """Read blocks of `lines`, if every row is whole and every wanted cell is a number or empty.

    The time may be stamps, which are returned as bytes.
    """
    first = layout.sample[0][1]
    if mark is None or not layout.wanted or max(layout.wanted) >= len(first):
        return None
    # Unlike `usecols`, a field for each column has numpy check the length of every row.
    kinds = ["f8" if j in layout.wanted else "U1" for j in range(len(first))]
    stamped = layout.stamped
    for j in stamped:  # with room for a fraction that the first lacks
        kinds[j] = f"S{min(len(first[j]) + 12, MOST_CHARACTERS)}"
    fields = np.dtype([(str(j), kind) for j, kind in enumerate(kinds)])
    parts = []
    for block in lines:
        if block.isspace():
            continue
        if (part := _parse(block, fields, separator, mark)) is None:
            return None
        has_comments = 0 not in layout.wanted and np.isin(part["0"], list("#%/")).any()
        overflows = any((part[str(j)] != "").any() for j in range(len(layout.header), len(first)))
        if has_comments or overflows:
            return None
        parts.append(part)
    if not parts:
        return None
    columns = {j: np.concatenate([part[str(j)] for part in parts]) for j in layout.wanted}
    for j in stamped:
        size = columns[j].itemsize
        if columns[j].view(np.uint8)[size - 1 :: size].any():  # it may have been cut
            return None
        if mark == ",":
            columns[j] = np.frombuffer(columns[j].tobytes().translate(_SWAPPED_MARKS), kinds[j])
    return columns


def _parse(block: str, fields: np.dtype, separator: str, mark: str) -> np.ndarray | None:
    has_quotes = '"' in block
    if mark == separator:  # so the marks are the commas inside quotes
        codes = np.frombuffer(bytearray(block, "utf-8"), np.uint8)
        codes[(codes == ord(",")) & ~np.logical_xor.accumulate(codes == ord('"'))] = 1
        block, separator = codes.tobytes().decode(), "\1"
    if mark == ",":
        block = block.encode().translate(_SWAPPED_MARKS).decode()
    if has_quotes and separator != " " and " " in block and ' "' in block:
        return None  # numpy sees no quotation mark after a space
    delimiter = None if separator == " " else separator
    for text in _spellings(block, separator):
        # A quotation mark that stays open swallows the next line, so one more must follow.
        rows = text.strip("\n").split("\n")
        rows += rows[:has_quotes]
        try:
            part = np.loadtxt(rows, fields, None, delimiter, ndmin=1, quotechar='"')
        except ValueError:
            continue
        if not has_quotes:
            return part
        return part[:-1] if len(part) == len(rows) else None
    return None


def _spellings(block: str, separator: str) -> Iterator[str]:
    """Yield the block, then the block with "nan" in its empty cells."""
    yield block
    # Spaces cannot show an empty cell, and a row that starts with one may be blank throughout.
    if separator != " " and not any(f"\n{gap}{separator}" in f"\n{block}" for gap in _GAPS):
        block = f"{block}\n"
        for gap in _GAPS:
            for end in (separator, separator, "\n"):
                block = block.replace(f"{separator}{gap}{end}", f"{separator}nan{end}")
        yield block
