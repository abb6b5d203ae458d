"""How many states the inputs can steer, and how many the outputs reveal."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import sympy as sp

from hopsym.errors import InputError
from hopsym.model.system import System, check_system
from hopsym.operating_point.point import operating_point
from hopsym.results.blocks import Block, Text
from hopsym.rigour.algebra import BUDGET, Algebra, OutOfReach
from hopsym.rigour.ranks import Echelon, LinearSpan, Rank
from hopsym.rigour.series import NotAnalytic
from hopsym.rigour.verdicts import Judgement
from hopsym.rigour.witness import PRECISIONS, Point, SearchSpace
from hopsym.structure.graph.dependence import Dependence, Row, dependence
from hopsym.structure.lie import bracket, rate
from hopsym.structure.order.series import SERIES_EFFORT, BallRow, Flow
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.walk import symbols_in


@dataclass(frozen=True, repr=False)
class RankCondition(Judgement):
    """The rank of a Lie algebra, or of the outputs' differentials, at almost every state.

    Attributes
    ----------
    claim : {'accessibility', 'observability'}
    rank : int or None
        None for equations that read the time.
    states : int
        The number of states, at which the rank is full.
    proved : bool
        Whether it is exactly that at almost every state. It is at least that on some open set.
    full_at_point : bool or None
        Whether the rank is full at the point itself. None if that is undecided.
    doubt : str
        Why it is not proved, or empty.
    """

    claim: Literal["accessibility", "observability"]
    rank: int | None
    states: int
    proved: bool
    full_at_point: bool | None
    doubt: str = ""

    def blocks(self) -> Iterator[Block]:
        evidence = "proved" if self.proved else self.doubt
        found = "unknown" if self.rank is None else f"{self.rank} of {self.states}"
        text = f"{self.claim.capitalize()} rank: {found} ({evidence})"
        if self.rank == self.states:
            text += f", {'also' if self.full_at_point else 'but perhaps not'} at the point"
        yield Text(text)

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def accessibility(system: System) -> RankCondition:
    """Find the rank of the input's fields and all their brackets, with the drift and each other.

    That is strong accessibility: for a linear system, the rank of [B, AB, ...].

    Parameters
    ----------
    system : System

    Returns
    -------
    RankCondition

    Examples
    --------
    >>> import hopsym as hs
    >>> unicycle = hs.equations({"x": "v*cos(a)", "y": "v*sin(a)", "a": "w"}, inputs=["v", "w"])
    >>> hs.accessibility(unicycle)
    Accessibility rank: 3 of 3 (proved), also at the point
    """
    check_system(system)
    graph = dependence(system)
    most = len(graph.distance) - len(system.controls)

    def seeds(dynamics: Row) -> Iterable[Row]:
        return _by_inputs(dynamics, system.controls)

    def moved(field: Row, dynamics: Row) -> Row:
        return bracket(dynamics, field)

    def balls(flow: Flow, point: Point) -> list[BallRow]:
        return flow.directions(point, most)

    return _condition("accessibility", graph, most, balls, seeds, moved)


def observability(system: System) -> RankCondition:
    """Find the rank of the differentials of the outputs and their derivatives, for any inputs.

    Parameters
    ----------
    system : System

    Returns
    -------
    RankCondition

    Examples
    --------
    >>> import hopsym as hs
    >>> hs.observability(hs.equations({"x": "u - x", "z": "-z"}, outputs={"y": "x + z"}))
    Observability rank: 1 of 2 (proved)
    """
    check_system(system)
    graph = dependence(system)
    seen = {x for h in graph.outputs.values() for x in graph.depths(h) if x in graph.reads}

    def seeds(dynamics: Row) -> Iterable[Row]:
        return (gradient(h, dynamics) for h in graph.valued(graph.outputs.values()))

    def moved(differential: Row, dynamics: Row) -> Row:
        terms = defaultdict(list, {x: [rate(entry, dynamics)] for x, entry in differential.items()})
        for x, entry in differential.items():
            for y, slope in gradient(dynamics[x], dynamics).items():
                terms[y].append(entry * slope)
        return {x: sp.Add(*parts) for x, parts in terms.items()}

    def balls(flow: Flow, point: Point) -> list[BallRow]:
        rows = (row for y in graph.outputs for row in flow.differentials(point, y, len(seen)))
        return [flow.by_states(row) for row in rows]

    return _condition("observability", graph, len(seen), balls, seeds, moved)


def _condition(
    claim: Literal["accessibility", "observability"],
    graph: Dependence,
    most: int,
    balls: Callable[[Flow, Point], list[BallRow]],
    seeds: Callable[[Row], Iterable[Row]],
    moved: Callable[[Row, Row], Row],
) -> RankCondition:
    """Try to reach the graph's bound, `most`, in balls. Failing that, close the span by algebra."""
    states = len(graph.system.states)
    if graph.system.clock:
        return RankCondition(claim, None, states, False, None, "the equations depend on time")
    affordable = 0 < most**2 * sum(map(len, graph.reads.values())) <= SERIES_EFFORT
    flow = Flow(graph) if affordable else None

    def witnessed(region: SearchSpace) -> int:
        best = 0

        def suspects(point: Point) -> list[sp.Expr] | None:
            nonlocal best
            assert flow is not None
            with suppress(NotAnalytic):
                best = max(best, len(Echelon(balls(flow, point)).rows))
            return None if best == most else []

        if flow:
            region.witness(suspects, precisions=PRECISIONS if most > 20 else PRECISIONS[:2])
        return best

    # Across a break, a rank may fall. One that only the inputs meet can be kept clear of.
    is_dense = set(graph.system.states).isdisjoint(symbols_in(graph.breaks))
    rank = Rank(value := witnessed(graph.region), proved=value == most)
    if not (rank.proved and is_dense):
        spanned, is_spanned_densely = _closure(graph, seeds, moved)
        is_dense |= is_spanned_densely and spanned.value >= rank.value
        rank = max(rank, spanned)
    doubt = ""
    if rank.value and not is_dense:
        doubt = "on some open set; beyond a kink it may be less"
    elif rank.value < most and graph.jumps(graph.expressions):
        doubt = "at least; a jump, such as sign(), may add what no derivative shows"
    elif rank.value < most and not set(graph.system.inputs).isdisjoint(symbols_in(graph.breaks)):
        doubt = "at least; an input beyond a kink may add to it"
    elif not (rank.proved or rank.value == most):
        doubt = "at least; no more was found"
    here: bool | None = None if doubt else False
    if rank.value == states:
        here = witnessed(graph.region.on(operating_point(graph.system).box)) == states or None
    return RankCondition(claim, rank.value, states, not doubt, here, doubt)


def _closure(
    graph: Dependence, seeds: Callable[[Row], Iterable[Row]], moved: Callable[[Row, Row], Row]
) -> tuple[Rank, bool]:
    """Grow the least span that holds the seeds, and that neither time nor an input changes.

    Also say whether it has that rank at almost every state.
    """
    system = graph.system
    dynamics = dict(zip(system.states, graph.valued(graph.equations.values()), strict=True))
    outputs = graph.valued(graph.outputs.values())
    pending = list(seeds(dynamics))
    if system.dt:  # only for a linear system are the steps and the brackets the same
        slopes = [gradient(f, graph.variables) for f in (*dynamics.values(), *outputs)]
        if any(graph.read_by(slope) for row in slopes for slope in row.values()):
            return Rank(0, proved=False), False
    span = LinearSpan(
        Algebra([*dynamics.values(), *outputs], 3 * BUDGET), graph.region, system.inputs
    )
    try:
        for vector in pending:
            if len(span.basis) < len(dynamics) and (new := span.add(vector)):
                pending += [moved(new, dynamics), *_by_inputs(new, system.inputs)]
    except (OutOfReach, InputError):
        return Rank(len(span.basis), proved=False), span.dense
    return Rank(len(span.basis), span.proved), span.dense


def _by_inputs(vector: Row, inputs: Sequence[sp.Symbol]) -> list[Row]:
    slopes = {x: gradient(entry, set(inputs)) for x, entry in vector.items()}
    return [{x: row[u] for x, row in slopes.items() if u in row} for u in inputs]
