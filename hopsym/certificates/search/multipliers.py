"""A barrier method for inequalities whose only unknowns are diagonal multipliers.

A Newton step costs O(m³) for m neurons, where a general semidefinite solver takes O(m⁴) or more.
Like any solver, it only proposes.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from hopsym.certificates.search.budget import Budget
from hopsym.rigour.definite import cholesky

_CENTRED = 0.5  # the squared Newton decrement
_FINEST_GAP = 1e-13
_PULL = 1e-6  # on the squares of the multipliers beyond the first m, which have either sign


class InfeasibleError(Exception):
    """No multipliers exist, as far as floating point can tell, so no other solver need try."""


@contextmanager
def proposing() -> Iterator[None]:
    """Let a floating-point search overflow or break down, since it then just proposes nothing."""
    with np.errstate(all="ignore"), suppress(InfeasibleError, np.linalg.LinAlgError):
        yield


def find_multipliers(blocks: np.ndarray, start: np.ndarray, budget: Budget) -> np.ndarray | None:
    """Find d that makes `weighted(blocks, d)` positive definite. None means undecided.

    It maximises the least eigenvalue t, with the sum of the first m multipliers fixed, along the
    central path of -c t - Σ log det(weighted - t I) - Σ log d. Only those m must be positive.

    Examples
    --------
    >>> blocks = np.array([[[1.0, 9.0], [0.1, 1.0]]])
    >>> d = find_multipliers(blocks, np.ones(2), Budget())
    >>> bool(margins(blocks, np.ones(2)) < 0 < margins(blocks, d))
    True
    """
    count, rows, m = blocks.shape
    least = margins(blocks, start).min()
    point = np.append(start, least - max(abs(least), 1e-3))
    weight = np.trace(np.linalg.inv(_slack(blocks, point)), axis1=1, axis2=2).real.sum()
    for _ in range(300):
        if not budget.allows_products(count / 4, rows):
            return None
        gradient, hessian = _derivatives(blocks, point)
        while True:
            cost = np.append(np.zeros(rows), -weight)
            step = _newton_step(gradient + cost, hessian, m)
            decrement = -(gradient + cost) @ step
            if not decrement < _CENTRED:
                break
            gap = 1.5 * (count * m + rows) / weight
            if point[-1] > 0:
                return point[:-1]
            if point[-1] + gap < 0:
                raise InfeasibleError
            if gap < _FINEST_GAP:
                return None
            weight *= 5
        length = _step_length(blocks, point, step, cost, decrement)
        if not length:
            break
        point = point + length * step
    return point[:-1] if point[-1] > 0 else None


def weighted(blocks: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Return D M + (D M)ᴴ for each block M. One of 2m rows gives the sum of its two halves."""
    count, _, m = blocks.shape
    product = (d[:, None] * blocks).reshape(count, -1, m, m).sum(axis=1)
    return product + product.conj().mT


def margins(blocks: np.ndarray, d: np.ndarray) -> np.ndarray:
    return np.linalg.eigvalsh(weighted(blocks, d))[:, 0]


def _slack(blocks: np.ndarray, point: np.ndarray) -> np.ndarray:
    return weighted(blocks, point[:-1]) - point[-1] * np.eye(blocks.shape[2])


def _barrier(blocks: np.ndarray, point: np.ndarray) -> float:
    positive, signed = np.split(point[:-1], [blocks.shape[2]])
    factors = cholesky(_slack(blocks, point)) if positive.min() > 0 else None
    if factors is None:
        return np.inf
    determinants = 2 * np.log(factors.diagonal(axis1=1, axis2=2).real).sum()
    return _PULL * (signed @ signed) / 2 - determinants - np.log(positive).sum()


def _derivatives(blocks: np.ndarray, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the barrier's gradient and Hessian, by the multipliers and then by t."""
    _, rows, m = blocks.shape
    d, own = point[:-1], np.arange(rows) % m
    S = np.linalg.inv(_slack(blocks, point))
    U, columns = blocks @ S, S[:, :, own].mT
    square = U[:, :, own]
    pairs = square * square.mT + (U @ blocks.conj().mT) * columns[:, :, own]

    hessian = np.empty((rows + 1, rows + 1))
    hessian[:-1, :-1] = 2 * pairs.real.sum(axis=0) + np.diag(
        np.append(d[:m] ** -2.0, np.full(rows - m, _PULL))
    )
    hessian[-1, :-1] = hessian[:-1, -1] = -2 * (U * columns).real.sum(axis=(0, 2))
    hessian[-1, -1] = np.vdot(S, S).real
    by_d = -2 * np.einsum("kii->i", square).real + np.append(-1 / d[:m], _PULL * d[m:])
    return np.append(by_d, np.einsum("kii->", S).real), hessian


def _newton_step(gradient: np.ndarray, hessian: np.ndarray, m: int) -> np.ndarray:
    """Return the step that keeps the sum of the first m multipliers."""
    scales = hessian.diagonal() ** -0.5
    bordered = np.zeros((len(scales) + 1,) * 2)
    bordered[:-1, :-1] = hessian * scales * scales[:, None]
    bordered[-1, :m] = bordered[:m, -1] = scales[:m] / scales[:m].max()
    return np.linalg.solve(bordered, np.append(-gradient * scales, 0))[:-1] * scales


def _step_length(
    blocks: np.ndarray, point: np.ndarray, step: np.ndarray, cost: np.ndarray, decrement: float
) -> float:
    before, slope = _barrier(blocks, point), cost @ step + decrement / 10
    lengths = (0.4**k for k in range(25))
    return next((s for s in lengths if _barrier(blocks, point + s * step) + s * slope < before), 0)
