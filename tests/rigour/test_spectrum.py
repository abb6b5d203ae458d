import numpy as np
import pytest
from flint import arb, arb_mat

from hopsym.rigour.arrays import as_balls
from hopsym.rigour.spectrum import decide_stable


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("margin", [-1e-1, -1e-7, 1e-7, 1e-1])
def test_a_planted_eigenvalue_decides_at_any_scale(discrete, margin):
    random = np.random.default_rng(0)
    for _ in range(10):
        poles = np.append(random.uniform(-0.9, -0.1, 4), discrete + margin)
        basis = np.linalg.qr(random.normal(size=(5, 5)))[0] * 10 ** random.uniform(-3, 3, (5, 1))
        matrix = as_balls(basis * poles @ np.linalg.inv(basis))
        assert decide_stable(matrix, discrete) == ("proved" if margin < 0 else "refuted")


@pytest.mark.parametrize(
    ("rows", "discrete", "verdict"),
    [
        ([], False, "proved"),
        ([[0]], False, "unknown"),
        ([[0]], True, "proved"),
        ([[-1]], True, "unknown"),
        ([[0, 2], [0.5, 0]], True, "unknown"),
        ([[0, 1], [-1, 2.5]], True, "refuted"),
        ([[0, 0], [1, 1e-30]], False, "refuted"),
        ([[arb(-1, 1.5)]], False, "unknown"),
        ([[arb(1, 1.5)]], False, "unknown"),
        ([[-1, arb(0, 2)], [1, -1]], False, "unknown"),
        ([[arb.nan()]], False, "unknown"),
    ],
)
def test_a_verdict_holds_for_the_whole_ball(rows, discrete, verdict):
    assert decide_stable(arb_mat(rows) if rows else arb_mat(0, 0), discrete) == verdict


def test_a_long_cascade_is_decided_stage_by_stage():
    assert decide_stable(as_balls(50 * np.eye(40, k=1) - np.eye(40)), False) == "proved"
