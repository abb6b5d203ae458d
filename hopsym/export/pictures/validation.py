"""The panels that validate a fit. Each shows one measured signal, with a colour for each input."""

from collections.abc import Callable, Iterable
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, MultipleLocator

from hopsym.export.pictures import panels
from hopsym.export.pictures.saving import literal
from hopsym.numeric.simulation import Simulation
from hopsym.training.validation.bands import LEVEL
from hopsym.training.validation.correlation import Correlation
from hopsym.training.validation.report import PARTS, Validation

_MOST_INPUTS = 6
_MOST_LETTERS = 30  # that fit in one row of a legend
_STRETCHES = 1000  # of a band; more than a panel has pixels
_LOWEST_PHASE = -720  # a dead time would flatten the rest
_LEVEL_COLOURS = ("#08519c", "#6baed6", "#fd8d3c", "#a63603")


def draw_response(axes: Axes, run: Simulation, name: str, validation: Validation) -> None:
    panels.draw_response(axes, run, name)
    if said := _band_label(validation, run, name):
        area = _shade(axes, run.time, *validation.band_about(run, name))
        if not validation.bands[name].is_trusted:
            area.set_alpha(0)  # in the legend too
        panels.extend_legend(axes, said, area)


def draw_residuals(axes: Axes, run: Simulation, name: str, validation: Validation) -> None:
    """About the response of a good fit, the band is too thin to see."""
    panels.draw_residuals(axes, run, name)
    if _band_label(validation, run, name):
        _shade(axes, run.time, *(edge - run[name] for edge in validation.band_about(run, name)))


def _band_label(validation: Validation, run: Simulation, name: str) -> str:
    """A band goes on the test logs if there are any, and always says how it fared."""
    band, title = validation.bands.get(name), f"{LEVEL:.0%} band"
    if band and not validation.tests:
        return f"{title}, untested"
    if band and run in validation.tests and band.coverage is not None:
        return f"{title} holds {band.coverage:.0%}" + ("" if band.is_trusted else ": not drawn")
    return ""


def _shade(axes: Axes, time: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> Artist:
    starts = np.arange(0, len(time), len(time) // _STRETCHES + 1)
    edges = np.minimum.reduceat(lower, starts), np.maximum.reduceat(upper, starts)
    return axes.fill_between(time[starts], *edges, color="C0", alpha=0.2, linewidth=0, zorder=3)


def draw_autocorrelation(axes: Axes, validation: Validation, name: str) -> None:
    if found := _part(axes, validation, "autocorrelation", name):
        _draw_correlation(axes, found, "C3", is_alone=True)
        panels.legend(axes, ["99% band"], axes.collections[:1])
        panels.label(axes, "lag, rows", "autocorrelation")
        panels.title(axes, f"{validation.residuals.use.capitalize()} residuals of {name}")


def draw_cross_correlation(axes: Axes, validation: Validation, name: str) -> None:
    if found := _part(axes, validation, "cross_correlation", name):
        shown = _coloured(validation, found)
        for _, correlation, colour in shown:
            _draw_correlation(axes, correlation, colour, is_alone=len(shown) == 1)
        axes.axvline(0, color="black", linewidth=0.5)
        panels.label(axes, "rows by which the input is earlier", "cross-correlation")
        _head(axes, f"{validation.residuals.use.capitalize()} residuals of {name}", shown)


def draw_steps(axes: Axes, validation: Validation, name: str) -> None:
    if not (found := _part(axes, validation, "steps", name)):
        return
    shown, drawing = _coloured(validation, found), "steps-post" if validation.system.dt else None
    for _, steps, colour in shown:
        colours = [colour] * len(steps.levels) if shown[1:] else _LEVEL_COLOURS
        for values, own in zip(steps.values.T, colours, strict=True):
            panels.trace(axes, steps.time, values, color=own, linewidth=1.1, drawstyle=drawing)
    _shade_beyond_data(axes, validation, name)
    u, steps, _ = shown[0]
    if shown[1:]:
        _head(axes, "Steps from rest", shown)
    else:
        panels.legend(axes, [f"{level:.3g}" for level in steps.levels], handle=1)
        panels.title(axes, f"Steps of {u} from {steps.start:.3g} to")
    axes.margins(x=0)
    axes.locator_params(axis="x", nbins=5)
    axes.ticklabel_format(axis="x", scilimits=(-2, 4))
    panels.label(axes, "time", name)


def draw_static_curve(axes: Axes, validation: Validation, name: str) -> None:
    if not (found := _part(axes, validation, "static_curves", name)):
        return
    shown = _coloured(validation, found)
    for _, curve, colour in shown:
        across = np.linspace(0, 100, len(curve.levels)) if shown[1:] else curve.levels
        if curve.has_branches:  # a line across a jump would show rests that do not exist
            for values, marker in ((curve.rising, ">"), (curve.falling, "<")):
                axes.plot(across, values, marker, color=colour, markersize=4, fillstyle="none")
        else:
            axes.plot(across, np.fmax(curve.rising, curve.falling), color=colour, linewidth=1.3)
    shades = _shade_beyond_data(axes, validation, name)
    if shown[1:]:
        _head(axes, "Static curves", shown)
    else:
        names, marks = (["rising", "falling"], [*axes.lines]) if axes.lines[1:] else ([], [])
        if names := names + ["beyond the data"] * bool(shades):
            panels.legend(axes, names, [*marks, *shades[:1]], handle=1)
        panels.title(axes, "Static curve")
    panels.label(axes, "input, % of its range" if shown[1:] else shown[0][0], name)


def _shade_beyond_data(axes: Axes, validation: Validation, name: str) -> list[Artist]:
    """Grey out what the curves reach and no measurement in training did."""
    span = next(y for y in validation.rig.measured if y.name == name)
    (bottom, top), (least, greatest) = axes.get_ylim(), axes.dataLim.intervaly
    beyond = [(bottom, span.min)] * bool(least < span.min)
    beyond += [(span.max, top)] * bool(greatest > span.max)
    axes.set_ylim(bottom, top)
    return [axes.axhspan(*edges, color="0.92", zorder=0) for edges in beyond]


def draw_gain(axes: Axes, validation: Validation, name: str) -> None:
    if _draw_bode(axes, validation, name, lambda response: response.gain, f"gain to {name}"):
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        # A zero on the axis has no bottom, and a flat gain should look flat.
        spare = max(10 * low / high, 1) ** 0.5
        axes.set_ylim(max(low / spare, 1e-8 * high), high * spare)


def draw_phase(axes: Axes, validation: Validation, name: str) -> None:
    if _draw_bode(axes, validation, name, lambda response: response.phase, "phase, degrees"):
        low, high = axes.dataLim.intervaly
        axes.set_ylim(max(low, min(high, 0) + _LOWEST_PHASE) - 20, high + 20)
        step = next((s for s in (15, 45, 90) if high - low < 4 * s), 180)
        axes.yaxis.set_major_locator(MultipleLocator(step))


def _draw_bode(
    axes: Axes, validation: Validation, name: str, part: Callable[[Any], np.ndarray], label: str
) -> bool:
    if found := _part(axes, validation, "bode", name):
        shown = _coloured(validation, found)
        for _, response, colour in shown:
            axes.semilogx(response.frequency, part(response), color=colour, linewidth=1.3)
        axes.margins(x=0)
        panels.label(axes, "radians per unit of time", label)
        (u, level), *others = validation.point.items()
        place = "rest" if others else f"{u} = {level:.3g}"
        _head(axes, f"Bode plot at {place}" + ", unstable" * validation.rig.is_unstable, shown)
    return bool(found)


def _draw_correlation(axes: Axes, correlation: Correlation, colour: str, *, is_alone: bool) -> None:
    lags, values, band = correlation.lags, correlation.values, correlation.band
    if is_alone:
        axes.fill_between(lags, -band, band, color="0.88", linewidth=0)
        axes.vlines(lags, 0, values, color=colour, linewidth=0.8)
        axes.plot(lags, values, ".", color=colour, markersize=4)
    else:
        axes.plot(lags, values, color=colour, linewidth=1.3)
        axes.plot(lags, np.column_stack([-band, band]), ":", color=colour, linewidth=0.9)
    axes.axhline(0, color="black", linewidth=0.5)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))


def _part(axes: Axes, validation: Validation, part: str, name: str) -> Any:
    """Return what there is to draw, or else write in the panel why there is nothing."""
    if not (found := getattr(validation, part).get(name)):
        text = fill(f"{name} has no {PARTS[part]}: {validation.why_no(part, name)}.", 32)
        axes.text(0.5, 0.5, literal(text), ha="center", va="center", transform=axes.transAxes)
        axes.set_axis_off()
    return found


def _coloured(validation: Validation, by_input: dict[str, Any]) -> list[tuple[str, Any, str]]:
    names = [u.name for u in validation.system.inputs]
    return [(u, by_input[u], f"C{names.index(u)}") for u in by_input][:_MOST_INPUTS]


def _head(axes: Axes, title: str, shown: Iterable[tuple[str, Any, str]]) -> None:
    """Name the inputs, under a title."""
    marks = {literal(u): Line2D([], [], color=colour) for u, _, colour in shown}
    columns = max(_MOST_LETTERS // (3 + max(map(len, marks))), 1)
    panels.legend(axes, [*marks], [*marks.values()], handle=1, columns=columns)
    panels.title(axes, title, -(-len(marks) // columns))
