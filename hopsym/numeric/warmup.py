"""The state at the start of a log, from its first measurements."""

from functools import partial

import numpy as np

from hopsym.model.system import System
from hopsym.numeric.domains import state_bounds
from hopsym.numeric.marquardt import Descent
from hopsym.numeric.objective import Objective
from hopsym.numeric.problem import Problem, Ranges
from hopsym.numeric.readout import Readout

_TRIED, _REFINED = 64, 3
_FEW_STATES = 24  # with more, a warm-up fits from anywhere, and one descent is enough
# A warm-up says little about some states. Those stay near their mean in training.
_PENALTY = 0.05


def point_ranges(system: System, prior_weight: float = 0) -> Ranges:
    """Centre the states on the spec's point, or on 0 where it names none."""
    point = dict(system.point)
    centre = np.array([float(point.get(state, 0)) for state in system.states])
    sizes, weights = np.where(centre, abs(centre), 1), np.full(len(centre), float(prior_weight))
    return Ranges(centre, sizes, weights, *state_bounds(system))


def usual_states(system: System) -> Ranges:
    """Return where the states lay in training or, before that, the spec's point."""
    ranges = point_ranges(system, prior_weight=1e-6)
    spans = {span.name: span for span in system.training.states} if system.training else {}
    for k, span in enumerate(spans.get(state.name) for state in system.states):
        if span and span.max > span.min:
            ranges.centre[k], ranges.size[k] = span.mean, (span.max - span.min) / 2
            ranges.prior_weight[k] = 1
    return ranges


def estimate_state(system: System, warmup: Problem) -> np.ndarray:
    """Fit the initial state of a problem whose only segment is the warm-up."""
    states = warmup.states
    readout = Readout(system, warmup.evaluator.program.parameters)
    # A fixed seed, since a simulation must be repeatable.
    scatter = np.random.default_rng(0).uniform(-1, 1, (_TRIED, len(states.centre)))
    scatter[0] = 0
    sampled = warmup.segments[0].sampled
    starts = np.column_stack(
        [readout.guess(warmup.constants, sampled, states.centre + states.size * s) for s in scatter]
    )
    starts = np.clip(starts, states.lower[:, None], states.upper[:, None])
    best = _fitted(warmup, starts)
    if system.dt or system.network:
        return best
    # The search clamps roots, so it may have ended where the equations are not defined.
    inside = warmup.adaptive(keeps_to_domain=True)
    if inside.loss(best) < np.inf:
        return best
    return _fitted(
        inside, np.column_stack([best, starts, (states.centre + states.size * scatter).T])
    )


def _fitted(warmup: Problem, starts: np.ndarray) -> np.ndarray:
    refined = partial(Problem.refined, share=1e-4, floor=1e-20, or_adaptive=True)
    problem = refined(warmup, starts[:, 0])
    ranked = np.argsort(problem.losses(starts), kind="stable")
    objective = Objective(problem, _PENALTY)
    chosen = {0, *ranked[: _REFINED - 1]} if len(starts) <= _FEW_STATES else ranked[:1]
    descents = [Descent(objective, starts[:, k]).run(50, tolerance=1e-2) for k in chosen]
    best = min(descents, key=lambda descent: descent.value).candidate
    return Descent(Objective(refined(problem, best), _PENALTY), best).run(20).candidate
