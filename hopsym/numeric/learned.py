"""The arguments that a learned function meets along a trajectory."""

import numpy as np

from hopsym.model.learned import LearnedFunction
from hopsym.model.system import System
from hopsym.numeric.delays import delayed
from hopsym.numeric.functions import NumpyFunctions
from hopsym.numeric.logged import delays_of, sampled_for
from hopsym.numeric.simulation import Simulation


def arguments_at(
    system: System, function: LearnedFunction, x: np.ndarray, u: np.ndarray
) -> np.ndarray:
    """Return a row for each use of the function at each point, where that is finite."""
    assert system.plant is not None
    read = NumpyFunctions(system).function_of
    rows = np.vstack([read(arguments)(x, u) for arguments in system.plant.calls(function)])
    return rows[np.isfinite(rows).all(axis=1)]


def arguments_in(run: Simulation, function: LearnedFunction) -> np.ndarray:
    system = run.system
    sampled = sampled_for(system, run.log, np.ones(len(system.measured)))
    late, rows = delayed(sampled, delays_of(system))
    return arguments_at(system, function, run.states, late.inputs[rows])
