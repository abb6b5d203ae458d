"""Models that the first release fitted to examples/manipulator. Never write them again."""

from pathlib import Path

import numpy as np
import pytest

import hopsym as hs

MODELS = Path(__file__).with_name("format-1")
ROWS = np.arange(41)
LOG = {"t": ROWS / 20, "torque": 8 * np.sin(ROWS / 5)}
# At every tenth row, from the printed equations under scipy's solve_ivp.
ANGLES = {
    "equations": [0.1, 0.21988478, 0.25802902, -0.25444918, -0.13236891],
    "hopfield": [0.13700809, 0.86273914, 0.44305524, -0.34648044, -0.19516028],
    "hidden-layer": [0.08715322, 0.17891202, 0.25251431, -0.24662583, -0.12945937],
    "interconnected": [0.031751, 0.29444914, 0.28985899, -0.26394053, -0.14156646],
    "locally-recurrent": [0.01800784, 0.15476963, 0.26593543, -0.23955357, -0.13090426],
}


@pytest.mark.parametrize("kind", ANGLES)
def test_a_model_in_format_1_gives_its_recorded_response(kind):
    model = hs.load(MODELS / f"{kind}.toml")
    run = hs.simulate(model, LOG, initial_state=np.linspace(0.1, 0.2, len(model.states)))
    assert model.kind == kind
    assert run["angle"][::10] == pytest.approx(ANGLES[kind], abs=1e-5)


def test_a_fitted_model_opens_though_a_weight_of_its_chain_came_to_rest_at_0(tmp_path):
    model = hs.load(MODELS / "hopfield.toml").with_values({"gamma2": 0})
    hs.save(model, tmp_path / "model.toml")
    assert hs.load(tmp_path / "model.toml") == model


@pytest.mark.parametrize(
    ("system", "first", "last"),
    [
        (hs.hopfield(10, inputs=["u", "v"]), "b1", "gamma10_2"),
        (hs.hopfield(2, feedback="full", inputs=["b1"]), "b1_", "gamma2"),
        (hs.hidden_layer(1, 10, matrices={"A": [1], "F": [1]}), "c1_1", "e10"),
        (hs.interconnected([9, 1], matrices={"B": [1] * 10, "Gamma": [1] * 10}), "w1_1", "k10_1"),
        (hs.locally_recurrent([10], inputs=["u", "v"]), "w1_1_1", "c1_10"),
    ],
)
def test_values_are_stored_under_the_same_names_in_larger_networks(system, first, last):
    names = [weight.name for weight in system.free_parameters]
    assert (names[0], names[-1]) == (first, last)
