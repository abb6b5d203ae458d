"""Relative order: how often each output is differentiated before an input appears."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import sympy as sp
from flint import arb

from hopsym.errors import counted, listing
from hopsym.model.display import matrix_latex, matrix_text, printer_for
from hopsym.model.lure import LureNetwork
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.rigour.algebra import length
from hopsym.rigour.ranks import Rank
from hopsym.rigour.witness import Point, Region
from hopsym.structure.decoupling import Decoupling
from hopsym.structure.dependence import Dependence, dependence
from hopsym.structure.orders import OutputOrder, output_order
from hopsym.structure.point import OperatingPoint, operating_point
from hopsym.structure.smoothness import is_smooth
from hopsym.symbolic.latex import latex_name
from hopsym.symbolic.printer import LatexPrinter, TextPrinter

LONGEST_SHOWN = 120  # nodes of an expression in a summary
_NEARBY = arb(0, 1e-200)


@dataclass(frozen=True, repr=False)
class RelativeOrder(Result):
    """Three answers, kept apart: the graph's `bounds`, the generic `orders`, and `defined_at_point`.

    Parameters with values count at those values, and free ones are generic. What is costly is
    worked out when it is first asked for.
    """

    system: System
    orders: tuple[int | None, ...]
    """One for each output, at almost every state. None where the input never arrives."""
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
        return self.evidence.rank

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
            return False
        if isinstance(self.system.network, LureNetwork):
            if self.singular == ():
                return True
            if not (self.point.is_equilibrium or self.system.point) and self._has_free_weights:
                return None  # the equilibrium depends on them
        # Widened, so that a gain that jumps at the point shows both of its values.
        box = {variable: value + _NEARBY for variable, value in self.point.box.items()}
        if self.evidence.is_regular_on(box):
            return True if self._is_smooth_on(box) else None
        return False if self.evidence.is_singular_at(self.point.values) else None

    def __str__(self) -> str:
        show = printer_for(self.system, TextPrinter, valued=self.system.network is not None)
        orders = listing(("none" if order is None else order for order in self.orders), most=16)
        lines = [f"Relative order: {orders} ({'proved' if self.proved else 'numerical evidence'})"]
        lines += map(self._explain, self.evidence.orders.items(), self.paths)
        if (matrix := self.decoupling) is not None and any(matrix):
            if length(*matrix.todok().values()) > LONGEST_SHOWN * min(len(matrix), 4):
                lines.append("  The gain is too long to show here; the JSON has it in full.")
            elif len(matrix) == 1:
                lines.append(f"  gain = {show(matrix[0])}")
            else:
                lines.append(matrix_text("gains", matrix, show))
        if self.conditions:
            lines.append(
                f"  It needs {listing(_brief(c, show) for c in self.conditions)} to be nonzero."
            )
        return "\n".join(
            [*lines, f"  {self._where(show)}"] if any(o is not None for o in self.orders) else lines
        )

    def to_dict(self) -> dict[str, Any]:
        write = printer_for(self.system, TextPrinter, digits=None)

        def written(expressions: Any) -> list[str] | None:
            return None if expressions is None else list(map(write, expressions))

        matrix = self.decoupling
        return {
            "orders": list(self.orders),
            "proved": self.proved,
            "defined_at_point": self.defined_at_point,
            "decoupling": None if matrix is None else list(map(written, matrix.tolist())),
            "rank": self.rank.value,
            "rank_proved": self.rank.proved,
            "bounds": list(self.bounds),
            "paths": list(map(list, self.paths)),
            "conditions": written(self.conditions),
            "singular": written(self.singular),
            "doubts": self.doubts,
        }

    def latex_rows(self) -> list[tuple[str, str]]:
        rows = [
            (rf"r({latex_name(name)})", r"\infty" if found.order is None else str(found.order))
            for name, found in self.evidence.orders.items()
        ]
        matrix = self.decoupling
        if matrix is not None and length(*matrix) <= 4 * LONGEST_SHOWN and len(matrix):
            show = printer_for(self.system, LatexPrinter, valued=self.system.network is not None)
            gain = show(matrix[0]) if len(matrix) == 1 else matrix_latex(matrix, show)
            rows.append((r"\text{gain}", gain))
        return rows

    @property
    def _has_free_weights(self) -> bool:
        return len(self.evidence.graph.values) < len(self.system.parameters)

    def _vanishing(self, *, varying: bool) -> tuple[sp.Expr, ...] | None:
        factors, graph = self.evidence.vanishing, self.evidence.graph
        if factors is None:
            return None
        return tuple(factor for factor in factors if bool(graph.read_by(factor)) == varying)

    def _is_smooth_on(self, box: Point) -> bool:
        """Check that each equation can be differentiated as often as the chain to the input asks."""
        graph = self.evidence.graph
        if self.system.network:
            return True
        demands = []
        for output, order in zip(graph.outputs.values(), self.orders, strict=True):
            assert order is not None
            demands.append((order, output))
            depths = graph.depths(output).items()
            demands += [
                (order - 1 - k, graph.equations[x])
                for x, k in depths
                if k < order and x in graph.reads
            ]
        demands.sort(key=lambda demand: demand[0])

        def doubts(sample: Any) -> list[sp.Expr] | None:
            sample.update(box)
            for times, group in groupby(demands, key=lambda demand: demand[0]):
                if not is_smooth([e for _, e in group], graph.variables, sample, times):
                    return []
            return None

        return Region(graph.values, centre=graph.region.centre).witness(doubts) is not None

    def _explain(self, output: tuple[str, OutputOrder], path: tuple[str, ...]) -> str:
        name, found = output
        if found.bound is None:
            return f"  No path leads from an input to {name}."
        graph = self.evidence.graph
        first = (
            graph.reads[next(x for x in graph.reads if x.name == path[0])]
            if path
            else graph.read_by(graph.outputs[name])
        )
        steps = [next(u.name for u in self.system.inputs if u in first), *path]
        steps += [name] * (steps[-1] != name)
        route = " -> ".join(steps if len(steps) < 12 else [*steps[:4], "...", *steps[-4:]])
        if found.order == found.bound:
            text = f"The input reaches {name} by {route}" + ", directly" * (found.order == 0)
        else:
            unit = "step" if self.system.dt else "derivative"
            arrival = (
                "never appears"
                if found.order is None
                else f"appears after {counted(found.order, unit)}"
            )
            text = f"The shortest paths, such as {route}, cancel: the input {arrival}"
        return f"  {text}." + f" Not proved: {found.doubt}." * bool(found.doubt)

    def _where(self, show: TextPrinter) -> str:
        outputs, (rank, proved) = len(self.orders), self.rank
        if rank < outputs:
            return (
                f"The gains have rank {rank}{'' if proved else ' (numerical evidence)'} for "
                f"{counted(outputs, 'output')}, so there is no vector relative order."
            )
        if self.singular == () and self.defined_at_point:
            return "It is defined at the point, and singular nowhere."
        here = {True: "It is defined", False: "It is NOT defined", None: "It may not be defined"}
        zeros = " or ".join(f"{_brief(factor, show)} = 0" for factor in (self.singular or ())[:4])
        more = ", among others" * (len(self.singular or ()) > 4)
        where = f" It is singular where {zeros}{more}." if zeros else ""
        return f"{here[self.defined_at_point]} at the point.{where}"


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


def _brief(expression: sp.Expr, show: TextPrinter) -> str:
    return show(expression) if length(expression) <= LONGEST_SHOWN // 2 else "a long sum"
