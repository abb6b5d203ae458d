"""What the compiled kernel and its numpy reference both offer."""

from typing import Literal, NamedTuple, Protocol

import numpy as np

from hopsym.numeric.program import Program
from hopsym.numeric.sampled_log import SampledLog

Record = Literal["residuals", "states"]


class Run(NamedTuple):
    """Simulations of several candidates, which are on the last axis."""

    squares: np.ndarray
    """(candidates,): the sum of squared residuals."""
    final: np.ndarray
    """(states, candidates), one step after the last row."""
    recorded: np.ndarray
    """(rows, signals or states, candidates): whichever was asked for."""


class Evaluator(Protocol):
    """Integrates by Runge-Kutta, in `substeps` steps from each row to the next."""

    @property
    def program(self) -> Program: ...

    def run(
        self,
        parameters: np.ndarray,
        states: np.ndarray,
        sampled: SampledLog,
        substeps: int,
        record: Record | None = None,
    ) -> Run:
        """Simulate from `parameters` (parameters, candidates) and `states` (states, candidates)."""

    def differentiate(
        self, parameters: np.ndarray, tangents: np.ndarray, sampled: SampledLog, substeps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Simulate one candidate together with its exact sensitivities.

        Each row of `tangents` is a state's derivatives by the varying parameters and by the
        initial state, and lastly its value. Return such a row for each residual, and the
        tangents after the last step.
        """
