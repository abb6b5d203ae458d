"""Blocks as LaTeX: for the body of a document, or their mathematics alone."""

import re
import textwrap
from collections.abc import Iterable

import sympy as sp

from hopsym.results.blocks import (
    Block,
    Formula,
    Gap,
    Heading,
    Indented,
    Label,
    Mathematics,
    Matrices,
    Note,
    Table,
    Text,
    VerdictLine,
    is_diagonal,
    is_printable,
    outline,
)
from hopsym.results.latex_breaks import breakable
from hopsym.symbolic.latex import latex_name
from hopsym.symbolic.printer import LatexPrinter, TextPrinter

_WIDTH = 60  # in characters that are seen, not counting spaces
_BRACKETS = (r"\\left|\\begin|\{", r"\\right|\\end|\}")
_UNSEEN = re.compile(r"\\(left|right|mathrm|,)|[\\{}_^ ]")


def as_latex(blocks: Iterable[Block]) -> str:
    r"""Return paragraphs for a document that defines \row, \shrunk and \rarely."""
    return "\n".join(filter(None, map(_block, blocks)))


def as_math(blocks: Iterable[Block]) -> str:
    """Return the mathematics as one `aligned` environment."""
    rows = (row for block in blocks if isinstance(block, Mathematics) for row in _rows(block))
    body = " \\\\\n".join(f"  {left} &= {_wrapped(right)}" for left, right in rows)
    return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return rf"\subsection*{{{_escaped(text)}}}"
        case Text(text):
            return rf"{_escaped(text)}\par"
        case Note(text):
            return rf"\emph{{Note:}} {_escaped(text)}\par"
        case VerdictLine(claim, verdict, reason):
            because = f" ({_escaped(reason)})" if reason else ""
            return rf"{_escaped(claim)}: \textbf{{{verdict}}}{because}\par"
        case Table():
            return _table(block.cells)
        case Indented(blocks):
            return f"{{\\advance\\leftskip by 1.5em\n{as_latex(blocks)}\n}}"
        case Gap():
            return r"\smallskip"
    return "\n".join(_row(left, right) for left, right in _rows(block))


def _table(cells: list[list[str]]) -> str:
    # The braces keep a cell that starts with [ or * from being read as an option of \\.
    header, *rows = ("{}" + " & ".join(map(_escaped, row)) + r" \\" for row in cells)
    columns = "l" + "r" * (len(cells[0]) - 1)
    lines = [rf"\begin{{tabular}}{{{columns}}}", header, r"\hline", *rows, r"\end{tabular}"]
    return "\\shrunk{" + "\n".join(lines) + "}\\par"


def _rows(block: Mathematics) -> list[tuple[str, str]]:
    if isinstance(block, Formula):
        sides = (line.latex.partition(" = ") for line in block.lines)
        return [(left, right) for left, _, right in sides]
    show = block.printing(LatexPrinter)
    if isinstance(block, Matrices):
        return [(latex_name(name), _matrix(matrix, show)) for name, matrix in block.rows]
    return [(a.latex, b.latex if isinstance(b, Label) else show(b)) for a, b in block.rows]


def _row(left: str, right: str) -> str:
    right = rf"\shrunk{{{right}}}" if r"\begin{array}" in right else breakable(right)
    row = rf"\row{{{left}}}{{{right}}}"
    return textwrap.fill(row, 100, break_long_words=False, break_on_hyphens=False)


def _matrix(matrix: sp.ImmutableMatrix, show: TextPrinter) -> str:
    if not is_printable(matrix):
        return rf"\text{{a matrix of {outline(matrix)}}}"
    if is_diagonal(matrix):
        return r"\operatorname{diag}" + show.group(", ".join(map(show, matrix.diagonal())))
    if matrix.cols == 1 < matrix.rows and not any(entry.is_Add for entry in matrix):
        return show.group(", ".join(map(show, matrix))) + r"^\top"
    # An array, because bmatrix stops at ten columns.
    body = r" \\ ".join(" & ".join(map(show, row)) for row in matrix.tolist())
    return rf"\left[\begin{{array}}{{{'r' * matrix.cols}}} {body} \end{{array}}\right]"


def _escaped(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return re.sub(
        r"[\\{}$&#^_%~<>`,-]", lambda found: rf"\symbol{{{ord(found[0])}}}{{}}", printable
    )


def _wrapped(sum_: str) -> str:
    """Break a long sum between terms. LaTeX allows no break inside brackets or braces."""
    terms = [""]
    for piece in re.split(r"(?= [-+] )", sum_):
        opened, closed = (len(re.findall(marks, terms[-1])) for marks in _BRACKETS)
        if opened > closed:
            terms[-1] += piece
        else:
            terms.append(piece)
    lines = [""]
    for term in terms:
        if lines[-1] and len(_UNSEEN.sub("", lines[-1] + term)) > _WIDTH:
            lines.append("")
        lines[-1] += term
    return " \\\\\n    &\\quad".join(lines)
