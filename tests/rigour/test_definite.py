import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat

from hopsym.rigour.arrays import as_balls
from hopsym.rigour.definite import cholesky, is_positive_definite


def is_exactly_definite(matrix):
    """The coefficients of the rational characteristic polynomial alternate in sign."""
    rows = [[fmpq(*entry.as_integer_ratio()) for entry in row] for row in matrix.tolist()]
    coefficients = fmpq_mat(rows).charpoly().coeffs()[::-1]
    return all(c * (-1) ** k > 0 for k, c in enumerate(coefficients))


def test_no_indefinite_matrix_passes_although_some_pass_cholesky():
    random, fooled_cholesky, proved = np.random.default_rng(0), 0, 0
    for _ in range(300):
        basis = np.linalg.qr(random.normal(size=(5, 5)))[0]
        matrix = basis * [1, 1, 1, 1, random.normal() * 10 ** random.uniform(-18, -13)] @ basis.T
        matrix += matrix.T
        truth, accepted = is_exactly_definite(matrix), is_positive_definite(as_balls(matrix))
        assert truth or not accepted
        fooled_cholesky += not truth and cholesky(matrix) is not None
        proved += accepted
    assert fooled_cholesky > 5 and proved > 20


def test_the_scale_of_each_coordinate_does_not_matter():
    scales = 10.0 ** np.array([-40, 0, 40])
    assert is_positive_definite(as_balls((np.eye(3) + 0.9) * np.outer(scales, scales)))


def test_every_matrix_in_the_ball_must_be_definite():
    assert not is_positive_definite(arb_mat([[1, arb(0, 1.1)], [arb(0, 1.1), 1]]))
    assert not is_positive_definite(arb_mat([[1, 3], [0, 1]]))
    assert not is_positive_definite(arb_mat([[arb.nan()]]))
    assert not is_positive_definite(arb_mat([[arb(1, float("inf"))]]))
