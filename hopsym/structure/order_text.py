"""A relative order in a few lines that an engineer can follow."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import sympy as sp

from hopsym.errors import counted, listing
from hopsym.model.display import Printer, aligned, matrix_text, printer_for
from hopsym.model.system import System
from hopsym.rigour.balls import ball
from hopsym.rigour.tidying import length, printing_effort
from hopsym.symbolic.numbers import exact
from hopsym.symbolic.printer import TextPrinter
from hopsym.symbolic.walk import fold

if TYPE_CHECKING:
    from hopsym.structure.relative_order import RelativeOrder

_LONGEST = 100  # nodes of an expression in a summary
_MOST_ROWS = 12
_MOST_EFFORT = 500_000


def summary_printer(system: System, style: type[Printer]) -> Printer:
    """Write a network's weights as numbers, and a plant's parameters by their names."""
    return printer_for(system, style, valued=system.network is not None)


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


def table(system: System, rows: Iterable[tuple[str, sp.Expr]]) -> str:
    """Align equations for a summary, or return nothing if they are too long for one."""
    rows, show = list(rows), summary_printer(system, TextPrinter)
    if len(rows) > 2 * _MOST_ROWS or not fits(*(value for _, value in rows), factor=3):
        return ""
    return aligned([(name, show(readable(system, value))) for name, value in rows])


def written(system: System, expressions: Iterable[sp.Expr]) -> list[str | None]:
    """Write expressions exactly, for JSON. One that would take many seconds is None."""
    write = printer_for(system, TextPrinter, digits=None)
    return [write(e) if printing_effort(e) <= _MOST_EFFORT else None for e in expressions]


def named(system: System, table: Mapping[sp.Symbol, sp.Expr]) -> dict[str, str | None]:
    return dict(zip((s.name for s in table), written(system, table.values()), strict=True))


def fits(*expressions: sp.Expr, factor: int = 1) -> bool:
    short = (length(expression) <= factor * _LONGEST for expression in expressions)
    return len(expressions) <= _MOST_ROWS**2 and all(short)


def orders_text(orders: Iterable[int | None]) -> str:
    return listing(("none" if order is None else order for order in orders), most=16)


def explain(result: "RelativeOrder") -> str:
    show = summary_printer(result.system, TextPrinter)
    orders = orders_text(result.orders)
    lines = [f"Relative order: {orders} ({'proved' if result.proved else 'numerical evidence'})"]
    routes = zip(list(result.evidence.orders)[:_MOST_ROWS], result.paths, strict=False)
    lines += [f"  {_route(result, name, path)}" for name, path in routes]
    lines += [f"  Not proved for {name}: {doubt}." for name, doubt in result.doubts.items()]
    if all(order is None for order in result.orders):
        return "\n".join(lines)

    matrix = result.decoupling
    if matrix is None or not fits(*matrix.todok().values()) or len(matrix) > _MOST_ROWS**2:
        lines.append("  The gain is too long to show here.")
    elif len(matrix) == 1:
        lines.append(table(result.system, [("gain", matrix[0])]))
    else:
        lines.append(matrix_text("gains", matrix.applyfunc(partial(readable, result.system)), show))
    if result.conditions:
        conditions = listing(_brief(result.system, condition) for condition in result.conditions)
        lines.append(f"  This needs {conditions} to be nonzero.")
    return "\n".join([*lines, f"  {_where(result)}"])


def _route(result: "RelativeOrder", name: str, path: tuple[str, ...]) -> str:
    graph, found = result.evidence.graph, result.evidence.orders[name]
    if found.bound is None:
        return f"No path leads from an input to {name}."
    driven = (sources for x, sources in graph.reads.items() if x.name in path[:1])
    sources = next(driven, None) or graph.read_by(graph.outputs[name])
    steps = [next(u.name for u in result.system.inputs if u in sources), *path]
    steps += [name] * (steps[-1] != name)
    route = " -> ".join(steps if len(steps) <= _MOST_ROWS else [*steps[:4], "...", *steps[-4:]])
    if found.order == found.bound:
        return f"The input reaches {name} {'by' if path else 'directly:'} {route}."
    unit = "step" if result.system.dt else "derivative"
    arrival = "never appears" if found.order is None else f"takes {counted(found.order, unit)}"
    cancel = "seem to cancel" if found.doubt else "cancel"
    return f"The shortest paths, such as {route}, {cancel}: the input {arrival}."


def _where(result: "RelativeOrder") -> str:
    outputs, (rank, proved), singular = len(result.orders), result.rank, result.singular
    if rank < outputs:
        return (
            f"The gains have rank {rank}{'' if proved else ' (numerical evidence)'} for "
            f"{counted(outputs, 'output')}, so there is no vector relative order."
        )
    here = {
        True: "It is defined at the point",
        False: "It is not defined at the point",
        None: "Whether it is defined at the point is unknown",
    }[result.defined_at_point]
    if singular == () and result.defined_at_point:
        return f"{here}, and singular nowhere."
    if singular == () and result.defined_at_point is False:
        return f"{here}, where the gain has no finite value."
    if not singular:
        return f"{here}."
    zeros = " or ".join(f"{_brief(result.system, factor)} is 0" for factor in singular[:4])
    return f"{here}. It is singular where {zeros}{', and elsewhere' * (len(singular) > 4)}."


def _brief(system: System, expression: sp.Expr) -> str:
    if length(expression) > _LONGEST // 2:
        return "a long factor of the gain"
    return summary_printer(system, TextPrinter)(readable(system, expression))
