"""The validation of a fit, and the report on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hopsym.errors import InputError, quoted
from hopsym.model.system import System
from hopsym.numeric.simulation import Simulation
from hopsym.results.blocks import Block, Heading, Note, Table, Text, sections
from hopsym.results.phrases import values_text
from hopsym.results.result import Result
from hopsym.training.validation.bands import LEVEL, Band, familiar_rows, prediction_bands
from hopsym.training.validation.bode import FrequencyResponse, frequency_responses
from hopsym.training.validation.correlation import Correlation
from hopsym.training.validation.residuals import Residuals
from hopsym.training.validation.rig import Rig
from hopsym.training.validation.static_curve import StaticCurve, static_curves
from hopsym.training.validation.steps import StepResponses, step_responses


@dataclass(frozen=True, repr=False, eq=False)
class Validation(Result):
    """Evidence on a fitted model, as `Fit.validation`. Each part is worked out on first use.

    Dicts go by the name of a measured signal, and then by that of an input. They leave out what
    does not exist, such as an integrator's static curve, and `notes` says why.

    Attributes
    ----------
    system : System
    runs, tests : tuple of Simulation
        The free runs on the training logs, which give the ranges, and on the test logs.
    residuals : Result
        What the correlations suggest: `with_past` and `with_input` are the largest that chance
        does not explain, or None. `use` says which logs: the test logs if there are any.
    autocorrelation : dict of str to (lags, values, deviation)
        Of the residuals, for up to 25 rows. Each has its 99% `band`.
    cross_correlation : dict of dicts of (lags, values, deviation)
        The same, with each input. At a positive lag the residual is the later.
    point : dict of str to float
        The inputs from which steps start, and at which the other inputs are held.
    steps : dict of dicts of (start, levels, time, values)
        Responses from rest, with the dead time. `values` has a column for each level.
    static_curves : dict of dicts of (levels, rising, falling, has_branches)
        Where the signal settles as the input is raised and lowered. NaN where it does not.
    bode : dict of dicts of (frequency, gain, phase)
        In radians per unit of time, the log's units and degrees, with the dead time.
    bands : dict of str to (half_width, coverage)
        Each holds 95% of the residuals in training, and `coverage` of those in the test logs.
    notes : list of str
        What is left out, and why.
    """

    runs: tuple[Simulation, ...]
    tests: tuple[Simulation, ...] = ()

    @property
    def system(self) -> System:
        return self.runs[0].system

    @cached_property
    def residuals(self) -> Residuals:
        return Residuals.of(self.tests or self.runs, "test" if self.tests else "training")

    @property
    def autocorrelation(self) -> dict[str, Correlation]:
        return self.residuals.autocorrelation

    @property
    def cross_correlation(self) -> dict[str, dict[str, Correlation]]:
        return self.residuals.cross_correlation

    @cached_property
    def rig(self) -> Rig:
        return Rig(self.runs)

    @property
    def point(self) -> dict[str, float]:
        pairs = zip(self.system.inputs, self.rig.held.tolist(), strict=True)
        return {u.name: value for u, value in pairs if u != self.system.clock}

    @cached_property
    def steps(self) -> dict[str, dict[str, StepResponses]]:
        return step_responses(self.rig)

    @cached_property
    def static_curves(self) -> dict[str, dict[str, StaticCurve]]:
        return static_curves(self.rig)

    @cached_property
    def bode(self) -> dict[str, dict[str, FrequencyResponse]]:
        return frequency_responses(self.rig)

    @cached_property
    def bands(self) -> dict[str, Band]:
        return prediction_bands(self.rig, self.tests)

    def band_about(self, run: Simulation, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the edges of the band about a free run of this model, NaN where not trusted."""
        if name not in self.system.measured or run.system != self.system or run.horizon:
            raise InputError(
                f"A band needs a free run of the fitted model, in which {quoted(name)} is measured."
            )
        widths = np.full(len(run.time), np.nan)
        if (band := self.bands.get(name)) and band.is_trusted:
            widths[familiar_rows(self.rig, run)] = band.half_width
        return run.response[name] - widths, run.response[name] + widths

    def why_no(self, part: str, name: str) -> str:
        """Say why one of the dicts, given by its name, has nothing for this signal."""
        if part in ("autocorrelation", "cross_correlation"):
            if name in self.cross_correlation:
                is_own = part == "autocorrelation"
                return "its measurements are too far apart" if is_own else "no input moves"
            if all(run.failure for run in self.tests or self.runs):
                return "the run fails"
            return "the fit is exact, or there are too few measurements"
        if part == "bands":
            if any(run.failure for run in self.runs):
                return "a training run fails"
            return "it does not forget its start, or there are too few measurements"
        if self.system.clock:
            return "the equations change with time"
        if not (self.system.inputs if part == "bode" else self.rig.moved):
            return "no input moves"
        if part == "static_curves":
            return "it does not settle near the data, in a few times their length"
        if not self.system.states:
            return "the model has no states"
        if self.rig.rest is None:
            return "no equilibrium was found"
        return "its slope at the operating point is 0 or not defined"

    @property
    def notes(self) -> list[str]:
        notes = [
            f"{y} has no {title}: {self.why_no(part, y)}."
            for part, title in PARTS.items()
            for y in self.system.measured
            if not getattr(self, part).get(y)
        ]
        for y, curves in self.static_curves.items():
            if any(curve.has_branches for curve in curves.values()):
                notes.append(f"where {y} settles depends on where it comes from.")
        untrusted = (y for y, band in self.bands.items() if not band.is_trusted)
        return notes + [
            f"the band of {y} fails on the test logs, and is not drawn." for y in untrusted
        ]

    def blocks(self) -> Iterator[Block]:
        heading: list[Block] = [Heading("Validation"), *self.residuals.blocks()]
        if self.point:
            kind = "unstable operating point" if self.rig.is_unstable else "operating point"
            heading.append(Text(f"{kind}: {values_text(self.point)}"))
        slopes: list[list[Any]] = [["Static gain", "least", "greatest"]]
        for y, curves in self.static_curves.items():
            for u, curve in curves.items():
                gains = np.diff(curve.rising) / np.diff(curve.levels)
                if not curve.has_branches and np.isfinite(gains).all():
                    slopes.append([f"{u} to {y}", gains.min(), gains.max()])
        bands: list[list[Any]] = [[f"{LEVEL:.0%} band", "half-width", "holds in test"]]
        for y, (half_width, coverage) in self.bands.items():
            bands.append([y, half_width, None if coverage is None else f"{coverage:.0%}"])
        tables = ([Table(rows)] for rows in (slopes, bands) if rows[1:])
        return sections(heading, *tables, map(Note, self.notes))

    def to_dict(self) -> dict[str, Any]:
        parts = {part: _plain(getattr(self, part)) for part in PARTS}
        summary = {"residuals": self.residuals.to_dict(), "point": self.point}
        return summary | parts | {"notes": self.notes}


PARTS = {
    "autocorrelation": "autocorrelation",
    "cross_correlation": "cross-correlation",
    "steps": "step responses",
    "static_curves": "static curve",
    "bode": "Bode plot",
    "bands": "prediction band",
}


def _plain(content: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(content, tuple):
        content = content._asdict()  # type: ignore[attr-defined]
    if isinstance(content, Mapping):
        return {key: _plain(value) for key, value in content.items()}
    if isinstance(content, np.ndarray):
        return np.ma.masked_invalid(content).tolist()
    return content
