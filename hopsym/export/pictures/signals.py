"""The signals of a log, one above the other."""

import textwrap
from pathlib import PurePath

import numpy as np
from matplotlib.figure import Figure

from hopsym.errors import InputError
from hopsym.export.pictures import panels
from hopsym.logs.survey import Survey

_MOST_SIGNALS = 12
_MOST_GAPS = 200  # beyond which their bands would cover the panel
_FEW_ROWS = 200  # which are marked one by one


def draw_signals(survey: Survey) -> Figure:
    """Draw the signals that were chosen, or else the first few. Gaps in time are shaded."""
    numeric = [(s, s.values) for s in survey.signals if s.values is not None and not s.is_time]
    if not numeric:
        raise InputError(f"{survey.source}: there is no signal to draw.")
    shown = ([pair for pair in numeric if pair[0].is_chosen] or numeric)[:_MOST_SIGNALS]
    figure = Figure(figsize=(8, 0.8 + 1.3 * len(shown)), layout="constrained")
    column = figure.subplots(len(shown), squeeze=False)[:, 0]
    is_timed = all(len(values) == survey.rows for _, values in shown)
    time = survey.time if is_timed else None
    for axes, (signal, values) in zip(column, shown, strict=True):
        across = np.arange(1, len(values) + 1) if time is None else time
        marker = "." if np.isfinite(values).sum() <= _FEW_ROWS else ""
        panels.trace(axes, across, values, color="C0", linewidth=1, marker=marker, markersize=4)
        for start, end in survey.gaps[:_MOST_GAPS] if is_timed else ():
            axes.axvspan(start, end, color="C3", alpha=0.15, linewidth=0)
        name = textwrap.fill(signal.heading or f"#{signal.position}", 16, max_lines=3)
        panels.label(axes, "row" if time is None else "time, s" if survey.stamps else "time", name)
        axes.margins(x=0.01)
        if axes is not column[0]:
            axes.sharex(column[0])
        axes.label_outer()
    share = f": {len(shown)} of {len(numeric)} signals" if len(shown) < len(numeric) else ""
    panels.title(column[0], PurePath(survey.source).name + share)
    figure.align_ylabels()
    return figure
