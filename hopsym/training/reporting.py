"""From what a trainer returns to a checked model and its report."""

from dataclasses import replace

import numpy as np

from hopsym.errors import NotReachedError
from hopsym.logs.log import Log
from hopsym.model.system import System
from hopsym.training.constraints.requirements import Requirements, unproved
from hopsym.training.multistart.trainer import Multistart
from hopsym.training.options import Options
from hopsym.training.outcome import Outcome
from hopsym.training.posterior import Posterior
from hopsym.training.problem.task import Task, prepare
from hopsym.training.problem.windows import carried, initial_states
from hopsym.training.progress import Progress
from hopsym.training.remarks import remarks, resting_logs
from hopsym.training.report import Fit
from hopsym.training.uncertainty import standard_errors, with_bias


def reported(task: Task, options: Options, outcome: Outcome, tests: list[Log], warmup: int) -> Fit:
    problem, candidate, names = outcome.problem, outcome.candidate, [p.name for p in task.unknowns]
    model, notes = _checked(task, options, outcome)
    constants = [] if model.network else [p.name for p in task.unknowns if not p.prior_weight]
    errors = dict(zip(names, _errors(task, options, outcome), strict=True)) if constants else {}
    expected, determined = _expected(outcome)
    return Fit(
        system=model,
        options=options,
        logs=task.logs,
        test_logs=tuple(tests),
        warmup=warmup,
        initial_states=initial_states(task, problem, candidate),
        history=np.array(outcome.history),
        trained_nmse=problem.loss(candidate),
        expected_nmse=expected,
        held_back_nmse=expected if task.has_prior and options.method == "lm" else None,
        determined=determined,
        pasts=problem.pasts,
        why_not_stable=outcome.why_not_stable,
        standard_errors={name: float(errors[name]) for name in constants},
        remarks=(*([] if outcome.keeps_earlier else task.signals.notes), *outcome.notes, *notes),
        resting_logs=resting_logs(task, outcome),
        earlier=task.system if task.is_refit else None,
        is_free_run=options.horizon == "free-run" and problem.has_rows_of(task.problem),
    )


def _expected(outcome: Outcome) -> tuple[float, float]:
    """Return the NMSE on new rows, and the unknowns that were fitted. Without a prior, all were."""
    if searched := outcome.searched:
        return searched.expected_nmse, float(searched.determined.sum())
    problem, unknowns = outcome.problem, len(outcome.problem.ranges.size)
    optimism = (problem.count + unknowns) / max(problem.count - unknowns, 1)
    return optimism * problem.loss(outcome.candidate), unknowns


def _errors(task: Task, options: Options, outcome: Outcome) -> np.ndarray:
    # A refit's pull towards the stored constants is no evidence of them.
    descent = outcome.posterior.descent
    ranges, has_prior = descent.problem.parameters, task.problem.parameters.prior_weight > 0
    ranges = ranges._replace(prior_weight=ranges.prior_weight * has_prior)
    errors = standard_errors(Posterior(descent.on(replace(descent.problem, parameters=ranges))))
    if options.horizon == "free-run":
        return errors
    free = prepare(task.system, task.logs, evaluator=options.evaluator)
    start = carried(task, outcome.candidate, outcome.problem, task.problem)
    start = start[: len(free.problem.ranges.size)]
    if not free.problem.loss(start) < 1:
        return errors
    unbiased = Multistart(free, Options(jobs=1), Progress()).run((free.problem, start))
    return with_bias(errors, start[: len(errors)], unbiased.posterior)


def _checked(task: Task, options: Options, outcome: Outcome) -> tuple[System, list[str]]:
    """Prove what is required of the very numbers that will be saved."""
    problem, candidate = outcome.problem, outcome.candidate
    model = task.model(problem, candidate, options, outcome.posterior.descent.objective.penalty)
    if outcome.keeps_earlier and model.training and task.system.training:
        model = replace(model, training=model.training.after(task.system.training))
    claims, notes = set(options.require), []
    if model.filters and not options.stabilise:
        claims.add("stable")
    if failure := unproved(model, claims):
        raise NotReachedError(f"After training, {failure}.")
    if lost := Requirements(task).lost_gain(model):
        fault = f"the gain vanishes in the range of the data: {lost}"
        if lost.share < 0 and outcome.keeps_sign:
            raise NotReachedError(f"After training, {fault}. Try another seed.")
        notes.append(f"{fault}. The relative order fails there, so no law can invert this model.")
    return model, [*notes, *remarks(task, outcome)]
