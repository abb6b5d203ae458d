"""The search for one output's order: by the graph, then by algebra, then by power series."""

from dataclasses import dataclass, replace

import sympy as sp

from hopsym.errors import InputError, listing
from hopsym.rigour.algebra import OutOfReach
from hopsym.rigour.balls import excludes_zero
from hopsym.rigour.series import NotAnalytic
from hopsym.rigour.smoothness import breaks
from hopsym.rigour.witness import Point
from hopsym.structure.graph.dependence import Dependence
from hopsym.structure.order.cancellation import later_gains
from hopsym.structure.order.gains import Gain
from hopsym.structure.order.series import SERIES_EFFORT, Flow
from hopsym.symbolic.calculus import gradient


@dataclass(frozen=True)
class OutputOrder:
    order: int | None
    bound: int | None
    """The length of the shortest path from an input."""
    gain: Gain | None = None
    """None if the input never arrives, or if only power series show that it does."""
    doubt: str = ""
    """What keeps the order from being proved."""


def output_order(graph: Dependence, name: str) -> OutputOrder:
    output = graph.outputs[name]
    distances = [graph.distance[x] for x in graph.read_by(output) if x in graph.distance]
    if not distances:
        return OutputOrder(None, None)
    bound = min(distances)
    shortest = Gain.along_shortest_paths(graph, output, bound)
    if shortest.is_shown_nonzero():
        return OutputOrder(bound, bound, shortest)
    found = _by_algebra(graph, name, bound, shortest)
    doubt = found.doubt or _switching(graph, output, found.order)
    return replace(found, doubt=doubt or _disturbed(graph, output, found))


def _by_algebra(graph: Dependence, name: str, bound: int, shortest: Gain) -> OutputOrder:
    """Go through the gains from the graph's bound on, until one has a witness."""
    doubt, pending = "", bound
    try:
        for order, gain in later_gains(graph, graph.outputs[name], bound):
            appears = gain.is_shown_nonzero()
            if not (appears or gain.is_proved_zero()):
                appears = gain.is_shown_nonzero(thorough=True)
                if not appears:
                    doubt = doubt or _unproved(order)
            if appears:
                return OutputOrder(order, bound, shortest if order == bound else gain, doubt)
            pending = order + 1
    except (OutOfReach, InputError):  # the second, from numbers that outgrow the limits
        if pending == bound and shortest.is_shown_nonzero(thorough=True):
            return OutputOrder(bound, bound, shortest)
        return _by_series(graph, name, bound, pending, doubt)
    return OutputOrder(None, bound, doubt=doubt)


def _by_series(graph: Dependence, name: str, bound: int, first: int, doubt: str) -> OutputOrder:
    """Find the least order from `first` on whose gain has a witness."""
    flow, states = Flow(graph), len(graph.system.states)
    last = min(states, int((SERIES_EFFORT / (len(flow.entries) + 1)) ** 0.5))
    found = last + 1

    def suspects(point: Point) -> list[sp.Expr] | None:
        nonlocal found
        try:
            rows = flow.differentials(point, name, min(found, last + 1))
        except NotAnalytic:
            return []
        for order, row in enumerate(rows[first:], start=first):
            if any(excludes_zero(row[u]) for u in graph.system.controls if u in row):
                found = order
                break
        return None if found == first else []

    if first <= last:
        graph.region.witness(suspects)
    if found == first <= last:
        return OutputOrder(found, bound, doubt=doubt)
    doubt = doubt or _unproved(first)
    if found <= last:
        return OutputOrder(found, bound, doubt=doubt)
    if last < states:
        doubt += f"; orders above {max(last, first - 1)} are out of reach"
    return OutputOrder(None, bound, doubt=doubt)


def _unproved(order: int) -> str:
    return f"the gain at order {order} looks like 0, but algebra did not prove it"


def _disturbed(graph: Dependence, output: sp.Expr, found: OutputOrder) -> str:
    """Algebra holds the disturbances still. Unless all is linear, their motion may matter."""
    upstream = graph.depths(output)
    moving = [d for d in graph.system.disturbances if d in upstream and d != graph.system.clock]
    if found.order == found.bound or not moving:
        return ""
    rows = [gradient(output, graph.variables)]
    rows += [graph.slopes(x, graph.variables) for x in upstream if x in graph.equations]
    slopes = (slope for row in rows for v, slope in row.items() if v not in moving)
    if not any(map(graph.read_by, slopes)):
        return ""
    return f"the paths may cancel only while {listing(moving)} stands still"


def _switching(graph: Dependence, output: sp.Expr, order: int | None) -> str:
    """Say why an input may matter before `order`, though every earlier gain is 0."""
    discrete = bool(graph.system.dt)
    upstream = [(0, output)] + [
        (depth + 1, graph.equations[x])
        for x, depth in graph.depths(output).items()
        if x in graph.equations
    ]
    for depth, expression in upstream:
        sources = graph.jumps([expression])
        for distance in (graph.distance[x] for x in sources if x in graph.distance):
            # In continuous time, a state that is clear of its jump stays so for a while.
            if order is None or (depth + distance < order and (discrete or distance == 0)):
                return "the input may act through a jump, such as sign(), which no derivative shows"
    if (
        order is None
        and discrete
        and graph.breaks
        and breaks((e for _, e in upstream), graph.variables)
    ):
        return "a discrete system with kinks may answer after more steps than it has states"
    return ""
