"""Which network? Several specs on the same data, ranked by the score that `identify` uses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from hopsym.errors import InputError, NotReachedError, listing, located
from hopsym.logs.log import Log
from hopsym.logs.reading import LogLike, read_logs
from hopsym.model.system import System, check_system
from hopsym.numeric import WARMUP
from hopsym.numeric.scores import Scores, score
from hopsym.numeric.simulation import Simulation, check_warmup
from hopsym.results.blocks import Block, Table, Text, sections
from hopsym.results.docstrings import documented
from hopsym.results.result import Result
from hopsym.training.fitting import FIT_HELP, fit
from hopsym.training.multistart.stages import GROSS, NOTHING
from hopsym.training.options import OptionKeys, Options
from hopsym.training.progress import status_line
from hopsym.training.report import Fit


@dataclass(frozen=True, eq=False)
class RankedFit:
    name: str
    fit: Fit | None
    """None if what was required was not reached."""
    failure: str = ""

    @property
    def error(self) -> float:
        return self.fit.expected_nmse if self.fit else np.inf

    @property
    def score(self) -> float:
        """For each measurement, since fits may set different cells aside."""
        if self.fit is None:
            return np.inf
        names = list(self.fit.system.measured)
        return self.fit.score / sum(np.isfinite(log.select(names)).sum() for log in self.fit.logs)

    def to_dict(self) -> dict[str, Any]:
        if self.fit is None:
            return {"name": self.name, "failure": self.failure}
        fit = self.fit
        return {
            "name": self.name,
            "kind": fit.system.kind,
            "states": len(fit.system.states),
            "parameters": len(fit.values),
            "score": fit.score,
            "validation_nmse": self.error,
            "train_nmse": _pooled(fit.runs).nmse,
            "test_nmse": _pooled(fit.tests).nmse if fit.tests else None,
            "stable": fit.stability.stable.verdict.value,
            "minimum_phase": fit.zero_dynamics.minimum_phase.value,
        }


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """Systems fitted to the same logs, and ranked by their score.

    Attributes
    ----------
    ranking : tuple of RankedFit
        Best first. Test logs play no part in the order. Each has a `name`, its `fit`, and
        `error`, the NMSE that is expected on new rows. Where what was required was not reached,
        `fit` is None and `failure` says why.
    best : Fit or None
        The first one's `fit`.
    """

    ranking: tuple[RankedFit, ...]

    @property
    def best(self) -> Fit | None:
        return self.ranking[0].fit

    def blocks(self) -> Iterator[Block]:
        columns = {"name": "Spec", "states": "states", "parameters": "weights"}
        columns |= {"score": "score", "validation_nmse": "expected", "train_nmse": "train"}
        if self.best and self.best.test_logs:
            columns["test_nmse"] = "test"
        columns |= {"stable": "stable", "minimum_phase": "minimum phase"}
        rows = [[row.get(key) for key in columns] for row in self.to_dict()["ranking"]]
        legend = (
            "A score that is lower by 10 is decisively better. Errors are free-run NMSE; the "
            "expected one is for new rows."
        )
        failures = [f"{entry.name}: {entry.failure}" for entry in self.ranking if entry.failure]
        return sections([Table([list(columns.values()), *rows])], map(Text, [legend, *failures]))

    def to_dict(self) -> dict[str, Any]:
        return {"ranking": [entry.to_dict() for entry in self.ranking]}


@documented(**FIT_HELP)
def compare(
    systems: Mapping[str, System] | Sequence[System],
    logs: LogLike | Sequence[LogLike],
    *,
    test: LogLike | Sequence[LogLike] | None = None,
    warmup: int = WARMUP,
    columns: Mapping[str, str] | None = None,
    header: Sequence[str] | None = None,
    progress: bool = True,
    **options: Unpack[OptionKeys],
) -> Comparison:
    """Fit each system to the same logs, with the options of `fit`, and rank them.

    The score is BIC of what a noise model cannot predict.
    Here `jobs` counts systems fitted at once.

    Parameters
    ----------
    systems : list of System, or dict of str to System
        They must measure the same signals. Those of a list are named "spec 1", "spec 2" and so on.
    $data
    $reading
    $options

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import numpy as np
    >>> import hopsym as hs
    >>> t = np.linspace(0, 2, 21)
    >>> log = {"t": t, "u": np.ones(21), "y": (1 - np.exp(-3 * t)) / 3}
    >>> ramp = hs.equations({"y": "k*u"}, parameters={"k": "*"})
    >>> lag = hs.equations({"y": "u - k*y"}, parameters={"k": "*"})
    >>> [entry.name for entry in hs.compare({"ramp": ramp, "lag": lag}, log).ranking]
    ['lag', 'ramp']
    """
    jobs = Options.read(options).jobs
    check_warmup(warmup)
    if isinstance(systems, str) or not np.iterable(systems):
        raise InputError("compare takes a list of systems, or a mapping from names to systems.")
    if not isinstance(systems, Mapping):
        systems = {f"spec {k + 1}": system for k, system in enumerate(systems)}
    for name, system in systems.items():
        with located(name):
            check_system(system)
    signals = {frozenset(system.measured) for system in systems.values()}
    if len(signals) != 1:
        found = listing(f"{name} has {listing(s.measured)}" for name, s in systems.items())
        raise InputError(
            f"The specs must measure the same signals, but {found or 'there are none'}."
        )

    calls = []
    for name, system in systems.items():
        with located(name):
            data, tests = (
                None if given is None else read_logs(given, system, columns=columns, header=header)
                for given in (logs, test)
            )
        keywords = {**options, "jobs": 1, "progress": False, "warmup": warmup}
        calls.append(delayed(_entry)(name, system, data, tests, keywords))
    with status_line(progress) as show, threadpool_limits(1):
        show(f"Fitting {listing(systems)}")
        entries = Parallel(n_jobs=jobs or -1, prefer="threads")(calls)
    # A noise model can absorb a smooth error, so one that is gross ranks last.
    gross = max(GROSS * min(entry.error for entry in entries), NOTHING)
    entries.sort(key=lambda entry: (entry.fit is None, entry.error > gross, entry.score))
    return Comparison(tuple(entries))


def _entry(
    name: str, system: System, logs: list[Log], tests: list[Log] | None, options: dict[str, Any]
) -> RankedFit:
    try:
        with located(name):
            return RankedFit(name, fit(system, logs, test=tests, **options))
    except NotReachedError as error:
        return RankedFit(name, None, str(error))


def _pooled(runs: Sequence[Simulation]) -> Scores:
    names = list(runs[0].system.measured)
    measured = np.concatenate([run.log.select(names)[run.warmup :] for run in runs])
    modelled = np.concatenate([run.response.select(names)[run.warmup :] for run in runs])
    return score(names, measured, modelled)
