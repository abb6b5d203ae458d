"""The solver as an evaluator, for problems that no affordable number of substeps resolves."""

from dataclasses import dataclass

import numpy as np

from hopsym.numeric.evaluator import Run
from hopsym.numeric.functions import lambdify
from hopsym.numeric.program import Program
from hopsym.numeric.sampled_log import SampledLog
from hopsym.numeric.solver.equations import from_equations
from hopsym.numeric.solver.matrices import FromMatrices
from hopsym.numeric.solver.runner import Accuracy, solve

_MOST_ATTEMPTS = 5_000  # in a row. A search must not dwell on a wild candidate.
_NUDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Adaptive:
    """It ignores `substeps`, and differentiates by differences. A failed run gives NaN."""

    program: Program
    sizes: np.ndarray
    """Of the varying parameters, and then of the states."""
    accuracy: Accuracy
    matrices: FromMatrices | None = None
    """Run in place of the program's dynamics, where no parameter varies."""

    def run(
        self,
        parameters: np.ndarray,
        states: np.ndarray,
        sampled: SampledLog,
        substeps: int,
        record: str | None = None,
    ) -> Run:
        program, runs = self.program, []
        dynamics = self.matrices or from_equations(program)
        accuracy = self.accuracy._replace(most_attempts=_MOST_ATTEMPTS)
        read = lambdify((program.states, program.sample, program.parameters), program.residuals)
        for values, start in zip(parameters.T, states.T, strict=True):
            path, final, _ = solve(
                dynamics,
                self.matrices.tables if self.matrices else values,
                start,
                sampled,
                accuracy,
            )
            with np.errstate(all="ignore"):
                residuals = read(path, sampled.samples, values)
                runs.append(
                    (np.sum(residuals**2), final, path if record == "states" else residuals)
                )
        return Run(*(np.stack(parts, axis=-1) for parts in zip(*runs, strict=True)))

    def differentiate(
        self, parameters: np.ndarray, tangents: np.ndarray, sampled: SampledLog, substeps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        varying, start = self.program.varying, tangents[:, -1]
        nudges = _NUDGE * (abs(np.append(parameters[:varying], start)) + 1e-3 * self.sizes)
        # The last candidate is not moved.
        values = parameters[:, None] + np.zeros(len(nudges) + 1)
        values[range(varying), range(varying)] += nudges[:varying]
        starts = start[:, None] + tangents * np.append(nudges, 0)
        _, final, residuals = self.run(values, starts, sampled, substeps, "residuals")
        rows = residuals.reshape(-1, len(nudges) + 1)
        for table in (rows, final):
            # A nudge that leaves the domain says nothing.
            table[:, :-1] = np.nan_to_num((table[:, :-1] - table[:, -1:]) / nudges)
        return rows, final
