"""Standard errors of a grey box's parameters."""

import numpy as np

from hopsym.numeric.problem import Problem

_UNSEEN = 1e-13  # an eigenvalue, of JᵀJ with unit diagonal, that is only rounding


def standard_errors(problem: Problem, candidate: np.ndarray) -> np.ndarray:
    """Return one for each varying parameter; infinity where the data do not determine it.

    Each signal has its own noise level, which is raised by the correlation of its residuals:
    errors of simulation last many rows, and would otherwise count as that many observations.
    """
    size, signals = len(candidate), len(problem.evaluator.program.residuals)
    grams = np.zeros((signals, size, size))
    for segment, rows in problem.jacobian_blocks(candidate):
        entries = np.r_[: problem.varying, problem.state_entries(segment)]
        by_signal = rows[:, :-1].reshape(-1, signals, len(entries)).swapaxes(0, 1)
        grams[:, entries[:, None], entries] += by_signal.mT @ by_signal
    if not np.isfinite(grams).all():
        return np.full(problem.varying, np.inf)
    residuals = np.concatenate(problem.trace(candidate, "residuals"))
    known = np.concatenate([segment.drive.weights for segment in problem.segments]) > 0
    noise = [_long_run_variance(r[k]) for r, k in zip(residuals.T, known.T, strict=True)]

    unit = 1 / np.sqrt(grams.sum(axis=0).diagonal() + 1e-300)
    grams = grams * unit * unit[:, None]
    values, vectors = np.linalg.eigh(grams.sum(axis=0))
    seen = values > _UNSEEN
    inverse = vectors[:, seen] / values[seen] @ vectors[:, seen].T
    variances = (inverse @ np.tensordot(noise, grams, 1) @ inverse).diagonal()
    errors = unit * np.sqrt(np.maximum(variances, 0) * problem.count / max(problem.count - size, 1))
    errors[(vectors[:, ~seen] ** 2).sum(axis=1) > 1e-6] = np.inf
    return errors[: problem.varying]


def _long_run_variance(residuals: np.ndarray) -> float:
    """Add up the autocovariances until they first turn negative."""
    if not len(residuals):
        return 0.0
    spectrum = abs(np.fft.rfft(residuals, 2 * len(residuals))) ** 2
    covariances = np.append(np.fft.irfft(spectrum)[: len(residuals)] / len(residuals), 0)
    return float(max(2 * covariances[: np.argmax(covariances <= 0)].sum() - covariances[0], 0))
