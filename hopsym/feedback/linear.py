"""A model's linearisation, and the time scale that it shows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from hopsym.errors import InputError
from hopsym.model.system import System
from hopsym.numeric.functions import to_numpy

Point = Mapping[sp.Symbol, sp.Expr]

OFF_AXIS = 0.05 + 1j
"""Frequencies are taken along this ray, since a pole may lie on the axis itself."""
_MOST_LAGS = 4
_BEYOND_DATA = 10  # times an output's range in training


def linearised(
    system: System, signals: Sequence[sp.Expr], point: Point
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return A, B, C and D at a point, with a row of C and D for each signal."""
    outputs = tuple((str(k), signal) for k, signal in enumerate(signals))
    functions = to_numpy(System(replace(system.equations, outputs=outputs), system.parameters))
    x, u = ([float(point[v]) for v in group] for group in (system.states, system.inputs))
    with np.errstate(all="ignore"):
        matrices = functions.linearize(x, u)
    if not all(np.isfinite(matrix).all() for matrix in matrices):
        raise InputError("The equations have no finite slope at the point. Choose another point.")
    return matrices


def transfer(A: np.ndarray, B: np.ndarray, C: np.ndarray, places: Iterable[complex]) -> np.ndarray:
    """Return C (zI - A)⁻¹ B for each z."""
    return np.array([C @ np.linalg.solve(z * np.eye(len(A)) - A, B) for z in places])


def natural_rates(system: System, point: Point) -> list[float]:
    """Return the rate at which each output answers the inputs, per unit of time.

    It is the geometric mean of the frequency along the Nyquist curve. That is the pole of a lag,
    and near the frequency of a resonance. Modes that an output barely shows do not count, and nor
    do integrators. A fit leaves an integrator slightly off 0, so frequencies too low for the data
    to show are left out too.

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
    if len(moving):
        highest = np.pi / dt if dt else moving.max() * 100
        s = OFF_AXIS * np.geomspace(moving.min() / 100, highest, 200)
        z = np.exp(s * dt) if dt else s
        middles = np.log(s.imag[1:] * s.imag[:-1]) / 2
        curves = transfer(A, B, C, z).swapaxes(0, 1)
        for k, (name, whole) in enumerate(zip(system.outputs, curves, strict=True)):
            curve = whole[(first := _first_in_data(system, name, whole)) :]
            if (sizes := np.linalg.norm(curve[:2], axis=1)).all():
                integrators = max(0, round(np.log(sizes[0] / sizes[1]) / np.log(abs(s[1] / s[0]))))
                curve = curve * (z[first:, None] - bool(dt)) ** integrators
                arcs = np.linalg.norm(np.diff(curve, axis=0), axis=1)
                if arcs.sum() > 1e-6 * abs(curve).max():
                    rates[k] = float(np.exp(np.average(middles[first:], weights=arcs)))
    # Data say little of what happens within a few samples.
    period = dt or (system.training.sample_time if system.training else 0)
    return [float(f"{min(rate, 0.5 / period if period else rate):.2g}") for rate in rates]


def _first_in_data(system: System, output: str, curve: np.ndarray) -> int:
    """Skip the low frequencies, at which the inputs' range would far overrun the output's."""
    spans = system.training.signals if system.training else ()
    widths = {span.name: span.max - span.min for span in spans}
    swings = abs(curve[:-1]) @ [widths.get(u.name, 0) for u in system.inputs]
    return int(np.argmax(swings <= _BEYOND_DATA * widths.get(output, np.inf)))


def gentle_orders(
    system: System, point: Point, orders: Sequence[int], rates: Sequence[float]
) -> list[int]:
    """Return how many poles each output of a discrete system needs, for a step without a jolt.

    With these, no frequency above the output's rate asks for more than twice the input that the
    rate itself does. That takes more poles than the order where the first gain is small.
    """
    A, B, C, D = linearised(system, list(system.outputs.values()), point)
    counts = []
    for k, (order, rate) in enumerate(zip(orders, rates, strict=True)):
        z = np.exp(1j * np.geomspace(step := rate * float(system.dt), np.pi, 100))
        efforts = np.linalg.norm(np.linalg.pinv(transfer(A, B, C, z) + D)[:, :, k], axis=1)
        lag = abs((z[0] - np.exp(-step)) / (z - np.exp(-step)))
        enough = (
            n for n in range(order, order + _MOST_LAGS) if max(efforts * lag**n) < 2 * efforts[0]
        )
        counts.append(next(enough, order + _MOST_LAGS))
    return counts
