"""The time scale that a model's linearisation shows."""

import numpy as np

from hopsym.model.system import System
from hopsym.operating_point.linearization import linearize
from hopsym.operating_point.point import Values

OFF_AXIS = 0.05 + 1j
"""Frequencies are taken along this ray, since a pole may lie on the axis itself."""
_ROUNDING = 1e-13
_BEYOND_DATA = 10  # times an output's range in training


def natural_rates(system: System, point: Values) -> list[float]:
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
    linear, dt = linearize(system, point).from_controls(system), float(system.dt)
    poles = _poles_beside_integrators(linear.A, bool(dt))
    speeds = np.minimum(abs(np.log(poles + 1e-300)), np.pi) / dt if dt else abs(poles)
    moving = speeds[speeds > 1e-6 * speeds.max(initial=0)]
    usual = float(np.exp(np.log(moving).mean())) if len(moving) else 0.2 / dt if dt else 1.0
    rates = [usual] * len(linear.C)
    if len(moving):
        highest = np.pi / dt if dt else moving.max() * 100
        s = OFF_AXIS * np.geomspace(moving.min() / 100, highest, 200)
        z = np.exp(s * dt) if dt else s
        middles = np.log(s.imag[1:] * s.imag[:-1]) / 2
        curves = linear.response(z).swapaxes(0, 1)
        for k, (name, whole) in enumerate(zip(system.outputs, curves, strict=True)):
            curve = whole[(first := _first_in_data(system, name, whole)) :]
            if (sizes := np.linalg.norm(curve[:2], axis=1)).all():
                integrators = max(0, round(np.log(sizes[0] / sizes[1]) / np.log(abs(s[1] / s[0]))))
                curve = curve * (z[first:, None] - (1 if dt else 0)) ** integrators
                arcs = np.linalg.norm(np.diff(curve, axis=0), axis=1)
                if arcs.sum() > 1e-6 * abs(curve).max():
                    rates[k] = float(np.exp(np.average(middles[first:], weights=arcs)))
    # Data say little of what happens within a few samples.
    period = dt or (system.training.sample_time if system.training else 0)
    return [float(f"{min(rate, 0.5 / period if period else rate):.2g}") for rate in rates]


def _poles_beside_integrators(A: np.ndarray, discrete: bool) -> np.ndarray:
    """Rounding moves k integrators in a row by its k-th root, so take them out by rank."""
    from scipy.linalg import matrix_balance, orth

    rest = matrix_balance(A)[0]
    least = _ROUNDING * np.linalg.norm(rest)
    rest = rest - discrete * np.eye(len(A))
    while (size := np.linalg.norm(rest)) > least:
        basis = orth(rest, least / size)
        if basis.shape[1] == len(rest):
            return np.linalg.eigvals(rest).astype(complex) + discrete
        rest = basis.T @ rest @ basis
    return np.empty(0, complex)


def _first_in_data(system: System, output: str, curve: np.ndarray) -> int:
    """Skip the low frequencies, at which the inputs' range would far overrun the output's."""
    widths = system.training.widths if system.training else {}
    swings = abs(curve[:-1]) @ [widths.get(u.name, 0) for u in system.controls]
    return int(np.argmax(swings <= _BEYOND_DATA * widths.get(output, np.inf)))
