"""Lyapunov's equation in floating point.

scipy's solvers warn of a poor solution, and Python cannot mute a warning for one thread alone.
These are the same methods without the warnings, since every solution is checked afterwards.
"""

import numpy as np

_MOST_DIRECT = 9  # states; the direct method is the more accurate, and costs their sixth power


def lyapunov_solution(A: np.ndarray, discrete: bool) -> np.ndarray:
    """Solve A X + X Aᵀ = -I or, if `discrete`, A X Aᵀ - X = -I.

    Examples
    --------
    >>> A = np.array([[-0.5]])
    >>> lyapunov_solution(A, False).item(), 3 * lyapunov_solution(A, True).item()
    (1.0, 4.0)
    """
    from scipy.linalg import solve_sylvester

    identity = np.eye(len(A))
    if not discrete:
        return solve_sylvester(A, A.T, -identity)
    if len(A) <= _MOST_DIRECT:
        return np.linalg.solve(np.eye(A.size) - np.kron(A, A), identity.ravel()).reshape(A.shape)
    inverse = np.linalg.inv(A + identity)
    mapped = inverse @ (A - identity)  # from the unit disc to the left half-plane
    return solve_sylvester(mapped, mapped.T, -2 * inverse @ inverse.T)
