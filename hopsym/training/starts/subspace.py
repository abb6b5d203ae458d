"""A first linear model, from regressions alone.

The states are the combinations of past signals that best predict the coming measurements.
"""

from collections.abc import Sequence

import numpy as np

_MOST_ROWS = 4000
_RIDGE = 1e-9


def subspace_model(
    runs: Sequence[tuple[np.ndarray, np.ndarray]], order: int, stride: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return A and B of x' = A x + B u, with time in rows, if the runs are long enough.

    Each run is (inputs, measurements), standardised. Only every `stride`th row is looked back
    on, which suits a plant that is slow for its sample time. The leading states are the
    measurements, and each later one is what the rate of an earlier one adds to them.
    """
    lags, signals = max(order + 2, 8), runs[0][1].shape[1]
    usable = [run for run in runs if len(run[0]) > (2 * lags + 1) * stride]
    if sum(len(u) - 2 * lags * stride for u, _ in usable) < 3 * lags * sum(
        part.shape[1] for part in runs[0]
    ):
        return None
    most = max(_MOST_ROWS // len(usable), 1)
    parts = zip(*(_lagged(u, y, lags, stride, most) for u, y in usable), strict=True)
    past, next_past, coming_inputs, coming, now = (
        matrix - matrix.mean(axis=0) for matrix in map(np.concatenate, parts)
    )
    from_past = _regress(np.hstack([past, coming_inputs]), coming)[: past.shape[1]]
    _, sizes, directions = np.linalg.svd(past @ from_past, full_matrices=False)
    to_state = from_past @ directions[:order].T / (sizes[:order] + 1e-12 * sizes[0] + 1e-300)
    to_state *= np.sqrt(len(past))
    x, held = past @ to_state, coming_inputs[:, : runs[0][0].shape[1]]
    step = _regress(np.hstack([x, held]), next_past @ to_state).T
    A, B = _continuous(step[:, :order], step[:, order:])
    basis = _chain_basis(_regress(x, now).T[:signals], A)
    return basis @ A @ np.linalg.pinv(basis) / stride, basis @ B / stride


def _lagged(u: np.ndarray, y: np.ndarray, lags: int, stride: int, most: int) -> list[np.ndarray]:
    """Return the past, the same a stride later, the coming inputs and outputs, and the present."""
    rows = np.arange(lags * stride, len(u) - lags * stride)
    rows = rows[:: -(-len(rows) // most), None]
    sums = np.cumsum(np.vstack([np.zeros(u.shape[1]), u]), axis=0)
    held = (sums[stride:] - sums[:-stride]) / stride
    back, ahead = stride * np.arange(-lags, 0), stride * np.arange(lags)

    def gather(signal: np.ndarray, at: np.ndarray) -> np.ndarray:
        return signal[at].reshape(len(at), -1)

    def past(at: np.ndarray) -> np.ndarray:
        return np.hstack([gather(held, at + back), gather(y, at + back + stride)])

    future = [gather(held, rows + ahead), gather(y, rows + ahead)]
    return [past(rows), past(rows + stride), *future, gather(y, rows)]


def _regress(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    gram = features.T @ features
    return np.linalg.solve(gram + _RIDGE * len(features) * np.eye(len(gram)), features.T @ targets)


def _continuous(A: np.ndarray, B: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Invert the trapezoidal rule. Poles near -1, which only noise has, are moved to near 0."""
    poles, modes = np.linalg.eig(A)
    poles = np.where(abs(1 + poles) < 0.8, 0.1 * poles / np.maximum(abs(poles), 1), poles)
    A, identity = (modes * poles @ np.linalg.pinv(modes)).real, np.eye(len(A))
    return 2 * np.linalg.solve(identity + A, A - identity), 2 * np.linalg.solve(identity + A, B)


def _chain_basis(readings: np.ndarray, A: np.ndarray) -> np.ndarray:
    rows, order = list(readings), len(A)
    for k in range(order - len(rows)):
        frame, _ = np.linalg.qr(np.array([*rows, rows[k] @ A]).T)
        direction = frame[:, -1]
        rows.append(direction if direction @ (rows[k] @ A) >= 0 else -direction)
    return np.array(rows)
