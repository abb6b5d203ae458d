"""From a spec and logs to a fitted model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from hopsym.errors import InputError, NotReachedError, option
from hopsym.logs.log import Log
from hopsym.logs.reading import LOG_HELP, LogLike, read_logs
from hopsym.model.system import System, check_system
from hopsym.numeric import WARMUP
from hopsym.numeric.simulation import check_warmup
from hopsym.results.docstrings import documented
from hopsym.training.constraints.requirements import Requirements, unproved
from hopsym.training.multistart.refitting import refit
from hopsym.training.multistart.trainer import Multistart
from hopsym.training.options import OptionKeys, Options, options_help
from hopsym.training.outcome import Outcome
from hopsym.training.problem.outliers import screen
from hopsym.training.problem.task import Task, prepare
from hopsym.training.problem.windows import carried, initial_states
from hopsym.training.progress import Progress, status_line
from hopsym.training.published.genetic import evolve
from hopsym.training.published.separately import train_separately
from hopsym.training.published.spsa import perturb
from hopsym.training.remarks import remarks, resting_logs
from hopsym.training.report import Fit
from hopsym.training.starts.learned import is_unscaled, scaled_like, straightened
from hopsym.training.uncertainty import standard_errors, with_bias

_OTHER_TRAINERS = {"ga": evolve, "spsa": perturb}

FIT_HELP = {
    "data": """
logs : path, dict of arrays, data frame, array or Log, or a list of these
    The experiments to train on, as `read_log` takes them.
test : the same, optional
    Logs that are only scored.
warmup : int, default 50
    The leading rows of a test log, which set the initial state and are not scored.
progress : bool, default True
    Whether to show a status line, if standard error is a terminal.
""",
    "reading": LOG_HELP,
    "options": options_help(),
}


class FitInterrupted(KeyboardInterrupt):
    """Ctrl-C during a fit.

    Attributes
    ----------
    system : System
        The best model so far, of which nothing is proved.
    """

    def __init__(self, system: System) -> None:
        super().__init__()
        self.system = system


@documented(**FIT_HELP)
def fit(
    system: System,
    logs: LogLike | Sequence[LogLike],
    *,
    test: LogLike | Sequence[LogLike] | None = None,
    warmup: int = WARMUP,
    columns: Mapping[str, str] | None = None,
    header: Sequence[str] | None = None,
    progress: bool = True,
    **options: Unpack[OptionKeys],
) -> Fit:
    """Choose a system's free parameters so that its free run follows the logs.

    The loss is the NMSE: the mean, over measured signals and samples, of (error / (max - min of
    that signal))². Each log's initial state is fitted too, and its bad cells are set aside. An
    option that is None takes its default, and one of another method is refused.

    Parameters
    ----------
    system : System
        With at least one free parameter.
    $data
    $reading
    $options

    Returns
    -------
    Fit
        Its `system` is the fitted model.

    Raises
    ------
    NotReachedError
        If what is required is not proved of the model, or its relative order fails along the data.
    FitInterrupted
        On Ctrl-C, with the best model so far.

    Examples
    --------
    >>> import numpy as np
    >>> import hopsym as hs
    >>> t = np.linspace(0, 2, 21)
    >>> lag = hs.equations({"y": "u - k*y"}, parameters={"k": "*"})
    >>> result = hs.fit(lag, {"t": t, "u": np.ones(21), "y": (1 - np.exp(-3 * t)) / 3})
    >>> round(result.values["k"], 6)
    3.0
    """
    settings = Options.read(options)
    check_system(system)
    check_warmup(warmup)
    if not system.free_parameters:
        raise InputError('There is nothing to fit. Mark a parameter as free with "*".')
    training = read_logs(logs, system, columns=columns, header=header)
    untested = test is None or (isinstance(test, list | tuple) and not test)

    def read_tests(prepared: System) -> list[Log]:
        tests = [] if untested else read_logs(test, prepared, columns=columns, header=header)
        return tests if keeps else [screen(system, log).test_log for log in tests]

    keeps = settings.outliers == "keep"
    # One BLAS thread is faster on matrices this small, and keeps sums in one order for any jobs.
    with status_line(progress) as show, threadpool_limits(1), np.errstate(all="ignore"):
        fitted = partial(_fitted, system, settings, read_tests, warmup, show)
        return fitted(training) if keeps else _without_outliers(system, training, fitted)


def _without_outliers(system: System, logs: list[Log], fitted: Callable[[list[Log]], Fit]) -> Fit:
    """Fit without the suspects, and once more if the model overturns a verdict on them."""
    first = [screen(system, log) for log in logs]
    result = fitted([screened.log for screened in first])
    try:
        final = [screened.reviewed(run) for screened, run in zip(first, result.runs, strict=True)]
    except KeyboardInterrupt:
        raise FitInterrupted(result.system) from None
    if final != first:
        result = fitted([screened.log for screened in final])
    result.outliers.update({s.raw.source: s.rows for s in final if s.rows})
    return result


def _fitted(
    system: System,
    options: Options,
    read_tests: Callable[[System], list[Log]],
    warmup: int,
    show: Callable[[str], None],
    logs: list[Log],
) -> Fit:
    one_step = options.horizon == "one-step"
    task_of = partial(prepare, logs=logs, one_step=one_step, evaluator=options.evaluator)
    task = task_of(system)
    tests = read_tests(task.system)
    Requirements(task).check_possible(options.require)
    watcher = Progress(show)
    try:
        if is_unscaled(system):
            task = task_of(_started(system, task_of(straightened(system)), options, watcher))
        return _result(task, options, _train(task, options, watcher), tests, warmup)
    except KeyboardInterrupt:
        if watcher.best is None:
            raise
        raise FitInterrupted(task.model(*watcher.best, options)) from None


def _started(system: System, straight: Task, options: Options, progress: Progress) -> System:
    """Fit the learned functions as straight lines, whatever trainer is to bend them."""
    plain = Options(seed=options.seed, jobs=options.jobs, horizon=options.horizon)
    outcome = Multistart(straight, plain, Progress(progress.show)).run()
    problem, candidate = outcome.problem, outcome.candidate
    visited = problem.trace(candidate, "states"), problem.inputs(candidate)
    return scaled_like(system, straight.system_at(candidate), *visited)


def _result(task: Task, options: Options, outcome: Outcome, tests: list[Log], warmup: int) -> Fit:
    problem, candidate, names = outcome.problem, outcome.candidate, [p.name for p in task.unknowns]
    model, notes = _checked(task, options, outcome)
    constants = [] if model.network else [p.name for p in task.unknowns if not p.prior_weight]
    errors = dict(zip(names, _errors(task, options, outcome), strict=True)) if constants else {}
    estimate = outcome.searched if task.has_prior else None
    return Fit(
        system=model,
        options=options,
        logs=task.logs,
        test_logs=tuple(tests),
        warmup=warmup,
        initial_states=initial_states(task, problem, candidate),
        history=np.array(outcome.history),
        trained_nmse=problem.loss(candidate),
        held_back_nmse=estimate.expected_nmse if estimate else None,
        why_not_stable=outcome.why_not_stable,
        standard_errors={name: float(errors[name]) for name in constants},
        remarks=(*([] if outcome.keeps_earlier else task.signals.notes), *outcome.notes, *notes),
        resting_logs=resting_logs(task, outcome),
        earlier=task.system if task.is_refit else None,
        is_free_run=options.horizon == "free-run" and problem.has_rows_of(task.problem),
    )


def _errors(task: Task, options: Options, outcome: Outcome) -> np.ndarray:
    errors = standard_errors(outcome.posterior)
    if options.horizon == "free-run":
        return errors
    free = prepare(task.system, task.logs, evaluator=options.evaluator)
    start = carried(task, outcome.candidate, outcome.problem, task.problem)
    start = start[: len(free.problem.ranges.size)]
    if not free.problem.loss(start) < 1:
        return errors
    unbiased = Multistart(free, Options(jobs=1), Progress()).run((free.problem, start))
    return with_bias(errors, start[: len(errors)], unbiased.posterior)


def _train(task: Task, options: Options, progress: Progress) -> Outcome:
    if task.is_refit and options.method == "lm" and not options.separately:
        return refit(task, options, progress)
    if not options.separately:
        return _by_method(task, options, progress, safe=True)
    alone = replace(options, require=())
    assembly = train_separately(
        task, options, lambda part: _by_method(part, alone, Progress(progress.show), safe=False)
    )
    model = task.model(assembly.problem, assembly.candidate, options)
    if not (options.polish or unproved(model, options.require)):
        return replace(
            assembly,
            why_not_stable=f"the sub-networks were trained alone; add {option('polish', True)}",
        )
    polished = Multistart(task, options, progress).run((task.problem, assembly.candidate))
    note = "the assembly was then trained as a whole, by Levenberg-Marquardt."
    return replace(polished, history=assembly.history + polished.history, notes=(note,))


def _by_method(task: Task, options: Options, progress: Progress, *, safe: bool) -> Outcome:
    if options.method == "lm":
        return Multistart(task, options, progress, safe).run()
    return _OTHER_TRAINERS[options.method](task, options, progress)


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
        if lost.share < 0 and options.method == "lm" and not options.separately:
            raise NotReachedError(f"After training, {fault}. Try another seed.")
        notes.append(f"{fault}. The relative order fails there, so no law can invert this model.")
    return model, [*notes, *remarks(task, outcome)]
