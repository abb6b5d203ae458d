"""From a good least-squares fit to the most probable one: the noise, the prior and the start."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from hopsym.numeric.marquardt import Descent
from hopsym.numeric.noise import ORDER
from hopsym.training.multistart.pasts import with_likeliest_pasts
from hopsym.training.multistart.stages import GROSS, NOTHING, Stages, reweighted
from hopsym.training.multistart.starting import PLAINLY
from hopsym.training.posterior import DECISIVE, Posterior
from hopsym.training.problem.task import Task

_ROUNDS = 3
_CLOSE = 1e-4  # an NMSE: 1% of a signal's range
_FARTHEST = 10  # the factor by which one round may change the penalty


@dataclass(frozen=True, eq=False)
class Refined:
    posterior: Posterior
    score: float
    """The best that this model reached, on the innovations or on the free run."""
    started: float = 0.0
    """The NMSE of runs that start from a warm-up, if that was tried."""

    @property
    def descent(self) -> Descent:
        return self.posterior.descent

    def beats(self, other: "Refined", margin: float = DECISIVE) -> bool:
        """Say whether the data support this model over another that would be preferred."""
        is_alike = self.descent.problem.has_rows_of(other.descent.problem)
        if is_alike and (self._outruns(other) or other._outruns(self)):
            return self._outruns(other)
        return self.score + margin < other.score

    def _outruns(self, other: "Refined") -> bool:
        """A noise model can hide a smooth error from the score, but not from the free run."""
        ours = max(self.posterior.expected_nmse, self.started)
        # A disturbance can vary with the states too, but then no model comes close.
        is_own_error = self.posterior.nmse < _CLOSE and not other.posterior.is_noise
        ratio = PLAINLY if is_own_error else GROSS
        return max(other.posterior.nmse, other.started) > max(ratio * ours, NOTHING)


def refined(stages: Stages, descent: Descent, *, tunes_prior: bool) -> Refined:
    """Train on the innovations. If those are no noise but the model's own error, go back.

    Maximum likelihood is right for a disturbance, a drift or a closed loop. But it would spend a
    model that cannot be exact on the highest frequencies, at the cost of its free run.
    """
    exact = replace(descent, objective=replace(descent.objective, floor=stages.enough / 10))
    if stages.task.is_underdetermined:  # the residuals then say nothing of the noise
        return Refined(Posterior(descent), Posterior(exact).score)
    order = ORDER if stages.models_noise and stages.options.horizon == "free-run" else 0
    best = _alternated(stages, with_likeliest_pasts(stages, exact), order, tunes_prior)
    score, steps = best.score, _step_tests(stages.task)
    if rests := _rests(best, stages.task.signals.rate, steps):
        held = best.descent.on(replace(best.problem, at_rest=rests))
        resting = _alternated(stages, held, order, tunes_prior)
        # A step's first row seldom suits the hold exactly, but only rest can give its gain.
        is_needed = bool(steps) and resting.nmse < _FARTHEST * best.nmse
        if is_needed or resting.score < best.score + np.log(best.problem.count):
            best, score = resting, resting.score
    if order and not best.noise.is_white and not best.is_noise:
        best = _alternated(stages, best.descent, 0, tunes_prior)
    return Refined(best, min(score, best.score))


def _alternated(stages: Stages, descent: Descent, order: int, tunes_prior: bool) -> Posterior:
    """Fit the noise model and the prior to the weights, and the weights to them, in turn."""
    for k in range(_ROUNDS):
        descent = reweighted(descent, order)
        # The prior is judged only at an optimum, from which a new noise model is far.
        if tunes_prior and (k or not descent.problem.is_coloured):
            descent = _with_likeliest_prior(stages, Posterior(descent))
        before = descent.run(0).value
        descent = stages.train(descent, 20, 1e-2)
        if k and (before - descent.value) * descent.problem.count < 1:
            break
    return Posterior(descent)


def _with_likeliest_prior(stages: Stages, posterior: Posterior) -> Descent:
    """Take MacKay's step: weights are expected to be as large as those that the data determine.

    Each neuron's links have a size of their own, so one that the data do not call for fades.
    """
    descent, problem, groups = posterior.descent, posterior.problem, stages.task.groups
    ranges, base = problem.parameters, stages.task.problem.parameters.prior_weight
    squares = base * ((descent.candidate[: problem.varying] - ranges.centre) / ranges.size) ** 2
    determined = np.maximum(posterior.determined[: problem.varying], 0) * (base > 0)
    usual = squares.sum() / determined.sum()
    factor = posterior.inflation / (posterior.spare * usual) / descent.objective.penalty
    if not np.isfinite(factor):
        return descent
    own = (1 + np.bincount(groups, determined)) / (1 + np.bincount(groups, squares) / usual)
    weights = base * np.where(stages.task.in_neurons, own[groups], 1)
    problem = replace(problem, parameters=ranges._replace(prior_weight=weights))
    return descent.on(problem).penalised(np.clip(factor, 1 / _FARTHEST, _FARTHEST))


def _step_tests(task: Task) -> set[int]:
    """Find the logs whose inputs soon leave their first values, and then hardly move."""
    found = set()
    for log, *_, sampled in task.problem.segments:
        inputs = sampled.inputs
        first = abs(inputs[0] - np.median(inputs, axis=0))
        if (np.ptp(np.quantile(inputs, [0.1, 0.9], axis=0), axis=0) < 0.1 * first).any():
            found.add(log)
    return found


def _rests(
    posterior: Posterior, rate: float, steps: set[int]
) -> tuple[tuple[int, np.ndarray], ...]:
    """Weigh each rate as if the distance from rest that it implies were measured on every row."""
    problem = posterior.problem
    if not len(problem.states.size) or problem.pasts is not None:
        return ()
    states = problem.trace(posterior.descent.candidate, "states")
    sizes = np.fmax(np.ptp(states, axis=0), 1e-3 * abs(states).max(axis=0))
    weights = np.sqrt(problem.count) / rate / np.where(sizes > 0, sizes, problem.states.size)
    return tuple(
        (log, weights)
        for k, (log, start, *_) in enumerate(problem.segments)
        if not start and (log in steps or posterior.may_start_at_rest(k))
    )


def without(stages: Stages, descent: Descent, matrices: Iterable[sp.ImmutableMatrix]) -> Descent:
    """Train on with the weights of these matrices held at 0."""
    position, ranges = stages.task.position, descent.problem.parameters
    places = [position[entry] for matrix in matrices for entry in matrix if entry in position]
    lower, upper = ranges.lower.copy(), ranges.upper.copy()
    lower[places] = upper[places] = np.clip(0, lower[places], upper[places])
    held = replace(descent.problem, parameters=ranges._replace(lower=lower, upper=upper))
    return stages.settled(descent.on(held).run(0))
