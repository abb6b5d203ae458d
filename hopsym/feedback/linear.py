"""A model's linearisation, and the time scale that it shows."""

from collections.abc import Mapping, Sequence

import numpy as np
import sympy as sp

from hopsym.errors import InputError
from hopsym.model.system import System
from hopsym.numeric.domains import guarded
from hopsym.numeric.functions import lambdify_jacobian, to_numpy

Point = Mapping[sp.Symbol, sp.Expr]


def linearised(
    system: System, signals: Sequence[sp.Expr], point: Point
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return A, B, C and D at a point, with a row of C and D for each signal."""
    variables, n = (*system.states, *system.inputs), len(system.states)
    rows = guarded(system, [*system.equations.dynamics, *signals])
    function = lambdify_jacobian((variables, tuple(system.values)), rows, variables)
    with np.errstate(all="ignore"):
        slopes = function(np.array([point[v] for v in variables], float), to_numpy(system).values)
    if not np.isfinite(slopes).all():
        raise InputError("The equations have no finite slope at the point. Choose another point.")
    return slopes[:n, :n], slopes[:n, n:], slopes[n:, :n], slopes[n:, n:]


def natural_rates(system: System, point: Point) -> list[float]:
    """Return the rate at which each output answers the inputs, per unit of time.

    It is the geometric mean of the frequency along the Nyquist curve. That is the pole of a lag,
    and near the frequency of a resonance. Modes that an output barely shows do not count.

    Examples
    --------
    >>> import hopsym as hs
    >>> lag = hs.equations({"x": "u - 3*x", "z": "-5*z"}, outputs={"y": "x"})
    >>> natural_rates(lag, dict.fromkeys((*lag.states, *lag.inputs), 0))
    [3.0]
    """
    A, B, C, _ = linearised(system, list(system.outputs.values()), point)
    dt = float(system.dt)
    poles = np.linalg.eigvals(A).astype(complex)
    speeds = np.minimum(abs(np.log(poles + 1e-300)), np.pi) / dt if dt else abs(poles)
    moving = speeds[speeds > 1e-6 * speeds.max()]
    usual = float(np.exp(np.log(moving).mean())) if len(moving) else 0.2 / dt if dt else 1.0
    rates = [usual] * len(C)
    if len(moving) == len(speeds):  # an integrator's curve has no end
        frequencies = np.geomspace(
            moving.min() / 100, np.pi / dt if dt else moving.max() * 100, 200
        )
        s = (0.05 + 1j) * frequencies  # a little off the axis, where a pole may lie
        curve = [
            C @ np.linalg.solve(z * np.eye(len(A)) - A, B) for z in (np.exp(s * dt) if dt else s)
        ]
        middles = np.log(frequencies[1:] * frequencies[:-1]) / 2
        for k, arcs in enumerate(np.linalg.norm(np.diff(curve, axis=0), axis=2).T):
            if arcs.any():
                rates[k] = float(np.exp(np.average(middles, weights=arcs)))
    # Data say little of what happens within a few samples.
    period = dt or (system.training.sample_time if system.training else 0)
    return [float(f"{min(rate, 0.5 / period if period else rate):.2g}") for rate in rates]
