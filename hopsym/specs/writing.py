"""From a system back to a spec's keys."""

from collections import Counter
from dataclasses import asdict, fields, replace
from typing import Any

import sympy as sp

from hopsym.errors import InputError
from hopsym.model.controller import Controller
from hopsym.model.hidden_layer import HiddenLayer
from hopsym.model.hopfield import Hopfield
from hopsym.model.interconnected import Interconnected
from hopsym.model.learned import LearnedFunction
from hopsym.model.locally_recurrent import LocallyRecurrent
from hopsym.model.lure import LureNetwork
from hopsym.model.network import Network
from hopsym.model.parameters import Parameter, delay_name
from hopsym.model.plant import Plant
from hopsym.model.records import Training
from hopsym.model.slots import Slot
from hopsym.model.state_space import NeuralStateSpace
from hopsym.model.system import System
from hopsym.results.blocks import MOST_ROWS
from hopsym.specs.controllers import controller_keys
from hopsym.specs.declarations import FREE, PARAMETER_KEYS
from hopsym.specs.schema import FORMAT
from hopsym.symbolic.names import unused
from hopsym.symbolic.numbers import as_decimal
from hopsym.symbolic.printer import TextPrinter
from hopsym.symbolic.walk import symbols_in


def to_spec(system: System) -> dict[str, Any]:
    """Return the keys that `from_spec` turns into the same system."""
    if isinstance(system, Controller):
        return {"format": FORMAT, **controller_keys(system), "model": to_spec(system.model)}
    show = system.display.printer(TextPrinter, digits=None, valued=False)
    network, sampling = system.network, system.sampling
    fitted = [p for p in system.free_parameters if p.value is not None]
    keys = {
        "format": FORMAT,
        "kind": system.kind,
        **(_sizes(network) if network else {}),
        "dt": _scalar((network.period if network else system.dt) or None),
        "inputs": [u.name for u in system.inputs if u != system.clock],
        "disturbances": [u.name for u in system.disturbances if u != system.clock] or None,
        "hold": None if sampling.hold == "zero-order" else sampling.hold,
        "time": sampling.time,
        "sample_time": _scalar(sampling.sample_time),
        "columns": dict(sampling.columns),
        "delay": _delays(system),
        **(_network(system, network, show) if network else _equations(system, show)),
        "point": _point(system, show),
        "values": {parameter.name: _scalar(parameter.value) for parameter in fitted},
        "training": _training(system.training) if system.training else None,
    }
    return {key: value for key, value in keys.items() if value is not None and value != {}}


def _delays(system: System) -> dict[str, Any]:
    parameters = {p.symbol: p for p in system.parameters}
    unnamed = _unnamed_delays(system)
    declared = {p: replace(parameters[p], min=parameters[p].min or None) for p in unnamed}
    return {
        u.name: _declaration(declared[p]) if p in declared else p.name for u, p in system.dead_times
    }


def _unnamed_delays(system: System) -> set[sp.Symbol]:
    """Return the dead times that the spec's `delay` declares, and not its `parameters`."""
    delays = {parameter for _, parameter in system.dead_times}
    if system.network:
        return delays
    others = set(system.without_delays().names)
    uses = Counter(parameter for _, parameter in system.dead_times)
    return {
        p for u, p in system.dead_times if p.name == delay_name(u.name, others) and uses[p] == 1
    }


def _point(system: System, show: TextPrinter) -> dict[str, Any]:
    names = {}
    if isinstance(system.network, Hopfield | HiddenLayer | NeuralStateSpace):
        # Zero dynamics keep the names of the states that remain, but a spec numbers them from 1.
        taken = {*system.network.reserved, *(s.name for s in (*system.inputs, *system.parameters))}
        names = {x: unused(f"x{i}", taken) for i, x in enumerate(system.states, start=1)}
    return {names.get(x, x.name): _scalar(value, show) for x, value in system.point}


def _scalar(value: sp.Expr | None, show: TextPrinter | None = None) -> Any:
    """Return a TOML number where one is exact, and otherwise an expression."""
    if value is None:
        return None
    if value.is_Integer and abs(value.p) < 2**63:
        return value.p
    return as_decimal(value) or (show or TextPrinter())(value)


def _declaration(parameter: Parameter) -> Any:
    if not parameter.free:
        return _scalar(parameter.value)
    details = {key: _scalar(getattr(parameter, key)) for key in PARAMETER_KEYS}
    return {key: value for key, value in details.items() if value is not None} or FREE


def _equations(system: System, show: TextPrinter) -> dict[str, Any]:
    plant = system.plant or Plant(system.equations)
    written, outputs = plant.written, dict(plant.written.outputs)
    implied = _unnamed_delays(system) | {p.symbol for f in plant.learned for p in f.parameters}
    rows = zip(written.states, written.dynamics, strict=True)
    # An output that others read is saved as the output that it is.
    named = [(name, v) for name, v in plant.definitions if outputs.get(name.name) != v]
    return {
        "measured": list(system.measured) or None,
        "parameters": {
            p.name: _declaration(p) for p in system.parameters if p.symbol not in implied
        },
        "learned": {function.name: _learned(function) for function in plant.learned},
        "definitions": {name.name: show(value) for name, value in named},
        "dynamics": {state.name: show(rhs) for state, rhs in rows},
        "outputs": {name: show(output) for name, output in outputs.items()},
    }


def _learned(function: LearnedFunction) -> dict[str, Any]:
    ranges = function.ranges and [list(map(_scalar, pair)) for pair in function.ranges]
    keys = {"neurons": function.neurons, "ranges": ranges, "size": _scalar(function.size)}
    return {key: value for key, value in keys.items() if value is not None}


def _has_a_kind(network: Network) -> bool:
    """A subclass may rename states, but must not change the form."""
    for kind in (NeuralStateSpace, Hopfield, HiddenLayer, Interconnected, LocallyRecurrent):
        if isinstance(network, kind) and bool(network.dt) == (kind is LocallyRecurrent):
            keys = {field.name: getattr(network, field.name) for field in fields(kind)}
            return type(network) is kind or kind(**keys).form == network.form
    return False


def _sizes(network: Network) -> dict[str, Any]:
    if not _has_a_kind(network):
        raise InputError(
            f"No spec describes this {type(network).__name__}, so it would load as another model. "
            "Save `System(system.equations, system.parameters)`, or give it a kind."
        )
    match network:
        case NeuralStateSpace():
            return {"states": network.state_count, "neurons": network.neurons}
        case Hopfield():
            chosen = network.measured_neurons
            return {"neurons": network.neurons, "measured_neurons": chosen and list(chosen)}
        case HiddenLayer():
            return {"states": network.state_count, "hidden": network.hidden}
        case Interconnected():
            return {"neurons": list(network.neurons)}
    assert isinstance(network, LocallyRecurrent)
    return {
        "layers": list(network.layers),
        "filter_order": network.filter_order,
        "nu": _scalar(network.nu),
    }


def _network(system: System, network: Network, show: TextPrinter) -> dict[str, Any]:
    values = system.values
    others = _unnamed_delays(system).union(*((s.offset, s.scale) for s in network.scaling))
    tied = set(symbols_in(entry for entry in network.entries if not entry.is_Symbol))
    weights = [(p, _declaration(p)) for p in system.parameters if p.symbol not in others]
    keys: dict[str, Any] = {
        "outputs": list(network.output_names),
        "measured": list(network.measured_names),
        "activation": network.activation.name,
        "scaling": None if network.scalable else False,
        "parameters": {p.name: d for p, d in weights if d != FREE or p.symbol in tied},
        # Written out in full, so that a stored model does not depend on how patterns are chosen.
        "matrices": {slot.name: _matrix(network, slot, show) for slot in network.slots()},
        "scales": {
            s.signal: {"offset": _scalar(values[s.offset]), "scale": _scalar(values[s.scale])}
            for s in network.scaling
        },
    }
    if isinstance(network, LureNetwork):
        orders = network.relative_order
        keys |= {"feedback": network.feedback, "relative_order": orders and list(orders)}
    return keys


def _matrix(network: Network, slot: Slot, show: TextPrinter) -> list[Any] | dict[str, Any]:
    (rows, columns), entries = slot.shape, {}
    for (i, j), entry in network.matrix(slot.name).todok().items():
        own_name = unused(slot.weight_name(i, j), network.reserved)
        entries[i, j] = FREE if entry.is_Symbol and entry.name == own_name else _scalar(entry, show)
    if rows == columns and all(i == j for i, j in entries):
        return [entries.get((i, i), 0) for i in range(rows)]
    if min(rows, columns) > MOST_ROWS and len(entries) < rows * columns / 5:
        return {"entries": [[i + 1, j + 1, entry] for (i, j), entry in sorted(entries.items())]}
    cells: list[list[Any]] = [[0] * columns for _ in range(rows)]
    for (i, j), entry in entries.items():
        cells[i][j] = entry
    return [row[0] for row in cells] if columns == 1 else cells


def _training(training: Training) -> dict[str, Any]:
    keys = asdict(training)
    for table in ("signals", "states"):
        keys[table] = {span.pop("name"): span for span in keys[table]}
    return keys
