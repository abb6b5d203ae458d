"""The reduced system of Patan's paper, its norm test (13), and its stabilising procedure.

All of this is here to be studied, and none of it shows that a network is stable: the reduction
replaces each first-layer filter by one number, which can hide its poles.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopsym.errors import InputError

Array = NDArray[np.float64]


class Reduced(NamedTuple):
    """The matrices (11) of z(k+1) = A z + W f(z): a row for each neuron of the first layer, then
    one for each state of the second."""

    A: Array
    W: Array


class Stabilised(NamedTuple):
    """What the stabilising procedure of Patan's paper makes of a network.

    Attributes
    ----------
    w2 : ndarray
        The weights between the two layers, shrunk if that was needed and could help.
    norm_sum : float
        The left side of (13), with those weights.
    reached : bool
        Whether `norm_sum` is below 1. Only the exact test says whether the network is stable.
    """

    w2: Array
    norm_sum: float
    reached: bool


def reduce_network(matrices: Mapping[str, ArrayLike], nu: float = 1.0) -> Reduced:
    """Form (11) from a two-layer network's a1, b1, slope1, a2 and w2.

    Examples
    --------
    The first filter has its poles at 2 and -2, yet is reduced to 0:

    >>> given = {"a1": [[0, -4]], "b1": [[1, 0]], "slope1": [[1]], "a2": [[0.5]], "w2": [[1]]}
    >>> reduce_network(given).A.diagonal().tolist()
    [0.0, -0.5]
    """
    if "a2" not in matrices or "a3" in matrices:
        raise InputError("The published tests and procedure are stated for two layers only.")
    a1, b1, slope, a2, w2 = (
        np.asarray(matrices[name], dtype=float) for name in ("a1", "b1", "slope1", "a2", "w2")
    )
    # Psi is block diagonal with rows psi, so Psi A pinv(Psi) is diag(psi A psi' / psi psi').
    psi = slope.reshape(-1, 1) * b1
    largest = np.abs(psi).max(axis=1, keepdims=True)
    psi = np.divide(psi, largest, out=np.zeros_like(psi), where=largest > 0)
    stepped = np.column_stack([-(a1 * psi).sum(axis=1), nu * psi[:, :-1]])
    first_layer = (psi * stepped).sum(axis=1) / np.maximum((psi * psi).sum(axis=1), 1)

    first, order = len(a1), a2.shape[1]
    size = first + a2.size
    A, W = np.zeros((2, size, size))
    A[range(first), range(first)] = first_layer
    for row, denominator in zip(range(first, size, order), a2, strict=True):
        A[row : row + order, row : row + order] = nu * np.eye(order, k=-1)
        A[row, row : row + order] -= denominator
    W[first::order, :first] = w2
    return Reduced(A, W)


def norm_sum(reduced: Reduced, norm: float = 2) -> float:
    """Return the left side of (13), in the induced 1-, 2- or infinity-norm."""
    return float(np.linalg.norm(reduced.A, norm) + np.linalg.norm(reduced.W, norm))


def stabilise(matrices: Mapping[str, ArrayLike], nu: float = 1.0, norm: float = 2) -> Stabilised:
    """Apply the paper's Table 1: scale w2 to norm 1/j, for the least j > 1 that satisfies (13).

    The printed loop never ends if the norm of A is 1 or more, as it is whenever nu = 1 and the
    order exceeds 1; then w2 is returned as it is. The loop may also stop at a sum of exactly 1,
    where (13) fails; then j is one more.

    Parameters
    ----------
    matrices : dict of str to array_like
        A two-layer network's a1, b1, slope1, a2 and w2, each with a row for each neuron.
    nu : float, default 1
        The factor from one state of a filter to the next.
    norm : {1, 2, inf}, default 2
        The induced norm in (13).

    Returns
    -------
    Stabilised

    Examples
    --------
    >>> from hopsym.certificates.published_norms import stabilise
    >>> given = {"a1": [[0.1]], "b1": [[1]], "slope1": [[1]], "a2": [[0.7]], "w2": [[2]]}
    >>> stabilise(given)
    Stabilised(w2=array([[0.25]]), norm_sum=0.95, reached=True)
    >>> stabilise(given | {"a2": [[1.5]]})
    Stabilised(w2=array([[2.]]), norm_sum=3.5, reached=False)
    """
    with np.errstate(all="ignore"):  # a trainer's step may have overflowed
        reduced = reduce_network(matrices, nu)
    w2 = np.asarray(matrices["w2"], dtype=float)
    if not np.isfinite(reduced).all():
        return Stabilised(w2, math.inf, reached=False)
    norm_A, norm_W = (float(np.linalg.norm(matrix, norm)) for matrix in reduced)
    room = 1 - norm_A - 1e-14  # so that a sum of 1 does not pass by rounding
    if 0 < room <= norm_W:
        j = math.floor(1 / room) + 1
        w2, norm_W = w2 / (j * norm_W), 1 / j
    return Stabilised(w2, norm_A + norm_W, reached=norm_A + norm_W < 1)
