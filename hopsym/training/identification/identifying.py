"""From logs to a model, with no spec."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from numbers import Real
from typing import Any

from hopsym.errors import InputError, option, quoted
from hopsym.logs.headings import TIME_HEADINGS
from hopsym.logs.log import Log
from hopsym.logs.reading import STEP, LogLike, read_logs
from hopsym.model.system import System
from hopsym.numeric import WARMUP
from hopsym.numeric.simulation import check_warmup
from hopsym.results.docstrings import documented
from hopsym.specs.builders import lure
from hopsym.symbolic.names import unused
from hopsym.training.fitting import FIT_HELP
from hopsym.training.identification import SECONDS
from hopsym.training.identification.candidates import Candidate, Trials
from hopsym.training.identification.design import Design
from hopsym.training.identification.excitation import poor_data
from hopsym.training.identification.report import Identification, Tried
from hopsym.training.identification.search import Search
from hopsym.training.multistart.trainer import Multistart
from hopsym.training.options import Options, Property
from hopsym.training.progress import Progress
from hopsym.training.reporting import reported
from hopsym.training.running import FitInterrupted, from_logs


@documented(**FIT_HELP)
def identify(
    logs: LogLike | Sequence[LogLike],
    *,
    inputs: str | Sequence[str],
    outputs: str | Sequence[str],
    disturbances: str | Sequence[str] = (),
    test: LogLike | Sequence[LogLike] | None = None,
    warmup: int = WARMUP,
    seconds: float = SECONDS,
    require: Property | Sequence[Property] = (),
    seed: int = 0,
    jobs: int | None = None,
    outliers: str = "set-aside",
    columns: Mapping[str, str] | None = None,
    header: Sequence[str] | None = None,
    progress: bool = True,
) -> Identification:
    """Find the simplest network that the logs support, and fit it.

    The search chooses the states, neurons, dead times, hold and relative order of a `lure` network.

    Parameters
    ----------
    $data
    inputs, outputs : str or list of str
        Headings in the logs. The model's signals are named after them.
    disturbances : str or list of str, optional
        The same, for further inputs that are measured but cannot be set.
    seconds : float, default 600
        No larger search is begun than this allows. The last training comes on top.
    require : {'stable', 'contracting', 'minimum-phase'} or a list of these, optional
        Fail unless this is proved of the model.
    seed : int, default 0
        The same seed gives the same model, unless the time runs out.
    jobs : int, optional
        How many models are trained at once. By default, one on each core.
    outliers : {'set-aside', 'keep'}, default 'set-aside'
        What becomes of bad cells.
    $reading

    Returns
    -------
    Identification
        A `Fit`, whose `system` is the model.

    Raises
    ------
    NotReachedError
        If what is required is not proved of the model.
    FitInterrupted
        On Ctrl-C, with the best model so far.

    Examples
    --------
    >>> import numpy as np
    >>> import hopsym as hs
    >>> from scipy.signal import lfilter
    >>> random = np.random.default_rng(0)
    >>> valve = np.repeat(random.uniform(size=20), 10)
    >>> level = lfilter([0, 0, 0, 0.2], [1, -0.8], valve) + 0.005 * random.normal(size=200)
    >>> log = {"t": np.arange(200), "valve": valve, "level": level}
    >>> found = hs.identify(log, inputs="valve", outputs="level")
    >>> found.chosen.states, found.chosen.neurons, round(found.system.delays["valve"])
    (1, 0, 2)
    """
    options = Options.read({"require": require, "seed": seed, "jobs": jobs, "outliers": outliers})
    check_warmup(warmup)
    if not (isinstance(seconds, Real) and seconds > 0):
        raise InputError(f"{option('seconds')} must be a positive number, not {quoted(seconds)}.")
    deadline = time.monotonic() + seconds
    groups = {"inputs": inputs, "disturbances": disturbances, "outputs": outputs}
    signals = _signals(groups, columns or {})
    read = partial(read_logs, columns=columns, header=header)
    trainer = partial(_identified, signals, options, deadline, warmup, [])
    return from_logs(lure(1, 0, **signals), logs, test, read, trainer, outliers, progress=progress)


def _signals(
    groups: Mapping[str, str | Sequence[str]], columns: Mapping[str, str]
) -> dict[str, Any]:
    """Return the keys of a spec that name the signals and their headings."""
    headings: dict[str, str] = {}
    names: dict[str, list[str]] = {role: [] for role in groups}
    for role, given in groups.items():
        for heading in [given] if isinstance(given, str) else map(str, given):
            if columns.get(heading, heading) in headings.values():
                raise InputError(f"{quoted(heading)} is named twice among the signals.")
            name = unused(_name_for(heading, "y" if role == "outputs" else "u"), headings)
            headings[name] = columns.get(heading, heading)
            names[role].append(name)
        if not names[role] and role != "disturbances":
            raise InputError(f"Name at least one column for the {role}.")
    clock = next((columns[name] for name in TIME_HEADINGS if name in columns.keys() - headings), "")
    step = clock.removeprefix(STEP)
    return {
        "time": clock if clock and clock == step else None,
        "sample_time": step if clock != step else None,
        "inputs": [*names["inputs"], *names["disturbances"]],
        "outputs": names["outputs"],
        "disturbances": names["disturbances"] or None,
        "columns": {name: heading for name, heading in headings.items() if name != heading} or None,
    }


def _name_for(heading: str, stem: str) -> str:
    """Turn "Valve opening [%]" into Valve_opening, and "#2" into u2 or y2."""
    name = "_".join(re.findall(r"\w+", re.sub(r"[\[(].*", "", heading)))
    return next(n for n in (heading, name, stem + name, stem) if n.isidentifier())


def _identified(
    signals: Mapping[str, Any],
    options: Options,
    deadline: float,
    warmup: int,
    earlier: list[Design],
    read_tests: Callable[[System], list[Log]],
    show: Callable[[str], None],
    logs: list[Log],
) -> Identification:
    """The `earlier` choices are from before bad cells were set aside, and this one joins them."""
    tests = read_tests(lure(1, 0, **signals))
    search = Search(Trials(signals, logs, options, warmup), show, deadline)
    try:
        chosen = search.run(earlier)
        earlier.append(chosen.design)
        outcome = Multistart(chosen.task, options, Progress(show)).finished(chosen.choice)
        notes = list(poor_data(chosen))
        if search.is_cut_short:
            notes.append(
                f"the time ran out, so a better model may remain. Raise {option('seconds')}."
            )
        fit = reported(chosen.task, options, replace(outcome, notes=tuple(notes)), tests, warmup)
    except KeyboardInterrupt:
        if not search.ranking:
            raise
        task, descent = search.chosen.task, search.chosen.fit.descent
        raise FitInterrupted(task.model(descent.problem, descent.candidate, options)) from None
    others = (candidate for candidate in search.ranking if candidate is not chosen)
    plausible = search.plausible
    candidates = tuple(_tried(c, chosen, plausible) for c in (chosen, *others))
    kept = {field.name: getattr(fit, field.name) for field in fields(fit)}
    return Identification(**kept, candidates=candidates)


def _tried(candidate: Candidate, chosen: Candidate, plausible: list[Candidate]) -> Tried:
    design, fit = candidate.design, candidate.fit
    return Tried(
        design.states,
        design.neurons,
        design.orders,
        candidate.delays,
        design.hold,
        float(fit.score - chosen.fit.score),
        fit.posterior.nmse,
        candidate in plausible,
    )
