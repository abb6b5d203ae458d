"""Whether a network's matrices give the relative orders that its spec asks for.

The shortest paths from the inputs bound an order from below, and give it exactly unless they
cancel. The graph alone rules that out in the usual designs, so that loading a spec stays quick.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import sympy as sp

from hopsym.errors import InputError, counted, listing
from hopsym.model.forms import LURE_BLOCKS
from hopsym.model.lure import LureNetwork
from hopsym.model.network import Link, Network
from hopsym.model.system import System
from hopsym.structure.graph.dependence import dependence
from hopsym.symbolic.walk import symbols_in


class _Routes(NamedTuple):
    """The shortest paths from the inputs to one measured signal."""

    signal: str
    length: int | None
    """The number of states on each; None if there is no path."""
    links: list[Link]
    """Those on the paths, each after the links into its source."""


def check_design(system: System) -> None:
    """Raise an `InputError`, naming the entries at fault, unless each order is as asked.

    Examples
    --------
    >>> import hopsym as hs
    >>> hs.hopfield(2, relative_order=2, matrices={"Gamma": [0.5, 1]})
    Traceback (most recent call last):
    ...
    hopsym.errors.InputError: relative_order: y has order 1, not 2. The input reaches it by \
u -> x1, through Gamma[1, 1]. A chain of that order has 0 at Gamma[1, 1].
    """
    network = system.network
    assert network is not None and network.relative_order is not None
    wiring, faults = _Links(system, network), []
    for k, asked in enumerate(network.relative_order):
        name, routes = network.output_names[k], wiring.routes(k)
        order = routes.length
        if order is not None and not wiring.cannot_cancel(routes):
            from hopsym.structure.order.search import output_order  # slow to import

            found = output_order(wiring.graph, name)
            order = found.order
            if found.doubt:
                faults.append(
                    f"the order of {name} cannot be proved, since paths through "
                    f"{_places(routes.links)} may cancel. Change them, or leave out relative_order."
                )
                continue
        if order != asked:
            faults.append(wiring.explain(name, routes, order, asked))
    if faults:
        raise InputError("\n".join(faults))


class _Links:
    """The entries behind the edges of a network's graph, as far as they are not 0."""

    def __init__(self, system: System, network: Network) -> None:
        self.network, self.graph = network, dependence(system)
        self.inputs = {u.name for u in system.controls}
        self.states = {x.name: i for i, x in enumerate(network.states)}
        written = list(network.links())
        self.into: dict[str, list[Link]] = defaultdict(list)
        for link, entry in zip(written, system.valued(k.entry for k in written), strict=True):
            if entry is not sp.S.Zero:
                self.into[link.target].append(link._replace(entry=entry))
        uses = Counter(entry for entry in network.entries if entry.is_Symbol)
        tied = symbols_in(entry for entry in network.entries if entry.args)
        self.independent = {weight for weight, count in uses.items() if count == 1} - set(tied)

    def routes(self, output: int) -> _Routes:
        """Go back along the links that lead nearer to the inputs."""
        signal = self.network.signal_nodes[self.network.output_positions[output]]
        distance = partial(self._level, {v.name: d for v, d in self.graph.distance.items()})
        if distance(signal) == math.inf:
            return _Routes(signal, None, [])
        found, seen = [], {signal}
        for node in (queue := [signal]):
            wanted = distance(node) - 1 if node in self.states else distance(node)
            for link in reversed(self.into[node]):
                if distance(link.source) == wanted:
                    found.append(link)
                    if link.source not in seen:
                        seen.add(link.source)
                        queue.append(link.source)
        found.sort(key=lambda k: (distance(k.target), k.target not in self.states), reverse=True)
        return _Routes(signal, int(distance(signal)), found[::-1])

    def cannot_cancel(self, routes: _Routes) -> bool:
        """Say whether there is just one path, or one whose weights are free and used only there.

        In the second case, no other path has that product of weights in its gain.
        """
        one_path = len({link.target for link in routes.links}) == len(routes.links)
        factors = (f for link in routes.links for f in sp.Mul.make_args(link.entry))
        if one_path and all(factor.is_Rational or factor.is_Symbol for factor in factors):
            return True
        reached = self.inputs.copy()
        for link in routes.links:
            if link.source in reached and (link.entry in self.independent or not link.matrix):
                reached.add(link.target)
        return routes.signal in reached

    def explain(self, name: str, routes: _Routes, order: int | None, asked: int) -> str:
        found = f"{name} has order {order}, not {asked}."
        if order is None:
            found = f"no input reaches {name}, so its order is not {asked}."
        if asked > len(self.states):
            return f"{found} That is impossible with {counted(len(self.states), 'state')}."
        if order != routes.length:
            return f"{found} The shortest paths cancel; they use {_places(routes.links)}."
        if order is not None:
            path = [link for link in _one_path(routes, self.states) if link.matrix]
            nodes = " -> ".join([path[0].source, *(link.target for link in path)])
            found += f" The input reaches it by {nodes}, through {_places(path)}."
        try:
            depths = dict(zip(self.states, self.network.depths, strict=True))
        except InputError:  # no chain to compare with
            return found
        if not self.graph.system.classical:
            return found
        if order is not None and order < asked:
            return f"{found} A chain of that order has 0 at {_places(self._shortcuts(depths))}."
        return f"{found} A chain of that order needs {self._missing_link(depths, routes.signal)}."

    def _level(self, levels: Mapping[str, int], node: str) -> float:
        """Extend the states' levels to inputs, and to other nodes by the least that they read."""
        if node in self.inputs:
            return 0
        if node in self.states:
            return levels.get(node, math.inf)
        return min((self._level(levels, k.source) for k in self.into[node]), default=math.inf)

    def _shortcuts(self, depths: Mapping[str, int]) -> list[Link]:
        into_states = (link for state in self.states for link in self.into[state])
        return [k for k in into_states if self._level(depths, k.source) < depths[k.target] - 1]

    def _missing_link(self, depths: Mapping[str, int], signal: str) -> str:
        """Follow the chain back from `signal`, and name an entry that would carry it on."""
        target = self.into[signal][0].source
        while depths[target] > 1:
            sources = [link.source for link in self.into[target]]
            sources += [k.source for s in sources if s not in depths for k in self.into[s]]
            if not (onward := [s for s in sources if depths.get(s) == depths[target] - 1]):
                break
            target = onward[0]
        row = self.states[target]
        below = [state for state in self.states if depths[state] == depths[target] - 1]
        wanted = self.inputs if depths[target] == 1 else below
        network = self.network
        assert isinstance(network, LureNetwork)
        places = [
            f"{slot.name}[{row + 1}, {j + 1}]"
            for slot in network.slots()
            if LURE_BLOCKS[slot.block][0] == "x" and not slot.diagonal
            for j in slot.free_in(row)
            if network.sources(slot)[j] in wanted
        ]
        if places:
            return f"a weight at {' or '.join(places[:3])}"
        names = {slot.block: slot.name for slot in network.slots()}
        if not (below and names.keys() >= {"B", "C"}):
            return f"a link into {target}"
        ends = f"{names['B']}[{row + 1}, k] and {names['C']}[k, {self.states[below[0]] + 1}]"
        return f"a hidden neuron k with weights at {ends}"


def _one_path(routes: _Routes, states: Mapping[str, int]) -> list[Link]:
    """Prefer a direct link to one through a neuron, and then the first."""
    neurons = {link.target for link in routes.links if link.target not in states}
    ranked = sorted(routes.links, key=lambda k: (k.source in neurons, k.column), reverse=True)
    into = {link.target: link for link in ranked}
    path = [into[routes.signal]]
    while path[-1].source in into:
        path.append(into[path[-1].source])
    return path[::-1]


def _places(entries: Sequence[Link]) -> str:
    return listing(link.place for link in entries if link.matrix)
