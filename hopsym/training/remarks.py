"""What a user should know about how a model came out of its logs."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtri

from hopsym.errors import listing
from hopsym.training.constraints.linearised import Linearised
from hopsym.training.constraints.requirements import Requirements
from hopsym.training.outcome import Outcome
from hopsym.training.posterior import FALSE_ALARMS, Posterior
from hopsym.training.problem.task import Task

_DIFFERENCE = 1e-6  # of a weight's size


def remarks(task: Task, outcome: Outcome) -> Iterator[str]:
    problem = outcome.problem
    if task.is_underdetermined:
        yield "there are no more measurements than unknowns, so trust only a test log."
    if not problem.has_rows_of(task.problem):
        yield (
            "no free run follows a whole log, as with an unstable or chaotic plant. The model was "
            f"fitted to {len(problem.segments)} windows of {problem.rows // len(problem.segments)} "
            f"rows, on which its NMSE is {problem.loss(outcome.candidate):.3g}."
        )
    if outcome.searched and (orders := _higher_orders(task, outcome.searched)):
        yield (
            "a zero is insignificant: the data cannot tell it from none. "
            f"relative_order = {orders} in the spec removes it."
        )


def resting_logs(task: Task, outcome: Outcome) -> str:
    """Name those that were taken to start at rest."""
    rests = outcome.final.problem.at_rest if outcome.final else ()
    return listing(task.logs[log].source for log, _ in rests) if rests else ""


def _higher_orders(task: Task, posterior: Posterior) -> list[int] | None:
    """Add 1 to the order of each output whose gain might be 0, by Wald's test amid the data."""
    requirements, problem = Requirements(task), posterior.problem
    if not (task.system.continuous_lure and requirements.is_invertible):
        return None
    orders = np.array(requirements.orders)
    spare = len(task.system.states) - orders.sum()
    if spare <= 0 or posterior.spare < 1:
        return None
    candidate, count = posterior.descent.candidate, problem.varying
    weights, ranges = candidate[:count], problem.parameters
    at = problem.trace(candidate, "states").mean(axis=0), problem.inputs(candidate).mean(axis=0)
    nudges = _DIFFERENCE * np.hypot(ranges.size, weights - ranges.centre)
    nudged = np.vstack([weights, weights + np.diag(nudges)])
    gains = Linearised(task, tuple(orders)).decoupling(nudged, *at)
    distances = []
    for row in gains.swapaxes(0, 1):
        slopes = (row[1:] - row[0]) / nudges[:, None]
        spread = slopes.T @ posterior.covariance[:count, :count] @ slopes
        is_known = np.isfinite(spread).all() and np.linalg.det(spread) > 0
        distances.append(row[0] @ np.linalg.solve(spread, row[0]) if is_known else np.inf)
    weakest = np.argsort(distances)[:spare]
    raised = weakest[np.take(distances, weakest) < chdtri(len(orders), FALSE_ALARMS)]
    orders[raised] += 1
    return orders.tolist() if len(raised) else None
