"""The linear model that a fit is compared with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from hopsym.logs.log import Log
from hopsym.model.parameters import Role
from hopsym.model.system import System
from hopsym.numeric.simulation import Simulation
from hopsym.symbolic.walk import symbols_in
from hopsym.training.multistart.trainer import Multistart
from hopsym.training.options import Options
from hopsym.training.outcome import fitted_runs
from hopsym.training.problem.task import Task, prepare
from hopsym.training.problem.windows import initial_states, searched_windows
from hopsym.training.progress import Progress
from hopsym.training.starts.linear import FEW_STATES, LinearFit, Pattern, fit_linear


def linear_runs(system: System, logs: Sequence[Log], warmup: int) -> tuple[Simulation, ...]:
    """Fit a continuous linear model with as many states, up to 8, and run it on the same logs.

    It has the system's dead times, and a direct term where a measured signal reads an input.
    """
    signals = len(system.measured)
    with threadpool_limits(1), np.errstate(all="ignore"):
        fixed = (replace(p, free=False) if p.role == Role.DELAY else p for p in system.parameters)
        task = prepare(replace(system, parameters=tuple(fixed)), logs)
        linear = _of_order(task, max(min(len(system.states), FEW_STATES), signals))
        task, options = linear.task, Options(jobs=1, restarts=1)
        trainer = Multistart(task, options, Progress(), warmup=warmup)
        outcome = trainer.or_with_fewer_states(trainer.run((linear.problem, linear.candidate)))
        model = task.model(outcome.problem, outcome.candidate, options)
        starts = initial_states(task, outcome.problem, outcome.candidate)
    return fitted_runs(model, logs, starts, outcome.problem.pasts)


def _of_order(task: Task, order: int) -> LinearFit:
    system = task.system
    is_input = np.array([u != system.clock for u in system.inputs], bool)
    reads = [[u in symbols_in([y]) for u in system.inputs] for y in system.measured.values()]
    links, driven = np.ones((order, order), bool), np.tile(is_input, (order, 1))
    pattern = Pattern(links, driven, np.array(reads, bool) & is_input)
    return fit_linear(task, pattern, searched_windows(task), order)
