"""From a system back to a spec's keys."""

from dataclasses import asdict
from typing import Any

import sympy as sp

from hopsym.model.controller import Controller
from hopsym.model.hidden_layer import HiddenLayer
from hopsym.model.hopfield import Hopfield
from hopsym.model.interconnected import Interconnected
from hopsym.model.locally_recurrent import LocallyRecurrent
from hopsym.model.lure import LureNetwork
from hopsym.model.network import Network
from hopsym.model.parameters import Parameter
from hopsym.model.records import Training
from hopsym.model.slots import Slot
from hopsym.model.system import System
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
        "inputs": [u.name for u in system.inputs],
        "hold": None if sampling.hold == "zero-order" else sampling.hold,
        "time": sampling.time,
        "sample_time": _scalar(sampling.sample_time),
        "columns": dict(sampling.columns),
        **(_network(system, network, show) if network else _equations(system, show)),
        "point": _point(system, show),
        "values": {parameter.name: _scalar(parameter.value) for parameter in fitted},
        "training": _training(system.training) if system.training else None,
    }
    return {key: value for key, value in keys.items() if value is not None and value != {}}


def _point(system: System, show: TextPrinter) -> dict[str, Any]:
    names = {}
    if isinstance(system.network, Hopfield | HiddenLayer):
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
    rows = zip(system.states, system.equations.dynamics, strict=True)
    return {
        "measured": list(system.measured) or None,
        "parameters": {p.name: _declaration(p) for p in system.parameters},
        "dynamics": {state.name: show(rhs) for state, rhs in rows},
        "outputs": {name: show(output) for name, output in system.outputs.items()},
    }


def _sizes(network: Network) -> dict[str, Any]:
    match network:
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
    scaling = {part for s in network.scaling for part in (s.offset, s.scale)}
    tied = set(symbols_in(entry for entry in network.entries if not entry.is_Symbol))
    weights = [(p, _declaration(p)) for p in system.parameters if p.symbol not in scaling]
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


def _matrix(network: Network, slot: Slot, show: TextPrinter) -> list[Any]:
    rows, columns = slot.shape
    cells: list[list[Any]] = [[0] * columns for _ in range(rows)]
    entries = network.matrix(slot.name).todok()
    for (i, j), entry in entries.items():
        own_name = unused(slot.weight_name(i, j), network.reserved)
        cells[i][j] = FREE if entry.is_Symbol and entry.name == own_name else _scalar(entry, show)
    if rows == columns and all(i == j for i, j in entries):
        return [cells[i][i] for i in range(rows)]
    return [row[0] for row in cells] if columns == 1 else cells


def _training(training: Training) -> dict[str, Any]:
    keys = asdict(training)
    for table in ("signals", "states"):
        keys[table] = {span.pop("name"): span for span in keys[table]}
    return keys
