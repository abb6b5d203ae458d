"""A network that is no more than the best linear model."""

from dataclasses import replace

from hopsym.numeric.marquardt import Descent
from hopsym.numeric.noise import ORDER
from hopsym.numeric.objective import Objective
from hopsym.training.constraints.barrier import released
from hopsym.training.constraints.requirements import STABILITY, Claims
from hopsym.training.multistart.halving import SuccessiveHalving
from hopsym.training.multistart.refining import Refined, refined
from hopsym.training.multistart.stages import Stages, reweighted
from hopsym.training.starts.guesses import from_linear_fit
from hopsym.training.starts.linear import PENALTY

_REACH = 3e-4  # of a neuron's argument: so little that training cannot find the bend again


def bent_or_straight(halving: SuccessiveHalving, bent: Refined, claims: Claims) -> Refined:
    """Take the network that is the best linear model, unless the data support a bend."""
    task, options = halving.stages.task, halving.stages.options
    may_bend = task.system.continuous_lure and task.in_neurons.any()
    if not (may_bend and bent.descent.problem.has_rows_of(halving.starts.windows)):
        return bent
    linear = halving.starts.linear
    stages = Stages(linear.task, options)
    descent = Descent(Objective(linear.problem, PENALTY), linear.candidate).run(0)
    # Straight neurons would bound an unstable line only far beyond the data.
    if claims & STABILITY:
        descent = stages.settled(stages.constrained(descent, frozenset({"stable"})) or descent)
    line = refined(stages, descent, tunes_prior=False)
    if bent.beats(line):
        return bent
    linear = replace(
        linear, problem=line.descent.problem, candidate=released(line.descent).candidate
    )
    order, descents = ORDER if linear.problem.is_coloured else 0, []
    for start in from_linear_fit(task, linear, 2, halving.random, _REACH):
        descent = halving.descent(*start).penalised(0.1)
        objective = replace(descent.objective, floor=line.descent.objective.floor)
        descents.append(reweighted(replace(descent, objective=objective), order))
    inside = Stages(replace(task, reach=_REACH), options).inside(claims, descents)
    if not (trained := halving.train_round(inside, 20)):
        return bent
    straight = refined(halving.stages, trained[0], tunes_prior=False)
    return bent if bent.beats(straight) else straight
