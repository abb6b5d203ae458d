"""The frequency response at the operating point, over the frequencies that the data can show."""

from typing import NamedTuple

import numpy as np

from hopsym.training.validation.rig import Rig

_FREQUENCIES = 500
_UNDAMPED = 1e-6
_NUDGE = 1e-12  # off the axis, on which an undamped pole may lie


class FrequencyResponse(NamedTuple):
    frequency: np.ndarray
    """In radians per unit of time, up to Nyquist's."""
    gain: np.ndarray
    """In the log's units."""
    phase: np.ndarray
    """In degrees, unwrapped, with the dead time."""


def frequency_responses(rig: Rig) -> dict[str, dict[str, FrequencyResponse]]:
    """Return one for each signal and each input that reaches it."""
    system, dt = rig.system, float(rig.system.dt)
    linear, poles = rig.linear, rig.poles
    if linear is None:
        return {}
    lowest, nyquist = 1 / rig.duration, np.pi / rig.sample_time
    peaks = poles.imag[abs(poles.real) > _UNDAMPED * abs(poles)]  # a grid would cut them off
    frequency = np.union1d(
        np.geomspace(lowest, nyquist, _FREQUENCIES), peaks[(lowest < peaks) & (peaks < nyquist)]
    )
    s = (_NUDGE + 1j) * frequency
    response = linear.response(np.exp(s * dt) if dt else s) + linear.D
    found: dict[str, dict[str, FrequencyResponse]] = {}
    for j, k in np.argwhere(response.any(axis=0)):
        name, curve = system.inputs[k].name, response[:, j, k]
        phase = np.unwrap(np.angle(curve))
        phase -= 2 * np.pi * (phase[0] > 0.6 * np.pi)  # two integrators start at -180°
        # The dead time turns too fast to be unwrapped from samples.
        phase -= frequency * (system.delays.get(name) or 0)
        row = found.setdefault(rig.measured[j].name, {})
        row[name] = FrequencyResponse(frequency, abs(curve), np.degrees(phase))
    return found
