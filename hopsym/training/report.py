"""The result of a fit, and the report on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hopsym.certificates.report import Stability
from hopsym.certificates.stability import stability
from hopsym.errors import counted
from hopsym.logs.log import Log
from hopsym.model.display import headline, latex_rows, roots_text
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.numeric.functions import to_numpy
from hopsym.numeric.simulation import Simulation, free_run, run_from
from hopsym.structure.point import operating_point
from hopsym.structure.zero_dynamics import ZeroDynamics, zero_dynamics
from hopsym.training.baseline import linear_runs
from hopsym.training.options import Options
from hopsym.training.tables import table

_METHODS = {"lm": "Levenberg-Marquardt", "ga": "the genetic algorithm", "spsa": "SPSA"}
_WORSE = "the linear model fits the training data better. "
_WORSE_NETWORK = _WORSE + "Check the spec's order, fixed entries and scaling, and what is required."
_WORSE_EQUATIONS = _WORSE + "Check the equations, and give the parameters a start."
_SECONDS = 5.0  # for verdicts in a report; `hopsym check` takes longer over them


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Result):
    """A fitted `system` with its errors and verdicts, which are worked out when first asked for.

    Every error is that of a free run under an accurate solver, except `trained_nmse`.
    """

    system: System
    options: Options
    logs: tuple[Log, ...]
    test_logs: tuple[Log, ...]
    warmup: int
    initial_states: np.ndarray
    """(logs, states)."""
    history: np.ndarray
    """The training NMSE after each iteration or generation."""
    trained_nmse: float
    """What the trainer reached, at its own horizon."""
    held_back_nmse: float | None
    """By cross-validation on the training logs, for a network under the default method."""
    why_not_stable: str
    standard_errors: dict[str, float]
    """For a system of equations. Infinite where the data do not determine the parameter."""
    remarks: tuple[str, ...]
    is_free_run: bool
    """Whether the trainer followed each log from end to end, with no restart."""

    @property
    def method(self) -> str:
        return self.options.method

    @property
    def values(self) -> dict[str, float]:
        return {p.name: float(p.value or 0) for p in self.system.free_parameters}

    @cached_property
    def runs(self) -> tuple[Simulation, ...]:
        """On the training logs, from their fitted initial states."""
        starts = zip(self.logs, self.initial_states, strict=True)
        return tuple(run_from(self.system, log, start) for log, start in starts)

    @cached_property
    def tests(self) -> tuple[Simulation, ...]:
        return tuple(free_run(self.system, log, self.warmup) for log in self.test_logs)

    @cached_property
    def linear(self) -> tuple[Simulation, ...]:
        """A linear model's runs: on the training logs, then on the test logs."""
        runs = linear_runs(self.system, self.logs)
        return (
            *runs,
            *(free_run(runs[0].system, log, self.warmup) for log in self.test_logs),
        )

    @cached_property
    def stability(self) -> Stability:
        return stability(self.system, seconds=_SECONDS)

    @cached_property
    def zero_dynamics(self) -> ZeroDynamics:
        return zero_dynamics(self.system)

    @cached_property
    def poles(self) -> np.ndarray | None:
        """The eigenvalues at the operating point, if that is an equilibrium."""
        system, point = self.system, operating_point(self.system)
        x, u = ([float(point.values[v]) for v in part] for part in (system.states, system.inputs))
        with np.errstate(all="ignore"):
            A = to_numpy(system).linearize(x, u)[0]
        usable = point.is_equilibrium and np.isfinite(A).all()
        return np.sort_complex(np.linalg.eigvals(A))[::-1] if usable else None

    @property
    def zeros(self) -> np.ndarray | None:
        zeros = self.zero_dynamics.eigenvalues
        return None if zeros is None else np.array(zeros, dtype=complex)

    @property
    def failed_runs(self) -> list[Simulation]:
        """The runs that overflowed or left the equations' domain, where a free run was fitted."""
        runs = (*self.runs, *self.tests) if self.is_free_run else ()
        return [run for run in runs if not np.isfinite(run.response.values).all()]

    @property
    def notes(self) -> list[str]:
        notes = list(self.remarks)
        for run in (*self.runs, *self.tests):
            notes += [n if n in run.log.notes else f"{run.log.source}: {n}" for n in run.notes]
        ours, linear = (
            sum(r.nmse or 0 for r in runs[: len(self.logs)]) for runs in (self.runs, self.linear)
        )
        if self.method == "lm" and ours > 3 * linear + 1e-6 and not self.remarks:
            notes.append(_WORSE_NETWORK if self.system.network else _WORSE_EQUATIONS)
        return list(dict.fromkeys(notes))

    def __str__(self) -> str:
        how = f"Trained by {_METHODS[self.method]} with seed {self.options.seed}"
        if self.options.horizon == "one-step":
            how += f", to an NMSE of {self.trained_nmse:.3g} one step ahead"
        sections = [f"{headline(self.system)}\n{how}", self._errors(), self._parameters()]
        sections += ["\n".join(self._verdicts()), "\n".join(f"Note: {n}" for n in self.notes)]
        return "\n\n".join(filter(None, sections))

    def latex_rows(self) -> list[tuple[str, str]]:
        return latex_rows(self.system, matrices=False)

    def to_dict(self) -> dict[str, Any]:
        scores = [
            {"log": run.log.source, **run.scores.to_dict(), "linear": linear.scores.to_dict()}
            for run, linear in zip((*self.runs, *self.tests), self.linear, strict=True)
        ]
        return {
            "method": self.method,
            "seed": self.options.seed,
            "horizon": self.options.horizon,
            "parameters": len(self.values),
            "values": self.values,
            "standard_errors": self.standard_errors,
            "train": scores[: len(self.runs)],
            "test": scores[len(self.runs) :],
            "trained_nmse": self.trained_nmse,
            "held_back_nmse": self.held_back_nmse,
            "poles": _pairs(self.poles),
            "zeros": _pairs(self.zeros),
            "minimum_phase": self.zero_dynamics.minimum_phase,
            "stability": self.stability.to_dict(),
            "why_not_stable": self._excuse or None,
            "notes": self.notes,
        }

    @property
    def _excuse(self) -> str:
        return self.why_not_stable * (self.stability.stable.verdict != "proved")

    def _errors(self) -> str:
        names = list(self.system.measured)
        rows: list[list[Any]] = [["Free run", *(f"RMSE {name}" for name in names), "NMSE"]]
        for k, (run, linear) in enumerate(zip((*self.runs, *self.tests), self.linear, strict=True)):
            use = "train" if k < len(self.runs) else "test"
            order = counted(len(linear.system.states), "state")
            for label, scored in (
                (f"{use}: {run.log.source}", run),
                (f"  linear, {order}", linear),
            ):
                rows.append([label, *(scored.rmse.get(name) for name in names), scored.nmse])
        return table(rows)

    def _parameters(self) -> str:
        rows: list[list[Any]] = [["Parameter", "value", "standard error"]]
        for parameter in self.system.free_parameters if self.standard_errors else ():
            error = self.standard_errors[parameter.name]
            said = "not determined" if error == np.inf else f"{error:.2g}"
            said += ", at its bound" * (parameter.value in (parameter.min, parameter.max))
            rows.append([parameter.name, f"{self.values[parameter.name]:.6g}", said])
        return table(rows) if rows[1:] else ""

    def _verdicts(self) -> Iterator[str]:
        discrete = bool(self.system.dt)
        if self.poles is not None:
            yield f"poles: {roots_text(self.poles, discrete=discrete)}"
        if self.zeros is not None:
            yield f"zeros: {roots_text(self.zeros, discrete=discrete)}"
            yield f"minimum phase: {self.zero_dynamics.minimum_phase}"
        yield str(self.stability.stable)
        if self._excuse:
            yield f"  Stability was not imposed, since {self.why_not_stable}."
        yield str(self.stability.contracting)


def _pairs(roots: np.ndarray | None) -> list[list[float]] | None:
    return None if roots is None else [[root.real, root.imag] for root in roots.tolist()]
