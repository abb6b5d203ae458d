"""Long chains that are stronger one way, whose eigenvalues are known in closed form."""

import numpy as np
import pytest
from flint import fmpq, fmpq_mat

import hopsym as hs
from hopsym.operating_point.linearization import linearize
from hopsym.rigour.eigenvalues import eigenvalues


def toeplitz_roots(size, above, below):
    return np.sort(2 * np.sqrt(above * below) * np.cos(np.pi * np.arange(1, size + 1) / (size + 1)))


def chain(size, above, below, driven=1):
    matrices = {"B": {"diagonal": 1}, "W": {"above": above, "below": below}}
    return hs.hopfield(size, matrices=matrices | {"Gamma": {"entries": [[driven, 1, 1]]}})


@pytest.mark.parametrize(("size", "below"), [(9, 1e-8), (60, 0.1), (400, 1e-6)])
def test_a_shuffled_chain_in_any_units_keeps_its_eigenvalues(size, below):
    random = np.random.default_rng(0)
    order, units = random.permutation(size), 10 ** random.uniform(-6, 6, size)
    matrix = (np.eye(size, k=1) + below * np.eye(size, k=-1))[np.ix_(order, order)]
    found = np.sort_complex(eigenvalues(matrix * units / units[:, None]))
    assert found == pytest.approx(toeplitz_roots(size, 1, below), abs=1e-9 * below**0.5)


def test_a_cascade_of_like_oscillators_has_their_poles():
    matrix = np.kron(np.eye(50), [[-1, 2], [-2, -1]]) + np.eye(100, k=-2)
    assert eigenvalues(matrix).real == pytest.approx(-1)


@pytest.mark.parametrize(("above", "verdict"), [(1.5, "proved"), (3, "refuted")])
def test_a_chain_is_judged_by_its_true_slowest_eigenvalue(above, verdict):
    system, slowest = chain(120, above, 0.1), toeplitz_roots(120, above, 0.1)[-1] - 1
    result = hs.stability(system, seconds=20)
    assert result.locally_stable.verdict == verdict
    assert f"{slowest:.5g}" in result.locally_stable.reason
    assert hs.recheck(system, result.locally_stable)


def test_the_poles_and_zeros_of_a_chain_are_real():
    """Holding the first neuron leaves a chain that is one shorter."""
    system = chain(80, 0.6, 0.01)
    zeros = hs.zero_dynamics(system)
    assert zeros.eigenvalues == pytest.approx(toeplitz_roots(79, 0.6, 0.01) - 1)
    poles = linearize(system, zeros.order.point.values).poles
    assert np.sort_complex(poles) == pytest.approx(toeplitz_roots(80, 0.6, 0.01) - 1)


def test_an_eigenvalue_that_rounding_scatters_is_not_shown():
    """No scaling undoes this change of basis of twelve like lags in a row."""
    basis = fmpq_mat(12, 12, [min(i, j) + 1 for i in range(12) for j in range(12)])
    lags = fmpq_mat(
        12, 12, [fmpq((j == i + 1) - 2 * (j == i)) for i in range(12) for j in range(12)]
    )
    rows = (basis * lags * basis.inv()).tolist()
    rates = {f"x{i}": " + ".join(f"({a})*x{j}" for j, a in enumerate(rows[i])) for i in range(12)}
    finding = hs.stability(hs.equations(rates)).locally_stable
    assert (finding.verdict, finding.reason) == (
        "proved",
        "the linearisation at the point is stable",
    )
    assert "eigenvalues" not in finding.certificate
