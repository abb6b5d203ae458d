import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

import hopsym as hs
from hopsym.certificates.published import published_tests
from hopsym.certificates.published_norms import norm_sum, reduce_network, stabilise

HIDDEN_POLES = {"a1": [[0, -8]], "b1": [[1, 0]], "slope1": [1], "a2": [[0, 0]], "w2": [[0.25]]}


def random_matrices(seed, first, second, order, size=1.0):
    normal = np.random.default_rng(seed).normal
    shapes = {"b1": (first, order), "slope1": (first, 1), "w2": (second, first)}
    matrices = {name: normal(size=shape) for name, shape in shapes.items()}
    return matrices | {
        "a1": normal(0, size, (first, order)),
        "a2": normal(0, size, (second, order)),
    }


def test_the_recorded_results_are_reproduced(shared):
    cases = json.loads((shared / "cases/stability.json").read_text())["patan_nets"]
    assert cases
    for case in cases:
        matrices = dict(case["net"], slope1=[1])
        nu, order = matrices.pop("nu"), len(matrices["a1"][0])
        result = published_tests(
            hs.locally_recurrent([1, 1], filter_order=order, nu=nu, matrices=matrices)
        )
        np.testing.assert_allclose(result.reduced, [case["calA"], case["calW"]], atol=1e-12)
        assert norm_sum(result.reduced) == pytest.approx(case["norm2_sum"])
        recorded = dict(case["published_test_says_stable"])
        recorded |= {"norm_2": recorded.pop("norm_13"), "theorem_9": recorded["lmi_34"]}
        for name, passes in recorded.items():
            test = result.tests[name]
            assert test.passes is passes, (case["id"], name)
            assert bool(test.disagreement) == (passes != case["truly_stable"])


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 3), st.integers(1, 4))
def test_the_reduction_is_the_printed_one(seed, first, second, order):
    m = random_matrices(seed, first, second, order)
    m["slope1"][0] *= seed % 2  # a dead neuron leaves Psi short of full rank
    A1, A2 = (
        block_diag(*(np.vstack([-a, 0.7 * np.eye(order)[:-1]]) for a in m[name]))
        for name in ("a1", "a2")
    )
    Psi = np.diag(m["slope1"][:, 0]) @ block_diag(*m["b1"])
    reduced = reduce_network(m, nu=0.7)
    expected = block_diag(Psi @ A1 @ np.linalg.pinv(Psi), A2)
    np.testing.assert_allclose(reduced.A, expected, atol=1e-9)
    np.testing.assert_array_equal(reduced.W[first:, :first], np.kron(m["w2"], np.eye(order, 1)))


def test_lmi_34_agrees_with_theorem_9():
    outcomes = set()
    for seed in range(6):
        network = hs.locally_recurrent([3, 2], matrices=random_matrices(seed, 3, 2, 2, size=0.4))
        tests = published_tests(network).tests
        assert tests["lmi_34"].passes == tests["theorem_9"].passes
        outcomes.add(tests["lmi_34"].passes)
    assert outcomes == {True, False}


def test_a_false_certificate_cannot_be_taken_for_a_verdict():
    result = published_tests(hs.locally_recurrent([1, 1], nu=0.5, matrices=HIDDEN_POLES))
    assert all(test.passes for test in result.tests.values())
    assert str(result).count("but the exact test shows that the network is unstable") == 7
    assert "proved" not in json.dumps(result.to_dict())
    for answer in (result, result.tests["lmi_34"]):
        assert not hasattr(answer, "verdict")
        with pytest.raises(TypeError, match="no verdict"):
            bool(answer)


def test_large_lmis_are_not_attempted():
    network = hs.locally_recurrent([41, 10], matrices=random_matrices(0, 41, 10, 2))
    assert published_tests(network).tests["lmi_34"].passes is None


@pytest.mark.parametrize(("layers", "words"), [([2, 2], "numbers in a1"), ([2], "two layers")])
def test_other_networks_are_refused(layers, words):
    with pytest.raises(hs.InputError, match=words):
        published_tests(hs.locally_recurrent(layers))


@given(st.integers(0, 999), st.sampled_from([1, 2, np.inf]))
def test_stabilising_gives_what_the_printed_loop_gives(seed, norm):
    matrices = random_matrices(seed, 3, 2, 2, size=0.1)
    matrices["w2"] *= 0.01 if seed % 4 == 0 else 1
    A, W = reduce_network(matrices, nu=0.5)
    x = 1
    while np.linalg.norm(A, norm) + np.linalg.norm(W, norm) >= 1:
        x += 1
        W = W / (x * np.linalg.norm(W, norm))
    result = stabilise(matrices, 0.5, norm)
    assert result.reached
    np.testing.assert_allclose(result.w2, W[3::2, :3])


@pytest.mark.parametrize("pole", [0.5, 0.9, 0.999, 1 - 1e-12, 1, 1.2, np.inf, np.nan])
def test_stabilising_ends_and_reaches_the_strict_bound_where_it_can(pole):
    matrices = {"a1": [[0]], "b1": [[1]], "slope1": [[1]], "a2": [[pole]], "w2": [[2]]}
    result = stabilise(matrices)
    assert result.reached == (pole < 1)
    assert pole + result.w2.item() < 1 if result.reached else result.w2.item() == 2


def test_trainers_can_stabilise_without_loading_cvxpy():
    code = "import sys, hopsym.certificates.published_norms; sys.exit('cvxpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
