"""Whether the logs say enough about the inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hopsym.errors import listing
from hopsym.training.constraints.barrier import released
from hopsym.training.identification.candidates import Candidate
from hopsym.training.multistart.refining import refined, without
from hopsym.training.multistart.stages import Stages
from hopsym.training.options import Options
from hopsym.training.posterior import Posterior

TOO_POOR = "the data are too poor"


def poor_data(chosen: Candidate) -> Iterator[str]:
    task = chosen.task
    inputs = [u.name for u in task.system.inputs]
    moved = [name for name in inputs if task.signals.spans[name].width]
    if not moved:
        yield f"{TOO_POOR}: no input moved, so none has a known effect."
        return
    if not _has_effect(chosen, range(len(inputs))):
        yield (
            f"{TOO_POOR}: no model is better than the mean and a drift. Check the "
            "columns, and move the inputs further, or for longer."
        )
        return
    unseen = [u for u in moved if moved[1:] and not _has_effect(chosen, [inputs.index(u)])]
    if unseen:
        yield (
            f"the data show no effect of {listing(unseen)} that the other inputs cannot explain. "
            "Move each input by itself and further, or leave it out."
        )
    for name in (name for name in moved if name not in unseen):
        values = np.concatenate([log[name] for log in task.logs])
        if np.count_nonzero(np.diff(values)) < 3 or np.ptp(np.quantile(values, [0.02, 0.98])) == 0:
            yield f"{name} hardly moved, so the model may fail at other levels. Log more steps."


def _has_effect(chosen: Candidate, columns: Sequence[int]) -> bool:
    """Train on with these inputs' weights held at 0, and see if the score is worse."""
    form, descent = chosen.task.lure, released(chosen.fit.descent)
    stages = Stages(chosen.task, Options(jobs=1))
    deaf = without(
        stages, descent, [matrix[:, list(columns)] for matrix in (form.F, form.G, form.D)]
    )
    # Without the price of a dead time, which both have.
    return replace(chosen.fit, score=Posterior(descent.run(0)).score).beats(
        refined(stages, deaf, tunes_prior=False)
    )
