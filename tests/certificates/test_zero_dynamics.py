import numpy as np
import pytest

import hopsym as hs
from hopsym.certificates.check.recheck import recheck
from hopsym.certificates.zero_dynamics import zero_dynamics_stability


def chain(w23, **keys):
    """Holding x1 leaves x3' = -x3 - w23 tanh(x3) + constant."""
    W = [[0, 0.5, 0], [0, 0, w23], [0, 0, 0]]
    return hs.hopfield(3, matrices={"B": [1, 1, 1], "W": W, "Gamma": [[0], [1], [1]]}, **keys)


@pytest.mark.parametrize(
    ("w23", "verdict"), [(5, "proved"), (-0.999, "proved"), (-1.001, "refuted")]
)
def test_a_stable_network_may_have_either_kind_of_zero_dynamics(w23, verdict):
    system = chain(w23)
    assert hs.stability(system).contracting.verdict == "proved"
    assert zero_dynamics_stability(system).verdict == verdict


def test_the_certificate_is_one_for_the_remaining_network():
    zero = hs.zero_dynamics(chain(5, point={"u": 0.3}))
    assert recheck(zero.system, zero_dynamics_stability(zero).to_dict())


def test_only_the_held_output_counts_against_them():
    """With y held, x2' = -x2 + 2 tanh(x2) + y, which has one equilibrium once y is large."""

    def held_at(u):
        matrices = {"B": [1, 1], "W": [[0, -2], [0, 0]], "Gamma": [[1], [1]]}
        return hs.hopfield(2, matrices=matrices, point={"u": u})

    assert hs.zero_dynamics(held_at(1.7)).minimum_phase == "proved"
    assert zero_dynamics_stability(held_at(1.7)).verdict == "refuted"
    assert zero_dynamics_stability(held_at(9)).verdict == "unknown"


def test_a_linear_plant_is_judged_by_its_zeros():
    for zero, verdict in [(-2, "proved"), (2, "refuted"), (0, "refuted")]:
        plant = hs.equations({"a": "s", "s": "-a - s + u"}, outputs={"y": f"s - ({zero})*a"})
        assert zero_dynamics_stability(plant).verdict == verdict


def test_a_hidden_layer_of_relative_order_one_settles_where_it_is_proved_to():
    design, random = hs.hidden_layer(3, 4), np.random.default_rng(1)
    weights = {p.name: 0.4 * random.normal() for p in design.parameters}
    system = design.with_values(weights | {"a1": 1, "a2": 1, "a3": 2, "f1": 1})
    assert zero_dynamics_stability(system).verdict == "proved"
    rates, x = hs.to_numpy(system).dynamics, random.normal(size=(20, 3)) * [0, 10, 10]
    for _ in range(300):
        x += 0.1 * rates(x, -rates(x, [0])[:, :1])
    assert np.ptp(x, axis=0).max() < 1e-6


def test_free_weights_are_named():
    assert "b1" in zero_dynamics_stability(hs.hopfield(3, relative_order=2)).reason


def test_free_weights_that_drop_out_do_not_hinder_a_proof():
    matrices = {"B": ["*", 1], "W": [["*", "*"], [0, 0.5]], "Gamma": [1, 0]}
    assert zero_dynamics_stability(hs.hopfield(2, matrices=matrices)).verdict == "proved"


def test_a_large_free_network_is_answered_without_its_closed_form(monkeypatch):
    zero = hs.zero_dynamics(hs.hopfield(20))
    monkeypatch.delattr(type(zero), "system")
    assert "b1" in zero_dynamics_stability(zero).reason


def test_a_second_branch_beyond_a_jump_prevents_a_proof():
    """The output rests at x = 0 and at x = 6, and z settles at either."""
    plant = hs.equations({"x": "u", "z": "-z + x"}, outputs={"y": "x - 3*sign(x - 2) - 3"})
    assert zero_dynamics_stability(plant).verdict == "unknown"
