"""Outputs that a fitted network's inputs move directly, but only just.

A fit never sets a weight to exactly 0, so a network without a designed order has order 1 whatever
the plant's is. Dividing by such a weight gives an enormous input.
"""

from collections.abc import Iterable

import numpy as np

from hopsym.feedback.linear import OFF_AXIS, linearised, natural_rates, transfer
from hopsym.model.lure import LureNetwork
from hopsym.model.system import System
from hopsym.structure.relative_order import RelativeOrder, relative_order
from hopsym.structure.zero_dynamics import zero_dynamics

_TINY = 0.1  # of the whole response


def tiny_gains(order: RelativeOrder) -> dict[str, float]:
    """Return the share of the response at its own rate, for each output where that is tiny."""
    system, point = order.system, order.point.values
    if not (isinstance(system.network, LureNetwork) and system.training and 1 in order.orders):
        return {}
    A, B, C, _ = linearised(system, list(system.outputs.values()), point)
    widths = {span.name: span.max - span.min for span in system.training.signals}
    sizes, tiny = np.array([widths.get(u.name, 1) for u in system.inputs]), {}
    for name, row, rate in zip(system.outputs, C, natural_rates(system, point), strict=True):
        (whole,) = rate * abs(transfer(A, B, row, [OFF_AXIS * rate])) @ sizes
        if 0 < (direct := abs(row @ B) @ sizes) < _TINY * whole:
            tiny[name] = float(direct / whole)
    return tiny


def without(system: System, outputs: Iterable[str]) -> RelativeOrder | None:
    """Cut the direct paths to these outputs, if what is left can be inverted."""
    network = system.network
    assert isinstance(network, LureNetwork)
    positions = dict(zip(network.output_names, network.output_positions, strict=True))
    rows = {network.measured_states[positions[name]] for name in outputs}
    entries = network.lure.from_inputs.todok()
    weights = {weight for (i, _), weight in entries.items() if i in rows}
    elsewhere = {weight for (i, _), weight in entries.items() if i not in rows}
    if weights & elsewhere or not all(weight.is_Symbol for weight in weights):
        return None
    order = relative_order(system.with_values(dict.fromkeys(weights, 0)))
    return order if zero_dynamics(order).minimum_phase == "proved" else None
