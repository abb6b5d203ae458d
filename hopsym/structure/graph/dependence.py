"""Which states read which, how far each is from the inputs, and the slopes along those edges."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

import sympy as sp

from hopsym.model.forms import LureForm
from hopsym.model.system import System
from hopsym.rigour.smoothness import breaks, jumps, restrictions
from hopsym.rigour.witness import SearchSpace
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.walk import substitute, symbols_in

Row = dict[sp.Symbol, sp.Expr]


def dependence(system: System) -> "Dependence":
    return _ByForm(system, system.lure) if system.lure else Dependence(system)


class Dependence:
    """A system's graph, with an edge j → i where the equation of state i reads j.

    A parameter whose value is 0 cuts its edges. Slopes keep parameters as symbols.
    """

    def __init__(self, system: System) -> None:
        self.system = system
        self.values = system.values
        self.variables = {*system.states, *system.inputs}
        self._zeros = {p: value for p, value in self.values.items() if value is sp.S.Zero}

    @cached_property
    def equations(self) -> Row:
        """Time has one too, since it runs on as an output is differentiated or shifted."""
        system = self.system
        equations = dict(zip(system.states, system.equations.dynamics, strict=True))
        if system.clock:
            equations[system.clock] = system.clock + system.dt if system.dt else sp.S.One
        return equations

    @cached_property
    def outputs(self) -> Row:
        return self.system.outputs

    @property
    def expressions(self) -> list[sp.Expr]:
        return [*self.equations.values(), *self.outputs.values()]

    @cached_property
    def reads(self) -> dict[sp.Symbol, list[sp.Symbol]]:
        return {state: self.read_by(rate) for state, rate in self.equations.items()}

    @cached_property
    def distance(self) -> dict[sp.Symbol, int]:
        """The fewest edges from a control input, for each variable that those reach."""
        readers = defaultdict(list)
        for state, sources in self.reads.items():
            for source in sources:
                readers[source].append(state)
        return _distances(self.system.controls, readers)

    @cached_property
    def region(self) -> SearchSpace:
        starts = {p.symbol: p.start for p in self.system.parameters if p.start is not None}
        return SearchSpace(
            self.values, restrictions(self.expressions), starts | dict(self.system.point)
        )

    @cached_property
    def breaks(self) -> list[sp.Expr]:
        """Where the system may go over from one analytic function to another."""
        return [] if self.system.network else breaks(self.valued(self.expressions), self.variables)

    def jumps(self, expressions: Iterable[sp.Expr]) -> set[sp.Symbol]:
        """Return the variables that may act on these through a jump, which no derivative shows."""
        found = jumps(self.valued(expressions), self.variables) if self.breaks else []
        return {variable for variable in symbols_in(found) if variable in self.variables}

    def read_by(self, expression: sp.Expr) -> list[sp.Symbol]:
        return [s for s in symbols_in(self.pruned([expression])) if s in self.variables]

    def slopes(self, state: sp.Symbol, wanted: Collection[sp.Symbol]) -> Row:
        return gradient(self.pruned([self.equations[state]])[0], wanted)

    def depths(self, expression: sp.Expr) -> dict[sp.Symbol, int]:
        """Count the fewest edges to `expression`, for each variable that reaches it."""
        return _distances(self.read_by(expression), self.reads)

    def pruned(self, expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
        return substitute(list(expressions), self._zeros) if self._zeros else list(expressions)

    def valued(self, expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
        return substitute(list(expressions), self.values) if self.values else list(expressions)


class _ByForm(Dependence):
    """The same for a Lur'e form, without building its equations."""

    def __init__(self, system: System, form: LureForm) -> None:
        super().__init__(system)
        self.form, states, neurons = form, system.states, range(form.C.rows)
        self.fed = self._rows(form.B, states, neurons)
        self.direct = self._joined(form.A, form.F, states)
        self.sensed = self._joined(form.C, form.G, neurons)
        self._neuron_slopes: dict[int, sp.Expr] = {}

    @cached_property
    def reads(self) -> dict[sp.Symbol, list[sp.Symbol]]:
        reads = {}
        for state in self.system.states:
            sources = dict(self.direct[state])
            for neuron in self.fed[state]:
                sources.update(self.sensed[neuron])
            reads[state] = list(sources)
        return reads

    @cached_property
    def region(self) -> SearchSpace:
        return SearchSpace(self.values, centre=dict(self.system.point))

    def slopes(self, state: sp.Symbol, wanted: Collection[sp.Symbol]) -> Row:
        terms = defaultdict(list, {v: [w] for v, w in self.direct[state].items() if v in wanted})
        for neuron, weight in self.fed[state].items():
            for v, inner in self.sensed[neuron].items():
                if v in wanted:
                    terms[v].append(sp.Mul(weight, inner, self._neuron_slope(neuron)))
        slopes = {variable: sp.Add(*parts) for variable, parts in terms.items()}
        for u in slopes.keys() & self._scaled.keys():
            slopes[u] *= gradient(self._scaled[u], {u})[u]
        return slopes

    def _neuron_slope(self, neuron: int) -> sp.Expr:
        if neuron not in self._neuron_slopes:
            terms = (weight * self._scaled.get(v, v) for v, weight in self.sensed[neuron].items())
            argument = sp.Add(*terms, self.form.d[neuron])
            self._neuron_slopes[neuron] = self.form.activation.slope(argument)
        return self._neuron_slopes[neuron]

    @cached_property
    def _scaled(self) -> Row:
        network = self.system.network
        assert network is not None
        return {u: network.dimensionless(u.name, u) for u in network.inputs}

    def _joined(
        self, by_state: sp.ImmutableMatrix, by_input: sp.ImmutableMatrix, rows: Collection
    ) -> dict:
        states = self._rows(by_state, rows, self.system.states)
        inputs = self._rows(by_input, rows, self.system.inputs)
        return {row: states[row] | inputs[row] for row in rows}

    def _rows(self, matrix: sp.ImmutableMatrix, rows: Iterable, columns: Iterable) -> dict:
        table: dict = {row: {} for row in rows}
        rows, columns, entries = list(table), list(columns), matrix.todok()
        for (i, j), entry in zip(entries, self.pruned(entries.values()), strict=True):
            if entry is not sp.S.Zero:
                table[rows[i]][columns[j]] = entry
        return table


def _distances(
    starts: Iterable[sp.Symbol], edges: Mapping[sp.Symbol, list[sp.Symbol]]
) -> dict[sp.Symbol, int]:
    """Search breadth first. Importing networkx for this would take longer than most analyses."""
    distances = dict.fromkeys(starts, 0)
    for node in (queue := list(distances)):
        for neighbour in edges.get(node, ()):
            if neighbour not in distances:
                distances[neighbour] = distances[node] + 1
                queue.append(neighbour)
    return distances
