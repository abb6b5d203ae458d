"""The pieces in which a result describes itself. Each renderer sets them in its own way."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import sympy as sp

from hopsym.symbolic.latex import latex_name
from hopsym.symbolic.printer import TextPrinter

MOST_ROWS = 16  # or columns, of a matrix that is printed

Printing = Callable[[Any], TextPrinter]
"""Given `TextPrinter` or `LatexPrinter`, returns one that knows the order of terms and values."""


class Label(NamedTuple):
    """Mathematics that is no expression, such as the left side of an equation."""

    text: str
    latex: str

    @classmethod
    def of(cls, name: object) -> Self:
        return cls(str(name), latex_name(str(name)))

    @classmethod
    def rate(cls, state: sp.Symbol, *, discrete: bool) -> Self:
        """Label the rate of a state, or its next value."""
        name = latex_name(state.name)
        if discrete:
            return cls(f"{state.name}(k+1)", f"{name}(k+1)")
        if name.startswith(r"\mathrm"):
            return cls(f"{state.name}'", rf"\tfrac{{d}}{{dt}}\,{name}")
        letter, underscore, subscript = name.partition("_")
        return cls(f"{state.name}'", rf"\dot{{{letter}}}{underscore}{subscript}")

    @classmethod
    def words(cls, text: str) -> Self:
        """Label with the package's own words, which need no escaping."""
        return cls(text, rf"\text{{{text}}}")


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class VerdictLine:
    claim: str
    verdict: str
    reason: str = ""


@dataclass(frozen=True)
class Table:
    """A header, then rows of text, numbers or None."""

    rows: Sequence[Sequence[object]]

    @property
    def cells(self) -> list[list[str]]:
        return [[_cell(value) for value in row] for row in self.rows]


@dataclass(frozen=True)
class Definitions:
    """Equations, each with a label on the left."""

    rows: Sequence[tuple[Label, sp.Expr | Label]]
    printing: Printing


@dataclass(frozen=True)
class Matrices:
    rows: Sequence[tuple[str, sp.ImmutableMatrix]]
    printing: Printing


@dataclass(frozen=True)
class Formula:
    """An architecture's equations, in its letters."""

    lines: Sequence[Label]


@dataclass(frozen=True)
class Indented:
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Gap:
    """The end of a section."""


Mathematics = Definitions | Matrices | Formula
Block = Heading | Text | Note | VerdictLine | Table | Mathematics | Indented | Gap


def sections(*groups: Iterable[Block]) -> Iterator[Block]:
    for group in groups:
        yield from group
        yield Gap()


def labelled(rows: Iterable[tuple[object, sp.Expr]]) -> list[tuple[Label, sp.Expr]]:
    return [(Label.of(name), value) for name, value in rows]


def indented_text(lines: Iterable[str]) -> Indented:
    return Indented([Text(line) for line in lines])


def outline(matrix: sp.ImmutableMatrix) -> str:
    """Describe a matrix that is too large to print."""
    count = len(matrix.todok())
    entries = "1 entry" if count == 1 else f"{count:,} entries"
    return f"{matrix.rows} by {matrix.cols}, with {entries} other than 0"


def is_printable(matrix: sp.ImmutableMatrix) -> bool:
    return 0 < min(matrix.shape) <= max(matrix.shape) <= MOST_ROWS


def is_diagonal(matrix: sp.ImmutableMatrix) -> bool:
    return matrix.rows == matrix.cols > 1 and all(i == j for i, j in matrix.todok())


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
