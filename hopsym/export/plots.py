"""Pictures of results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, zip_longest
from pathlib import PurePath
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from hopsym.errors import InputError, counted, located, quoted, suggestion
from hopsym.export.pictures import panels
from hopsym.export.pictures import validation as validating
from hopsym.export.pictures.learned_curves import draw_learned
from hopsym.export.pictures.saving import check_picture_path, save_picture
from hopsym.feedback.loop import ClosedLoop
from hopsym.files import FilePath
from hopsym.model.system import System, check_system
from hopsym.numeric.simulation import Simulation
from hopsym.operating_point.linearization import linearize
from hopsym.results.docstrings import documented
from hopsym.structure.zeros.zero_dynamics import ZeroDynamics, zero_dynamics
from hopsym.training.report import Fit
from hopsym.training.validation.report import Validation

_MOST_SIGNALS = 6  # of each kind
_MOST_LOGS = 2  # of training, and of testing


@dataclass(frozen=True)
class Panel:
    kind: str
    draw: Callable[[Axes], object]
    height: float = 1.8
    """In inches."""
    timeline: str | None = None
    """A title, under which panels share their time axis."""
    width: float = 4.5
    sheet: int = 0
    """Sheets stand side by side, each with its own rows."""


Panels = list[list[Panel]]
Plottable = System | Simulation | Fit | Validation | ClosedLoop | ZeroDynamics
PanelKind = Literal[
    "response",
    "inputs",
    "residuals",
    "learning",
    "poles",
    "portrait",
    "learned",
    "correlation",
    "steps",
    "static",
    "bode",
]

_HELP = {
    "result": "result : System, Simulation, Fit, Validation, ClosedLoop or ZeroDynamics",
    "options": """
kind : str, optional
    Draw only these panels. A closed loop has 'response' and 'inputs', and a simulation also
    'residuals'. A system has 'portrait', 'poles' and 'learned', and zero dynamics have 'poles'.
    A validation has 'correlation', 'steps', 'static' and 'bode'. A fit has all of these and
    'learning', the portrait only on request.
plant : System, optional
    Draw the phase portrait of a system or a fit over this plant's.
""",
}


@documented(**_HELP)
def plot(
    result: Plottable,
    ax: Axes | Sequence[Axes] | np.ndarray | None = None,
    *,
    kind: PanelKind | None = None,
    plant: System | None = None,
) -> Any:  # as for pyplot.subplots, since a union would need narrowing at every call
    """Draw a system or a result.

    Parameters
    ----------
    $result
    ax : matplotlib.axes.Axes or a list of them, optional
        Where to draw the leading panels. By default all are drawn in a new pyplot figure.
    $options

    Returns
    -------
    matplotlib.axes.Axes or ndarray
        `ax` if it is given. Otherwise the one new axes, or a flat array of them.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> import hopsym as hs
    >>> run = hs.simulate(hs.equations({"y": "u - y"}), {"t": [0, 1, 2], "u": [1, 1, 1]})
    >>> hs.plot(run, Figure().add_subplot(), kind="inputs").get_ylabel()
    'u'
    """
    layout = _layout(result, kind, plant)
    if ax is None:
        from matplotlib import pyplot  # half a second to import

        drawn = _fill(pyplot.figure(layout="constrained"), layout)
        return drawn[0] if len(drawn) == 1 else np.array(drawn)
    given, wanted = np.asarray(ax).ravel(), [panel for row in layout for panel in row]
    if len(given) > len(wanted) or not all(isinstance(axes, Axes) for axes in given):
        raise InputError(
            f"ax must be matplotlib axes, for at most {counted(len(wanted), 'panel')}."
        )
    for axes, panel in zip(given, wanted, strict=False):
        panel.draw(axes)
    return ax


@documented(**_HELP)
def save_plot(
    result: Plottable, path: FilePath, *, kind: PanelKind | None = None, plant: System | None = None
) -> None:
    """Write what `plot` draws to a file, without pyplot or a display.

    Parameters
    ----------
    $result
    path : path
        Its ending gives the type of picture, such as .png, .svg or .pdf.
    $options

    Returns
    -------
    None

    Examples
    --------
    >>> import tempfile
    >>> import hopsym as hs
    >>> from hopsym.export.plots import save_plot
    >>> run = hs.simulate(hs.equations({"y": "u - y"}), {"t": [0, 1, 2], "u": [1, 1, 1]})
    >>> folder = tempfile.TemporaryDirectory()
    >>> save_plot(run, f"{folder.name}/run.png", kind="response")
    >>> folder.cleanup()
    """
    check_picture_path(path)
    figure = Figure(layout="constrained")
    _fill(figure, _layout(result, kind, plant))
    save_picture(figure, path)


def _fill(figure: Figure, layout: Panels) -> list[Axes]:
    sheets = [list(rows) for _, rows in groupby(layout, lambda row: row[0].sheet)]
    widths = [3 + max(sum(panel.width for panel in row) for row in rows) for rows in sheets]
    figure.set_size_inches(sum(widths), 0.7 + max(sum(_heights(rows)) for rows in sheets))
    places = figure.add_gridspec(1, len(sheets), width_ratios=widths)
    return [axes for k, rows in enumerate(sheets) for axes in _fill_sheet(figure, places[k], rows)]


def _heights(layout: Panels) -> list[float]:
    return [max(panel.height for panel in row) for row in layout]


def _fill_sheet(figure: Figure, place: SubplotSpec, layout: Panels) -> list[Axes]:
    columns = int(np.lcm.reduce([len(row) for row in layout]))
    grid = place.subgridspec(len(layout), columns, height_ratios=_heights(layout))
    drawn: list[Axes] = []
    above: dict[str | None, Axes] = {}
    for i, row in enumerate(layout):
        span = columns // len(row)
        for j, panel in enumerate(row):
            earlier = above.get(panel.timeline)
            axes = figure.add_subplot(grid[i, j * span : (j + 1) * span], sharex=earlier)
            panel.draw(axes)
            drawn.append(axes)
            if earlier:
                earlier.set_xlabel("")
                earlier.tick_params(labelbottom=False)
            elif panel.timeline:
                panels.title(axes, panel.timeline)
            if panel.timeline:
                above[panel.timeline] = axes
    figure.align_ylabels(drawn)
    return drawn


def _layout(result: object, kind: str | None, plant: System | None) -> Panels:
    if isinstance(result, Fit) and (plant or kind == "portrait"):
        result = result.system
    if plant:
        with located("plant"):
            check_system(plant)
        if not isinstance(result, System):
            raise InputError("plant goes with a system or a fit.")
    match result:
        case Simulation():
            layout = [[panel] for panel in _run_panels(result, result.title)]
        case Fit():
            layout = _fit_layout(result)
        case Validation():
            layout = _validation_layout(result)
        case ClosedLoop():
            layout = [[panel] for panel in _loop_panels(result)]
        case ZeroDynamics():
            layout = [[Panel("poles", partial(_draw_roots, subject=result), 4)]]
        case System() if result.states or result.learned:
            layout = [_system_panels(result, plant)] if result.states else []
            layout += [] if plant else _learned_layout(result, ())
        case System():
            raise InputError("A system without states has no portrait. Draw a simulation of it.")
        case _:
            if isinstance(result, str | PurePath):
                check_system(result)
            raise InputError(
                f"There is no picture of {quoted(type(result).__name__)}. Pass a system, or the "
                "result of simulate, fit, closed_loop or zero_dynamics."
            )
    if kind is None:
        return layout
    kinds = list(dict.fromkeys(panel.kind for row in layout for panel in row))
    if kind not in kinds:
        raise InputError(f"This result has no {quoted(kind)} panel. {suggestion(kind, kinds)}")
    return [kept for row in layout if (kept := [panel for panel in row if panel.kind == kind])]


def _run_panels(run: Simulation, title: str, validation: Validation | None = None) -> list[Panel]:
    respond, compare = panels.draw_response, panels.draw_residuals
    if validation:
        respond = partial(validating.draw_response, validation=validation)
        compare = partial(validating.draw_residuals, validation=validation)
    title = f"{title}: {PurePath(run.log.source).name}"
    groups: list[tuple[str, Callable[..., None], Sequence[str], float]] = [
        ("response", respond, run.response.names, 2.0),
        (
            "inputs",
            panels.draw_input,
            [u.name for u in run.system.inputs if u != run.system.clock],
            1.1,
        ),
        ("residuals", compare, list(run.rmse), 1.1),
    ]
    return [
        Panel(kind, partial(draw, run=run, name=name), height, title)
        for kind, draw, names, height in groups
        for name in names[:_MOST_SIGNALS]
    ]


def _fit_layout(fit: Fit) -> Panels:
    columns = [
        _run_panels(
            run, f"{title} log {number} of {len(runs)}" if runs[1:] else title, fit.validation
        )
        for title, runs in (("Training", fit.runs), ("Test", fit.tests))
        for number, run in enumerate(runs[:_MOST_LOGS], start=1)
    ]
    layout = [list(filter(None, row)) for row in zip_longest(*columns)]
    learning = partial(panels.draw_learning, errors=np.asarray(fit.history), method=fit.method)
    layout.append([Panel("learning", learning, 2.2)])
    if fit.system.states and fit.poles is not None:
        discrete = bool(fit.system.dt)
        roots = partial(panels.draw_roots, poles=fit.poles, zeros=fit.zeros, discrete=discrete)
        layout[-1].append(Panel("poles", roots, 2.2))
    return layout + _learned_layout(fit.system, fit.runs) + _validation_layout(fit.validation)


def _validation_layout(validation: Validation) -> Panels:
    """One signal's panels go below the runs. Several signals get a column each, beside them."""
    system = validation.system
    is_driven = any(u != system.clock for u in system.inputs)
    responds = is_driven and not system.clock
    groups = [
        ("correlation", validating.draw_autocorrelation, True),
        ("correlation", validating.draw_cross_correlation, is_driven),
        ("static", validating.draw_static_curve, responds),
        ("steps", validating.draw_steps, responds and system.states),
        ("bode", validating.draw_gain, responds and system.states),
        ("bode", validating.draw_phase, responds and system.states),
    ]
    names = list(system.measured)[:_MOST_SIGNALS]
    panel = partial(Panel, height=2.4, width=3, sheet=int(len(names) > 1))
    rows = [
        [panel(kind, partial(draw, validation=validation, name=name)) for name in names]
        for kind, draw, applies in groups
        if applies
    ]
    return (
        rows if names[1:] else [[row[0] for row in rows[k : k + 3]] for k in range(0, len(rows), 3)]
    )


def _learned_layout(system: System, runs: Sequence[Simulation]) -> Panels:
    draw = partial(draw_learned, system=system, runs=runs)
    found = [
        Panel("learned", partial(draw, function=function, k=k), 2.6)
        for function in system.learned[:_MOST_SIGNALS]
        for k in range(min(function.arity, _MOST_SIGNALS))
    ]
    return [found[k : k + 2] for k in range(0, len(found), 2)]


def _loop_panels(loop: ClosedLoop) -> list[Panel]:
    inputs = list(loop.controller.law)
    others = [name for name in loop.response.names if name not in (*loop.targets, *inputs)]
    groups = [
        ("response", panels.draw_tracking, list(loop.targets), 2.4),
        ("inputs", panels.draw_effort, inputs, 1.5),
        ("response", panels.draw_tracking, others, 1.2),
    ]
    return [
        Panel(kind, partial(draw, loop=loop, name=name), height, "Closed loop")
        for kind, draw, names, height in groups
        for name in names[:_MOST_SIGNALS]
    ]


def _system_panels(system: System, plant: System | None) -> list[Panel]:
    from hopsym.export.pictures.comparisons import draw_comparison  # which needs scipy's solvers

    portrait = Panel("portrait", partial(draw_comparison, model=system, plant=plant), 5)
    return [portrait] if plant else [portrait, Panel("poles", partial(_draw_roots, subject=system))]


def _draw_roots(axes: Axes, subject: System | ZeroDynamics) -> None:
    zeros = zero_dynamics(subject) if isinstance(subject, System) else subject
    system, point = zeros.order.system, zeros.order.point
    poles = linearize(system, point.values, []).poles
    panels.draw_roots(axes, poles, np.array(zeros.eigenvalues or ()), discrete=bool(system.dt))
    title = "At the operating point" + ("" if point.is_equilibrium else ", which is no equilibrium")
    panels.title(axes, title)
