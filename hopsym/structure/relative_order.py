"""Relative order: how often each output is differentiated before an input appears."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp

from hopsym.errors import counted, listing
from hopsym.model.display import matrix_latex
from hopsym.model.lure import LureNetwork
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.rigour.ranks import Rank
from hopsym.rigour.verdicts import Verdict
from hopsym.structure.decoupling import Decoupling
from hopsym.structure.dependence import Dependence, dependence
from hopsym.structure.order_text import explain, fits, orders_text, summary_printer, written
from hopsym.structure.orders import OutputOrder, output_order
from hopsym.structure.point import OperatingPoint, operating_point
from hopsym.structure.regularity import is_defined_at
from hopsym.symbolic.latex import latex_name
from hopsym.symbolic.printer import LatexPrinter


@dataclass(frozen=True, repr=False)
class RelativeOrder(Result):
    """Keeps apart the graph's `bounds`, the generic `orders` and `defined_at_point`.

    Parameters with values count at those values, and free ones are generic. What is costly is
    worked out when it is first asked for.
    """

    system: System
    orders: tuple[int | None, ...]
    """One for each output, away from `singular`. None where the input never arrives."""
    proved: bool
    """Whether each gain that was called zero or nonzero is proved so. If not, see `doubts`."""
    bounds: tuple[int | None, ...]
    """The lengths of the shortest paths. An order exceeds its bound where paths cancel."""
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
            return False if self.rank.proved or len(self.orders) > len(self.system.inputs) else None
        if isinstance(self.system.network, LureNetwork) and self.singular == ():
            return True
        return is_defined_at(self.evidence, self.point)

    @property
    def is_full(self) -> bool:
        """Whether the orders add up to the number of states, which leaves no zero dynamics."""
        return sum(filter(None, self.orders)) == len(self.system.states)

    def obstacle(self, *, square: bool = False) -> str:
        """Say why feedback cannot set each output's r-th derivative near the point, if so."""
        outputs, inputs = len(self.orders), len(self.system.inputs)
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

    def meets(self, orders: Sequence[int]) -> tuple[Verdict, str]:
        """Judge a design: are these the orders, and do they hold at the point? Also say why not."""
        if not self.proved:
            return "unknown", "the order is not proved"
        if self.orders != tuple(orders):
            return "refuted", f"it is {orders_text(self.orders)}"
        defined = [self.defined_at_point]
        if len(orders) > len(self.system.inputs):  # no vector order can exist, so take each alone
            graph, found = self.evidence.graph, self.evidence.orders
            defined = [is_defined_at(Decoupling(graph, {y: found[y]}), self.point) for y in found]
        elif self.rank.proved and self.rank.value < len(orders):
            return "refuted", "the decoupling matrix is singular everywhere"
        if all(defined):
            return "proved", ""
        if False in defined:
            return "refuted", "it is not defined at the point"
        return "unknown", "it is not known to be defined at the point"

    def __str__(self) -> str:
        return explain(self)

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
        }

    def latex_rows(self) -> list[tuple[str, str]]:
        rows = [
            (rf"r({latex_name(name)})", r"\infty" if found.order is None else str(found.order))
            for name, found in self.evidence.orders.items()
        ]
        matrix = self.decoupling
        if matrix is not None and len(matrix) and fits(*matrix):
            show = summary_printer(self.system, LatexPrinter)
            gain = show(matrix[0]) if len(matrix) == 1 else matrix_latex(matrix, show)
            rows.append((r"\text{gain}", gain))
        return rows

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

    Examples
    --------
    >>> import hopsym as hs
    >>> result = relative_order(hs.hopfield(4, relative_order=3))
    >>> result.orders, result.proved, result.paths
    ((3,), True, (('x3', 'x2', 'x1'),))
    >>> result.decoupling[0]
    gamma3*w12*w23*(1 - tanh(x2)**2)*(1 - tanh(x3)**2)
    """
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
