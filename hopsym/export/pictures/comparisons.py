"""A model's phase portrait over that of the plant, with the region that training saw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hopsym.errors import InputError, listing
from hopsym.export.pictures import panels
from hopsym.export.pictures.phase_portraits import draw_portrait
from hopsym.export.pictures.saving import literal
from hopsym.logs.log import Log
from hopsym.model.equations import Equations
from hopsym.model.system import System
from hopsym.numeric.readout import measured_states
from hopsym.numeric.simulation import run_from
from hopsym.operating_point.point import inputs_at_point, operating_point
from hopsym.operating_point.time_scale import natural_rates
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.names import symbol, unused
from hopsym.symbolic.walk import substitute

_REACH = 1.0  # of the range in training, on each side of its middle
_LEVELS, _RELEASES = 100, 20
_TRAINED: dict[str, Any] = {"facecolor": "#2ca02c22", "edgecolor": "C2"}


def draw_comparison(axes: Axes, model: System, plant: System | None) -> None:
    """Draw in two measured signals where both have them as states, and else in the model's states.

    The inputs are held at the model's operating point.
    """
    count = min(2, len(model.states))
    names = [name for name, found in _readable(model).items() if found][:count]
    spans = model.training.signals if model.training else ()
    if len(names) < count:
        names, spans = (
            [x.name for x in model.states[:count]],
            model.training.states if model.training else (),
        )
    held = {u.name: float(value) for u, value in inputs_at_point(model).items()}
    ranges = {span.name: (span.min, span.max) for span in spans if span.min < span.max}
    is_trained = all(name in ranges for name in names)

    shown = {"plant": (plant, panels.MEASURED)} if plant else {}
    shown["model"] = model, panels.MODELLED
    viewed = {label: _viewed(system, names, label) for label, (system, _) in shown.items()}
    box = np.array(
        [
            ranges[name]
            if is_trained
            else centre + (round(abs(centre), 12) or 3) * np.array([-0.5, 0.5])
            for name, centre in zip(names, viewed["model"][1], strict=False)
        ]
    )
    window = box.mean(axis=1, keepdims=True) + _REACH * np.diff(box) * [-1, 1]
    handles: list[Line2D | Patch] = []
    for label, (system, style) in shown.items():
        inputs = [held.get(u.name, float(value)) for u, value in inputs_at_point(system).items()]
        (view, through), color, earlier = viewed[label], style["color"], axes.get_children()
        if system.training and system.inputs and len(system.states) > count:
            _draw_releases(axes, view, np.array(through), inputs, system, window, color)
        else:
            draw_portrait(axes, view, window.tolist(), inputs=inputs, through=through, color=color)
        for curve in {*axes.lines, *axes.collections}.difference(earlier):
            curve.set(linewidth=style["linewidth"])  # the plant shows on both sides of the model
        handles.append(Line2D([], [], **style))
    if is_trained:
        if count == 1:
            handles.append(axes.axvspan(*box[0], **_TRAINED))
        else:
            handles += axes.fill(box[0, [0, 1, 1, 0]], box[1, [0, 0, 1, 1]], **_TRAINED)
    axes.locator_params(nbins=6)
    panels.legend(axes, [*shown, "range of the training data"][: len(handles)], handles)
    panels.title(axes, ", ".join(f"{name} = {value:.4g}" for name, value in held.items()))


def _draw_releases(
    axes: Axes,
    view: System,
    point: np.ndarray,
    inputs: Sequence[float],
    fitted: System,
    window: np.ndarray,
    color: str,
) -> None:
    """Drive a fitted model about at random, and let it go from places that it reaches.

    Starts on a grid would pair the visible states with hidden ones that never go with them.
    """
    rate, dt = min(natural_rates(fitted, operating_point(fitted).values)), float(fitted.dt)
    step, spans = dt or 0.05 / rate, fitted.spans
    held = max(1, round(1.5 / (rate * step)))
    widths = [spans[u].width if u in spans else 0 for u in fitted.inputs]
    levels = np.random.default_rng(0).uniform(-1, 1, (_LEVELS, len(widths))) * _REACH * widths

    def run(start: np.ndarray, drive: np.ndarray) -> np.ndarray:
        log = Log(tuple(u.name for u in view.inputs), step * np.arange(len(drive)), drive)
        return run_from(view, log, start).states

    reached = run(point, np.repeat(inputs + levels, held, axis=0))
    places = (reached[:, :2] - window[:, 0]) / np.diff(window).T
    distance = np.where((abs(places - 0.5) < 0.5).all(axis=1), np.inf, -1)
    for _ in range(_RELEASES):  # each as far as can be from the earlier ones
        k = distance.argmax()
        distance = np.fmin(distance, np.linalg.norm(places - places[k], axis=1))
        path = run(reached[k], np.tile(inputs, (4 * held, 1)))
        axes.plot(*path.T[:2], color=color, linewidth=0.8, marker=".", markevery=[0])
    across, up = (literal(x.name) for x in view.states[:2])
    axes.set(xlabel=across, ylabel=up, xlim=window[0], ylim=window[1])


def _readable(system: System) -> dict[str, tuple[int, sp.Expr] | None]:
    return dict(zip(system.measured, measured_states(system), strict=True))


def _viewed(system: System, names: Sequence[str], label: str) -> tuple[System, list[float]]:
    """Return the system with these signals as its leading states, and its point in those."""
    system.require_values("A phase portrait")
    known = {x.name: (x, x) for x in system.states}
    for name, found in _readable(system).items():
        if found:
            known[name] = system.states[found[0]], system.measured[name]
    readings = dict(known[name] for name in names if name in known)
    if len(readings) < len(names):
        raise InputError(
            f"This portrait is drawn in {listing(names)}, so the {label} needs a state for each. "
            "Measure two signals that are states of both."
        )
    taken = {*names, *system.names}
    states = dict(zip(readings, map(symbol, names), strict=True))
    for x in system.states:
        if x not in readings:
            states[x], readings[x] = symbol(unused(x.name, taken)) if x.name in names else x, x
    rates, old, dynamics = dict(zip(system.states, system.equations.dynamics, strict=True)), {}, []
    for x, reading in readings.items():
        slope, (offset,) = gradient(reading, {x})[x], substitute([reading], {x: sp.S.Zero})
        old[x] = (states[x] - offset) / slope
        dynamics.append(slope * rates[x] + (offset if system.dt else 0))
    equations = Equations(
        tuple(states.values()), system.inputs, tuple(substitute(dynamics, old)), (), (), system.dt
    )
    point = system.valued(substitute([*readings.values()], operating_point(system).values))
    return System(equations, system.parameters), list(map(float, point))
