"""Where the model settles, as one input is raised and lowered through the range of the data."""

from typing import NamedTuple

import numpy as np

from hopsym.training.validation.rig import Rig

_LEVELS = 33
_APART = 0.02  # of a signal's range


class StaticCurve(NamedTuple):
    levels: np.ndarray
    """Of the input."""
    rising: np.ndarray
    """The signal at each level, on the way up. NaN where it does not settle."""
    falling: np.ndarray
    has_branches: bool
    """Whether the two differ, so that the model has several equilibria."""


def static_curves(rig: Rig) -> dict[str, dict[str, StaticCurve]]:
    """Return a curve for each signal and input, if the signal settles at most levels."""
    curves: dict[str, dict[str, StaticCurve]] = {y.name: {} for y in rig.measured}
    for k, span in [] if rig.system.clock else rig.moved:
        levels = np.linspace(span.min, span.max, _LEVELS)
        low, high = rig.extremes
        rising, falling = _sweep(rig, k, levels, low), _sweep(rig, k, levels[::-1], high)[::-1]
        for y, width, up, down in zip(rig.measured, rig.widths, rising.T, falling.T, strict=True):
            # An integrator rests too, wherever it is, at the few levels that do not move it.
            if np.isfinite([up, down]).mean() > 0.5:
                has_branches = bool((abs(up - down) > _APART * width).any())
                curves[y.name][span.name] = StaticCurve(levels, up, down, has_branches)
    return {name: found for name, found in curves.items() if found}


def _sweep(rig: Rig, k: int, levels: np.ndarray, start: np.ndarray) -> np.ndarray:
    state, finals = start, []
    for level in levels:
        settling = rig.settle(state, rig.held_with(k, level))
        finals.append(settling.final)
        state = start if settling.state is None else settling.state
    return np.array(finals)
