"""The error on held-back rows, estimated without fitting again."""

import numpy as np

from hopsym.numeric.objective import Objective

_FOLDS = 8
_MOST_LEVERAGE = 0.7  # beyond this share of the measurements, a model has simply memorised them


def held_back_loss(objective: Objective, candidate: np.ndarray) -> float:
    """Cross-validate on stretches of the logs, in the objective's quadratic model.

    Each stretch is held back in turn. One Gauss-Newton step gives the weights that the others
    would have chosen, and their residuals on that stretch. Stretches are long because errors of
    simulation are correlated. Initial states are fitted to every stretch, as a warm-up does.
    """
    problem, ranges, hessian = (
        objective.problem,
        objective.ranges,
        objective.model(candidate).hessian,
    )
    if not np.isfinite(hessian).all():
        return np.inf
    free = np.flatnonzero((candidate > ranges.lower) & (candidate < ranges.upper))
    unit, weights = (
        np.hypot(ranges.size, candidate - ranges.centre)[free],
        free[free < problem.varying],
    )
    scaled = hessian[np.ix_(free, free)] * unit * unit[:, None] + 1e-12 * np.eye(len(free))
    rows = _rows_without_states(objective, candidate)
    covariance = np.linalg.pinv(scaled, 0, hermitian=True)[: len(weights), : len(weights)]
    covariance /= rows[:, -1] @ rows[:, -1] + objective.floor * problem.count

    errors, leverage = [], 0.0
    for fold in np.array_split(rows, _FOLDS):
        jacobian, residuals = fold[:, weights] * unit[: len(weights)], fold[:, -1]
        share = covariance @ (jacobian.T @ jacobian)
        # Woodbury's identity takes the stretch out of the Hessian.
        rest = (1 + 1e-9) * np.eye(len(weights)) - share
        step = np.linalg.solve(rest, covariance @ (jacobian.T @ residuals))
        errors.append(np.linalg.norm(residuals + jacobian @ step))
        leverage += share.trace()
    if leverage > _MOST_LEVERAGE * problem.count:
        return np.inf
    # The mean of the roots, so that one stretch with an event of its own does not decide alone.
    return float(np.mean(errors) ** 2 * _FOLDS / problem.count)


def _rows_without_states(objective: Objective, candidate: np.ndarray) -> np.ndarray:
    """Return [Jacobian, residual], less what a change of initial state could do instead."""
    problem, shared = objective.problem, objective.problem.varying
    pieces: list[list[np.ndarray]] = [[] for _ in problem.segments]
    for segment, rows in problem.jacobian_blocks(candidate):
        pieces[segment].append(rows)
    parts = []
    for rows in map(np.concatenate, pieces):
        by_weight, by_state = rows[:, :shared], rows[:, shared:-1]
        explained = by_state @ np.linalg.lstsq(by_state, by_weight, 1e-6)[0]
        parts.append(np.column_stack([by_weight - explained, rows[:, -1]]))
    return np.concatenate(parts)
