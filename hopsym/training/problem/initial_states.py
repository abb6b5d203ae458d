"""Initial states that agree with the first measurements.

Where a plant forgets slowly, as an integrator does, a fit can lower its error by starting from a
state that the first rows contradict. A simulation must start from those rows, and then does far
worse than the fit promised. So such a fit goes on with the first rows weighted by their accuracy.
"""

from dataclasses import replace

import numpy as np

from hopsym.numeric import WARMUP
from hopsym.numeric.marquardt import Descent
from hopsym.numeric.objective import Objective
from hopsym.numeric.sampled_log import SampledLog

_MORE_ACCURATE = 30  # times the loss of the whole
_HEAVIEST = 1e6


def with_first_rows_weighted(descent: Descent) -> Descent | None:
    """Return the descent with those weights, if the start from the first rows alone is costly."""
    problem, candidate = descent.objective.problem, descent.candidate.copy()
    weights, size = candidate[: problem.varying], len(problem.ranges.size)
    early = replace(
        problem.plain,
        parameters=problem.parameters._replace(lower=weights, upper=weights),
        segments=tuple(s._replace(sampled=s.sampled[:WARMUP]) for s in problem.segments),
    )
    if problem.is_coloured or early.count < 4 * (size - problem.varying):
        return None
    warmed = Descent(Objective(early, floor=descent.objective.floor), candidate[:size]).run(15)
    ratio = descent.loss / (warmed.loss + descent.objective.floor)
    if ratio < _MORE_ACCURATE or problem.loss(warmed.candidate) < 2 * descent.loss:
        return None
    candidate[:size], factor = warmed.candidate, np.sqrt(min(ratio, _HEAVIEST))
    segments = tuple(s._replace(sampled=_weighted(s.sampled, factor)) for s in problem.segments)
    objective = replace(descent.objective, problem=replace(problem, segments=segments))
    return replace(descent, objective=objective, candidate=candidate)


def _weighted(sampled: SampledLog, factor: float) -> SampledLog:
    weighted = replace(sampled, samples=sampled.samples.copy())
    weighted.weights[:WARMUP] *= factor
    return weighted
