from itertools import product

import numpy as np
import pytest

import hopsym as hs
from analysis.stability_networks import KINDS, abscissa, random_loop
from hopsym.certificates.check.recheck import recheck


def test_one_neuron_has_its_textbook_rate_and_gain_in_the_units_of_the_log():
    system = hs.hopfield(1, matrices={"B": [300], "W": [[100]], "Gamma": [[50]]})
    system = system.with_scaling({"u": (7, 1e-3), "y": (-2, 40)})
    result = hs.stability(system, rate=True, gain=True)
    assert 0.995 * 200 < result.rate.value <= 200
    assert 1e4 <= result.gain.value < 1.005e4

    record = result.to_dict()
    assert recheck(system, record)
    assert not recheck(system, record | {"rate": record["rate"] | {"value": 201}})
    assert not recheck(system, record | {"gain": record["gain"] | {"value": 9990}})


@pytest.mark.parametrize("kind", KINDS)
def test_the_bounds_hold_at_every_vertex_and_are_near_the_worst(kind):
    loop = random_loop(kind, 4, np.random.default_rng(2)).times(0.3)
    result = hs.stability(loop.system(), rate=True, gain=True)
    vertices = loop.A + loop.B * np.array(list(product((0, 1), repeat=4)))[:, None, :] @ loop.C
    shifts = 1j * np.append(0, np.logspace(-2, 2, 60))[:, None, None, None] * np.eye(4)
    gain = np.abs(np.linalg.inv(shifts - vertices)[..., 0, :] @ loop.F).max()
    rate = -abscissa(vertices).max()
    assert 0.8 * rate < result.rate.value <= rate
    assert gain <= result.gain.value < 1.2 * gain


def test_a_network_that_is_only_stable_gets_no_rate_or_gain():
    spiral = hs.hopfield(2, matrices={"B": [1, 1], "W": [[0, 6], [-6, 0]], "Gamma": [[1], [0]]})
    result = hs.stability(spiral, rate=True, gain=True)
    assert result.rate.value is None and result.gain.value is None
    assert "proof of contraction" in str(result.gain)


@pytest.mark.parametrize("link", [1e-3, 1e-6])
def test_the_gain_is_found_through_a_weak_link(link):
    """Two unit lags in series, as a fit makes them to keep a neuron on its linear part."""
    matrices = {"B": [1, 1], "W": [[0, link], [0, 0]], "Gamma": [0, 1]}
    assert (
        link <= hs.stability(hs.hopfield(2, matrices=matrices), gain=True).gain.value < 1.03 * link
    )
