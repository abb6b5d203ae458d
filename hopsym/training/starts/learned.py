"""Where a learned function is needed, and how large it is, from a fit with straight lines."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from hopsym.model.learned import LearnedFunction
from hopsym.model.parameters import Role
from hopsym.model.plant import Plant
from hopsym.model.system import System
from hopsym.numeric.functions import NumpyFunctions
from hopsym.numeric.learned import arguments_at
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.numbers import exact


def is_unscaled(system: System) -> bool:
    return any(f.ranges is None or f.size is None for f in system.learned)


def straightened(system: System) -> System:
    """Return the grey box in which each learned function without scales is a + b·arguments."""
    lines = [_line(f) if f.ranges is None or f.size is None else f for f in system.learned]
    new = {p.symbol for f in lines if f not in system.learned for p in f.parameters}
    system = _with_functions(system, lines)
    parameters = (
        replace(p, role=Role.PHYSICAL, value=None, start=sp.S.Zero) if p.symbol in new else p
        for p in system.parameters
    )
    return replace(system, parameters=tuple(parameters))


def scaled_like(system: System, straight: System, x: np.ndarray, u: np.ndarray) -> System:
    """Start from the fitted `straight` system, which went through these states and inputs."""
    assert straight.plant is not None
    finite = np.isfinite(x).all(axis=1)
    x, u, values = (
        x[finite],
        u[finite],
        {p.name: straight.values[p.symbol] for p in straight.free_parameters},
    )
    functions = []
    for function, line in zip(system.learned, straight.learned, strict=True):
        if line != function:
            arguments = arguments_at(straight, line, x, u)
            ranges = function.ranges or tuple(map(_range, arguments.T))
            middles, halves = np.array([[(a + b) / 2, (b - a) / 2] for a, b in ranges], float).T
            offset = float(values[line.weights.offset.name])
            slopes = np.array([values[slope.name] for slope in line.weights.slopes], float)
            seen = max(_rms(offset + arguments @ slopes), _room(straight, line, x, u))
            size = function.size or exact(float(f"{seen or 1:.2g}"))
            scaled = np.array([offset + slopes @ middles, *(slopes * halves)]) / float(size)
            values |= zip((p.name for p in line.parameters), scaled.tolist(), strict=True)
            function = replace(function, ranges=ranges, size=size)
        functions.append(function)
    return _with_functions(system, functions).with_values(values)


def _line(function: LearnedFunction) -> LearnedFunction:
    return LearnedFunction(function.name, function.arity, neurons=0)


def _with_functions(system: System, functions: Sequence[LearnedFunction]) -> System:
    assert isinstance(system.definition, Plant)
    old, new = ({p.symbol for f in g for p in f.parameters} for g in (system.learned, functions))
    kept = tuple(p for p in system.parameters if p.symbol in new or p.symbol not in old)
    plant = replace(system.definition, learned=tuple(functions))
    return replace(system, definition=plant, parameters=kept)


def _range(values: np.ndarray) -> tuple[sp.Expr, sp.Expr]:
    """Round outwards, to a hundredth of the width."""
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    if high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) or 1), high + (abs(high) or 1)
    unit = sp.Integer(10) ** int(np.floor(np.log10(high - low)) - 2)
    return int(np.floor(low / float(unit))) * unit, int(np.ceil(high / float(unit))) * unit


def _room(system: System, line: LearnedFunction, x: np.ndarray, u: np.ndarray) -> float:
    """Return the value at which the function would move some equation as much as that varies.

    A line says nothing of the size of an even function.
    """
    rows = [*system.equations.dynamics, *system.measured.values()]
    slopes = [
        gradient(row, {line.weights.offset}).get(line.weights.offset, sp.S.Zero) for row in rows
    ]
    values, effects = (NumpyFunctions(system).function_of(part)(x, u) for part in (rows, slopes))
    if system.dt:
        values[:, : x.shape[1]] -= x
    ratios = values.std(axis=0) / np.sqrt(np.mean(effects**2, axis=0))
    return float(min(ratios[np.isfinite(ratios) & (ratios > 0)], default=0))


def _rms(values: np.ndarray) -> float:
    return float(np.nan_to_num(np.sqrt(np.mean(values**2)), posinf=0))
