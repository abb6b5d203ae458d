"""The best linear model, and a network that is no more than that."""

from dataclasses import replace

from hopsym.numeric.marquardt import Descent
from hopsym.numeric.noise import ORDER
from hopsym.numeric.objective import Objective
from hopsym.training.multistart.halving import SuccessiveHalving
from hopsym.training.multistart.refining import Refined, refined
from hopsym.training.multistart.stages import Stages, reweighted
from hopsym.training.options import Options
from hopsym.training.posterior import DECISIVE
from hopsym.training.starts.guesses import from_linear_fit
from hopsym.training.starts.linear import PENALTY, LinearFit

_REACH = 3e-4  # of a neuron's argument: so little that training cannot find the bend again


def refined_linear(linear: LinearFit, options: Options) -> tuple[LinearFit, Refined]:
    """Refine a linear fit as the networks are, so that the two can be compared."""
    descent = Descent(Objective(linear.problem, PENALTY), linear.candidate).run(0)
    best = refined(Stages(linear.task, options), descent, tunes_prior=False)
    return replace(linear, problem=best.descent.problem, candidate=best.descent.candidate), best


def bent_or_straight(halving: SuccessiveHalving, bent: Refined, claims: frozenset[str]) -> Refined:
    """Take the network that is the best linear model, unless the data support a bend."""
    task, options = halving.stages.task, halving.stages.options
    may_bend = task.system.continuous_lure and task.in_neurons.any()
    if not (may_bend and bent.descent.problem.has_rows_of(halving.starts.windows)):
        return bent
    linear, line = refined_linear(halving.starts.linear, options)
    if bent.score + DECISIVE < line.score:
        return bent
    order, descents = ORDER if linear.problem.is_coloured else 0, []
    for start in from_linear_fit(task, linear, 2, halving.random, _REACH):
        descent = halving.descent(*start).penalised(0.1)
        objective = replace(descent.objective, floor=line.descent.objective.floor)
        descents.append(reweighted(replace(descent, objective=objective), order))
    inside = Stages(replace(task, reach=_REACH), options).inside(claims, descents)
    if not (trained := halving.train_round(inside, 20)):
        return bent
    straight = refined(halving.stages, trained[0], tunes_prior=False)
    return straight if straight.score < bent.score + DECISIVE else bent
