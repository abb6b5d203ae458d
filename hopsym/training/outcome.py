"""What every trainer returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopsym.errors import InputError
from hopsym.logs.log import Log
from hopsym.model.system import System
from hopsym.numeric.marquardt import Descent
from hopsym.numeric.objective import Objective
from hopsym.numeric.problem import Problem
from hopsym.numeric.simulation import Simulation, run_from
from hopsym.training.posterior import Posterior


@dataclass(frozen=True, eq=False)
class Outcome:
    problem: Problem
    candidate: np.ndarray
    history: tuple[float, ...]
    """The NMSE after each iteration or generation."""
    final: Posterior | None = None
    """What Levenberg-Marquardt ended on, with its noise model and its prior."""
    searched: Posterior | None = None
    """The same on the rows that were searched, which is cheaper on a long log."""
    why_not_stable: str = ""
    notes: tuple[str, ...] = ()
    keeps_sign: bool = False
    """Whether the gain was trained to have one sign."""
    keeps_earlier: bool = False
    """Whether what the model knew before this training still holds."""

    @cached_property
    def posterior(self) -> Posterior:
        return self.final or Posterior(Descent(Objective(self.problem), self.candidate).run(0))


def fitted_runs(
    model: System, logs: Sequence[Log], initial_states: np.ndarray, pasts: np.ndarray | None
) -> tuple[Simulation, ...]:
    each = [None] * len(logs) if pasts is None else pasts
    return tuple(
        run_from(model, log, start, past=past)
        for log, start, past in zip(logs, initial_states, each, strict=True)
    )


def all_overflow() -> InputError:
    return InputError(
        "Every candidate's simulation overflows or leaves the equations' domain. Check the fixed "
        "values, and give the free parameters a start and the states a [point]."
    )
