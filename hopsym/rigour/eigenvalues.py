"""Eigenvalues in floating point, also of long chains. They are shown and propose, but never prove.

Where a chain is stronger one way than the other, rounding moves its eigenvalues by a factor that
is exponential in its length. LAPACK's balancing misses this, as each row is as large as its column.
"""

import numpy as np

_SHORT = 8  # states, up to which LAPACK's balancing is enough
_NEWTON_STEPS, _HALVINGS = 60, 30
_EPSILON = np.finfo(float).eps


def eigenvalues(matrix: np.ndarray) -> np.ndarray:
    """Return those of each irreducible block, once it is as near to normal as scaling makes it.

    Examples
    --------
    >>> chain = np.eye(299, k=1) + np.eye(299, k=-1) / 4  # it has cos(k π/300)
    >>> round(float(eigenvalues(chain).real.max()), 6)
    0.999945
    """
    return np.concatenate([np.linalg.eigvals(block) for block in _balanced_blocks(matrix)])


def jolted_eigenvalues(matrix: np.ndarray) -> np.ndarray:
    """Return them after a change as small as rounding, to show which digits mean anything."""
    random, found = np.random.default_rng(0), []
    for block in _balanced_blocks(matrix):
        jolt = _EPSILON * np.abs(block).max(initial=0) * random.uniform(-1, 1, block.shape)
        found.append(np.linalg.eigvals(block + jolt if len(block) > _SHORT else block))
    return np.concatenate(found)


def irreducible_groups(links: np.ndarray) -> list[list[int]]:
    """Return the rows of each diagonal block of the block triangular form."""
    from scipy.sparse.csgraph import connected_components

    count, labels = connected_components(links, connection="strong")
    return sorted(np.flatnonzero(labels == label).tolist() for label in range(count))


def balancing_exponents(block: np.ndarray) -> np.ndarray:
    """Return whole k for which the entries block[i, j] 2^(k[j] - k[i]) are about least in norm.

    The norm is convex in k, so Newton's method finds it. 2^k itself may be far beyond floats.
    """
    size, logs = len(block), np.zeros(len(block))
    rows, columns = np.nonzero(np.where(np.eye(size, dtype=bool), 0, block))
    if size <= _SHORT or not len(rows) or not np.isfinite(block).all():
        return logs.astype(int)
    entries = np.log(np.abs(block[rows, columns]))
    for _ in range(_NEWTON_STEPS):
        scaled = entries + logs[columns] - logs[rows]
        scaled -= scaled.max()
        squares = np.zeros(block.shape)
        squares[rows, columns] = np.exp(2 * scaled)
        out, into = squares.sum(axis=1), squares.sum(axis=0)
        laplacian = np.diag((out + into) * (1 + 1e-12) + 1e-300) - squares - squares.T
        step = np.linalg.solve(laplacian, (out - into) / 2)
        for _ in range(_HALVINGS):
            moved = np.minimum(scaled + step[columns] - step[rows], 100)
            if np.exp(2 * moved).sum() <= out.sum() * (1 + 1e-12):
                logs += step - step[0]
                break
            step /= 2
        if np.ptp(step) < 0.1:
            break
    return np.round(logs / np.log(2)).astype(int)


def _balanced_blocks(matrix: np.ndarray) -> list[np.ndarray]:
    if len(matrix) <= _SHORT:
        return [matrix]
    blocks = [matrix[np.ix_(group, group)] for group in irreducible_groups(matrix != 0)]
    exponents = map(balancing_exponents, blocks)
    return [np.ldexp(block, k - k[:, None]) for block, k in zip(blocks, exponents, strict=True)]
