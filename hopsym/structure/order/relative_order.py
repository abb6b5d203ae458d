"""Relative order: how often each output is differentiated before an input appears."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp

from hopsym.errors import counted, listing
from hopsym.model.system import System, check_system
from hopsym.operating_point.point import OperatingPoint, operating_point
from hopsym.results.blocks import Block, Heading, Indented, Note, Text, indented_text
from hopsym.results.phrases import values_text
from hopsym.rigour.ranks import Rank
from hopsym.rigour.verdicts import PROVED, REFUTED, UNKNOWN, Finding, Judgement
from hopsym.structure.graph.dependence import Dependence, dependence
from hopsym.structure.order.decoupling import Decoupling
from hopsym.structure.order.excitation import unexcited_inputs, unexcited_text
from hopsym.structure.order.explanation import gain_blocks, regularity_text, route_text
from hopsym.structure.order.regularity import is_defined_at
from hopsym.structure.order.search import OutputOrder, output_order
from hopsym.structure.summaries import MOST_LINES, written


@dataclass(frozen=True, repr=False)
class RelativeOrder(Judgement):
    """Keeps apart the graph's `bounds`, the generic `orders` and `defined_at_point`.

    Parameters with values count at those values, and free ones are generic. What is costly is
    worked out when it is first asked for.

    Attributes
    ----------
    system : System
    orders : tuple of int or None
        One for each output, away from `singular`. None where the input never arrives.
    proved : bool
        Whether each gain that was called zero or nonzero is proved so.
    doubts : dict of str to str
        For each output whose order is not proved, why not.
    bounds : tuple of int or None
        The lengths of the shortest paths. An order exceeds its bound where paths cancel.
    point : OperatingPoint
        Its `values` are the states and inputs at which `defined_at_point` is judged.
    evidence : Decoupling
        What the properties are worked out from.
    """

    system: System
    orders: tuple[int | None, ...]
    proved: bool
    bounds: tuple[int | None, ...]
    evidence: Decoupling

    @property
    def doubts(self) -> dict[str, str]:
        return {name: found.doubt for name, found in self.evidence.orders.items() if found.doubt}

    @property
    def decoupling(self) -> sp.ImmutableMatrix | None:
        """The gains, outputs by inputs, kept factored. None if the closed form is too long."""
        return self.evidence.matrix

    @property
    def rank(self) -> Rank:
        """The generic rank of the decoupling matrix."""
        rank = self.evidence.rank
        return Rank(rank.value, rank.proved and self.proved)

    @cached_property
    def paths(self) -> tuple[tuple[str, ...], ...]:
        """For each output, the states along one shortest path, from the input's end."""
        graph = self.evidence.graph
        return tuple(_path(graph, *pair) for pair in self.evidence.orders.items())

    @property
    def conditions(self) -> tuple[sp.Expr, ...] | None:
        """The expressions in free parameters that must not be 0."""
        return self._vanishing(varying=False)

    @property
    def singular(self) -> tuple[sp.Expr, ...] | None:
        """The matrix loses rank where one of these is 0; nowhere, if there are none.

        None if it has full row rank nowhere, or if the closed form is too long.
        """
        return self._vanishing(varying=True)

    @cached_property
    def point(self) -> OperatingPoint:
        return operating_point(self.system)

    @cached_property
    def defined_at_point(self) -> bool | None:
        """Whether the orders hold near the point, with independent gains. None if undecided."""
        if self.rank.value < len(self.orders):
            return (
                False if self.rank.proved or len(self.orders) > len(self.system.controls) else None
            )
        if self.system.lure and self.singular == ():
            return True
        return is_defined_at(self.evidence, self.point)

    @property
    def is_full(self) -> bool:
        """Whether the orders add up to the number of states, which leaves no zero dynamics."""
        return sum(filter(None, self.orders)) == len(self.system.states)

    def obstacle(self, *, square: bool = False) -> str:
        """Say why feedback cannot set each output's r-th derivative near the point, if so."""
        outputs, inputs = len(self.orders), len(self.system.controls)
        if lost := [name for name, found in self.evidence.orders.items() if found.order is None]:
            return f"no input {'reaches' if self.proved else 'is known to reach'} {listing(lost)}"
        if outputs > inputs or (square and outputs < inputs):
            sizes = f"{counted(inputs, 'input')} and {counted(outputs, 'output')}"
            return f"the system is not square: it has {sizes}"
        if self.rank.value < outputs:
            return "the decoupling matrix is singular"
        if self.defined_at_point is None:
            return "the relative order is not known to be defined at the point"
        return "" if self.defined_at_point else "the relative order is not defined at the point"

    def meets(self, orders: Sequence[int]) -> Finding:
        """Judge a design: are these the orders, and do they hold at the point?"""
        claim = f"relative order {listing(orders)}"
        if not self.proved:
            return Finding(UNKNOWN, claim, "the order is not proved")
        if self.orders != tuple(orders):
            return Finding(REFUTED, claim, f"it is {_orders_text(self.orders)}")
        defined = [self.defined_at_point]
        if len(orders) > len(self.system.controls):  # no vector order can exist, so take each alone
            graph, found = self.evidence.graph, self.evidence.orders
            defined = [is_defined_at(Decoupling(graph, {y: found[y]}), self.point) for y in found]
        elif self.rank.proved and self.rank.value < len(orders):
            return Finding(REFUTED, claim, "the decoupling matrix is singular everywhere")
        if all(defined):
            return Finding(PROVED, claim, "it holds at the point")
        if False in defined:
            return Finding(REFUTED, claim, "it is not defined at the point")
        return Finding(UNKNOWN, claim, "it is not known to be defined at the point")

    def blocks(self) -> Iterator[Block]:
        evidence = "proved" if self.proved else "numerical evidence"
        yield Heading(f"Relative order: {_orders_text(self.orders)} ({evidence})")
        routes = zip(list(self.evidence.orders)[:MOST_LINES], self.paths, strict=False)
        yield indented_text(route_text(self.evidence, name, path) for name, path in routes)
        yield indented_text(f"Not proved for {y}: {doubt}." for y, doubt in self.doubts.items())
        if any(order is not None for order in self.orders):
            where = regularity_text(self.evidence, self.rank, self.singular, self.defined_at_point)
            yield Indented([*gain_blocks(self.evidence, self.conditions), Text(where)])
            yield Indented(self.system.display.delay_notes())
        if still := unexcited_inputs(self.system):
            yield Indented([Note(f"{unexcited_text(still)}. That gain is not the plant's.")])
        if self.point.is_completed:
            rest = {v.name: float(value) for v, value in self.point.values.items()}
            yield indented_text([f"The point is the rest at {values_text(rest)}."])

    def to_dict(self) -> dict[str, Any]:
        def listed(expressions: Iterable[sp.Expr] | None) -> list[str | None] | None:
            return None if expressions is None else written(self.system, expressions)

        matrix = self.decoupling
        return {
            "orders": list(self.orders),
            "proved": self.proved,
            "defined_at_point": self.defined_at_point,
            "decoupling": None if matrix is None else list(map(listed, matrix.tolist())),
            "rank": self.rank.value,
            "rank_proved": self.rank.proved,
            "bounds": list(self.bounds),
            "paths": list(map(list, self.paths)),
            "conditions": listed(self.conditions),
            "singular": listed(self.singular),
            "doubts": self.doubts,
            "delays": self.system.delays,
            "unexcited_inputs": list(unexcited_inputs(self.system)),
        }

    def _vanishing(self, *, varying: bool) -> tuple[sp.Expr, ...] | None:
        factors, graph = self.evidence.vanishing, self.evidence.graph
        if factors is None:
            return None
        return tuple(factor for factor in factors if bool(graph.read_by(factor)) == varying)


def relative_order(system: System) -> RelativeOrder:
    """Find the least r for which the r-th derivative of each output depends on an input.

    For x' = f + g u and y = h, that is the least r with L_g L_f^(r-1) h not identically zero.
    Discrete systems count shifts, and an output that reads an input has order 0. A zero is proved
    by the graph or by exact algebra, and a nonzero by ball arithmetic at a point.

    Parameters
    ----------
    system : System

    Returns
    -------
    RelativeOrder

    Examples
    --------
    >>> import hopsym as hs
    >>> result = hs.relative_order(hs.hopfield(4, relative_order=3))
    >>> result.orders, result.proved, result.paths
    ((3,), True, (('x3', 'x2', 'x1'),))
    >>> result.decoupling[0]
    gamma3*w12*w23*(1 - tanh(x2)**2)*(1 - tanh(x3)**2)
    """
    check_system(system)
    graph = dependence(system)
    found = {name: output_order(graph, name) for name in graph.outputs}
    return RelativeOrder(
        system,
        orders=tuple(output.order for output in found.values()),
        proved=not any(output.doubt for output in found.values()),
        bounds=tuple(output.bound for output in found.values()),
        evidence=Decoupling(graph, found),
    )


def _path(graph: Dependence, name: str, found: OutputOrder) -> tuple[str, ...]:
    path, sources = [], graph.read_by(graph.outputs[name])
    for distance in range(found.bound or 0, 0, -1):
        path.append(next(x for x in sources if graph.distance.get(x) == distance))
        sources = graph.reads[path[-1]]
    return tuple(state.name for state in reversed(path))


def _orders_text(orders: Iterable[int | None]) -> str:
    return listing(("none" if order is None else order for order in orders), most=16)
