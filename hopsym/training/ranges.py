"""How large each unknown is expected to be, which is how a fit scales itself.

A model's numbers stay in the log's units. The trainers measure steps, mutations and the penalty
against these sizes instead, so a log in other units gives the same fit.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import sympy as sp

from hopsym.model.locally_recurrent import LocallyRecurrent
from hopsym.model.lure import LureNetwork
from hopsym.model.network import Network
from hopsym.model.parameters import Parameter
from hopsym.model.system import System
from hopsym.numeric.problem import Ranges
from hopsym.numeric.warmup import point_ranges
from hopsym.training.signals import Signals

_LIGHT = 0.01  # the stiffness of whatever does not bend the model
_OFFSET = 0.1  # offsets can trade off against each other, and would drift
_LEAST_SCALE = 1e-3  # of a signal's deviation

Expectation = tuple[sp.Expr, float, float]  # a matrix entry, its size and its stiffness


def expected_ranges(
    system: System, unknowns: Sequence[Parameter], signals: Signals
) -> tuple[Ranges, Ranges]:
    """Return the ranges of the unknown parameters, and of an initial state."""
    network, states = system.network, _state_ranges(system, signals)
    ranges = Ranges.unbounded(np.zeros(len(unknowns)), np.ones(len(unknowns)), stiffness=0)
    position = {unknown.symbol: index for index, unknown in enumerate(unknowns)}
    for index, unknown in enumerate(unknowns):
        ranges.lower[index] = -np.inf if unknown.min is None else float(unknown.min)
        ranges.upper[index] = np.inf if unknown.max is None else float(unknown.max)
        # A physical parameter has no natural size, so its steps are relative to its value.
        ranges.size[index] = abs(float(unknown.start or 0)) or 1
    if network is None:
        return ranges, states

    expectations = _filter_weights if isinstance(network, LocallyRecurrent) else _lure_weights
    for entry, size, stiffness in expectations(system, signals, states.size):
        for index in (position[name] for name in entry.free_symbols if name in position):
            ranges.size[index], ranges.stiffness[index] = size, stiffness
    for scaling in network.scaling:
        mean, deviation = signals.spans[scaling.signal].mean, signals.deviations[scaling.signal]
        if scaling.offset in position:
            index = position[scaling.offset]
            ranges.centre[index], ranges.size[index] = mean, deviation
            ranges.stiffness[index] = _OFFSET
        if scaling.scale in position:
            index = position[scaling.scale]
            ranges.centre[index] = ranges.size[index] = deviation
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
    states = point_ranges(system, _LIGHT if network else 0)
    if isinstance(network, LureNetwork):
        indices, names = network.measured_states, list(network.measured_names)
    elif network:
        return states._replace(stiffness=np.ones(len(system.states)))
    else:
        names = [name for name, reading in system.measured.items() if reading in system.states]
        indices = [system.states.index(system.measured[name]) for name in names]
    states.centre[indices], states.size[indices], *_ = dimensionless(system, signals, names)
    return states


def _input_sizes(system: System, signals: Signals) -> np.ndarray:
    inputs = dimensionless(system, signals, [u.name for u in system.inputs])
    return np.hypot(inputs.centre, inputs.size)


def _lure_weights(system: System, signals: Signals, x: np.ndarray) -> Iterator[Expectation]:
    assert isinstance(system.network, LureNetwork)
    form, rate, u = system.network.lure, signals.rate, _input_sizes(system, signals)
    neurons = np.ones(form.bias.rows)
    for matrix, sizes, stiffness in (
        (form.linear, np.outer(rate * x, 1 / x), _LIGHT),
        (form.from_inputs, np.outer(rate * x, 1 / u), _LIGHT),
        (form.from_neurons, np.outer(rate * x, neurons), 1),
        (form.to_neurons, np.outer(neurons, 1 / x), 1),
        (form.bias, neurons[:, None], 1),
    ):
        yield from ((entry, sizes[at], stiffness) for at, entry in matrix.todok().items())


def _filter_weights(system: System, signals: Signals, x: np.ndarray) -> Iterator[Expectation]:
    network = system.network
    assert isinstance(network, Network)
    measured = dimensionless(system, signals, list(network.measured_names))
    sizes = {
        "w1": 1 / _input_sizes(system, signals)[None, :],
        "C": np.hypot(measured.centre, measured.size)[:, None],
    }
    for name, matrix in network.matrices:
        size = np.broadcast_to(sizes.get(name, 1.0), matrix.shape)
        yield from ((entry, size[at], 1) for at, entry in matrix.todok().items())
