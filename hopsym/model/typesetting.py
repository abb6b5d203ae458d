"""Equations and matrices laid out to fit a terminal or a page."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import sympy as sp

from hopsym.symbolic.printer import LatexPrinter, TextPrinter

MOST_ROWS = 16  # or columns, of a matrix that is printed
_MOST_LISTED = 200  # entries of a matrix too wide for its rows to be printed
_WIDTH = 100
_LATEX_WIDTH = 60  # in characters that are seen, not counting spaces
_LATEX_BRACKETS = (r"\\left|\\begin|\{", r"\\right|\\end|\}")
_UNSEEN = re.compile(r"\\(left|right|mathrm|,)|[\\{}_^ ]")


def aligned(rows: Sequence[tuple[str, str]]) -> str:
    """Write equations one below the other, with their equals signs in line."""
    width = max((len(left) for left, _ in rows), default=0)
    return "\n".join(_wrapped(f"  {left:>{width}} = ", right) for left, right in rows)


def aligned_latex(rows: Sequence[tuple[str, str]]) -> str:
    body = " \\\\\n".join(f"  {left} &= {_wrapped_latex(right)}" for left, right in rows)
    return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"


def matrices_text(matrices: Iterable[tuple[str, sp.ImmutableMatrix]], show: TextPrinter) -> str:
    """List named matrices, with a blank line around each that takes several lines."""
    blocks = [matrix_text(name, matrix, show) for name, matrix in matrices]
    gaps = ("\n\n" if "\n" in above + below else "\n" for above, below in pairwise(blocks))
    return "".join(map(str.__add__, blocks, [*gaps, ""]))


def matrix_text(name: str, matrix: sp.ImmutableMatrix, show: TextPrinter) -> str:
    if not 0 < min(matrix.shape) <= max(matrix.shape) <= MOST_ROWS:
        return f"  {name} is {_outline(matrix)}"
    if _is_diagonal(matrix):
        return aligned([(name, f"diag({', '.join(map(show, matrix.diagonal()))})")])
    if matrix.cols == 1 < matrix.rows:
        return aligned([(name, f"column({', '.join(map(show, matrix))})")])
    cells = [[show(entry) for entry in row] for row in matrix.tolist()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if sum(widths) + 2 * len(widths) > _WIDTH * 3 // 2:  # the terminal would fold each row
        entries = sorted(matrix.todok())
        if len(entries) > _MOST_LISTED:
            return f"  {name} is {_outline(matrix)}"
        return aligned([(f"{name}[{i + 1}, {j + 1}]", cells[i][j]) for i, j in entries])
    lines = [f"[ {'  '.join(map(str.rjust, row, widths))} ]" for row in cells]
    return f"  {name} = " + ("\n" + " " * (len(name) + 5)).join(lines)


def matrix_latex(matrix: sp.ImmutableMatrix, show: LatexPrinter) -> str:
    if not 0 < min(matrix.shape) <= max(matrix.shape) <= MOST_ROWS:
        return rf"\text{{a matrix of {_outline(matrix)}}}"
    if _is_diagonal(matrix):
        return r"\operatorname{diag}" + show.group(", ".join(map(show, matrix.diagonal())))
    if matrix.cols == 1 < matrix.rows and not any(entry.is_Add for entry in matrix):
        return show.group(", ".join(map(show, matrix))) + r"^\top"
    # An array, because bmatrix stops at ten columns.
    body = r" \\ ".join(" & ".join(map(show, row)) for row in matrix.tolist())
    return rf"\left[\begin{{array}}{{{'r' * matrix.cols}}} {body} \end{{array}}\right]"


def _outline(matrix: sp.ImmutableMatrix) -> str:
    count = len(matrix.todok())
    entries = "1 entry" if count == 1 else f"{count:,} entries"
    return f"{matrix.rows} by {matrix.cols}, with {entries} other than 0"


def _is_diagonal(matrix: sp.ImmutableMatrix) -> bool:
    return matrix.rows == matrix.cols > 1 and all(i == j for i, j in matrix.todok())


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


def _wrapped_latex(sum_: str) -> str:
    """Break a long sum between terms. LaTeX allows no break inside brackets or braces."""
    terms = [""]
    for piece in re.split(r"(?= [-+] )", sum_):
        opened, closed = (len(re.findall(marks, terms[-1])) for marks in _LATEX_BRACKETS)
        if opened > closed:
            terms[-1] += piece
        else:
            terms.append(piece)
    lines = [""]
    for term in terms:
        if lines[-1] and len(_UNSEEN.sub("", lines[-1] + term)) > _LATEX_WIDTH:
            lines.append("")
        lines[-1] += term
    return " \\\\\n    &\\quad".join(lines)
