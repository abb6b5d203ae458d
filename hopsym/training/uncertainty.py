"""Standard errors of a grey box's parameters."""

import numpy as np
from scipy.special import ndtri

from hopsym.training.posterior import Posterior

_UNSEEN = 1e-13  # an eigenvalue, of JᵀJ with unit diagonal, that is only rounding


def standard_errors(posterior: Posterior) -> np.ndarray:
    """Return one for each varying parameter; infinity where the data do not determine it.

    The covariance is H⁻¹ Jᵀ R J H⁻¹, with H = JᵀJ and R from the noise model. Errors of simulation
    last many rows and are shared between sensors, and must not count as that many observations.
    """
    problem, moments, prior = posterior.problem, posterior.moments, posterior.prior
    gram = moments.gram + moments.rest + np.diag(prior)
    scatter = moments.scatter + posterior.variance * np.diag(prior)
    if not (posterior.spare >= 1 and np.isfinite(gram.sum() + scatter.sum())):
        return np.full(problem.varying, np.inf)

    unit = 1 / np.sqrt(gram.diagonal() + 1e-300)
    values, vectors = np.linalg.eigh(gram * unit * unit[:, None])
    seen = values > _UNSEEN
    inverse = vectors[:, seen] / values[seen] @ vectors[:, seen].T * unit
    variances = (inverse @ scatter @ inverse.T).diagonal()
    errors = unit * np.sqrt(np.maximum(variances, 0) * problem.count / posterior.spare)
    errors[(vectors[:, ~seen] ** 2).sum(axis=1) > 1e-6] = np.inf
    return errors[: problem.varying]


def with_bias(errors: np.ndarray, values: np.ndarray, unbiased: Posterior) -> np.ndarray:
    """Widen the errors until the 95% intervals reach what an unbiased fit allows.

    Restarting from noisy measurements biases a fit, by an amount that more rows do not shrink.
    """
    distances = abs(values - unbiased.descent.candidate[: len(values)])
    return np.fmax(errors, (distances + ndtri(0.95) * standard_errors(unbiased)) / ndtri(0.975))
