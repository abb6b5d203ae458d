from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

import hopsym as hs
from hopsym.export.pictures.graph_layout import layout
from hopsym.export.pictures.graphs import draw_connectivity
from hopsym.export.pictures.saving import save_picture

SMALL = {
    "hopfield": lambda: hs.hopfield(4, relative_order=3),
    "hidden-layer": lambda: hs.hidden_layer(2, 3, inputs=["u", "v"]),
    "interconnected": lambda: hs.interconnected([1, 3, 2], measured=["p", "q"]),
    "locally-recurrent": lambda: hs.locally_recurrent([3, 2]),
    "equations": lambda: hs.equations({"x": "1"}),
}


@pytest.mark.parametrize("build", SMALL.values(), ids=SMALL)
def test_every_node_and_edge_is_drawn_and_no_nodes_overlap(build, tmp_path):
    system, figure = build(), Figure()
    graph, ax = hs.connectivity(system), figure.add_subplot()
    assert draw_connectivity(system, ax) is figure
    assert set(graph) <= {text.get_text() for text in ax.texts}
    arrows = [p for p in ax.patches if isinstance(p, FancyArrowPatch) and p.get_linewidth() < 5]
    assert len(arrows) == sum(source != target for source, target in graph.edges())
    assert all(np.hypot(*(a - b)) > 0.99 for a, b in combinations(layout(graph).values(), 2))
    save_picture(figure, tmp_path / "graph.png")


def test_a_large_network_is_drawn_as_the_patterns_of_its_matrices(tmp_path):
    system = hs.hopfield(26, relative_order=5)
    figure = draw_connectivity(system)
    (ax,) = figure.axes
    for image, name in zip(ax.images, ("B", "W", "Gamma"), strict=True):
        assert set(zip(*image.get_array().nonzero(), strict=True)) == set(
            system.matrix(name).todok()
        )
    assert "u → x5 → x4 → x3 → x2 → x1 → y" in ax.get_title()
    save_picture(figure, tmp_path / "graph.png")
