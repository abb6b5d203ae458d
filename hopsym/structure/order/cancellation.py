"""The gains of higher derivatives, once the shortest paths have cancelled.

The differential ω of a derivative of the output moves on as ω J + dω/dt, and its gain is ω ∂F/∂u.
While earlier gains vanish, ω may be reduced by earlier differentials and divided by any factor,
which the gain then carries instead. That keeps ω short: along a chain it stays a unit vector.
"""

from collections import defaultdict
from collections.abc import Iterator

import sympy as sp

from hopsym.rigour.algebra import BUDGET, ONE, Algebra, Factored
from hopsym.rigour.balls import enclose, excludes_zero
from hopsym.rigour.identities import proves_zero
from hopsym.rigour.ranks import Components, primitive, reduced
from hopsym.structure.graph.dependence import Dependence, Row
from hopsym.structure.order.gains import Gain, SparseBlock
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.walk import substitute


def later_gains(graph: Dependence, output: sp.Expr, first: int) -> Iterator[tuple[int, Gain]]:
    """Yield each order from `first` to the number of states, with its gain if earlier ones vanish.

    Raises `OutOfReach` when the budget for algebra is spent.
    """
    differentials, states = _Differentials(graph, output), len(graph.system.states)
    excess = 1
    while first <= states:
        last = min(first + excess, states)
        yield from differentials.gains(first, last)
        first, excess = last + 1, 4 * excess


class _Differentials:
    def __init__(self, graph: Dependence, output: sp.Expr) -> None:
        self.graph = graph
        states = [x for x in graph.depths(output) if x in graph.reads]
        self.output, *rates = graph.valued([output, *(graph.equations[x] for x in states)])
        self.rates = dict(zip(states, rates, strict=True))
        self.discrete = bool(graph.system.dt)
        shifts = min(len(states), 8) if self.discrete else 0
        self.algebra = Algebra([self.output, *rates], 3 * BUDGET, room=1 + shifts)
        self.jacobian: dict[sp.Symbol, Row] = {}

    def gains(self, first: int, last: int) -> Iterator[tuple[int, Gain]]:
        """Follow only the components from which the inputs are near enough to matter by `last`."""
        algebra, graph = self.algebra, self.graph
        following = {x: algebra.read(d) for x, d in gradient(self.output, graph.distance).items()}
        factors: list[Factored] = []
        earlier: dict[sp.Symbol, Components] = {}
        for order in range(last + 1):
            if order >= first:
                yield order, self._gain(factors, following)
            if order == last:
                return
            near = {x for x, distance in graph.distance.items() if 0 < distance <= last - order}
            earlier = {p: _within(old, near) for p, old in earlier.items() if p in near}
            vector = reduced(algebra, _within(following, near), earlier)
            factor, vector = primitive(algebra, self._without_hidden_zeros(vector))
            factors.append(factor)
            written = {x: algebra.write(value) for x, value in vector.items()}
            # Dividing by a function of the state would put poles where the gain has none.
            pivots = [x for x in vector if not vector[x].powers]
            if pivots:
                earlier[max(pivots, key=graph.distance.__getitem__)] = vector
            following = self._moved(written, last - order - 1)

    def _without_hidden_zeros(self, vector: Components) -> Components:
        """Drop components that vanish by an identity, since they would open paths that are shut."""
        written = list(map(self.algebra.write, vector.values()))
        values = enclose(written, self.graph.region.sample())
        hidden = (
            not excludes_zero(v) and proves_zero(e) for e, v in zip(written, values, strict=True)
        )
        return {
            x: value
            for (x, value), is_zero in zip(vector.items(), hidden, strict=True)
            if not is_zero
        }

    def _moved(self, differential: Row, reach: int) -> Components:
        """Return the next differential, by the inputs and the states within `reach` of them."""
        read, distance = self.algebra.read, self.graph.distance
        terms: dict[sp.Symbol, list[Factored]] = defaultdict(list)
        for x, entry in differential.items():
            if self.discrete:
                entry = substitute([entry], self.rates)[0]
            elif distance[x] <= reach:
                slopes = gradient(entry, self.rates).items()
                terms[x] += [read(slope).times(read(self.rates[y])) for y, slope in slopes]
            if x not in self.jacobian:
                self.jacobian[x] = gradient(self.rates[x], distance)
            for y, slope in self.jacobian[x].items():
                if distance[y] <= reach:
                    terms[y].append(read(entry).times(read(slope)))
        return {y: self.algebra.add(*parts) for y, parts in terms.items()}

    def _gain(self, factors: list[Factored], following: Components) -> Gain:
        algebra = self.algebra
        row = {
            u: algebra.factorise(following[u])
            for u in self.graph.system.controls
            if following.get(u)
        }
        if not row:
            return Gain(self.graph, [{}])
        common, row = primitive(algebra, row)
        if self.discrete:  # each factor has its own shift
            row = {u: value.times(common) for u, value in row.items()}
        else:
            factors = [ONE.times(*factors, common)]
        blocks: list[SparseBlock] = [{None: {None: algebra.write(factor)}} for factor in factors]
        return Gain(self.graph, [*blocks, {None: {u: algebra.write(v) for u, v in row.items()}}])


def _within(vector: Components, states: set[sp.Symbol]) -> Components:
    return {x: value for x, value in vector.items() if x in states}
