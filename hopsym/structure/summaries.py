"""Expressions made fit for a summary: worked out, and left out if they are long."""

from collections.abc import Iterable, Mapping

import sympy as sp

from hopsym.model.system import System
from hopsym.results.blocks import Definitions, Label
from hopsym.rigour.balls import ball
from hopsym.rigour.tidying import length, printing_effort
from hopsym.symbolic.numbers import exact
from hopsym.symbolic.printer import TextPrinter
from hopsym.symbolic.walk import fold

_LONGEST = 100  # nodes of an expression in a summary
MOST_LINES = 12
_MOST_EFFORT = 500_000


def readable(system: System, expression: sp.Expr) -> sp.Expr:
    """Work out a network's products of weights, and any function of a long number."""

    def rounded(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
        node = node.func(*arguments)
        long = any(a.is_Rational and max(abs(a.p), a.q) > 1000 for a in arguments)
        parts = node.args if node.is_Mul else [node]
        number = sp.Mul(*(part for part in parts if part.is_number))
        if long and not number.is_Rational and 1e-99 < abs(ball(number)) < 1e99:
            return sp.Mul(exact(float(ball(number))), *(p for p in parts if not p.is_number))
        return node

    valued = system.valued([expression]) if system.network else [expression]
    return fold(valued, lambda leaf: leaf, rounded)[0]


def summarised(system: System, rows: Iterable[tuple[Label, sp.Expr]]) -> Definitions | None:
    """Return None if the equations are too long for a summary."""
    rows = list(rows)
    if len(rows) > 2 * MOST_LINES or not fits(*(value for _, value in rows), factor=3):
        return None
    shown = [(label, readable(system, value)) for label, value in rows]
    return Definitions(shown, system.display.summary_printer)


def brief(system: System, expression: sp.Expr, otherwise: str) -> str:
    if length(expression) > _LONGEST // 2:
        return otherwise
    return system.display.summary_printer(TextPrinter)(readable(system, expression))


def written(system: System, expressions: Iterable[sp.Expr]) -> list[str | None]:
    """Write expressions exactly, for JSON. One that would take many seconds is None."""
    write = system.display.printer(TextPrinter, digits=None)
    return [write(e) if printing_effort(e) <= _MOST_EFFORT else None for e in expressions]


def named(system: System, table: Mapping[sp.Symbol, sp.Expr]) -> dict[str, str | None]:
    return dict(zip((s.name for s in table), written(system, table.values()), strict=True))


def fits(*expressions: sp.Expr, factor: int = 1) -> bool:
    short = (length(expression) <= factor * _LONGEST for expression in expressions)
    return len(expressions) <= MOST_LINES**2 and all(short)
