"""Blocks as plain text, laid out to fit a terminal."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

import sympy as sp

from hopsym.results.blocks import (
    Block,
    Definitions,
    Formula,
    Gap,
    Heading,
    Indented,
    Label,
    Matrices,
    Note,
    Table,
    Text,
    VerdictLine,
    is_diagonal,
    is_printable,
    outline,
)
from hopsym.symbolic.printer import TextPrinter

_MOST_LISTED = 200  # entries of a matrix too wide for its rows to be printed
_WIDTH = 100


def as_text(blocks: Iterable[Block]) -> str:
    """Set one block below the other, with a blank line at each gap.

    Examples
    --------
    >>> print(as_text([Heading("Errors"), Table([["log", "RMSE"], ["first", 0.123456]])]))
    Errors
    log      RMSE
    first  0.1235
    """
    runs = groupby(blocks, lambda block: isinstance(block, Gap))
    return "\n\n".join(filter(None, (_lines(run, "") for is_gap, run in runs if not is_gap)))


def _lines(blocks: Iterable[Block], indent: str) -> str:
    return "\n".join(filter(None, (_block(block, indent) for block in blocks)))


def _block(block: Block, indent: str) -> str:
    """Mathematics has one indent, wherever it stands."""
    match block:
        case Heading(text) | Text(text):
            return indent + text
        case Note(text):
            return f"{indent}Note: {text}"
        case VerdictLine(claim, verdict, reason):
            return f"{indent}{claim}: {verdict}" + (f" ({reason})" if reason else "")
        case Table():
            return _table(block.cells)
        case Definitions(rows, printing):
            show = printing(TextPrinter)
            return _aligned(
                [(a.text, b.text if isinstance(b, Label) else show(b)) for a, b in rows]
            )
        case Matrices(rows, printing):
            return _matrices(rows, printing(TextPrinter))
        case Formula(lines):
            return "\n".join(f"  {line.text}" for line in lines)
        case Indented(blocks):
            return _lines(blocks, indent + "  ")
        case Gap():
            return ""


def _table(cells: list[list[str]]) -> str:
    """Align the first column to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join("  ".join([r[0].ljust(first), *map(str.rjust, r[1:], widths)]) for r in cells)


def _aligned(rows: Sequence[tuple[str, str]]) -> str:
    """Write equations one below the other, with their equals signs in line."""
    width = max((len(left) for left, _ in rows), default=0)
    return "\n".join(_wrapped(f"  {left:>{width}} = ", right) for left, right in rows)


def _matrices(matrices: Iterable[tuple[str, sp.ImmutableMatrix]], show: TextPrinter) -> str:
    """List named matrices, with a blank line around each that takes several lines."""
    blocks = [_matrix(name, matrix, show) for name, matrix in matrices]
    gaps = ("\n\n" if "\n" in above + below else "\n" for above, below in pairwise(blocks))
    return "".join(map(str.__add__, blocks, [*gaps, ""]))


def _matrix(name: str, matrix: sp.ImmutableMatrix, show: TextPrinter) -> str:
    if not is_printable(matrix):
        return f"  {name} is {outline(matrix)}"
    if is_diagonal(matrix):
        return _aligned([(name, f"diag({', '.join(map(show, matrix.diagonal()))})")])
    if matrix.cols == 1 < matrix.rows:
        return _aligned([(name, f"column({', '.join(map(show, matrix))})")])
    cells = [[show(entry) for entry in row] for row in matrix.tolist()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if sum(widths) + 2 * len(widths) > _WIDTH * 3 // 2:  # the terminal would fold each row
        entries = sorted(matrix.todok())
        if len(entries) > _MOST_LISTED:
            return f"  {name} is {outline(matrix)}"
        return _aligned([(f"{name}[{i + 1}, {j + 1}]", cells[i][j]) for i, j in entries])
    lines = [f"[ {'  '.join(map(str.rjust, row, widths))} ]" for row in cells]
    return f"  {name} = " + ("\n" + " " * (len(name) + 5)).join(lines)


def _wrapped(start: str, sum_: str) -> str:
    """Break a long sum between its terms, and a long list between its items."""
    first, *pieces = re.split(r"(?<=,) | (?=[-+] )", sum_)
    terms = [first]
    for piece in pieces:
        # A bracket stays whole if it is short.
        if terms[-1].count("(") > terms[-1].count(")") and len(terms[-1]) < _WIDTH // 3:
            terms[-1] += f" {piece}"
        else:
            terms.append(piece)
    lines = [start + terms[0]]
    for term in terms[1:]:
        if len(lines[-1]) + 1 + len(term) > _WIDTH:
            lines.append(" " * len(start) + term)
        else:
            lines[-1] += f" {term}"
    return "\n".join(lines)
