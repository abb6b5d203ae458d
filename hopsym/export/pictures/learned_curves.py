"""A learned function, over the range in which the data have tried it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from hopsym.export.pictures import panels
from hopsym.export.pictures.saving import literal
from hopsym.model.learned import LearnedFunction
from hopsym.model.system import System
from hopsym.numeric.functions import lambdify
from hopsym.numeric.learned import arguments_in, extent_in_training
from hopsym.numeric.simulation import Simulation

_MOST_MARKS = 1500
_MOST_LETTERS = 24  # that fit beside a panel
_QUARTILES = {0.25: ":", 0.5: "-", 0.75: "--"}


def draw_learned(
    axes: Axes, system: System, function: LearnedFunction, k: int, runs: Sequence[Simulation]
) -> None:
    """Draw it against argument k, with the others at their quartiles, and mark where runs went."""
    assert system.plant is not None
    system.require_values("A picture of a learned function")
    names = system.plant.argument_names(function)
    value = lambdify((tuple(names),), tuple(system.valued([function(names)])))
    seen = np.vstack([np.empty((0, len(names))), *(arguments_in(run, function) for run in runs)])
    covered, remark = seen, ""
    if not len(seen):
        covered = np.array(function.ranges or [(-1, 1)] * len(names), float).T
        extents = extent_in_training(system, function)
        for j, extent in extents.items():
            covered[:, j] = extent
        remark = "" if k in extents else "\n(the range of the data is not known)"
    marks, labels = seen[:: len(seen) // _MOST_MARKS + 1], []
    if len(marks):
        axes.plot(marks[:, k], value(marks), ".", color=panels.MEASURED["color"], markersize=5)
        labels.append("in training")
    # The medians alone would hide how the arguments act together, as in a product.
    for share, style in _QUARTILES.items() if names[1:] else [(0.5, "-")]:
        line = np.tile(np.quantile(covered, share, axis=0), (1001, 1))
        line[:, k] = np.linspace(covered[:, k].min(), covered[:, k].max(), len(line))
        axes.plot(line[:, k], value(line), linestyle=style, **panels.MODELLED)
        held = [f"{name} = {at:.3g}" for name, at in zip(names, line[0], strict=True)]
        labels.append(literal("\n".join(held[:k] + held[k + 1 :]) or "learned"))
    panels.legend(axes, labels)
    call = f"{function.name}({', '.join(map(str, names))})"
    panels.label(axes, names[k].name + remark, function.name if call[_MOST_LETTERS:] else call)
