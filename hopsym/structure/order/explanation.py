"""A relative order in a few lines that an engineer can follow."""

from collections.abc import Iterator, Sequence
from functools import partial

import sympy as sp

from hopsym.errors import counted, listing
from hopsym.results.blocks import Block, Definitions, Label, Matrices, Text
from hopsym.rigour.ranks import Rank
from hopsym.structure.order.decoupling import Decoupling
from hopsym.structure.summaries import MOST_LINES, brief, fits, readable

_LONG = "a long factor of the gain"
_MOST_FACTORS = 4


def route_text(gains: Decoupling, name: str, path: tuple[str, ...]) -> str:
    graph, found = gains.graph, gains.orders[name]
    if found.bound is None:
        return f"No path leads from an input to {name}."
    driven = (sources for x, sources in graph.reads.items() if x.name in path[:1])
    sources = next(driven, None) or graph.read_by(graph.outputs[name])
    steps = [next(u.name for u in graph.system.controls if u in sources), *path]
    if steps[-1] != name:
        steps.append(name)
    route = " -> ".join(steps if len(steps) <= MOST_LINES else [*steps[:4], "...", *steps[-4:]])
    if found.order == found.bound:
        return f"The input reaches {name} {'by' if path else 'directly:'} {route}."
    unit = "step" if graph.system.dt else "derivative"
    arrival = "never appears" if found.order is None else f"takes {counted(found.order, unit)}"
    cancel = "seem to cancel" if found.doubt else "cancel"
    return f"The shortest paths, such as {route}, {cancel}: the input {arrival}."


def gain_blocks(gains: Decoupling, conditions: Sequence[sp.Expr] | None) -> Iterator[Block]:
    system, matrix = gains.graph.system, gains.matrix
    printing = system.display.summary_printer
    if matrix is None or not fits(*matrix.todok().values()) or len(matrix) > MOST_LINES**2:
        yield Text("The gain is too long to show here.")
    elif len(matrix) == 1:
        yield Definitions([(Label.words("gain"), readable(system, matrix[0]))], printing)
    else:
        yield Matrices([("gains", matrix.applyfunc(partial(readable, system)))], printing)
    if conditions:
        yield Text(
            f"This needs {listing(brief(system, c, _LONG) for c in conditions)} to be nonzero."
        )


def regularity_text(
    gains: Decoupling, rank: Rank, singular: Sequence[sp.Expr] | None, at_point: bool | None
) -> str:
    if rank.value < len(gains.orders):
        return (
            f"The gains have rank {rank.value}{'' if rank.proved else ' (numerical evidence)'} for "
            f"{counted(len(gains.orders), 'output')}, so there is no vector relative order."
        )
    here = {
        True: "It is defined at the point",
        False: "It is not defined at the point",
        None: "Whether it is defined at the point is unknown",
    }[at_point]
    if singular == () and at_point:
        return f"{here}, and singular nowhere."
    if singular == () and at_point is False:
        return f"{here}, where the gain has no finite value."
    if not singular:
        return f"{here}."
    factors = (brief(gains.graph.system, factor, _LONG) for factor in singular[:_MOST_FACTORS])
    more = ", and elsewhere" if len(singular) > _MOST_FACTORS else ""
    return f"{here}. It is singular where {' or '.join(f'{f} is 0' for f in factors)}{more}."
