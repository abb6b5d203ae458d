"""Outputs that a fitted network's inputs move directly, but only just.

A fit never sets a weight to exactly 0, so a network without a designed order has order 1 whatever
the plant's is. Dividing by such a weight gives an enormous input.
"""

from collections.abc import Iterable

import numpy as np

from hopsym.model.system import System
from hopsym.operating_point.linearization import linearize
from hopsym.operating_point.time_scale import OFF_AXIS, natural_rates
from hopsym.structure.order.relative_order import RelativeOrder, relative_order
from hopsym.structure.zeros.zero_dynamics import zero_dynamics

_TINY = 0.1  # of the whole response


def tiny_gains(order: RelativeOrder) -> dict[str, float]:
    """Return the share of the response at its own rate, for each output where that is tiny."""
    system, point = order.system, order.point.values
    if not (system.classical and system.training and 1 in order.orders):
        return {}
    linear, widths = linearize(system, point).from_controls(system), system.training.widths
    sizes, tiny = np.array([widths.get(u.name, 1) for u in system.controls]), {}
    for name, row, rate in zip(system.outputs, linear.C, natural_rates(system, point), strict=True):
        (whole,) = rate * abs(linear._replace(C=row).response([OFF_AXIS * rate])) @ sizes
        if 0 < (direct := abs(row @ linear.B) @ sizes) < _TINY * whole:
            tiny[name] = float(direct / whole)
    return tiny


def without(system: System, outputs: Iterable[str]) -> RelativeOrder | None:
    """Cut the direct paths to these outputs, if what is left can be inverted."""
    network, form = system.network, system.classical
    assert network and form and form.measured_states
    positions = dict(zip(network.output_names, network.output_positions, strict=True))
    rows = {form.measured_states[positions[name]] for name in outputs}
    entries = form.F.todok()
    direct = {(i, j) for i, j in entries if i in rows and system.inputs[j] in system.controls}
    weights = {entries[place] for place in direct}
    elsewhere = {entries[place] for place in entries.keys() - direct}
    if weights & elsewhere or not all(weight.is_Symbol for weight in weights):
        return None
    order = relative_order(system.with_values(dict.fromkeys(weights, 0)))
    return order if zero_dynamics(order).minimum_phase == "proved" else None
