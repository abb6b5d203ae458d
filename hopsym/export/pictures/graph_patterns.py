"""The zero patterns of a system too large to draw as a graph."""

from collections import defaultdict
from itertools import accumulate, pairwise

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from hopsym.export.pictures.graph_layout import COLOURS, HIGHLIGHT, groups
from hopsym.structure.graph.connectivity import path_edges

_MOST_MARKS = 40  # more would hide the entries beneath them


def draw_patterns(ax: Axes, graph: nx.MultiDiGraph) -> tuple[float, float]:
    """Set the patterns side by side, one for each kind of edge, with a row for each neuron.

    Return the size in inches that suits the drawing.
    """
    members = groups(graph)
    rows = {node: i for i, node in enumerate(n for nodes in members.values() for n in nodes)}
    group_of = dict(graph.nodes(data="group"))
    inputs = [node for node, role in graph.nodes(data="role") if role == "input"]
    edges = defaultdict(list)
    for source, target, data in graph.edges(data=True):
        if target in rows:
            edges[data["kind"]].append((source, target, data.get("matrix")))

    on_path, left, gap = path_edges(graph), 0.0, max(1, len(rows) // 16)
    ends = np.array(list(accumulate(map(len, members.values()))))
    ticks = {}
    for kind in (kind for kind in COLOURS if kind in edges):
        read = {group_of[source] for source, _, _ in edges[kind]}
        sources = [node for node in (*rows, *inputs) if group_of[node] in read]
        columns = {node: j for j, node in enumerate(sources)}
        pattern = np.zeros((len(rows), len(columns)))
        for source, target, _ in edges[kind]:
            pattern[rows[target], columns[source]] = 1
        cell = max(1, gap / len(columns))  # one input among many neurons would be too thin to see
        right = left + cell * len(columns)
        colours = ListedColormap(["0.95", COLOURS[kind]])
        ax.imshow(pattern, colours, vmin=0, vmax=1, extent=(left, right, len(rows), 0))
        marked = [(s, t) for s, t, _ in edges[kind] if (s, t) in on_path]
        marked = marked[:: 1 + len(marked) // _MOST_MARKS]
        x = [left + cell * (columns[source] + 0.5) for source, _ in marked]
        ax.scatter(
            x, [rows[t] + 0.5 for _, t in marked], 22, HIGHLIGHT, ec="black", lw=0.5, zorder=3
        )
        starts = [columns[b] for a, b in pairwise(sources) if group_of[a] != group_of[b]]
        ax.vlines(left + cell * np.array(starts), 0, len(rows), color="0.3", lw=0.6)
        ax.hlines(ends[:-1], left, right, color="0.3", lw=0.6)
        matrices = sorted({matrix for *_, matrix in edges[kind] if matrix})
        span = " … ".join(dict.fromkeys([sources[0], sources[-1]]))
        ticks[(left + right) / 2] = f"{', '.join(matrices) or kind}\n{span}"
        left = right + gap

    ax.set_xticks(list(ticks), list(ticks.values()))
    spans = [f"{group}\n{nodes[0]} … {nodes[-1]}" for group, nodes in members.items()]
    every = 1 + len(spans) // 10
    ax.set_yticks((ends - np.diff(ends, prepend=0) / 2)[::every], spans[::every])
    ax.set(xlim=(-0.5, max(left - gap, 0) + 0.5), ylim=(len(rows) + 0.5, -0.5), frame_on=False)
    ax.set_aspect("auto")
    ax.tick_params(length=0)
    return float(np.clip(1.5 + 4.6 * left / max(len(rows), 1), 7, 13)), 6.2
