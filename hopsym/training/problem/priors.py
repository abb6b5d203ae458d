"""How large each unknown is expected to be, which is how a fit scales itself.

A model's numbers stay in the log's units. The trainers measure steps, mutations and the penalty
against these sizes instead, so a log in other units gives the same fit.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import sympy as sp

from hopsym.model.forms import LURE_BLOCKS
from hopsym.model.parameters import PRIOR_WEIGHTS, Parameter, Role
from hopsym.model.system import System
from hopsym.numeric.problem import Ranges
from hopsym.numeric.warmup import point_ranges
from hopsym.training.problem.signals import Signals

_LEARNED_GAIN = 4  # which bends a function within a quarter of its range
_LEAST_SCALE = 1e-3  # of a signal's deviation

MatrixSizes = Iterator[tuple[sp.ImmutableMatrix, np.ndarray]]
"""Matrices, each with the expected sizes of its entries."""


def expected_ranges(
    system: System, unknowns: Sequence[Parameter], signals: Signals, reach: float = 1.0
) -> tuple[Ranges, Ranges]:
    """Return the ranges of the unknown parameters, and of an initial state.

    A neuron's argument is expected to be as large as `reach`.
    """
    network, states = system.network, _state_ranges(system, signals)
    state_reach = reach if system.lure and not system.lure.has_hidden_layer else 1
    states.size[:] *= state_reach
    ranges = Ranges.unbounded(np.zeros(len(unknowns)), np.ones(len(unknowns)))
    position = {unknown.symbol: index for index, unknown in enumerate(unknowns)}
    for index, unknown in enumerate(unknowns):
        ranges.lower[index] = -np.inf if unknown.min is None else float(unknown.min)
        ranges.upper[index] = np.inf if unknown.max is None else float(unknown.max)
        ranges.prior_weight[index] = unknown.prior_weight
        # A physical parameter has no natural size, so its steps are relative to its value.
        ranges.size[index] = abs(float(unknown.start or 0)) or 1
        if unknown.role == Role.DELAY:
            ranges.size[index] = max(signals.step, 0.1 / signals.rate)
            if unknown.max is None:
                ranges.upper[index] = max(
                    signals.duration / 2, 2 * ranges.lower[index], 2 * float(unknown.start or 0)
                )
    for function in system.learned:
        inner = (*function.weights.biases, *(g for row in function.weights.gains for g in row))
        ranges.size[[position[weight] for weight in inner]] = _LEARNED_GAIN
    if network is None:
        return ranges, states

    for matrix, sizes in _weight_sizes(system, signals, states.size, reach):
        for at, entry in matrix.todok().items():
            for index in (position[name] for name in entry.free_symbols if name in position):
                ranges.size[index] = sizes[at]
    for scaling in network.scaling:
        mean, deviation = signals.spans[scaling.signal].mean, signals.deviations[scaling.signal]
        if scaling.offset in position:
            index = position[scaling.offset]
            ranges.centre[index], ranges.size[index] = mean, deviation
        if scaling.scale in position:
            index = position[scaling.scale]
            ranges.centre[index] = ranges.size[index] = deviation
            if scaling.signal in system.measured:
                ranges.centre[index] = ranges.size[index] = deviation / state_reach
            ranges.lower[index] = _LEAST_SCALE * deviation
    return ranges, states


def dimensionless(system: System, signals: Signals, names: Sequence[str]) -> Ranges:
    """Return the mean and deviation of signals as the network sees them, or as logged."""
    centre, size = signals.means(names), signals.sizes(names)
    values = system.values
    for scaling in system.network.scaling if system.network else ():
        if scaling.signal in names:
            k, scale = names.index(scaling.signal), float(values[scaling.scale])
            centre[k], size[k] = (
                (centre[k] - float(values[scaling.offset])) / scale,
                size[k] / scale,
            )
    return Ranges.unbounded(centre, size)


def _state_ranges(system: System, signals: Signals) -> Ranges:
    network = system.network
    states = point_ranges(system, PRIOR_WEIGHTS[Role.LINEAR if network else Role.PHYSICAL])
    if network and (indices := network.leading_states):
        names = list(network.measured_names[: len(indices)])
    elif network:
        return states._replace(prior_weight=np.ones(len(system.states)))
    else:
        names = [name for name, reading in system.measured.items() if reading in system.states]
        indices = [system.states.index(system.measured[name]) for name in names]
    states.centre[indices], states.size[indices], *_ = dimensionless(system, signals, names)
    return states


def _input_sizes(system: System, signals: Signals) -> np.ndarray:
    inputs = dimensionless(system, signals, [u.name for u in system.inputs])
    return np.hypot(inputs.centre, inputs.size)


def _weight_sizes(system: System, signals: Signals, x: np.ndarray, reach: float) -> MatrixSizes:
    """A weight takes the usual size of its source to that of its target."""
    measured = dimensionless(system, signals, system.logged_names[len(system.inputs) :])
    u, y = _input_sizes(system, signals), np.hypot(measured.centre, measured.size)
    if lure := system.lure:
        neurons = np.full(lure.C.rows, reach)
        targets = {"x": x if lure.dt else signals.rate * x, "h": neurons, "y": y}
        sources = {"x": x, "h": neurons, "u": u, "1": np.ones(1)}
        for letter in "AFHDBJCGd":  # a shared weight takes its last size, that in a neuron
            rows, columns = LURE_BLOCKS[letter]
            yield getattr(lure, letter), np.outer(targets[rows], 1 / sources[columns])
    elif filters := system.filters:
        inputs, *others = (matrix for layer in filters.layers for matrix in layer)
        yield inputs, np.broadcast_to(1 / u, inputs.shape)
        yield from ((matrix, np.ones(matrix.shape)) for matrix in others)
        yield filters.C, np.broadcast_to(y[:, None], filters.C.shape)
