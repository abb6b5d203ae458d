"""Phase portraits, with equilibria and their proved regions of attraction."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.integrate import solve_ivp

from hopsym.certificates.check.regions import RegionOfAttraction
from hopsym.certificates.report import Stability
from hopsym.export.pictures.saving import literal
from hopsym.model.system import System
from hopsym.operating_point.fields import field_of
from hopsym.operating_point.point import inputs_at_point
from hopsym.results.phrases import values_text
from hopsym.rigour.equilibria import Field

Window = Sequence[tuple[float, float]]

_MOST_FRAMED = 5  # the equilibria nearest the point; a pendulum has them without end
_REGION: dict[str, Any] = {"facecolor": "#1f77b440", "edgecolor": "C0", "zorder": 3}
_MARKERS: dict[str, dict[str, Any]] = {
    "proved": {"label": "stable equilibrium", "marker": "o", "color": "black"},
    "refuted": {"label": "unstable equilibrium", "marker": "X", "color": "C3"},
    "unknown": {"label": "equilibrium, undecided", "marker": "D", "color": "C1"},
}


def draw_portrait(
    axes: Axes,
    system: System,
    window: Window,
    *,
    inputs: Sequence[float] | None = None,
    through: Sequence[float] | None = None,
    color: str = "0.6",
) -> Axes:
    """Draw the motion of the first two states, over the range that `window` gives each.

    The inputs are constant, by default at the operating point's. Two continuous states give
    streamlines, and a lone state its rate. Otherwise trajectories start on a grid, with any
    further states at their values in `through`, and are projected.
    """
    system.require_values("A phase portrait")
    field, names = field_of(system), [literal(state.name) for state in system.states]
    u = np.array([list(inputs_at_point(system).values()) if inputs is None else inputs], float)
    grid = [np.linspace(*limits, 121) for limits in window[: len(names)]]
    with np.errstate(all="ignore"):
        if len(names) == 1:
            axes.plot(grid[0], field.rates(grid[0][:, None], u), color=color)
            axes.axhline(0, color="black", linewidth=0.5)
            names.append(f"change of {names[0]} in a step" if system.dt else f"{names[0]}'")
        elif len(names) == 2 and not system.dt:
            states = np.stack(np.meshgrid(*grid), axis=-1)
            rates = field.rates(states.reshape(-1, 2), u).reshape(states.shape)
            across, up = np.moveaxis(rates, -1, 0)
            axes.streamplot(grid[0], grid[1], across, up, color=color, linewidth=0.7)
        else:
            base = np.zeros(len(names)) if through is None else np.array(through)
            for start in product(grid[0][10::20], grid[1][10::20]):
                path = _trajectory(field, np.append(start, base[2:]), u, window)
                axes.plot(*path[:2], color=color, linewidth=0.7, marker=".", markevery=[0])
    axes.set(xlabel=names[0], ylabel=names[1], xlim=window[0])
    if len(grid) > 1:
        axes.set_ylim(*window[1])
    return axes


def stability_figure(system: System, result: Stability) -> Figure:
    figure = Figure(figsize=(6.4, 5.6), layout="constrained")
    draw_stability(figure.add_subplot(), system, result)
    return figure


def draw_stability(axes: Axes, system: System, result: Stability) -> Axes:
    """Draw the equilibria and regions of attraction in `result` on the system's portrait.

    With more than two states, a region is drawn as its section through its centre.
    """
    equilibria, count = result.equilibria or (), len(system.states)
    states = np.array([list(e.state.values()) for e in equilibria]).reshape(-1, count)
    outlines = [_outline(region) for region in result.regions or ()]
    window = _window(system, np.vstack([states[:_MOST_FRAMED, :2], *outlines]))
    draw_portrait(axes, system, window, through=states[0].tolist() if len(states) else None)

    label = "proved region of attraction" + (" (section)" if count > 2 else "")
    for outline in outlines:
        if count == 1:
            axes.axvspan(outline.min(), outline.max(), label=label, **_REGION)
        else:
            axes.fill(*outline.T, label=label, **_REGION)
        label = "_repeated"
    for verdict, style in _MARKERS.items():
        marked = states[[e.locally_stable == verdict for e in equilibria]]
        if len(marked):
            height = marked[:, 1] if count > 1 else np.zeros(len(marked))
            axes.plot(marked[:, 0], height, linestyle="", zorder=4, **style)

    notes = [values_text(result.inputs)] if result.inputs else []
    if count > 2:
        notes.append(f"projected from {count} states")
    if result.stable.verdict == "proved":
        notes.append("proved stable from every start")
    axes.set_title(literal("; ".join(notes)), fontsize="medium")
    if equilibria:
        below: dict[str, Any] = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, -0.11),
            "frameon": False,
        }
        axes.legend(ncols=3, fontsize="small", **below)
    return axes


def _outline(region: RegionOfAttraction) -> np.ndarray:
    centre, P = np.array(list(region.centre.values()))[:2], region.P[:2, :2]
    angles = np.linspace(0, 2 * np.pi, 200)
    circle = np.array([np.cos(angles), np.sin(angles)])[: len(P)]
    return centre + np.linalg.solve(np.linalg.cholesky(P).T, circle).T


def _window(system: System, points: np.ndarray) -> Window:
    """Frame the points, and the states that training saw."""
    spans = system.training.states if system.training else ()
    if len(spans) >= points.shape[1]:
        corners = np.array([[span.min, span.max] for span in spans[: points.shape[1]]])
        points = np.vstack([points, corners.T])
    if not len(points):
        points = np.zeros((1, points.shape[1]))
    low, high = points.min(axis=0), points.max(axis=0)
    extent = high - low
    size = np.maximum(np.abs(low), max(3, 0.75 * extent.max()))
    margin = np.where(extent > 1e-9 * size, 0.25 * extent, size)
    return list(zip((low - margin).tolist(), (high + margin).tolist(), strict=True))


def _trajectory(field: Field, start: np.ndarray, u: np.ndarray, window: Window) -> np.ndarray:
    """Follow a start for a few of its slowest time constants. The result has a row a state."""
    if field.discrete:
        states = [start[None]]
        for _ in range(200):
            states.append(states[-1] + field.rates(states[-1], u))
        return np.vstack(states).T

    def rates(_: float, x: np.ndarray) -> np.ndarray:
        return np.nan_to_num(field.rates(x[None], u)[0])

    def escape(_: float, x: np.ndarray) -> float:
        return farthest - np.abs(x).max()

    farthest = 1e3 * max(np.abs(window).max(), np.abs(start).max())
    escape.terminal = True  # type: ignore[attr-defined]
    speeds = np.abs(np.linalg.eigvals(np.nan_to_num(field.slopes(start[None], u)[0])))
    horizon = 12 / max(speeds.min(), 0.02 * speeds.max() if speeds.any() else 1)
    return solve_ivp(rates, (0, horizon), start, "LSODA", events=escape, rtol=1e-6, atol=1e-9).y
