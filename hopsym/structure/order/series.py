"""The system linearised along one trajectory, in balls: high derivatives in polynomial time."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

import sympy as sp
from flint import arb, arb_series

from hopsym.rigour.balls import enclose, enclose_smooth
from hopsym.rigour.series import NotAnalytic, expand, truncation
from hopsym.rigour.smoothness import may_jump
from hopsym.rigour.witness import Point
from hopsym.structure.graph.dependence import Dependence
from hopsym.symbolic.calculus import gradient

BallRow = dict[sp.Symbol, arb]
Number = TypeVar("Number", arb, arb_series)
Sparse = dict[Any, dict[Any, Number]]

SERIES_EFFORT = 3_000_000  # edges of the graph, times the square of the number of terms


class Flow:
    """Follows the trajectory from a point. Raises `NotAnalytic` if that starts on a kink.

    The input changes as it goes, since a constant one may hide states that others reveal.
    """

    def __init__(self, graph: Dependence) -> None:
        self.graph, self.system = graph, graph.system
        self.states, self.rates = list(graph.equations), list(graph.equations.values())
        self.inputs = [u for u in self.system.inputs if u != self.system.clock]
        self.slopes: Sparse = {x: graph.slopes(x, graph.variables) for x in self.states}
        self.slopes |= {name: gradient(h, graph.variables) for name, h in graph.outputs.items()}
        self.entries = [entry for row in self.slopes.values() for entry in row.values()]

    def differentials(self, point: Point, output: str, count: int) -> list[BallRow]:
        """Return the slopes of y, y', ... (`count` of them) by the initial states and inputs.

        The slopes by the inputs are the gains, as long as the earlier gains vanish.
        """
        if self.system.dt:
            steps = list(islice(self._steps(point), count))
            rows = []
            for k, step in enumerate(steps):
                row = step[output]
                for earlier in reversed(steps[:k]):
                    row = row_times(self.by_states(row), earlier)
                rows.append(row)
            return rows
        with truncation(count):
            slopes = self._series(point, count)
            series = [slopes[output]]
            for _ in range(count - 1):
                row = self.by_states(series[-1])
                series.append(_plus_rate(row_times(row, slopes), row, 1))
        return [_start(row) for row in series]

    def directions(self, point: Point, count: int) -> list[BallRow]:
        """Return the directions in which the inputs move the state: g, [f, g], and so on."""
        if self.system.dt:
            found: list[BallRow] = []
            for step in islice(self._steps(point), count):
                columns = self._columns(step)
                found = [row_times(v, columns) for v in found] + [
                    columns[u] for u in self.system.controls
                ]
            return found
        with truncation(count):
            columns = self._columns(self._series(point, count))
            series = [columns[u] for u in self.system.controls]
            for k in range((count - 1) * len(series)):
                series.append(_plus_rate(row_times(series[k], columns), series[k], -1))
        return [_start(vector) for vector in series]

    def _steps(self, point: Point) -> Iterator[Sparse]:
        now: Any = point
        for k in range(1, len(self.rates) + 2):
            self._refuse_cuts(now)
            yield self._filled(enclose_smooth(self.entries, now))
            states = dict(zip(self.states, enclose(self.rates, now), strict=True))
            inputs = {u: point[u] * (1 + _wobble(j, k)) for j, u in enumerate(self.inputs)}
            now = ChainMap(states | inputs, point)  # type: ignore[arg-type]

    def _series(self, point: Point, count: int) -> Sparse:
        """Solve for the trajectory's Taylor series, one term at a time, and expand the slopes."""
        self._refuse_cuts(point)
        curves = {x: arb_series([point[x]]) for x in self.states}
        for j, u in enumerate(self.inputs):
            curves[u] = arb_series([point[u], *(_wobble(j, k) for k in range(1, count))])
        for _ in range(count - 1):
            for x, rate in zip(self.states, expand(self.rates, curves, point), strict=True):
                curves[x] = point[x] + rate.integral()
        return self._filled(expand(self.entries, curves, point))

    def _refuse_cuts(self, point: Point) -> None:
        if may_jump(self.graph.breaks, self.graph.variables, point):
            raise NotAnalytic

    def _filled(self, values: Sequence[Number]) -> Sparse:
        entries = iter(values)
        return {key: {j: next(entries) for j in row} for key, row in self.slopes.items()}

    def _columns(self, slopes: Sparse) -> Sparse:
        columns: Sparse = {variable: {} for variable in self.graph.variables}
        for x in self.system.states:
            for variable, slope in slopes[x].items():
                columns[variable][x] = slope
        return columns

    def by_states(self, row: Mapping[sp.Symbol, Number]) -> dict[sp.Symbol, Number]:
        return {x: value for x, value in row.items() if x in self.graph.reads}


def _wobble(input_index: int, step: int) -> arb:
    return arb(step * step * (input_index + 2)).sin().mid() / 4


def row_times(row: Mapping[Any, Number], matrix: Sparse) -> dict[Any, Number]:
    product: dict[Any, Number] = {}
    for key, weight in row.items():
        for column, entry in matrix[key].items():
            product[column] = weight * entry + product.get(column, 0)
    return product


def _plus_rate(total: dict, vector: Mapping[sp.Symbol, arb_series], sign: int) -> dict:
    return total | {x: sign * value.derivative() + total.get(x, 0) for x, value in vector.items()}


def _start(series: Mapping[sp.Symbol, arb_series]) -> BallRow:
    return {key: value[0] if value.prec > 0 else arb.nan() for key, value in series.items()}
