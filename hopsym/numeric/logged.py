"""A system and its logs, put together for the evaluators."""

from collections.abc import Sequence

import numpy as np

from hopsym.logs.log import Log
from hopsym.model.records import Hold
from hopsym.model.system import System
from hopsym.numeric.evaluator import Evaluator
from hopsym.numeric.kernel.runner import Kernel
from hopsym.numeric.machine_code import is_allowed
from hopsym.numeric.program import Program
from hopsym.numeric.reference import Reference
from hopsym.numeric.sampled_log import SampledLog, sample_log
from hopsym.symbolic.numbers import as_float

EVALUATORS = {"kernel": Kernel, "numpy": Reference}


def evaluator_for(program: Program, name: str = "kernel") -> Evaluator:
    return EVALUATORS[name if is_allowed() else "numpy"](program)


def constants_of(system: System, program: Program) -> np.ndarray:
    """Return the values of the parameters that do not vary."""
    values = system.values
    return np.array([as_float(values[name]) for name in program.parameters[program.varying :]])


def sampled_for(
    system: System, log: Log, sizes: np.ndarray, holds: Sequence[Hold] | None = None
) -> SampledLog:
    inputs = log.select([u.name for u in system.inputs])
    holds = holds or holds_of(system)
    return sample_log(log.time, inputs, holds, log.select(list(system.measured)), sizes)


def delays_of(system: System) -> np.ndarray:
    """Return the dead time of every input."""
    delays = system.delays
    return np.array([delays.get(u.name, 0.0) for u in system.inputs], float)


def holds_of(system: System) -> list[Hold]:
    return ["linear" if u == system.clock else system.sampling.hold for u in system.inputs]
