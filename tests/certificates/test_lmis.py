import cvxpy
import numpy as np
import pytest

from hopsym.certificates.check import lmis
from hopsym.rigour.arrays import as_balls, midpoints
from hopsym.rigour.verdicts import Finding


@pytest.fixture
def batch():
    random = np.random.default_rng(0)
    A, B, C, P = (random.normal(size=(4, *shape)) for shape in [(2, 2), (2, 3), (3, 2), (2, 2)])
    T, L = random.uniform(size=(2, 4, 3, 1)) * np.eye(3)
    return A, B, C, P + P.mT, T, L


def test_the_three_kinds_of_matrix_agree(batch):
    first = [matrices[0] for matrices in batch]
    expected = lmis.popov(*batch)[0]
    in_balls = lmis.popov(*(lmis.BallMatrix(as_balls(matrix)) for matrix in first))
    assert np.allclose(midpoints(in_balls.matrix), expected)
    assert np.allclose(lmis.popov(*first[:3], *map(cvxpy.Constant, first[3:])).value, expected)
    assert np.allclose(lmis.popov(batch[0], *first[1:])[0], expected)


def test_popov_is_the_rate_of_its_lyapunov_function_plus_the_sector(batch):
    A, B, C, P, T, L = (matrices[0] for matrices in batch)
    z = np.array([0.3, -0.8])
    p = np.tanh(C @ z)

    def lyapunov(z):
        return z @ P @ z + 2 * np.diag(L) @ np.log(np.cosh(C @ z))

    step = 1e-6 * (A @ z + B @ p)
    rate = (lyapunov(z + step) - lyapunov(z - step)) / 2e-6
    both = np.concatenate([z, p])
    expected = rate + 2 * p @ T @ (C @ z - p)
    assert both @ lmis.popov(A, B, C, P, T, L) @ both == pytest.approx(expected)
    assert np.allclose(lmis.circle(A, B, C, P, T), lmis.popov(A, B, C, P, T, 0 * L))


def test_a_finding_is_not_a_truth_value():
    with pytest.raises(TypeError, match="verdict"):
        bool(Finding("unknown", "stable", "no test settles it"))
