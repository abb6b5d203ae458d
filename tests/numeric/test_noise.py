import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from hopsym.numeric.noise import Noise, filtered
from hopsym.numeric.quadratic import Quadratic


def fitted(denominator, known):
    values = lfilter([0.5], denominator, np.random.default_rng(0).normal(size=len(known)))
    return Noise.fitted([values[:, None]], [known[:, None]], 4, 0)


@pytest.mark.parametrize("denominator", [[1], [1, -0.9], [1, -1.5, 0.7]])
def test_an_autoregression_is_found_with_its_order(denominator):
    noise = fitted(denominator, np.ones(20_000, bool))
    assert noise.filters[0, -1] == pytest.approx(np.divide(denominator, 0.5), abs=0.04)


def test_the_whitener_inverts_the_stationary_covariance_from_the_first_row():
    noise = fitted([1, -0.9], np.ones(50_000, bool))
    whitener = noise.matrix(np.ones((6, 1), bool)).toarray()
    covariance = toeplitz(0.25 * 0.9 ** np.arange(6) / (1 - 0.81))
    assert whitener @ covariance @ whitener.T == pytest.approx(np.eye(6), abs=0.05)


def test_gaps_are_skipped_and_blocks_give_the_whole_product():
    known = np.random.default_rng(1).random(300) > 0.2
    whitener = fitted([1, -1.5, 0.7], known).matrix(known[:, None])
    assert not whitener.toarray()[:, ~known].any()
    table = np.random.default_rng(2).normal(size=(300, 3))
    blocks = filtered(whitener, iter(np.array_split(table, 17)))
    assert np.vstack(list(blocks)) == pytest.approx(whitener @ table)


@pytest.mark.parametrize("count", [3, 30])
def test_a_damped_step_is_the_same_in_either_dimension(count):
    random = np.random.default_rng(0)
    rows, (gradient, diagonal, unit) = random.normal(size=(count, 20)), random.random((3, 20))
    matrix = (rows.T @ rows + np.diag(diagonal)) * np.outer(unit, unit) + 0.1 * np.eye(20)
    solve = Quadratic(gradient, diagonal, (rows,)).solver(unit)(0.1)
    assert solve(gradient) == pytest.approx(np.linalg.solve(matrix, gradient))
