"""The linear model that a fit is compared with."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from hopsym.logs.log import Log
from hopsym.model.system import System
from hopsym.numeric.simulation import Simulation, run_from
from hopsym.training.linear import fit_linear
from hopsym.training.options import Options
from hopsym.training.segments import searched_windows
from hopsym.training.task import prepare

_MOST_STATES = 8


def linear_runs(system: System, logs: Sequence[Log]) -> list[Simulation]:
    """Fit a continuous linear model with as many states, up to 8, and run it on the same logs."""
    order = max(min(len(system.states), _MOST_STATES), len(system.measured))
    links, driven = np.ones((order, order), bool), np.ones((order, len(system.inputs)), bool)
    with threadpool_limits(1), np.errstate(all="ignore"):
        task = prepare(system, logs)
        linear = fit_linear(task, links, driven, searched_windows(task))
        linear = linear.on(linear.task.problem, 10).anchored()
        model = linear.task.model(linear.problem, linear.candidate, Options())
    starts = linear.candidate[linear.problem.varying :].reshape(len(logs), -1)
    return [run_from(model, log, start) for log, start in zip(logs, starts, strict=True)]
