"""Where the eigenvalues of a matrix of balls lie, by Lyapunov's inertia theorem.

One quadratic form serves every matrix in the ball. So a verdict on a Jacobian also holds at a
kink, where the slope jumps about within the ball.
"""

import numpy as np
from flint import arb, arb_mat

from hopsym.rigour.arrays import as_balls, balancing, midpoints
from hopsym.rigour.definite import is_positive_definite
from hopsym.rigour.eigenvalues import balancing_exponents, irreducible_groups
from hopsym.rigour.lyapunov import lyapunov_solution
from hopsym.rigour.verdicts import PROVED, REFUTED, UNKNOWN, Verdict


def decide_stable(matrix: arb_mat, discrete: bool) -> Verdict:
    """Say whether each matrix in the ball is strictly stable, or each strictly unstable.

    Stable eigenvalues lie left of the imaginary axis or, if `discrete`, inside the unit circle.

    Examples
    --------
    >>> saddle, centre = arb_mat([[0, 1], [4, 0]]), arb_mat([[0, 1], [-4, 0]])
    >>> decide_stable(saddle, False), decide_stable(centre, False), decide_stable(centre / 3, True)
    ('refuted', 'unknown', 'proved')
    """
    if not all(entry.is_finite() for entry in matrix.entries()):
        return UNKNOWN
    verdict = PROVED
    for block in _irreducible_blocks(matrix):
        if _is_unstable(block, discrete):
            return REFUTED
        if lyapunov_matrix(block, discrete) is None:
            verdict = UNKNOWN
    return verdict


def lyapunov_matrix(matrix: arb_mat, discrete: bool) -> np.ndarray | None:
    """Return a P that passes `is_lyapunov_matrix`, if one is found."""
    P = _solve_lyapunov(midpoints(matrix), discrete)
    return P if P is not None and is_lyapunov_matrix(P, matrix, discrete) else None


def is_lyapunov_matrix(P: np.ndarray, matrix: arb_mat, discrete: bool) -> bool:
    """Prove that zᵀ P z is positive, and decreases along each linear system in the ball."""
    form = as_balls((P + P.T) / 2)
    return is_positive_definite(form) and is_positive_definite(_decrease(form, matrix, discrete))


def growth_rates(eigenvalues: np.ndarray, discrete: bool) -> np.ndarray:
    """Return how far each eigenvalue lies on the unstable side."""
    return np.abs(eigenvalues) - 1 if discrete else eigenvalues.real


def _decrease(form: arb_mat, matrix: arb_mat, discrete: bool) -> arb_mat:
    return form - matrix.transpose() * form * matrix if discrete else -form * matrix


def _is_unstable(matrix: arb_mat, discrete: bool) -> bool:
    """Find a form that decreases along the damped system, yet is negative somewhere."""
    middle = midpoints(matrix)
    if not np.isfinite(middle).all():
        return False
    rates = growth_rates(np.linalg.eigvals(middle), discrete)
    if rates.max() <= 0:
        return False
    damping = _damping(rates, discrete)
    size = matrix.nrows()
    damped = matrix / (1 + arb(damping)) if discrete else matrix - as_balls(damping * np.eye(size))
    P = _solve_lyapunov(midpoints(damped), discrete)
    if P is None:
        return False
    sizes = np.sqrt(np.abs(np.diag(P))) + np.finfo(float).tiny ** 0.25
    v, form = as_balls(np.linalg.eigh(P / np.outer(sizes, sizes))[1][:, 0] / sizes), as_balls(P)
    negative = (v.transpose() * form * v)[0, 0] < 0
    return negative and is_positive_definite(_decrease(form, damped, discrete))


def _damping(rates: np.ndarray, discrete: bool) -> float:
    """Choose one that leaves no two eigenvalues mirrored, where Lyapunov's equation is singular."""
    if discrete:
        return float(np.expm1(_damping(np.log(np.maximum(1 + rates, 1e-300)), False)))
    choices = rates.max() * np.array([0.13, 0.29, 0.41, 0.59, 0.73])
    mirrors = np.add.outer(rates, rates) / 2
    return float(max(choices, key=lambda choice: np.abs(mirrors - choice).min()))


def _solve_lyapunov(matrix: np.ndarray, discrete: bool) -> np.ndarray | None:
    if not np.isfinite(matrix).all():
        return None
    with np.errstate(all="ignore"):  # a poor solution merely fails its check
        try:
            scales = balancing(matrix)
            P = lyapunov_solution((matrix * scales / scales[:, None]).T, discrete)
        except ValueError:
            return None
        P = (P + P.T) / np.outer(scales, scales)
    return P if np.isfinite(P).all() else None


def _irreducible_blocks(matrix: arb_mat) -> list[arb_mat]:
    """Return the diagonal blocks of the block triangular form, which hold all the eigenvalues.

    A long cascade has no Lyapunov matrix that floating point could hold; its stages do.
    """
    rows = matrix.tolist()
    links = np.array([[not entry.is_zero() for entry in row] for row in rows])
    groups = irreducible_groups(links.reshape(len(rows), len(rows)))
    return [_balanced(arb_mat([[rows[i][j] for j in group] for i in group])) for group in groups]


def _balanced(block: arb_mat) -> arb_mat:
    """Any scaling of the states keeps the eigenvalues, and a long chain needs one."""
    exponents = balancing_exponents(midpoints(block))
    if not exponents.any():
        return block
    scales = [arb(2) ** k for k in exponents.tolist()]
    return arb_mat(
        [
            [entry * scale / own for entry, scale in zip(row, scales, strict=True)]
            for row, own in zip(block.tolist(), scales, strict=True)
        ]
    )
