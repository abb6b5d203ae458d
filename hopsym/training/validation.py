"""The error on held-back rows, estimated without fitting again."""

import numpy as np

from hopsym.numeric.objective import EXACT, Objective

_FOLDS = 8


def held_back_loss(objective: Objective, candidate: np.ndarray) -> float:
    """Cross-validate on stretches of the logs, in the objective's quadratic model.

    Each stretch is held back in turn. One Gauss-Newton step gives the weights that the others
    would have chosen, and their residuals on that stretch. Stretches are long because errors of
    simulation are correlated. Initial states are fitted to every stretch, as a warm-up does.
    """
    problem, shared = objective.problem, objective.problem.varying
    model = objective.model(candidate)
    if not np.isfinite(model.hessian).all():
        return np.inf
    pieces: list[list[np.ndarray]] = [[] for _ in problem.segments]
    for segment, rows in problem.jacobian_blocks(candidate):
        pieces[segment].append(rows)
    rows = np.concatenate([_without_states(np.concatenate(p), shared) for p in pieces])

    ranges = objective.ranges
    free = np.flatnonzero((candidate > ranges.lower) & (candidate < ranges.upper))
    size, at = np.hypot(ranges.size, candidate - ranges.centre)[free], free[free < shared]
    inverse = np.linalg.inv(
        model.hessian[np.ix_(free, free)] * size * size[:, None] + 1e-12 * np.eye(len(free))
    )
    covariance = inverse[: len(at), : len(at)]

    squares = []
    for fold in np.array_split(rows, _FOLDS):
        jacobian, residuals = fold[:, at] * size[: len(at)], fold[:, -1]
        gain = covariance @ jacobian.T / (rows[:, -1] @ rows[:, -1] + EXACT * problem.count)
        # Woodbury's identity takes the fold out of the Hessian.
        step = np.linalg.lstsq(np.eye(len(at)) - gain @ jacobian, gain @ residuals)[0]
        squares.append(np.sum((residuals + jacobian @ step) ** 2))
    # The mean of the roots, so that one stretch with an event of its own does not decide alone.
    return float(np.mean(np.sqrt(squares)) ** 2 * _FOLDS / problem.count)


def _without_states(rows: np.ndarray, shared: int) -> np.ndarray:
    """Remove from the parameters' columns what a change of initial state could do instead."""
    by_state = rows[:, shared:-1]
    rest = rows[:, :shared] - by_state @ np.linalg.lstsq(by_state, rows[:, :shared], 1e-6)[0]
    return np.column_stack([rest, rows[:, -1]])
