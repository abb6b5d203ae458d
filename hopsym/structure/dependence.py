"""Which states read which, how far each is from the inputs, and the slopes along those edges."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

import sympy as sp

from hopsym.model.lure import LureNetwork
from hopsym.model.system import System
from hopsym.rigour.smoothness import breaks, jumps, restrictions
from hopsym.rigour.witness import Region
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.walk import substitute, symbols_in

Row = dict[sp.Symbol, sp.Expr]


def dependence(system: System) -> "Dependence":
    return (_ByMatrices if isinstance(system.network, LureNetwork) else Dependence)(system)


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
        return dict(zip(self.system.states, self.system.equations.dynamics, strict=True))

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
        """The fewest edges from an input, for each variable that the inputs reach."""
        readers = defaultdict(list)
        for state, sources in self.reads.items():
            for source in sources:
                readers[source].append(state)
        distance = dict.fromkeys(self.system.inputs, 0)
        for source in (queue := list(distance)):
            for state in readers[source]:
                if state not in distance:
                    distance[state] = distance[source] + 1
                    queue.append(state)
        return distance

    @cached_property
    def region(self) -> Region:
        starts = {p.symbol: p.start for p in self.system.parameters if p.start is not None}
        return Region(self.values, restrictions(self.expressions), starts | dict(self.system.point))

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
        depths = dict.fromkeys(self.read_by(expression), 0)
        for state in (queue := list(depths)):
            for source in self.reads.get(state, ()):
                if source not in depths:
                    depths[source] = depths[state] + 1
                    queue.append(source)
        return depths

    def pruned(self, expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
        return substitute(list(expressions), self._zeros) if self._zeros else list(expressions)

    def valued(self, expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
        return substitute(list(expressions), self.values) if self.values else list(expressions)


class _ByMatrices(Dependence):
    """The same for a network, without building its equations."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        assert isinstance(system.network, LureNetwork)
        self.network = network = system.network
        form, states = network.lure, system.states
        self.linear = self._rows(form.linear, states, states)
        self.fed = self._rows(form.from_neurons, states, range(form.bias.rows))
        self.sensed = self._rows(form.to_neurons, range(form.bias.rows), states)
        self.driven = self._rows(form.from_inputs, states, system.inputs)
        self._neuron_slopes: dict[int, sp.Expr] = {}

    @cached_property
    def outputs(self) -> Row:
        network = self.network
        return {
            name: network.in_log_units(
                network.measured_names[k], network.states[network.measured_states[k]]
            )
            for name, k in zip(network.output_names, network.output_positions, strict=True)
        }

    @cached_property
    def reads(self) -> dict[sp.Symbol, list[sp.Symbol]]:
        reads = {}
        for state in self.system.states:
            sources = self.linear[state] | self.driven[state]
            for neuron in self.fed[state]:
                sources.update(self.sensed[neuron])
            reads[state] = list(sources)
        return reads

    @cached_property
    def region(self) -> Region:
        return Region(self.values, centre=dict(self.system.point))

    def slopes(self, state: sp.Symbol, wanted: Collection[sp.Symbol]) -> Row:
        terms = defaultdict(list, {x: [w] for x, w in self.linear[state].items() if x in wanted})
        for u, weight in self.driven[state].items():
            if u in wanted:
                terms[u].append(weight * gradient(self.network.dimensionless(u.name, u), {u})[u])
        for neuron, weight in self.fed[state].items():
            for x, inner in self.sensed[neuron].items():
                if x in wanted:
                    terms[x].append(sp.Mul(weight, inner, self._neuron_slope(neuron)))
        return {variable: sp.Add(*parts) for variable, parts in terms.items()}

    def _neuron_slope(self, neuron: int) -> sp.Expr:
        if neuron not in self._neuron_slopes:
            terms = (weight * x for x, weight in self.sensed[neuron].items())
            z = sp.Add(*terms, self.network.lure.bias[neuron])
            logistic = self.network.activation == "logistic"
            slope = sp.exp(-z) / (1 + sp.exp(-z)) ** 2 if logistic else 1 - sp.tanh(z) ** 2
            self._neuron_slopes[neuron] = slope
        return self._neuron_slopes[neuron]

    def _rows(self, matrix: sp.ImmutableMatrix, rows: Iterable, columns: Iterable) -> dict:
        table: dict = {row: {} for row in rows}
        rows, columns, entries = list(table), list(columns), matrix.todok()
        for (i, j), entry in zip(entries, self.pruned(entries.values()), strict=True):
            if entry is not sp.S.Zero:
                table[rows[i]][columns[j]] = entry
        return table
