import numpy as np
import pytest
from matplotlib.figure import Figure

import hopsym as hs
from hopsym.export.pictures.phase_portraits import draw_portrait, draw_stability


@pytest.mark.parametrize("size", [1, 2, 3])
def test_each_region_is_drawn_on_its_boundary_and_within_the_frame(size):
    W = np.diag([2.0, 0.5, 0.5][:size]) + 0.2 * np.eye(size, k=1)
    system = hs.hopfield(size, matrices={"B": [1] * size, "W": W, "Gamma": [[1]] * size})
    result = hs.stability(system, region=True)
    axes = draw_stability(Figure().add_subplot(), system, result)
    drawn = [patch for patch in axes.patches if patch.get_zorder() == 3]
    assert len(drawn) == 2
    for patch, region in zip(drawn, result.regions, strict=True):
        outline = patch.get_patch_transform().transform(patch.get_path().vertices)[:, :size]
        z = outline - list(region.centre.values())[:2]
        assert np.allclose((z @ region.P[:2, :2] * z).sum(axis=1), 1, atol=1e-3)
        assert axes.get_xlim()[0] < outline[:, 0].min() < outline[:, 0].max() < axes.get_xlim()[1]


def test_a_discrete_portrait_follows_the_map_at_the_given_input():
    system = hs.equations({"a": "a/2 + u", "s": "-s/2"}, dt=1)
    axes = draw_portrait(Figure().add_subplot(), system, [(-3, 3), (-3, 3)], inputs=[1])
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("a", "s")
    assert axes.lines and all(np.allclose(line.get_xydata()[-1], [2, 0]) for line in axes.lines)
