"""Standard errors of a grey box's parameters."""

import numpy as np

from hopsym.numeric.problem import Problem

_UNSEEN = 1e-13  # an eigenvalue, of JᵀJ with unit diagonal, that is only rounding


def standard_errors(problem: Problem, candidate: np.ndarray) -> np.ndarray:
    """Return one for each varying parameter; infinity where the data do not determine it.

    The covariance is H⁻¹ Jᵀ R J H⁻¹, with H = JᵀJ and R estimated from each signal's residuals.
    Errors of simulation last many rows, and must not count as that many observations.
    """
    size, signals = len(candidate), len(problem.evaluator.program.residuals)
    residuals = problem.trace(candidate, "residuals")
    known = np.concatenate([segment.sampled.weights for segment in problem.segments]) > 0
    covariances = list(map(_autocovariances, residuals.T, known.sum(axis=0)))
    gram, scatter = np.zeros((2, size, size))
    for segment, rows in problem.jacobian_blocks(candidate):
        entries = np.r_[: problem.varying, problem.state_entries(segment)]
        for signal, covariance in enumerate(covariances):
            jacobian = rows[signal::signals, :-1]
            gram[np.ix_(entries, entries)] += jacobian.T @ jacobian
            scatter[np.ix_(entries, entries)] += _weighed(jacobian, covariance)
    if problem.count <= size or not np.isfinite(gram.sum() + scatter.sum()):
        return np.full(problem.varying, np.inf)

    unit = 1 / np.sqrt(gram.diagonal() + 1e-300)
    values, vectors = np.linalg.eigh(gram * unit * unit[:, None])
    seen = values > _UNSEEN
    inverse = vectors[:, seen] / values[seen] @ vectors[:, seen].T * unit
    variances = (inverse @ scatter @ inverse.T).diagonal()
    errors = unit * np.sqrt(np.maximum(variances, 0) * problem.count / (problem.count - size))
    errors[(vectors[:, ~seen] ** 2).sum(axis=1) > 1e-6] = np.inf
    return errors[: problem.varying]


def _autocovariances(residuals: np.ndarray, count: int) -> np.ndarray:
    """Return them up to the lag where they first turn negative."""
    spectrum = abs(np.fft.rfft(residuals, 2 * len(residuals))) ** 2
    covariances = np.append(np.fft.irfft(spectrum)[: len(residuals)] / max(count, 1), 0)
    return covariances[: max(int(np.argmax(covariances <= 0)), 1)]


def _weighed(jacobian: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Return Jᵀ R J for the Toeplitz matrix R of these autocovariances."""
    length, covariances = 2 * len(jacobian), covariances[: len(jacobian)]
    spectrum = np.maximum(2 * np.fft.rfft(covariances, length).real - covariances[0], 0)
    filtered = np.fft.irfft(spectrum[:, None] * np.fft.rfft(jacobian, length, axis=0), axis=0)
    return jacobian.T @ filtered[: len(jacobian)]
