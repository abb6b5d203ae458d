"""Whether a network's matrices give the relative orders that its spec asks for.

The shortest paths from the inputs bound an order from below, and give it exactly unless they
cancel. The graph alone rules that out in the usual designs, so that loading a spec stays quick.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy as sp

from hopsym.errors import InputError, counted, listing
from hopsym.model.lure import LureNetwork
from hopsym.model.system import System
from hopsym.structure.links import Link, links, wiring
from hopsym.symbolic.walk import symbols_in


class _Routes(NamedTuple):
    """The shortest paths from the inputs to one state."""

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
    assert isinstance(network, LureNetwork) and network.relative_order is not None
    graph = _Graph(system, network)
    heads = [network.states[network.measured_states[k]].name for k in network.output_positions]
    faults, analysis = [], None
    for k, (head, asked) in enumerate(zip(heads, network.relative_order, strict=True)):
        name, routes = network.output_names[k], graph.routes(head)
        order = routes.length
        if order is not None and not graph.cannot_cancel(routes, head):
            from hopsym.structure.relative_order import relative_order  # slow to import

            analysis = analysis or relative_order(system)
            order = analysis.orders[k]
            if not analysis.proved:
                faults.append(
                    f"the order of {name} cannot be proved, since paths through "
                    f"{_places(routes.links)} may cancel. Change them, or leave out relative_order."
                )
                continue
        if order != asked:
            faults.append(graph.explain(name, head, routes, order, asked))
    if faults:
        raise InputError("\n".join(faults))


class _Graph:
    """The links of a network that are not 0 at its known values."""

    def __init__(self, system: System, network: LureNetwork) -> None:
        self.network = network
        self.inputs = {u.name for u in network.inputs}
        self.states = {x.name: i for i, x in enumerate(network.states)}
        written = list(links(network))
        self.into: dict[str, list[Link]] = defaultdict(list)
        for link, entry in zip(written, system.valued(k.entry for k in written), strict=True):
            if entry is not sp.S.Zero:
                self.into[link.target].append(link._replace(entry=entry))
        entries = [entry for _, matrix in network.matrices for entry in matrix.todok().values()]
        uses = Counter(entry for entry in entries if entry.is_Symbol)
        tied = symbols_in(entry for entry in entries if entry.args)
        self.independent = {weight for weight, count in uses.items() if count == 1} - set(tied)

    def routes(self, head: str) -> _Routes:
        """Search back from `head`, one integration at a time. Hidden neurons take none."""
        seen, frontier = {head}, [head]
        found: list[Link] = []
        for length in range(1, len(self.states) + 1):
            step = [k for state in frontier for k in self.into[state] if k.source not in seen]
            if driven := [k for k in step if k.source in self.inputs]:
                reached = self.inputs.copy()
                onward = []
                for link in (*driven, *reversed(found)):
                    if link.source in reached:
                        reached.add(link.target)
                        onward.append(link)
                return _Routes(length, onward)
            neurons = dict.fromkeys(k.source for k in step if k.source not in self.states)
            step += [k for neuron in neurons for k in self.into[neuron] if k.source not in seen]
            frontier = list(dict.fromkeys(k.source for k in step if k.source in self.states))
            seen.update(k.source for k in step)
            found += step
        return _Routes(None, [])

    def cannot_cancel(self, routes: _Routes, head: str) -> bool:
        """Say whether there is just one path, or one whose weights are free and used only there.

        In the second case, no other path has that product of weights in its gain.
        """
        one_path = len({link.target for link in routes.links}) == len(routes.links)
        factors = (f for link in routes.links for f in sp.Mul.make_args(link.entry))
        if one_path and all(factor.is_Rational or factor.is_Symbol for factor in factors):
            return True
        reached = self.inputs.copy()
        for link in routes.links:
            if link.source in reached and link.entry in self.independent:
                reached.add(link.target)
        return head in reached

    def explain(self, name: str, head: str, routes: _Routes, order: int | None, asked: int) -> str:
        found = f"{name} has order {order}, not {asked}."
        if order is None:
            found = f"no input reaches {name}, so its order is not {asked}."
        if asked > len(self.states):
            return f"{found} That is impossible with {counted(len(self.states), 'state')}."
        if order != routes.length:
            return f"{found} The shortest paths cancel; they use {_places(routes.links)}."
        if order is not None:
            path = _one_path(routes.links, head)
            nodes = " -> ".join([path[0].source, *(link.target for link in path)])
            found += f" The input reaches it by {nodes}, through {_places(path)}."
        try:
            depths = dict(zip(self.states, self.network.chains.depths, strict=True))
        except InputError:  # no chain to compare with
            return found
        if order is not None and order < asked:
            return f"{found} A chain of that order has 0 at {_places(self._shortcuts(depths))}."
        return f"{found} A chain of that order needs {self._missing_link(depths, head)}."

    def _depth(self, depths: Mapping[str, int], node: str) -> int:
        """Extend the chain's depths to inputs, and to neurons by the least depth that they read."""
        if node in depths or node in self.inputs:
            return depths.get(node, 0)
        return min((depths[link.source] for link in self.into[node]), default=len(depths))

    def _shortcuts(self, depths: Mapping[str, int]) -> list[Link]:
        into_states = (link for state in self.states for link in self.into[state])
        return [k for k in into_states if self._depth(depths, k.source) < depths[k.target] - 1]

    def _missing_link(self, depths: Mapping[str, int], head: str) -> str:
        """Follow the chain back from `head`, and name an entry that would carry it on."""
        target = head
        while depths[target] > 1:
            sources = [link.source for link in self.into[target]]
            sources += [k.source for s in sources if s not in depths for k in self.into[s]]
            if not (onward := [s for s in sources if depths.get(s) == depths[target] - 1]):
                break
            target = onward[0]
        row = self.states[target]
        below = [state for state in self.states if depths[state] == depths[target] - 1]
        wanted = self.inputs if depths[target] == 1 else below
        joins = wiring(self.network)
        places = [
            f"{slot.name}[{row + 1}, {j + 1}]"
            for slot in self.network.slots()
            if slot.name in ("W", "K", "Gamma", "F") and slot.free_columns
            for j in slot.free_columns(row)
            if joins[slot.name].sources[j] in wanted
        ]
        if places:
            return f"a weight at {' or '.join(places[:3])}"
        column = self.states[below[0]]
        return f"a hidden neuron k with weights at C[{row + 1}, k] and D[k, {column + 1}]"


def _one_path(routes: Sequence[Link], head: str) -> list[Link]:
    into = {link.target: link for link in routes}
    path = [into[head]]
    while path[-1].source in into:
        path.append(into[path[-1].source])
    return path[::-1]


def _places(entries: Sequence[Link]) -> str:
    return listing(link.place for link in entries)
