"""Training a fitted model on new logs, without erasing what they say nothing of."""

from dataclasses import replace

import numpy as np

from hopsym.model.parameters import PRIOR_WEIGHTS, Role
from hopsym.training.multistart.trainer import Multistart, about_as_good
from hopsym.training.options import Options
from hopsym.training.outcome import Outcome
from hopsym.training.posterior import DECISIVE
from hopsym.training.problem.priors import expected_ranges
from hopsym.training.problem.task import Task
from hopsym.training.problem.windows import first_states, searched_windows
from hopsym.training.progress import Progress

_CHANGE = 0.03  # of a weight's size: what is expected, until the data suggest more or less
_LOOSE = PRIOR_WEIGHTS[Role.LINEAR]  # for constants and dead times, which otherwise have no prior
_AFRESH = (
    "a new search fitted these logs far better than the stored weights could, so what the model "
    "knew of other logs is lost. To keep that, fit the old and the new logs together."
)


def refit(task: Task, options: Options, progress: Progress) -> Outcome:
    """Move the stored weights as little as the logs allow, unless a new search does far better."""
    centred = _centred(task)
    windows = searched_windows(centred)
    start = windows, first_states(centred, windows, task.given)
    if not windows.loss(start[1]) < np.inf:
        return Multistart(task, options, progress).run()
    kept = replace(Multistart(centred, options, progress).run(start), keeps_earlier=True)
    fresh = Multistart(task, options, progress).run()
    old, new = (outcome.searched or outcome.posterior for outcome in (kept, fresh))
    if about_as_good(old.nmse, new.expected_nmse) or old.score < new.score + DECISIVE:
        return kept
    return replace(fresh, notes=(_AFRESH,))


def _centred(task: Task) -> Task:
    """Expect the weights to be as stored, and the signals to vary as in all the logs so far."""
    assert task.system.training is not None
    widths, signals = task.system.training.widths, task.signals
    deviations = {
        name: max(deviation, widths.get(name, 0) / np.sqrt(12))
        for name, deviation in signals.deviations.items()
    }
    wider = replace(signals, deviations=deviations)
    ranges, states = expected_ranges(task.system, task.unknowns, wider)
    sizes = np.hypot(ranges.size, task.given - ranges.centre)
    is_physical = [unknown.role == Role.PHYSICAL for unknown in task.unknowns]
    parameters = ranges._replace(
        centre=task.given,
        size=np.where(is_physical & (task.given != 0), abs(task.given), sizes),
        prior_weight=np.where(ranges.prior_weight, ranges.prior_weight, _LOOSE) / _CHANGE**2,
    )
    return replace(task, problem=replace(task.problem, parameters=parameters, states=states))
