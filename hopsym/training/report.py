"""The result of a fit, and the report on it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from hopsym.certificates.report import Stability
from hopsym.certificates.stability import stability
from hopsym.errors import InputError, counted, listing
from hopsym.logs.log import Log
from hopsym.model.system import System
from hopsym.numeric.noise import ORDER, Noise
from hopsym.numeric.simulation import Simulation, free_run, run_from
from hopsym.operating_point.linearization import linearize
from hopsym.operating_point.point import operating_point
from hopsym.results.blocks import (
    Block,
    Heading,
    Note,
    Table,
    Text,
    VerdictLine,
    indented_text,
    sections,
)
from hopsym.results.phrases import roots_text
from hopsym.results.result import Result, plain
from hopsym.structure.zeros.zero_dynamics import ZeroDynamics, zero_dynamics
from hopsym.training.baseline import linear_runs
from hopsym.training.multistart.stages import NEGLIGIBLE
from hopsym.training.options import METHODS, Options
from hopsym.training.outcome import fitted_runs
from hopsym.training.posterior import information_criterion
from hopsym.training.validation.percent import score_cells
from hopsym.training.validation.report import Validation

_WORSE = "the linear model fits the training data better. "
_WORSE_NETWORK = _WORSE + "Check the spec's order, fixed entries and scaling, and what is required."
_WORSE_EQUATIONS = _WORSE + "Check the equations, and give the parameters a start."
_SECONDS = 5.0  # for verdicts in a report; `hopsym check` takes longer over them


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Result):
    """A fitted `system` with its errors and verdicts, which are worked out when first asked for.

    Every error is that of a free run under an accurate solver, except `trained_nmse`.

    Attributes
    ----------
    system : System
        The fitted model, which the other functions take.
    values : dict of str to float
        Those of the free parameters.
    standard_errors : dict of str to float
        For a system of equations. Infinite where the data do not determine the parameter.
    runs, tests : tuple of Simulation
        One for each training log, from its fitted initial state, and one for each test log.
    trained_nmse : float
        What the trainer reached, at its own horizon.
    score : float
        By which models of the same logs are compared. Lower is better, and 10 is decisive.
    expected_nmse : float
        That on new rows like the training logs', since some of their noise has been fitted.
    held_back_nmse : float or None
        The same, for a network under the default method.
    determined : float
        How many unknowns the data decide, rather than the penalty.
    pasts : ndarray or None
        (logs, inputs): how far a late input was found to be from its first value before the log.
    before : tuple of Simulation
        In a refit, the earlier model's runs: on the training logs, then on the test logs.
    earlier : System or None
        That model.
    resting_logs : str
        The names of the training logs that were found to start at rest.
    history : ndarray
        The training NMSE after each iteration or generation.
    poles, zeros : ndarray or None
        At the operating point. None where they are not defined, as away from an equilibrium.
    stability : Stability
        As far as 5 seconds decide it.
    zero_dynamics : ZeroDynamics
    validation : Validation
        The residuals' correlations, step responses, static curves, Bode plots and bands.
    why_not_stable : str
        Why stability was not imposed, or empty.
    notes : list of str
        What to know before trusting the model.
    remarks : tuple of str
        Those notes that arose in training.
    outliers : dict of str to list of int
        For each training log that has bad cells, their rows, counted from 0.
    logs, test_logs : tuple of Log
        The training logs are without their bad cells, and so are their errors.
    initial_states : ndarray
        (logs, states).
    is_free_run : bool
        Whether the trainer followed each log from end to end, with no restart.
    options : Options
        Each option of `fit` as an attribute, defaults included.
    warmup : int
    """

    system: System
    options: Options
    logs: tuple[Log, ...]
    test_logs: tuple[Log, ...]
    warmup: int
    initial_states: np.ndarray
    history: np.ndarray
    trained_nmse: float
    why_not_stable: str
    standard_errors: dict[str, float]
    remarks: tuple[str, ...]
    is_free_run: bool
    resting_logs: str
    earlier: System | None
    expected_nmse: float
    held_back_nmse: float | None
    determined: float
    pasts: np.ndarray | None
    outliers: dict[str, list[int]] = field(default_factory=dict)

    @property
    def method(self) -> str:
        return self.options.method

    @property
    def values(self) -> dict[str, float]:
        return {p.name: float(p.value or 0) for p in self.system.free_parameters}

    @cached_property
    def runs(self) -> tuple[Simulation, ...]:
        return fitted_runs(self.system, self.logs, self.initial_states, self.pasts)

    @cached_property
    def tests(self) -> tuple[Simulation, ...]:
        return tuple(free_run(self.system, log, self.warmup) for log in self.test_logs)

    @cached_property
    def linear(self) -> tuple[Simulation, ...]:
        """A linear model's runs: on the training logs, then on the test logs."""
        runs = linear_runs(self.system, self.logs, self.warmup)
        return (
            *runs,
            *(free_run(runs[0].system, log, self.warmup) for log in self.test_logs),
        )

    @cached_property
    def before(self) -> tuple[Simulation, ...]:
        if self.earlier is None:
            return ()
        starts = (free_run(self.earlier, log, self.warmup).states[0] for log in self.logs)
        runs = map(partial(run_from, self.earlier), self.logs, starts)
        return (*runs, *(free_run(self.earlier, log, self.warmup) for log in self.test_logs))

    @cached_property
    def score(self) -> float:
        names = list(self.system.measured)
        measured = [log.select(names) for log in self.logs]
        known, joined = [np.isfinite(y) for y in measured], np.concatenate(measured)
        spreads = np.nanmax(joined, axis=0) - np.nanmin(joined, axis=0)
        errors = [
            (r.response.select(names) - y) / spreads
            for r, y in zip(self.runs, measured, strict=True)
        ]
        with np.errstate(all="ignore"):
            noise = Noise.fitted(errors, known, ORDER, NEGLIGIBLE)
            return information_criterion(noise, known, self.determined)

    @cached_property
    def validation(self) -> Validation:
        return Validation(self.runs, self.tests)

    @cached_property
    def stability(self) -> Stability:
        return stability(self.system, seconds=_SECONDS)

    @cached_property
    def zero_dynamics(self) -> ZeroDynamics:
        return zero_dynamics(self.system)

    @cached_property
    def poles(self) -> np.ndarray | None:
        point = operating_point(self.system)
        if point.is_equilibrium:
            with suppress(InputError):  # there is no finite slope
                return np.sort_complex(linearize(self.system, point.values, []).poles)[::-1]
        return None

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

    def blocks(self) -> Iterator[Block]:
        how = f"Trained by {METHODS[self.method]} with seed {self.options.seed}"
        if self.options.horizon == "one-step":
            how += f", to an NMSE of {self.trained_nmse:.3g} one step ahead"
        if self.resting_logs:
            how += f", from rest in {self.resting_logs}"
        heading: list[Block] = [Heading(self.system.display.headline), Text(how)]
        notes = map(Note, self.notes)
        residuals = self.validation.residuals.blocks() if self.is_free_run else ()
        errors = [self._errors(), *residuals]
        return sections(heading, errors, self._parameters(), self._verdicts(), notes)

    def appendix(self) -> Iterator[Block]:
        return self.system.display.mathematics(matrices=False)

    def to_dict(self) -> dict[str, Any]:
        scores = [
            {"log": run.log.source, **run.scores.to_dict(), "linear": linear.scores.to_dict()}
            for run, linear in zip((*self.runs, *self.tests), self.linear, strict=True)
        ]
        for scored, run in zip(scores, self.before, strict=False):
            scored["before"] = run.scores.to_dict()
        return {
            "method": self.method,
            "seed": self.options.seed,
            "horizon": self.options.horizon,
            "parameters": len(self.values),
            "values": self.values,
            "standard_errors": self.standard_errors,
            "delays": self.system.delays,
            "outliers": self.outliers,
            "train": scores[: len(self.runs)],
            "test": scores[len(self.runs) :],
            "trained_nmse": self.trained_nmse,
            "held_back_nmse": self.held_back_nmse,
            "residuals": self.validation.residuals.to_dict() if self.is_free_run else None,
            "poles": plain(self.poles),
            "zeros": plain(self.zeros),
            "minimum_phase": self.zero_dynamics.minimum_phase.value,
            "stability": self.stability.to_dict(),
            "why_not_stable": self._why_unproved or None,
            "notes": self.notes,
        }

    @property
    def _why_unproved(self) -> str:
        return "" if self.stability.stable.verdict == "proved" else self.why_not_stable

    def _errors(self) -> Table:
        names = list(self.system.measured)
        headings = (heading for name in names for heading in (f"RMSE {name}", "fit"))
        rows: list[list[Any]] = [["Free run", *headings, "NMSE"]]
        for k, (run, linear) in enumerate(zip((*self.runs, *self.tests), self.linear, strict=True)):
            use = "train" if k < len(self.runs) else "test"
            order = counted(len(linear.system.states), "state")
            for label, scored in (
                (f"{use}: {run.log.source}", run),
                *(("  before", earlier) for earlier in self.before[k : k + 1]),
                (f"  linear, {order}", linear),
            ):
                rows.append([label, *score_cells(scored.scores, names), scored.nmse])
        return Table(rows)

    def _parameters(self) -> list[Block]:
        rows: list[list[Any]] = [["Parameter", "value", "standard error"]]
        for parameter in (p for p in self.system.parameters if p.name in self.standard_errors):
            error = self.standard_errors[parameter.name]
            said = "not determined" if error == np.inf else f"{error:.2g}"
            if parameter.value in (parameter.min, parameter.max):
                said += ", at its bound"
            rows.append([parameter.name, f"{self.values[parameter.name]:.6g}", said])
        return [Table(rows)] if rows[1:] else []

    def _verdicts(self) -> Iterator[Block]:
        discrete = bool(self.system.dt)
        if delays := self.system.delays:
            yield Text(
                f"dead time: {listing(f'{delay:.5g} in {u}' for u, delay in delays.items())}"
            )
        if not self.system.states:
            return
        if self.poles is not None:
            yield Text(f"poles: {roots_text(self.poles, discrete=discrete)}")
        if self.zeros is not None:
            yield Text(f"zeros: {roots_text(self.zeros, discrete=discrete)}")
            yield VerdictLine(
                "minimum phase",
                self.zero_dynamics.minimum_phase,
                "apart from the dead time" if self.system.is_delayed else "",
            )
        yield from self.stability.stable.blocks()
        if self._why_unproved:
            yield indented_text([f"Stability was not imposed, since {self._why_unproved}."])
        yield from self.stability.contracting.blocks()
