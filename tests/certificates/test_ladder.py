import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import hopsym as hs
from analysis.bench_stability import cvxpy_proves, largest_scale, reach_of, vertex_bound
from analysis.stability_networks import KINDS, Loop, random_loop
from hopsym.certificates.check import lmis
from hopsym.certificates.check.global_tests import certifies
from hopsym.certificates.search import sdp as general
from hopsym.certificates.search.budget import Budget
from hopsym.certificates.search.kyp import propose_diagonal
from hopsym.certificates.stability import prove
from hopsym.rigour.lure import LureField


@pytest.fixture
def structured_only(monkeypatch):
    """Take cvxpy's solver from the ladder, so that it can be the oracle."""
    monkeypatch.setattr(general, "propose_with_most_margin", lambda *_: iter(()))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("claim", ["contracting", "stable"])
def test_the_structured_solver_reaches_as_far_as_cvxpy(kind, claim, structured_only):
    random, popov = np.random.default_rng(1), claim == "stable"
    for _ in range(3):
        loop = random_loop(kind, 5, random)
        bound = vertex_bound(loop, random)
        limit = bound * reach_of(loop, claim, bound)
        assert cvxpy_proves(loop.times(0.99 * limit), popov)
        assert not cvxpy_proves(loop.times(1.01 * limit), popov)
        assert prove(loop.times(1.001 * bound).system(), claim).verdict == "unknown"


def test_the_general_solver_steps_in_when_the_structured_one_is_undecided(monkeypatch):
    monkeypatch.setattr("hopsym.certificates.search.kyp.find_multipliers", lambda *_: None)
    loop = Loop("hopfield", -np.eye(2), np.array([[0, 1.5], [-1.5, 0]]), np.eye(2), np.ones(2))
    assert prove(loop.system(), "contracting").certificate["test"] == "circle"


def test_diagonal_stability_of_two_neurons_is_positive_principal_minors():
    random = np.random.default_rng(0)
    for _ in range(60):
        M = random.normal(size=(2, 2)) + np.eye(2)
        system = Loop("hopfield", -np.eye(2), np.eye(2) - M, np.eye(2), np.ones(2)).system()
        expected = min(M[0, 0], M[1, 1], np.linalg.det(M)) > 0
        assert (prove(system, "stable").verdict == "proved") == expected


def test_the_diagonal_solver_handles_a_long_cascade():
    A, B, C = -np.eye(12), 5 * np.eye(12, k=1), np.eye(12)
    (found,) = propose_diagonal(A, B, C, Budget())
    assert np.linalg.cholesky(-lmis.diagonal(A, B, C, np.diag(found["D"]))).diagonal().min() > 0


@pytest.mark.parametrize("claim", ["contracting", "stable"])
@pytest.mark.parametrize("seed", range(4))
def test_rotating_time_scales_from_1e_5_to_1e3_loses_no_proof(claim, seed, structured_only):
    random, rates = np.random.default_rng(seed), np.array([1e-5, 1e-2, 1, 1e3])[:, None]
    A = rates * (random.normal(size=(4, 4)) / 4 - np.eye(4))
    B, C = rates * random.normal(size=(4, 6)), random.normal(size=(6, 4))
    loop = Loop("hidden-layer", A, B, C, np.ones(4))
    limit = largest_scale(lambda s: prove(loop.times(s).system(), claim).verdict == "proved", 1, 12)
    Q = np.linalg.qr(random.normal(size=(4, 4)))[0]
    rotated = replace(loop, A=Q @ A @ Q.T, B=Q @ B, C=C @ Q.T)
    assert limit > 0 and prove(rotated.times(0.999 * limit).system(), claim).verdict == "proved"


def test_dead_neurons_do_not_hinder_a_proof(structured_only):
    B, C = np.array([[0, 1.5, 0, 7], [-1.5, 0, 0, 0]]), np.array([[1, 0], [0, 1], [9, 9], [0, 0]])
    loop = Loop("hidden-layer", -np.eye(2), B, C, np.ones(2))
    assert prove(loop.system(), "contracting").verdict == "proved"


def test_decimals_are_not_taken_for_their_nearest_floats():
    """In binary 0.1 * 10 exceeds 1 and 0.3 * 10 falls short of 3. Both are on the boundary."""
    for a, c in [(1, 0.1), (3, 0.3)]:
        matrices = {"A": [a], "C": [[c]], "D": [[10]], "E": [[0]], "F": [[1]]}
        assert (
            hs.stability(hs.hidden_layer(1, 1, matrices=matrices)).contracting.verdict == "unknown"
        )


def test_a_proof_of_a_small_network_does_not_import_cvxpy():
    script = """
import sys, hopsym as hs
from hopsym.certificates.stability import prove
matrices = {"B": [[1, 0.1], [0, 1]], "W": [[0, 6], [-6, 0]], "Gamma": [[1], [0]]}
net = hs.hopfield(2, matrices=matrices)
print(prove(net, "stable").reason, prove(net, "contracting").verdict, "cvxpy" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed == "by the Popov criterion unknown False\n"


def test_prove_names_its_two_claims():
    with pytest.raises(hs.InputError, match="'stable' or 'contracting'"):
        prove(hs.hopfield(1), "minimum-phase")


def test_a_hardening_spring_is_proved_stable_with_a_negative_multiplier():
    """x'' + 0.1 x' + 4 x - 3 tanh x = u loses energy, and its spring is monotone."""
    matrices = {"A": [[0, -1], [4, 0.1]], "C": [[0], [3]], "D": [[1, 0]], "E": [0], "F": [0, 1]}
    finding = prove(hs.hidden_layer(2, 1, matrices=matrices), "stable")
    assert finding.verdict == "proved" and finding.certificate["L"][0] < 0

    two_wells = hs.hidden_layer(2, 1, matrices=matrices | {"C": [[0], [4.001]]})
    assert prove(two_wells, "stable").verdict == "unknown"
    assert not certifies(LureField.of(two_wells), finding.certificate)


def test_with_a_negative_multiplier_the_lyapunov_function_is_positive_and_falls():
    """Evaluate it from its definition, with ∫ tanh = log cosh, on lightly damped networks."""
    random, negative = np.random.default_rng(0), 0
    for _ in range(12):
        K, B, C = (random.normal(size=shape) for shape in [(3, 3), (3, 2), (2, 3)])
        loop = Loop("hidden-layer", 2 * (K - K.T) - 0.2 * np.eye(3), B, C, np.ones(3))
        loop = loop.times(reach_of(loop, "stable", 4) * 4)
        found = prove(loop.system(), "stable").certificate
        if min(found.get("L", [0])) >= 0:
            continue
        negative += 1
        z = random.normal(size=(2000, 3)) * 10 ** random.uniform(-2, 1.5, (2000, 1))
        y, P, L = z @ C.T, found["P"], found["L"]
        rates = z @ loop.A.T + np.tanh(y) @ loop.B.T
        assert ((z @ P * z).sum(axis=1) + 2 * np.log(np.cosh(y)) @ L).min() > 0
        assert ((z @ P + (np.tanh(y) * L) @ C) * rates).sum(axis=1).max() < 0
    assert negative >= 3
