"""What surrounds any training: the logs and their bad cells, the status line, and Ctrl-C."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from hopsym.logs.log import Log
from hopsym.logs.reading import LogLike
from hopsym.model.system import System
from hopsym.training.problem.outliers import screen
from hopsym.training.progress import status_line
from hopsym.training.report import Fit

Fitted = TypeVar("Fitted", bound=Fit)
Trainer = Callable[[Callable[[System], list[Log]], Callable[[str], None], list[Log]], Fitted]
"""It takes a reader of the test logs, a function that shows progress, and the training logs."""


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


def from_logs(
    system: System,
    logs: LogLike | Sequence[LogLike],
    test: LogLike | Sequence[LogLike] | None,
    read: Callable[..., list[Log]],
    trainer: Trainer[Fitted],
    outliers: str,
    *,
    progress: bool,
) -> Fitted:
    training, keeps = read(logs, system), outliers == "keep"
    untested = test is None or (isinstance(test, list | tuple) and not test)

    def read_tests(prepared: System) -> list[Log]:
        tests = [] if untested else read(test, prepared)
        return tests if keeps else [screen(system, log).test_log for log in tests]

    # One BLAS thread is faster on matrices this small, and keeps sums in one order for any jobs.
    with status_line(progress) as show, threadpool_limits(1), np.errstate(all="ignore"):
        fitted = partial(trainer, read_tests, show)
        return fitted(training) if keeps else _without_outliers(system, training, fitted)


def _without_outliers(
    system: System, logs: list[Log], fitted: Callable[[list[Log]], Fitted]
) -> Fitted:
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
