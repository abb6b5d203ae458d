"""From the spec of a network to a system."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from hopsym import limits
from hopsym.errors import InputError, Problems, counted, quoted, suggestion
from hopsym.model.activations import ACTIVATIONS
from hopsym.model.hidden_layer import HiddenLayer
from hopsym.model.hopfield import Hopfield
from hopsym.model.interconnected import Interconnected
from hopsym.model.locally_recurrent import LocallyRecurrent
from hopsym.model.network import Network
from hopsym.model.state_space import NeuralStateSpace
from hopsym.model.system import System
from hopsym.specs import schema
from hopsym.specs.declarations import declare, positive, read_parameters
from hopsym.specs.inputs import read_disturbances
from hopsym.specs.matrices import read_matrices, shared_names
from hopsym.structure.design import check_design
from hopsym.symbolic.names import symbol


def read_network(spec: schema.NetworkSpec, problems: Problems) -> System:
    inputs = ["u"] if spec.inputs is None else spec.inputs
    measured = spec.measured or spec.outputs
    declare({"inputs": inputs, "measured" if spec.measured else "outputs": measured}, problems)
    if spec.measured and spec.outputs != ["y"]:
        for name in declare({"outputs": spec.outputs}, problems):
            if name not in measured:
                hint = suggestion(name, measured)
                problems.add("outputs", f"{quoted(name)} is not among the measured. {hint}")
    shared = shared_names(spec.matrices)
    declare({"inputs": set(inputs) & set(shared), "matrices": shared}, problems)
    declared = read_parameters(spec.parameters, problems)

    architecture = _architecture(
        spec,
        problems,
        inputs=tuple(map(symbol, inputs)),
        output_names=tuple(spec.outputs),
        measured_names=tuple(measured),
        disturbances=read_disturbances(spec.disturbances, inputs, problems),
        activation=ACTIVATIONS[spec.activation],
        scalable=spec.scaling,
        reserved=frozenset([*inputs, *shared]),
    )
    network, parameters = read_matrices(architecture, spec.matrices, declared, problems)
    system = System(network, parameters)
    # The built pattern has its orders by construction, until numbers are put into it.
    is_explicit = spec.matrices or spec.values or spec.parameters
    has_orders = isinstance(spec, schema.ContinuousSpec) and spec.relative_order
    if has_orders and is_explicit and not problems.messages:
        _check_orders(system, spec, problems)
    return system


def system_of(architecture: Network, matrices: Mapping[str, Any] | None = None) -> System:
    """Fill and check an architecture that has no kind in specs."""
    problems = Problems()
    system = System(*read_matrices(architecture, matrices or {}, {}, problems))
    problems.raise_any()
    if architecture.relative_order:
        check_design(system)
    return system


def _check_orders(system: System, spec: schema.NetworkSpec, problems: Problems) -> None:
    try:
        # A fit may leave a weight at exactly 0, and its model must open all the same.
        valued = system if spec.training else system.with_values(spec.values)
    except InputError:  # reported, with its place, when the values are read
        return
    try:
        check_design(valued)
    except InputError as error:
        for fault in str(error).splitlines():
            problems.add("relative_order", fault)


def _architecture(spec: schema.NetworkSpec, problems: Problems, **common: Any) -> Network:
    """Return the network without its matrices, or raise if its sizes make no sense."""
    signals = len(common["measured_names"])
    earlier = len(problems.messages)
    if isinstance(spec, schema.ContinuousSpec):
        common |= {"feedback": spec.feedback, "relative_order": _orders(spec, problems)}

    network: Network
    match spec:
        case schema.LureSpec():
            network = NeuralStateSpace(state_count=spec.states, neurons=spec.neurons, **common)
            key, states = "states", spec.states
        case schema.HopfieldSpec():
            chosen = _measured_neurons(spec, signals, problems)
            network = Hopfield(neurons=spec.neurons, measured_neurons=chosen, **common)
            key, states = "neurons", spec.neurons
        case schema.HiddenLayerSpec():
            network = HiddenLayer(state_count=spec.states, hidden=spec.hidden, **common)
            key, states = "states", spec.states
        case schema.InterconnectedSpec():
            network = Interconnected(neurons=tuple(spec.neurons), **common)
            key, states = "neurons", sum(spec.neurons)
        case schema.LocallyRecurrentSpec():
            network = LocallyRecurrent(
                layers=tuple(spec.layers),
                filter_order=spec.filter_order,
                nu=positive(spec.nu, "nu", problems) or sp.S.One,
                period=positive(spec.dt, "dt", problems),
                **common,
            )
            key, states = "layers", sum(spec.layers) * spec.filter_order

    with problems.at(key):
        limits.check_limit(states, limits.STATES, "states")
    if isinstance(spec, schema.ContinuousSpec) and not isinstance(spec, schema.LureSpec):
        room = len(spec.neurons) if isinstance(spec, schema.InterconnectedSpec) else states
        if signals > room:
            unit = "sub-network" if isinstance(spec, schema.InterconnectedSpec) else "state"
            problems.add(key, f"{signals} measured signals need {counted(signals, unit)}.")
    if len(problems.messages) > earlier:
        problems.raise_any()
    return network


def _orders(spec: schema.ContinuousSpec, problems: Problems) -> tuple[int, ...] | None:
    orders, outputs = spec.relative_order, len(spec.outputs)
    if orders is None:
        return None
    if set(["u"] if spec.inputs is None else spec.inputs) <= set(spec.disturbances or ()):
        problems.add("relative_order", "a network without inputs has none.")
    if len(orders) not in (1, outputs):
        found = counted(len(orders), "order")
        problems.add("relative_order", f"found {found} for {counted(outputs, 'output')}.")
    return tuple(orders if orders[1:] else orders * outputs)


def _measured_neurons(
    spec: schema.HopfieldSpec, signals: int, problems: Problems
) -> tuple[int, ...] | None:
    chosen = spec.measured_neurons
    if chosen is None:
        return None
    if not len(chosen) == len(set(chosen)) == signals or max(chosen) > spec.neurons:
        wanted = f"{counted(signals, 'different neuron')} from 1 to {spec.neurons}"
        problems.add("measured_neurons", f"expected {wanted}, but found {quoted(chosen)}.")
    return tuple(chosen)
