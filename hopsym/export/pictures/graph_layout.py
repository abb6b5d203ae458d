"""The colours of a connectivity graph, and where its nodes go."""

from collections import defaultdict
from collections.abc import Sequence

import networkx as nx
import numpy as np

COLOURS = {"linear": "#0072b2", "sigmoid": "#d55e00", "input": "#009e73", "nonlinear": "#aa4499"}
HIGHLIGHT = "#f5d949"
LETTER_WIDTH = 0.12

Places = dict[str, np.ndarray]
"""Each node's position, at least 1 away from any other."""


def groups(graph: nx.MultiDiGraph) -> dict[str, list[str]]:
    """List the members of each layer or sub-network."""
    members = defaultdict(list)
    for node, group in graph.nodes(data="group"):
        if group:
            members[group].append(node)
    return dict(members)


def layout(graph: nx.MultiDiGraph) -> Places:
    """Set layers in columns, a hidden layer above its states, and other neurons in rings.

    Inputs go on the left, and signals on the right.
    """
    members = list(groups(graph).values())
    places: Places = {}
    level = 0.0
    roles = [graph.nodes[nodes[0]]["role"] for nodes in members]
    if "state" not in roles:
        for k, layer in enumerate(members):
            places |= _line(layer, centre=(3 * k, 0), step=(0, -1))
    elif roles == ["state", "neuron"]:
        states, hidden = members
        places = _line(states, centre=(0, 0), step=(-1.7, 0))
        places |= _line(hidden, centre=(0, 2.4 + len(hidden) / 10), step=(1.1, 0))
        level = -1.6
    else:
        places = _rings(members)

    across = [x for x, y in places.values() if y == 0 or not level] or [0]
    gap = 1.5 + LETTER_WIDTH * max(map(len, graph))
    for role, x in (("input", min(across) - gap), ("signal", max(across) + gap)):
        nodes = [node for node, found in graph.nodes(data="role") if found == role]
        # A signal that reads a higher neuron goes higher, so that their edges do not cross.
        nodes.sort(key=lambda node: -sum(places[source][1] for source in graph.pred[node]))
        places |= _line(nodes, centre=(x, level and level - (len(nodes) - 1) / 2), step=(0, -1))
    return places


def _line(nodes: Sequence[str], centre: tuple[float, float], step: tuple[float, float]) -> Places:
    middle = (len(nodes) - 1) / 2
    return {node: np.add(centre, np.multiply(k - middle, step)) for k, node in enumerate(nodes)}


def _ring(nodes: Sequence[str], first: complex) -> np.ndarray:
    """Return points about 0, as complex numbers, with the first in the direction `first`."""
    count = len(nodes)
    spacing = max(1.1, 2.1 - count / 15, LETTER_WIDTH * max(map(len, nodes)) + 0.9)
    radius = spacing / (2 * np.sin(np.pi / count)) if count > 1 else 0
    return first * radius * np.exp(2j * np.pi * np.arange(count) / count)


def _rings(members: Sequence[Sequence[str]]) -> Places:
    """Put each sub-network's ring on a larger one, first neurons inwards or, for two, right."""
    count = len(members)
    if count == 1:
        points = _ring(members[0], first=1)
    else:
        room = 2 * max(np.abs(_ring(nodes, 1)).max() for nodes in members) + 2.2
        directions = np.exp(2j * np.pi * (0.25 - np.arange(count) / count))
        radius = room / (2 * np.sin(np.pi / count))
        rings = zip(directions, members, strict=True)
        points = np.concatenate([d * radius + _ring(n, -d if count > 2 else 1) for d, n in rings])
    nodes = [node for group in members for node in group]
    return {node: np.array([p.real, p.imag]) for node, p in zip(nodes, points, strict=True)}
