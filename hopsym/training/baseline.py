"""The linear model that a fit is compared with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from hopsym.logs.log import Log
from hopsym.model.parameters import Role
from hopsym.model.system import System
from hopsym.numeric.simulation import Simulation, run_from
from hopsym.symbolic.walk import symbols_in
from hopsym.training.multistart.stages import Stages
from hopsym.training.multistart.straight import refined_linear
from hopsym.training.options import Options
from hopsym.training.problem.initial_states import with_first_rows_weighted
from hopsym.training.problem.task import Task, prepare
from hopsym.training.problem.windows import searched_windows
from hopsym.training.starts.linear import FEW_STATES, LinearFit, Pattern, fit_linear


def linear_runs(system: System, logs: Sequence[Log]) -> list[Simulation]:
    """Fit a continuous linear model with as many states, up to 8, and run it on the same logs.

    It has the system's dead times, and a direct term where a measured signal reads an input.
    Spare states tend to go unstable, which would flatter the network, so those are dropped.
    """
    signals = len(system.measured)
    with threadpool_limits(1), np.errstate(all="ignore"):
        fixed = (replace(p, free=False) if p.role == Role.DELAY else p for p in system.parameters)
        task = prepare(replace(system, parameters=tuple(fixed)), logs)
        linear = _of_order(task, max(min(len(system.states), FEW_STATES), signals))
        while len(linear.poles) > signals and linear.poles.real.max() > 0:
            smaller = _of_order(task, len(linear.poles) - 1)
            if not smaller.loss < 2 * linear.loss:
                break
            linear = smaller
        linear = _on_all_rows(linear)
        model = linear.task.model(linear.problem, linear.candidate, Options())
    starts = linear.candidate[linear.problem.varying :].reshape(len(logs), -1)
    return [run_from(model, log, start) for log, start in zip(logs, starts, strict=True)]


def _on_all_rows(linear: LinearFit) -> LinearFit:
    stages = Stages(linear.task, Options())
    descent = refined_linear(linear, stages.options)[1].descent
    if not descent.problem.has_rows_of(linear.task.problem):
        descent = stages.train(stages.moved(descent, linear.task.problem), 10, 1e-2)
    if heavier := with_first_rows_weighted(descent):
        descent = heavier.run(40)
    return replace(linear, problem=descent.problem.plain, candidate=descent.candidate)


def _of_order(task: Task, order: int) -> LinearFit:
    system = task.system
    is_input = np.array([u != system.clock for u in system.inputs], bool)
    reads = [[u in symbols_in([y]) for u in system.inputs] for y in system.measured.values()]
    links, driven = np.ones((order, order), bool), np.tile(is_input, (order, 1))
    pattern = Pattern(links, driven, np.array(reads, bool) & is_input)
    linear = fit_linear(task, pattern, searched_windows(task))
    return linear
