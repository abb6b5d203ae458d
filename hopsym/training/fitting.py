"""From a spec and logs to a fitted model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

from hopsym.errors import InputError, option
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
from hopsym.training.problem.task import Task, prepare
from hopsym.training.progress import Progress
from hopsym.training.published.genetic import evolve
from hopsym.training.published.separately import train_separately
from hopsym.training.published.spsa import perturb
from hopsym.training.report import Fit
from hopsym.training.reporting import reported
from hopsym.training.running import FitInterrupted, from_logs
from hopsym.training.starts.learned import is_unscaled, scaled_like, straightened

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
    read = partial(read_logs, columns=columns, header=header)
    fitted = partial(_fitted, system, settings, warmup)
    return from_logs(system, logs, test, read, fitted, settings.outliers, progress=progress)


def _fitted(
    system: System,
    options: Options,
    warmup: int,
    read_tests: Callable[[System], list[Log]],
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
        return reported(task, options, _train(task, options, watcher, warmup), tests, warmup)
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


def _train(task: Task, options: Options, progress: Progress, warmup: int) -> Outcome:
    if task.is_refit and options.method == "lm" and not options.separately:
        return refit(task, options, progress)
    if not options.separately:
        return _by_method(task, options, progress, warmup, safe=True)
    alone = replace(options, require=())
    assembly = train_separately(
        task,
        options,
        lambda part: _by_method(part, alone, Progress(progress.show), warmup, safe=False),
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


def _by_method(
    task: Task, options: Options, progress: Progress, warmup: int, *, safe: bool
) -> Outcome:
    if options.method == "lm":
        return Multistart(task, options, progress, safe, warmup=warmup).run()
    return _OTHER_TRAINERS[options.method](task, options, progress)
