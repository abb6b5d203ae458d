"""A picture of a system's connectivity: its graph or, when that is large, its zero pattern."""

from collections import defaultdict
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch, FancyBboxPatch, Patch, Rectangle

from hopsym.export.pictures.graph_layout import (
    COLOURS,
    HIGHLIGHT,
    LETTER_WIDTH,
    Places,
    groups,
    layout,
)
from hopsym.export.pictures.graph_patterns import draw_patterns
from hopsym.model.system import System
from hopsym.structure.graph.connectivity import connectivity, path_edges, shortest_paths

MOST_NEURONS = 25
_LARGEST_INCHES = 40
_RADIUS = 0.3  # of a node; neighbours are at least 1 apart


def draw_connectivity(system: System, ax: Axes | None = None) -> Figure:
    """Draw who reads whom, and mark a shortest path from the inputs to each output.

    Beyond 25 neurons, the patterns of the matrices are drawn instead.

    Parameters
    ----------
    system : System
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made, without pyplot.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import hopsym as hs
    >>> figure = hs.draw_connectivity(hs.hopfield(3, relative_order=2))
    >>> print(figure.axes[0].get_title())
    Hopfield network with 3 states, 1 input, 13 free weights
    shortest path: u → x2 → x1 → y
    """
    graph = connectivity(system)
    own_figure = ax is None
    ax = ax or Figure(layout="compressed").add_subplot()
    is_large = sum(map(len, groups(graph).values())) > MOST_NEURONS or len(graph) > 2 * MOST_NEURONS
    size = draw_patterns(ax, graph) if is_large else _draw_graph(ax, graph, layout(graph))
    paths = [_path_text(path) for path in shortest_paths(graph).values()]
    ax.set_title("\n".join([system.display.headline, *paths[:3]]), fontsize=11)

    kinds = {kind for *_, kind in graph.edges(data="kind")}
    keys: list[Artist] = [
        Line2D([], [], color=c, lw=2, label=k) for k, c in COLOURS.items() if k in kinds
    ]
    if paths:
        keys.append(Line2D([], [], color=HIGHLIGHT, lw=7, label="shortest path"))
    if system.disturbances and not is_large:
        keys.append(Rectangle((0, 0), 1, 1, fc="0.9", ec="black", ls="--", label="not set"))
    below = (0.5, -0.1 if is_large else 0)
    ax.legend(handles=keys, ncols=5, frameon=False, loc="upper center", bbox_to_anchor=below)
    figure = ax.figure.figure  # the whole one, if the axes are in a subfigure
    if own_figure:
        figure.set_size_inches(size)
    return figure


def _path_text(path: list[str]) -> str:
    return "shortest path: " + " → ".join([*path[:3], "…", *path[-3:]] if path[9:] else path)


def _draw_graph(ax: Axes, graph: nx.MultiDiGraph, places: Places) -> tuple[float, float]:
    """Return the size in inches that suits the drawing."""
    members = groups(graph)
    inner = [places[node] for nodes in members.values() for node in nodes]
    middle = np.mean(inner, axis=0) if inner else np.zeros(2)
    if len(members) > 1:
        for group, nodes in members.items():
            _draw_box(ax, group, np.array([places[node] for node in nodes]), middle[1])
    patches = {node: _draw_node(ax, graph, node, places[node]) for node in graph}

    on_path = path_edges(graph)
    faint = float(np.clip(40 / max(graph.number_of_edges(), 1), 0.25, 0.85))
    kinds: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for source, target, kind in graph.edges(data="kind"):
        kinds[source, target][kind] = None
    for (source, target), found in kinds.items():
        colours = [COLOURS[kind] for kind in found]
        if source == target:
            _draw_loops(ax, places[source], colours, below=places[source][1] < middle[1] - 0.1)
            continue
        ends = tuple(places[source]), tuple(places[target])
        clipped = {"patchA": patches[source], "patchB": patches[target], "mutation_scale": 12}
        bend = _bend(graph, places, source, target)
        styles: list[dict[str, Any]] = [
            {"connectionstyle": f"arc3,rad={bend + 0.12 * k}", "color": colour, "alpha": faint}
            for k, colour in enumerate(colours)
        ]
        if (source, target) in on_path:
            styles[0] |= {"alpha": 1, "lw": 1.6, "zorder": 2.5}
            styles.insert(0, styles[0] | {"color": HIGHLIGHT, "lw": 7, "arrowstyle": "-"})
        for style in styles:
            ax.add_artist(FancyArrowPatch(*ends, **{"arrowstyle": "-|>", **clipped, **style}))

    points = np.array(list(places.values()))
    margin = (max(1, LETTER_WIDTH * max(map(len, graph)) / 2 + 0.3), 1.1)
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    if any(delay != 0 for _, delay in graph.nodes(data="dead_time", default=0)):
        low[0] -= 1
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()
    width, height = np.minimum(0.72 * (high - low), _LARGEST_INCHES)
    return max(width, 7), height + 1.1


def _draw_node(ax: Axes, graph: nx.MultiDiGraph, node: str, place: np.ndarray) -> Patch | None:
    is_neuron = graph.nodes[node]["role"] in ("state", "neuron")
    box = {
        "boxstyle": "circle,pad=0.35" if is_neuron and len(node) < 5 else "round,pad=0.4",
        "fc": "white" if is_neuron else "0.9",
        "lw": 2 if node in graph.graph["outputs"].values() else 1,
        "ls": "--" if "disturbance" in graph.nodes[node] else "-",
    }
    label = ax.text(place[0], place[1], node, ha="center", va="center", size=9, bbox=box, zorder=4)
    if (delay := graph.nodes[node].get("dead_time", 0)) != 0:  # on the left, where no edge runs
        late = "dead time\n" + ("to be fitted" if delay is None else f"{delay:.3g}")
        beside: dict[str, Any] = {"xycoords": label, "textcoords": "offset points"}
        ax.annotate(late, (0, 0.5), (-8, 0), ha="right", va="center", size=8, **beside)
    return label.get_bbox_patch()


def _draw_loops(ax: Axes, place: np.ndarray, colours: list[str], *, below: bool) -> None:
    for k, colour in enumerate(colours):
        offset = (0.55 * (2 * k + 1 - len(colours)), -0.9 if below else 0.9)
        centre = place + _RADIUS * np.array(offset)
        ax.add_patch(Circle(centre, 0.5 * _RADIUS, fill=False, ec=colour, zorder=3))


def _bend(graph: nx.MultiDiGraph, places: Places, source: str, target: str) -> float:
    """Bend an edge just enough to clear its reverse, and the nodes that lie in its way."""
    start, end = places[source], places[target]
    others = np.reshape([p for node, p in places.items() if node not in (source, target)], (-1, 2))
    along = np.linspace(0, 1, 25)[:, None]
    sideways = 2 * along * (1 - along) * (end - start)[::-1] * (1, -1)

    def clearance(bend: float) -> float:
        curve = start + along * (end - start) + bend * sideways
        return np.linalg.norm(curve[:, None] - others, axis=2).min(initial=1.4 * _RADIUS)

    one_way = not graph.has_edge(target, source)
    bends = (0, 0.1, -0.1, 0.2, -0.2, 0.35, -0.35) if one_way else (0.12, 0.22, 0.35)
    return max(bends, key=clearance)


def _draw_box(ax: Axes, title: str, points: np.ndarray, middle: float) -> None:
    low, high = points.min(axis=0), points.max(axis=0)
    size = high - low
    ax.add_patch(FancyBboxPatch(tuple(low), size[0], size[1], "round,pad=0.6", fc="0.96", ec="0.8"))
    height = low[1] - 0.8 if high[1] < middle else high[1] + 0.78  # away from most edges
    ax.text((low[0] + high[0]) / 2, height, title, ha="center", va="center", color="0.35")
