"""The single panels from which the pictures of results are made."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hopsym.export.pictures.saving import literal
from hopsym.feedback.loop import ClosedLoop
from hopsym.numeric.simulation import Simulation

MEASURED: dict[str, Any] = {"color": "0.72", "linewidth": 2.4}
MODELLED: dict[str, Any] = {"color": "C0", "linewidth": 1.1}
WANTED: dict[str, Any] = {"color": "black", "linewidth": 0.9, "linestyle": "--"}

_BINS = 2000  # more than a panel has pixels
_LARGEST = 1e150  # matplotlib's own arithmetic overflows near the largest floats
_FAR = 10  # times the largest pole; a zero beyond it would crowd the others into a dot
_OUTAGE = 4  # usual distances between known values, beyond which a line is broken
_MOST_LETTERS = 12
_STEPS = {"lm": "iteration", "ga": "generation", "spsa": "iteration"}


def trace(axes: Axes, time: np.ndarray, values: np.ndarray, **style: Any) -> None:
    """Draw a signal. Of a long one, only the extremes of each short stretch can be seen."""
    known = np.abs(values) < _LARGEST
    time, values, skips = time[known], values[known], np.diff(np.flatnonzero(known))
    outages = time[1:][skips > _OUTAGE * np.median(skips)] if len(skips) else time[:0]
    if (width := len(values) // _BINS) > 2:
        starts = np.arange(0, len(values) - width + 1, width)
        bins = values[: starts[-1] + width].reshape(-1, width)
        rest = np.arange(starts[-1] + width - 1, len(values))
        kept = np.unique(np.r_[0, starts + bins.argmin(axis=1), starts + bins.argmax(axis=1), rest])
        time, values = time[kept], values[kept]
    breaks = time.searchsorted(outages)
    axes.plot(
        np.insert(time * 1.0, breaks, np.nan), np.insert(values * 1.0, breaks, np.nan), **style
    )


def label(axes: Axes, across: str, up: str) -> None:
    axes.set(xlabel=literal(across), ylabel=literal(up))
    axes.grid(alpha=0.25)


def legend(
    axes: Axes,
    names: Sequence[str],
    marks: Sequence[Artist] = (),
    *,
    handle: float = 2,
    columns: int | None = None,
) -> None:
    """Name these marks, or the last lines drawn, in a row above the axes: it covers nothing."""
    lines = marks or axes.lines[len(axes.lines) - len(names) :]
    above: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
    axes.legend(
        lines,
        names,
        fontsize="small",
        ncols=columns or len(names),
        handlelength=handle,
        frameon=False,
        columnspacing=1,
        handletextpad=0.4,
        **above,
    )


def extend_legend(axes: Axes, name: str, mark: Artist) -> None:
    """Add a mark to a legend that names all the lines."""
    earlier = axes.get_legend()
    names = [text.get_text() for text in earlier.get_texts()] if earlier else []
    legend(axes, [*names, name], [*axes.lines, mark])


def title(axes: Axes, text: str, legend_rows: int = 1) -> None:
    pad = 9 + 13 * legend_rows if axes.get_legend() else None
    axes.set_title(literal(text), fontsize="medium", pad=pad)


def draw_response(axes: Axes, run: Simulation, name: str) -> None:
    names = []
    if name in run.log.names and np.isfinite(run.log[name]).any():
        trace(axes, run.time, run.log[name], **MEASURED)
        names.append("measured")
    trace(axes, run.time, run.response[name], **MODELLED)
    error = f", RMSE {run.rmse[name]:.3g}" if name in run.rmse else ""
    legend(axes, [*names, f"model{error}"])
    _label_run(axes, run, name)


def draw_input(axes: Axes, run: Simulation, name: str) -> None:
    hold = "zero-order" if run.system.dt else run.system.sampling.hold
    steps = {"zero-order": "steps-post", "backward": "steps-pre"}.get(hold, "default")
    trace(axes, run.time, run.log[name], color="C2", linewidth=1, drawstyle=steps)
    _label_run(axes, run, _folded(name))


def draw_residuals(axes: Axes, run: Simulation, name: str) -> None:
    axes.axhline(0, color="black", linewidth=0.5)
    trace(axes, run.time, run.log[name] - run.response[name], color="C3", linewidth=0.8)
    _label_run(axes, run, f"residual of\n{_folded(name)}")


def draw_tracking(axes: Axes, loop: ClosedLoop, name: str) -> None:
    trace(axes, loop.time, loop[name], color="C0")
    if name in loop.targets:
        axes.axhline(loop.targets[name], **WANTED)
        legend(axes, ["plant", "target"])
    _label_loop(axes, loop, name)


def draw_effort(axes: Axes, loop: ClosedLoop, name: str) -> None:
    steps = "steps-post" if loop.system is None or loop.system.dt else "default"
    trace(axes, loop.time, loop[name], color="C2", drawstyle=steps)
    for limit in filter(np.isfinite, dict(loop.controller.limits).get(name, ())):
        axes.axhline(limit, color="C3", linewidth=0.8, linestyle=":")
    _label_loop(axes, loop, name)


def draw_learning(axes: Axes, errors: np.ndarray, method: str) -> None:
    marker = "." if len(errors) < 50 else ""
    trace(axes, np.arange(1, len(errors) + 1), errors, color="C0", marker=marker)
    if ((errors > 0) & (errors < _LARGEST)).any():
        axes.set_yscale("log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    label(axes, _STEPS[method], "training NMSE")


def draw_roots(axes: Axes, poles: np.ndarray, zeros: np.ndarray | None, *, discrete: bool) -> None:
    """Draw poles and zeros, with the edge of the stable region. Far zeros point off the edge."""
    axes.axhline(0, color="0.8", linewidth=0.5)
    if discrete:
        circle = np.exp(2j * np.pi * np.linspace(0, 1, 200))
        axes.plot(circle.real, circle.imag, **WANTED)
        axes.set_aspect("equal", adjustable="datalim")
    else:
        axes.axvline(0, **WANTED)
    zeros = np.empty(0) if zeros is None else zeros
    reach = 3 * max(abs(poles).max(), 1) if discrete else _FAR * abs(poles).max() or np.inf
    near, far = zeros[abs(zeros) <= reach], zeros[abs(zeros) > reach]
    names = []
    for name, roots, marker, color in (("poles", poles, "x", "C0"), ("zeros", near, "o", "C1")):
        if len(roots):
            axes.plot(roots.real, roots.imag, marker, color=color, fillstyle="none")
            names.append(name)
    for side, marker, edge in ((far[far.real < 0], "<", 0.02), (far[far.real >= 0], ">", 0.98)):
        if len(side):
            axes.plot(edge, 0, marker, color="C1", transform=axes.get_yaxis_transform())
            nearest = min(side, key=abs)
            others = f" and {len(side) - 1} more" if len(side) > 1 else ""
            names.append(f"zero at {nearest if nearest.imag else nearest.real:.3g}{others}")
    legend(axes, names)
    axes.margins(0.15)
    axes.locator_params(nbins=5)
    axes.ticklabel_format(scilimits=(-3, 4))
    label(axes, "real part", "imaginary part")


def _folded(name: str) -> str:
    """Break a long name after underscores, so that it fits beside a low panel."""
    lines = [""]
    for word in re.split("(?<=_)", name):
        if lines[-1] and len(lines[-1] + word) > _MOST_LETTERS:
            lines.append("")
        lines[-1] += word
    return "\n".join(lines)


def _label_run(axes: Axes, run: Simulation, name: str) -> None:
    if run.warmup and run.rmse:  # shade the rows that are not scored
        axes.axvspan(run.time[0], run.time[run.warmup], color="0.93", zorder=0)
    axes.margins(x=0)
    label(axes, "time", name)


def _label_loop(axes: Axes, loop: ClosedLoop, name: str) -> None:
    axes.set_xlim(loop.time[0], loop.time[-1])
    label(axes, "time", name)
