"""How fast a contracting network forgets its start, and how much it amplifies a change of input."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import partial
from typing import Any, Literal

import numpy as np
from flint import arb, arb_mat

from hopsym.certificates import checks, lmis
from hopsym.certificates.budget import Budget
from hopsym.certificates.findings import Evidence, plain
from hopsym.certificates.ladder import circle, first_certified
from hopsym.certificates.lmis import Balls
from hopsym.certificates.multipliers import proposing
from hopsym.certificates.scaling import Balanced
from hopsym.model.lure import LureNetwork
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.rigour.arrays import as_balls, midpoints
from hopsym.rigour.balls import ball
from hopsym.rigour.lure import Lure

_RESOLUTION = 2e-3  # relative


@dataclass(frozen=True, repr=False)
class Bound(Result):
    """A proved lower bound on the rate or upper bound on the gain; or None, with the reason."""

    quantity: Literal["contraction rate", "incremental gain"]
    value: float | None
    reason: str
    certificate: Evidence | None = None

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.quantity}: unknown ({self.reason})"
        is_rate = self.quantity == "contraction rate"
        side, rounding = ("least", ROUND_FLOOR) if is_rate else ("most", ROUND_CEILING)
        shown = Context(prec=4, rounding=rounding).create_decimal_from_float(self.value)
        return f"{self.quantity}: at {side} {float(shown):g} ({self.reason})"

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))


def contraction_rate(lure: Lure, budget: Budget) -> Bound:
    """Bisect for the largest rate that the circle criterion certifies."""
    A, B, C = lure.loop
    low, high = 0.0, -max(np.linalg.eigvals(vertex).real.max() for vertex in (A, A + B @ C))
    best, rate = None, float(high * (1 - _RESOLUTION / 2))
    for _ in range(40):
        if high - low <= _RESOLUTION * high or not budget.allows():
            break
        if certificate := first_certified(lure, [partial(circle, rate=rate)], budget):
            best, low = certificate, rate
        else:
            high = rate
        rate = (low + high) / 2
    if best is None:
        return Bound("contraction rate", None, f"no certificate was found{budget.excuse}")
    return Bound("contraction rate", low, "trajectories meet like exp(-rate t)", best)


def incremental_gain(system: System, lure: Lure, budget: Budget) -> Bound:
    """Bound ‖y - y'‖₂ / ‖u - u'‖₂ over all pairs of input signals, for equal starts."""
    if not system.inputs:
        return Bound("incremental gain", None, "the network has no inputs")
    with proposing():
        for certificate in _gain_proposals(lure, midpoints(_readout(system)), budget):
            if bounds_gain(system, lure, certificate):
                reason = "in L2, from the inputs to the outputs"
                return Bound("incremental gain", certificate["gain"], reason, certificate)
    return Bound("incremental gain", None, f"no certificate was found{budget.excuse}")


def bounds_gain(system: System, lure: Lure, certificate: Evidence) -> bool:
    (n, m), inputs = lure.B.shape, len(system.inputs)
    try:
        P, T = checks.form(certificate, n), checks.multiplier(certificate, "T", m)
        gain = arb(float(checks.numbers(certificate, "gain")))
    except checks.MalformedError:
        return False
    F, H, G = map(Balls, (lure.F.dense, _readout(system), as_balls(np.eye(inputs)) * gain * gain))
    return gain > 0 and checks.is_negative(lmis.gain(*checks.loop_balls(lure), F, H, P, T, G))


def _readout(system: System) -> arb_mat:
    """Return H, which takes a change of state to the change of the outputs in the log's units."""
    network = system.network
    assert isinstance(network, LureNetwork)
    scales = {s.signal: ball(system.values[s.scale]) for s in network.scaling}
    H = arb_mat(len(network.output_names), len(system.states))
    for row, position in enumerate(network.output_positions):
        H[row, network.measured_states[position]] = scales.get(network.measured_names[position], 1)
    return H


def _gain_proposals(lure: Lure, H: np.ndarray, budget: Budget) -> Iterator[Evidence]:
    """Find the least gain, then give a little of it back for a margin that can be checked."""
    (n, m), inputs = lure.B.shape, lure.F.shape[1]
    if not budget.allows_general_solves(3, n + m + inputs):
        return
    import cvxpy as cp

    from hopsym.certificates.general import at_most, solve

    system = Balanced.of(*lure.loop)
    F = lure.F.floats / system.rate
    # In these units the linear part's states and outputs move by about 1.
    f = float(np.linalg.norm(np.linalg.solve(system.A, F / system.states[:, None])) or 1)
    h = float(np.linalg.norm(H * system.states))
    P, T = cp.Variable((n, n), symmetric=True), cp.Variable(m, nonneg=True)
    squared, margin = cp.Variable(), cp.Variable()

    def inequality(g: cp.Expression | float) -> cp.Expression:
        ports = F / system.states[:, None] / f, H * system.states / h
        return lmis.gain(*system.loop, *ports, P, cp.diag(T), g * np.eye(inputs))

    # An answer is accurate only where it is near 1, so solve again in the units of the last.
    for _ in range(2):
        least = solve(cp.Minimize(squared), [at_most(inequality(squared), 0)], squared, P, T)
        if least is None:
            return
        g, states, neurons = (
            np.clip(size, 1e-6, 1e6) ** 0.5 for size in (least[0], least[1].diagonal(), least[2])
        )
        system, f = system.in_units(1 / states, 1 / neurons), f * float(g)
    for gain in (1.002, 1.02, 1.2, 2.0):
        if not budget.allows_general_solves(1, n + m):
            return
        if values := solve(cp.Maximize(margin), [at_most(inequality(gain**2), -margin)], P, T):
            found = system.restore(*(value * h**2 for value in values))
            yield {"test": "gain", "gain": gain * f * h, **found}
