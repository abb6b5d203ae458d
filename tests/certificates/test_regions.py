from collections import Counter

import numpy as np
import pytest

import hopsym as hs
from hopsym.certificates.check.recheck import recheck


@pytest.fixture(scope="module")
def memory():
    matrices = {"B": [1, 1], "W": [[2, 0.5], [-0.5, 2]], "Gamma": [[1], [1]]}
    system = hs.hopfield(2, matrices=matrices)
    return system, hs.stability(system, region=True)


def test_all_nine_equilibria_of_a_two_neuron_memory_are_found(memory):
    found = Counter(equilibrium.locally_stable for equilibrium in memory[1].equilibria)
    assert found == {"proved": 4, "refuted": 5}


def test_the_flow_points_inwards_throughout_each_region(memory):
    system, result = memory
    random = np.random.default_rng(0)
    assert len(result.regions) == 4
    for region in result.regions:
        z = random.normal(size=(2000, 2))
        z *= (random.random(2000) ** 0.2 / np.sqrt((z @ region.P * z).sum(axis=1)))[:, None]
        rates = hs.to_numpy(system).dynamics(list(region.centre.values()) + z, [0])
        assert (z @ region.P * rates).sum(axis=1).max() < 0
        assert np.pi * region.semi_axes.prod() > 0.5


def test_one_neuron_gets_nearly_its_whole_basin():
    system = hs.hopfield(1, matrices={"B": [1], "W": [[2]], "Gamma": [[1]]})
    for region in hs.stability(system, region=True).regions:
        assert 0.97 < region.semi_axes[0] / abs(region.centre["x1"]) < 1


def test_an_enlarged_or_moved_region_is_rejected(memory):
    system, result = memory
    record = result.to_dict()
    region, certificate = record["regions"][0], record["regions"][0]["certificate"]
    enlarged = certificate | {name: (np.array(certificate[name]) / 4).tolist() for name in "PT"}
    widened = enlarged | {"radii": [2 * radius for radius in certificate["radii"]]}
    moved = {name: value + 1e-3 for name, value in region["centre"].items()}
    assert recheck(system, record)
    for change in ({"certificate": enlarged}, {"certificate": widened}, {"centre": moved}):
        assert not recheck(system, record | {"regions": [region | change]})
