"""The arguments that a learned function meets along a trajectory."""

import numpy as np

from hopsym.model.learned import LearnedFunction
from hopsym.model.system import System
from hopsym.numeric.delays import delayed
from hopsym.numeric.functions import NumpyFunctions
from hopsym.numeric.logged import delays_of, sampled_for
from hopsym.numeric.simulation import Simulation
from hopsym.symbolic.walk import symbols_in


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


def extent_in_training(system: System, function: LearnedFunction) -> dict[int, tuple[float, float]]:
    """Return the lowest and highest value of each argument that a model's record determines.

    It has the range of each state and input, but not how they moved together.
    """
    assert system.plant is not None
    spans, variables, extents = system.spans, (*system.states, *system.inputs), {}
    sweep = np.zeros((1001, len(variables)))
    for v, span in spans.items():
        sweep[:, variables.index(v)] = np.linspace(span.min, span.max, len(sweep))
    x, u = np.split(sweep, [len(system.states)], axis=1)
    for k, uses in enumerate(zip(*system.plant.calls(function), strict=True)):
        reads = [set(symbols_in([use])).intersection(variables) for use in uses]
        if all(len(read) <= 1 and read <= spans.keys() for read in reads):
            values = NumpyFunctions(system).function_of(uses)(x, u)
            if len(values := values[np.isfinite(values)]):
                extents[k] = values.min(), values.max()
    return extents
