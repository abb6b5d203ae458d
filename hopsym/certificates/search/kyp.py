"""The circle, Popov and diagonal tests, solved for their multipliers alone.

By the Kalman-Yakubovich-Popov lemma, P exists if He(T - (T + jω L) G(jω)) > 0 at every frequency,
with G = C (jω - A)⁻¹ B. That is imposed at a few frequencies. A Hamiltonian matrix shows where it
still fails, and at last gives P.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy import linalg

from hopsym.certificates.check import lmis
from hopsym.certificates.search.budget import Budget
from hopsym.certificates.search.multipliers import (
    InfeasibleError,
    find_multipliers,
    margins,
    proposing,
)
from hopsym.certificates.search.scaling import Balanced
from hopsym.rigour.arrays import balancing
from hopsym.rigour.definite import cholesky
from hopsym.rigour.lyapunov import lyapunov_solution

Numbers = dict[str, np.ndarray]


def propose_diagonal(
    A: np.ndarray, B: np.ndarray, C: np.ndarray, budget: Budget
) -> Iterator[Numbers]:
    """Propose D for `lmis.diagonal`, which is the condition at frequency 0."""
    decay = -A.diagonal()
    block = np.eye(len(A)) - C @ B / decay[:, None]
    s = balancing(block)
    d = find_multipliers((block * s / s[:, None])[None], np.ones(len(A)), budget)
    if d is not None:
        yield {"D": d / s**2 / decay}


def propose_absolute(system: Balanced, popov: bool, budget: Budget) -> Iterator[Numbers]:
    """Propose P and T for `lmis.circle` or, with L, for `lmis.popov`."""
    A, B, C = system.loop
    if max(np.linalg.eigvals(vertex).real.max() for vertex in (A, A + B @ C)) >= 0:
        raise InfeasibleError
    with suppress(np.linalg.LinAlgError):
        yield from _solutions(system, popov, budget)
    # A slow mode that is spread over fast states drowns in their rounding, so give it its own.
    if budget.allows_products(10, len(A)):
        Q = _fastest_first(A)
        for found in _solutions(Balanced.of(Q.T @ A @ Q, Q.T @ B, C @ Q), popov, budget):
            yield system.restore(**found | {"P": Q @ found["P"] @ Q.T})


def propose_in_sector(
    A: np.ndarray,
    B: np.ndarray,
    C: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    popov: bool,
    budget: Budget,
) -> Numbers | None:
    """Return the first proposal for slopes between `lower` and `upper`."""
    with proposing():
        system = Balanced.of(*lmis.in_sector(A, B, C, np.diag(lower), np.diag(upper)))
        return next(propose_absolute(system, popov, budget), None)
    return None


def _fastest_first(A: np.ndarray) -> np.ndarray:
    """Return an orthogonal basis in which A is block triangular, with its fastest modes first."""
    eigenvalues, vectors = np.linalg.eig(A)
    real = np.where(eigenvalues.imag < 0, vectors.imag, vectors.real)
    return np.linalg.qr(real[:, np.argsort(-np.abs(eigenvalues))])[0]


def _solutions(system: Balanced, popov: bool, budget: Budget) -> Iterator[Numbers]:
    multipliers = _multipliers(system, popov, budget)
    if multipliers is None:
        return
    T, L = multipliers
    settled = system.with_neurons(T**-0.5)
    change = (settled.neurons / system.neurons) ** 2
    for P in _riccati_solutions(settled, np.diag(T * change), np.diag(L * change), budget):
        yield settled.restore(P, T * change, L * change if popov else None)


def _multipliers(
    system: Balanced, popov: bool, budget: Budget
) -> tuple[np.ndarray, np.ndarray] | None:
    B, C = system.B, system.C
    n, m = B.shape
    # L is a time. Its unit for each neuron makes that neuron's term about as large as T's.
    unit = 1 / (np.abs(C @ B).max(axis=1) + 1e-9) if popov else np.zeros(m)

    def blocks_at(frequencies: np.ndarray) -> np.ndarray:
        G = system.response(frequencies)
        lead = -1j * frequencies[:, None, None] * unit[:, None] * G
        return np.concatenate([np.eye(m) - G, lead], axis=1) if popov else np.eye(m) - G

    blocks = blocks_at(np.zeros(1)).real
    if popov:  # at infinite frequency
        blocks = np.append(blocks, [np.vstack([np.eye(m), -unit[:, None] * (C @ B)])], axis=0)
    d: np.ndarray | None = np.append(np.ones(m), np.zeros(m if popov else 0))
    for _ in range(40):
        assert d is not None
        d = find_multipliers(blocks, d, budget)
        if d is None or not budget.allows_products(8, n):
            return None
        T, L = d[:m], d[-m:] * unit
        suspects = _suspect_frequencies(_hamiltonian(system, np.diag(T), np.diag(L)))
        if not suspects.size:
            return T, L
        candidates = blocks_at(suspects)
        found = margins(candidates, d)
        if found.min() > margins(blocks, d).min() / 4:
            return T, L
        dips = (found <= np.append(found[1:], np.inf)) & (found < np.append(np.inf, found[:-1]))
        worst = [k for k in np.argsort(found) if dips[k] and found[k] <= max(found.min(), 0)]
        blocks = np.concatenate([blocks, candidates[worst[:3]]])
    return None


def _hamiltonian(system: Balanced, T: np.ndarray, L: np.ndarray) -> np.ndarray:
    """Return the matrix of the Riccati equation that is the inequality's Schur complement."""
    A, B, C = system.loop
    n = len(A)
    constant = lmis.popov(A, B, C, np.zeros((n, n)), T, L)
    S, R = constant[:n, n:], -constant[n:, n:]
    by_S, by_B = np.hsplit(np.linalg.solve(R, np.hstack([S.T, B.T])), 2)
    closed = A + B @ by_S
    return np.block([[closed, B @ by_B], [-S @ by_S, -closed.T]])


def _suspect_frequencies(hamiltonian: np.ndarray) -> np.ndarray:
    """The condition changes sign at imaginary eigenvalues, so look at and between those."""
    eigenvalues = np.linalg.eigvals(hamiltonian)
    eigenvalues = eigenvalues[eigenvalues.imag > 10 * np.abs(eigenvalues.real)]
    affordable = max(4, 10**9 // len(hamiltonian) ** 3)
    nearest = eigenvalues[np.argsort(np.abs(eigenvalues.real) / eigenvalues.imag)[:affordable]]
    crossings = np.sort(nearest.imag)
    low, high = crossings[:-1], crossings[1:]
    return np.unique(np.concatenate([crossings, (low + high) / 2, np.sqrt(low * high)]))


def _riccati_solutions(
    system: Balanced, T: np.ndarray, L: np.ndarray, budget: Budget
) -> Iterator[np.ndarray]:
    """Solve the Riccati equation with less and less slack, until the inequality holds strictly."""
    A, B, C = system.loop
    n, hamiltonian = len(A), _hamiltonian(system, T, L)
    # Slack in proportion to each mode's own rate, or the slowest mode would cap it for all.
    slack = np.linalg.inv(lyapunov_solution(A, discrete=False))
    for amount in 10.0 ** np.arange(-3, -14, -2):
        if not budget.allows_products(10, n):
            return
        shifted = hamiltonian.copy()
        shifted[n:, :n] -= amount * (slack + slack.T)
        with suppress(np.linalg.LinAlgError):  # too much slack puts eigenvalues on the axis
            basis = linalg.schur(shifted, sort="lhp")[1]
            P = np.linalg.solve(basis[:n, :n].T, basis[n:, :n].T)
            P = (P + P.T) / 2
            if cholesky(-lmis.popov(A, B, C, P, T, L)) is not None:
                yield P
