"""The search for a high contraction rate and a low incremental gain."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hopsym.certificates.check import lmis
from hopsym.certificates.check.bounds import Bound, checked_gain, checked_rate, port_matrices
from hopsym.certificates.search.budget import Budget
from hopsym.certificates.search.global_tests import circle
from hopsym.certificates.search.multipliers import proposing
from hopsym.certificates.search.scaling import Balanced
from hopsym.model.system import System
from hopsym.rigour.arrays import midpoints
from hopsym.rigour.lure import LureField
from hopsym.rigour.verdicts import Evidence

_RESOLUTION = 2e-3  # relative


def contraction_rate(lure: LureField, budget: Budget) -> Bound:
    """Bisect for the largest rate that the circle criterion certifies."""
    A, B, C = lure.loop
    low, high = 0.0, -max(np.linalg.eigvals(vertex).real.max() for vertex in (A, A + B @ C))
    best, rate = None, float(high * (1 - _RESOLUTION / 2))
    for _ in range(40):
        if high - low <= _RESOLUTION * high or not budget.allows():
            break
        bound = None
        with proposing():
            bound = next(
                filter(None, map(partial(checked_rate, lure), circle(lure, budget, rate))), None
            )
        best, low, high = (bound, rate, high) if bound else (best, low, rate)
        rate = (low + high) / 2
    return best or Bound("contraction rate", None, f"no certificate was found{budget.if_spent}")


def incremental_gain(system: System, lure: LureField, budget: Budget) -> Bound:
    """Bound ‖y - y'‖₂ / ‖u - u'‖₂ over all pairs of input signals, for equal starts."""
    if not system.inputs:
        return Bound("incremental gain", None, "the network has no inputs")
    if system.unvalued:
        return Bound("incremental gain", None, "it needs a value for every weight")
    with proposing():
        for certificate in _gain_proposals(
            lure, [*map(midpoints, port_matrices(system, lure))], budget
        ):
            if bound := checked_gain(system, lure, certificate):
                return bound
    return Bound("incremental gain", None, f"no certificate was found{budget.if_spent}")


def _gain_proposals(lure: LureField, ports: list[np.ndarray], budget: Budget) -> Iterator[Evidence]:
    """Find the least gain, then give a little of it back for a margin that can be checked."""
    (n, m), inputs = lure.B.shape, lure.F.shape[1]
    if not budget.allows_general_solves(3, n + m + inputs):
        return
    import cvxpy as cp

    from hopsym.certificates.search.sdp import at_most, solve

    system = Balanced.of(*lure.loop)
    F, G, H, J, D = ports
    F = F / system.rate
    # In these units the linear part's states and outputs move by about 1.
    moves = np.linalg.solve(system.A, F / system.states[:, None]), G / system.neurons[:, None]
    f = float(np.linalg.norm(np.vstack(moves)) or 1)
    h = float(np.linalg.norm(np.hstack([H * system.states, J * system.neurons, D / f])) or 1)
    P, T = cp.Variable((n, n), symmetric=True), cp.Variable(m, nonneg=True)
    squared, margin = cp.Variable(), cp.Variable()

    def inequality(g: cp.Expression | float) -> cp.Expression:
        into = F / system.states[:, None] / f, G / system.neurons[:, None] / f
        out = H * system.states / h, J * system.neurons / h, D / (f * h)
        return lmis.gain(system.loop, (*into, *out), P, cp.diag(T), g * np.eye(inputs))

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
