"""A system as a graph of who reads whom."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import networkx as nx
import sympy as sp

from hopsym.model.network import LinkKind, Network
from hopsym.model.system import System, check_system
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.names import unused
from hopsym.symbolic.walk import symbols_in


def connectivity(system: System) -> nx.MultiDiGraph:
    """Return a graph with an edge j -> i for each way in which i reads j.

    Nodes are names. Their `role` is "input", "state", "neuron" (a hidden or a filtering one) or
    "signal", and `group` names the layer or sub-network of a state or neuron. The graph's
    `outputs` and `measured` map each signal's name to its node. An input may be marked as a
    `disturbance`, or have a `dead_time`.

    An edge's `kind` is "linear", "sigmoid", "input" or, in equations only, "nonlinear". Its
    `weight` is the factor on the source or its sigmoid, with known values written in; for a
    nonlinear term it is the derivative. A network's weights are dimensionless, and its edges
    also name their `matrix`. A filter is a loop on its neuron for each `delay`.

    Parameters
    ----------
    system : System

    Returns
    -------
    networkx.MultiDiGraph

    Examples
    --------
    >>> import networkx as nx
    >>> import hopsym as hs
    >>> graph = hs.connectivity(hs.hopfield(3, relative_order=3))
    >>> [(edge["kind"], edge["weight"]) for edge in graph["x1"]["x1"].values()]
    [('linear', -b1), ('sigmoid', w11)]
    >>> nx.shortest_path(graph, "u", "y")
    ['u', 'x3', 'x2', 'x1', 'y']
    """
    check_system(system)
    graph = nx.MultiDiGraph(kind=system.kind)
    graph.add_nodes_from((u.name for u in system.inputs), role="input")
    graph.add_nodes_from((u.name for u in system.disturbances), disturbance=True)
    graph.add_nodes_from((name, {"dead_time": delay}) for name, delay in system.delays.items())
    if system.network:
        _add_network(graph, system.network)
    else:
        _add_equations(graph, system)
    edges = list(graph.edges(keys=True, data=True))
    weights = system.valued(data["weight"] for *_, data in edges)
    for (*edge, data), weight in zip(edges, weights, strict=True):
        data["weight"] = weight
        if weight is sp.S.Zero:
            graph.remove_edge(*edge)
    return graph


def shortest_paths(graph: nx.MultiDiGraph) -> dict[str, list[str]]:
    """Find for each output a path from an input through the fewest states, where there is one.

    That number of states is a lower bound on the relative order: paths can cancel.
    """
    roles = dict(graph.nodes(data="role"))
    inputs = [
        node
        for node, role in roles.items()
        if role == "input" and "disturbance" not in graph.nodes[node]
    ]
    if not inputs:
        return {}
    _, paths = nx.multi_source_dijkstra(
        graph, inputs, weight=lambda _source, target, _edges: int(roles[target] == "state")
    )
    return {name: paths[node] for name, node in graph.graph["outputs"].items() if node in paths}


def path_edges(graph: nx.MultiDiGraph) -> set[tuple[str, str]]:
    return {step for path in shortest_paths(graph).values() for step in pairwise(path)}


def _add_network(graph: nx.MultiDiGraph, network: Network) -> None:
    for group, role, members in network.groups():
        graph.add_nodes_from(members, role=role, group=group)
    signals = network.signal_nodes
    graph.add_nodes_from(signals, role="signal")
    for link in network.links():
        details = {"matrix": link.matrix, "delay": link.delay}
        known = {key: value for key, value in details.items() if value}
        weight = link.entry if link.factor is sp.S.One else link.factor * link.entry
        graph.add_edge(link.source, link.target, kind=link.kind, weight=weight, **known)
    outputs = (signals[position] for position in network.output_positions)
    graph.graph["measured"] = dict(zip(network.measured_names, signals, strict=True))
    graph.graph["outputs"] = dict(zip(network.output_names, outputs, strict=True))


def _add_equations(graph: nx.MultiDiGraph, system: System) -> None:
    graph.add_nodes_from((x.name for x in system.states), role="state", group="states")
    variables = {*system.states, *system.inputs}
    rows = dict(zip((x.name for x in system.states), system.equations.dynamics, strict=True))
    nodes = {}
    for name, signal in system.signals.items():
        if signal in variables and signal.name == name:
            nodes[name] = name
        else:
            nodes[name] = unused(name, graph)
            graph.add_node(nodes[name], role="signal")
            rows[nodes[name]] = signal
    graph.graph["outputs"] = {name: nodes[name] for name in system.outputs}
    graph.graph["measured"] = {name: nodes[name] for name in system.measured}

    for target, row in rows.items():
        terms = defaultdict(list)
        for term in sp.Add.make_args(row):
            for source, kind, weight in _readings(term, variables):
                is_input = graph.nodes[source.name]["role"] == "input"
                terms[source.name, "input" if is_input else kind].append(weight)
        for (source, label), weights in terms.items():
            graph.add_edge(source, target, kind=label, weight=sp.Add(*weights))


def _readings(
    term: sp.Expr, variables: set[sp.Symbol]
) -> Iterator[tuple[sp.Symbol, LinkKind, sp.Expr]]:
    for source, slope in gradient(term, variables).items():
        if variables.isdisjoint(symbols_in([slope])):
            yield source, "linear", slope
        elif variables.isdisjoint(symbols_in([factor := term / sp.tanh(source)])):
            yield source, "sigmoid", factor
        else:
            yield source, "nonlinear", slope
