"""What late inputs were before a log began, which drives the plant for its first dead time."""

from dataclasses import replace

import numpy as np

from hopsym.numeric.marquardt import Descent
from hopsym.training.multistart.stages import Stages
from hopsym.training.posterior import DECISIVE, Posterior

_ROUNDS = 3


def with_likeliest_pasts(stages: Stages, descent: Descent) -> Descent:
    """Give up the assumption that each stayed at its first value, if that is decisively wrong."""
    if not stages.task.system.is_delayed:
        return descent
    best = Posterior(descent)
    for _ in range(_ROUNDS):
        if (pasts := _stepped(stages, best)) is None:
            break
        moved = Posterior(
            stages.settled(best.descent.on(replace(best.problem, pasts=pasts)).run(0))
        )
        if not moved.score + DECISIVE < best.score:
            break
        best = moved
    return best.descent


def _stepped(stages: Stages, posterior: Posterior) -> np.ndarray | None:
    """Take a Gauss-Newton step, in which the other unknowns follow. None if it gains little."""
    task, problem, candidate = stages.task, posterior.problem, posterior.descent.candidate
    names = [u.name for u in task.system.inputs]
    sizes, late = (
        task.signals.spreads(names),
        [k is not None for k in problem.evaluator.program.delays],
    )
    old = np.zeros((len(task.logs), len(names))) if problem.pasts is None else problem.pasts
    errors = problem.residuals(candidate[:, None])[:, 0]
    places, columns = np.argwhere(np.tile(late, (len(old), 1))), []
    for log, j in places:
        nudged = old.copy()
        nudged[log, j] += 1e-4 * sizes[j]
        columns.append(replace(problem, pasts=nudged).residuals(candidate[:, None])[:, 0] - errors)
    slopes = 1e4 * np.column_stack(columns)
    gram = posterior.unexplained(slopes) + posterior.variance * np.eye(len(places))
    if not np.isfinite(gram).all():
        return None
    step = -np.linalg.solve(gram, slopes.T @ errors)
    if not step @ gram @ step > DECISIVE * posterior.variance * posterior.inflation:
        return None
    new = old.copy()
    new[*places.T] += step * sizes[places[:, 1]]
    return np.clip(new, -2 * sizes, 2 * sizes)
