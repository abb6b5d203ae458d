"""Inputs that are measured but not set."""

import numpy as np
import pytest

import hopsym as hs

DYNAMICS = {"level": "flow - level + feed", "flow": "valve - 2*flow"}
KEYS = {"inputs": ["feed", "valve"], "outputs": {"level": "level"}, "measured": ["level", "flow"]}
TANK = hs.equations(DYNAMICS, disturbances=["feed"], **KEYS)


def test_the_order_is_that_of_the_inputs_that_are_set():
    assert hs.relative_order(hs.equations(DYNAMICS, **KEYS)).orders == (1,)
    order = hs.relative_order(TANK)
    assert (order.orders, order.decoupling.tolist(), order.proved) == ((2,), [[1]], True)
    unset = hs.equations(DYNAMICS, disturbances=["valve", "feed"], **KEYS)
    assert hs.relative_order(unset).orders == (None,)


def test_a_disturbance_drives_the_zero_dynamics():
    """Holding x at 0 takes u = -z - d, which leaves z' = -3 z - d."""
    system = hs.equations(
        {"x": "u + z + d", "z": "u - 2*z"}, inputs=["d", "u"], disturbances=["d"], measured=["x"]
    )
    zeros, (d, u), z = hs.zero_dynamics(system), system.inputs, system.states[1]
    assert zeros.eigenvalues == (-3,) and zeros.input == {u: -z - d}
    assert zeros.system.dynamics[0] == -3 * z - d


@pytest.mark.parametrize(
    ("build", "sizes"), [(hs.lure, (3, 4)), (hs.hopfield, (3,)), (hs.hidden_layer, (3, 2))]
)
def test_a_designed_order_leaves_a_disturbance_free_to_come_sooner(build, sizes, tmp_path):
    network = build(*sizes, inputs=["d", "u"], disturbances=["d"], relative_order=3)
    assert hs.relative_order(network).orders == (3,)
    assert network.dynamics[0].has(network.inputs[0])
    hs.save(network, tmp_path / "network.toml")
    assert hs.load(tmp_path / "network.toml").to_dict()["disturbances"] == ["d"]


def test_a_law_reads_a_disturbance_and_cancels_it():
    law = hs.linearizing_controller(TANK, poles=[-1, -1], integral=False)
    assert list(law.law) == ["valve"]
    resting = {"feed": 3, "level": 0, "flow": -3, "valve": -6}
    plant = hs.equations(DYNAMICS, disturbances=["feed"], point=resting, **KEYS)
    loop = hs.closed_loop(law, plant, target=1)
    assert loop["level"] == pytest.approx(1 - (1 + loop.time) * np.exp(-loop.time), abs=1e-7)


def test_a_law_cannot_set_a_disturbance():
    with pytest.raises(hs.InputError, match="'feed'"):
        hs.linearizing_controller(TANK, limits={"feed": (0, 1)})
    with pytest.raises(hs.InputError, match="'valve'"):
        plant = hs.equations(DYNAMICS, disturbances=["valve"], **KEYS)
        hs.closed_loop(hs.linearizing_controller(TANK), plant)


def test_a_disturbance_is_named_in_print_and_in_the_graph():
    assert "Measured but not set: feed" in str(TANK)
    assert "Measured but not set: feed" in hs.to_latex(TANK)
    assert dict(hs.connectivity(TANK).nodes(data="disturbance"))["feed"]
    assert "shortest path: valve → flow" in hs.draw_connectivity(TANK).axes[0].get_title()
