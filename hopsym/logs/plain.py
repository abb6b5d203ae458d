"""Whole rows of plain numbers, at numpy's speed. Other rows are for `grid.Layout.read`."""

from collections.abc import Iterable, Iterator

import numpy as np

from hopsym.logs.grid import Layout

_BLOCK_CHARACTERS = 50_000  # small enough to stay in the cache, and to be read twice
_SWAPPED_MARKS = str.maketrans(",.", ".,")


def blocks(text: str, start: int, stop: int) -> Iterator[str]:
    """Cut text[start:stop] into blocks of whole lines."""
    while start < stop:
        end = text.find("\n", start + _BLOCK_CHARACTERS, stop) + 1 or stop
        yield text[start:end]
        start = end


def read_plain(
    lines: Iterable[str], layout: Layout, separator: str, mark: str | None
) -> dict[str, np.ndarray] | None:
    """Read blocks of `lines`, if every row is whole and every wanted cell is a number or empty."""
    width, wanted = len(layout.sample[0][1]), set(layout.columns.values())
    if mark in (None, separator) or width < len(layout.header) or not wanted:
        return None
    # Unlike `usecols`, a field for each column has numpy check the length of every row.
    fields = np.dtype([(str(j), float if j in wanted else "U1") for j in range(width)])
    parts = []
    for block in lines:
        if block.isspace():
            continue
        part = _parse(block.translate(_SWAPPED_MARKS) if mark == "," else block, fields, separator)
        if part is None:
            return None
        has_comments = 0 not in wanted and np.isin(part["0"], list("#%/")).any()
        overflows = any((part[str(j)] != "").any() for j in range(len(layout.header), width))
        if has_comments or overflows:
            return None
        parts.append(part)
    if not parts:
        return None
    return {
        name: np.concatenate([part[str(j)] for part in parts]) for name, j in layout.columns.items()
    }


def _parse(block: str, fields: np.dtype, separator: str) -> np.ndarray | None:
    if '"' in block and _has_quoted(block, separator):
        return None
    delimiter = None if separator == " " else separator
    for text in _spellings(block, separator):
        try:
            return np.loadtxt(text.split("\n"), fields, comments=None, delimiter=delimiter, ndmin=1)
        except ValueError:
            continue
    return None


def _has_quoted(block: str, separator: str) -> bool:
    """Say whether a cell in quotes holds a separator or a line end, which numpy would split at."""
    quoted = "".join(block.split('"')[1::2])
    return separator in quoted or "\n" in quoted


def _spellings(block: str, separator: str) -> Iterator[str]:
    """Yield the block, then the block with "nan" in its empty cells, which numpy refuses."""
    yield block
    # Spaces cannot show an empty cell, and a row that starts with one may be blank throughout.
    if separator != " " and f"\n{separator}" not in f"\n{block}":
        gap, filled = separator * 2, f"{separator}nan{separator}"
        block = f"{block}\n".replace(gap, filled).replace(gap, filled)
        yield block.replace(f"{separator}\n", f"{separator}nan\n")
