"""A controller tried on a plant."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hopsym.errors import InputError, listing
from hopsym.feedback import trial
from hopsym.feedback.controller import Controller
from hopsym.feedback.sampled import run_sampled
from hopsym.feedback.wiring import Wiring
from hopsym.files import FilePath
from hopsym.limits import check_limit
from hopsym.logs.log import Log
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.numeric.functions import to_numpy
from hopsym.numeric.simulation import run_from
from hopsym.specs.storage import load

_TIME_CONSTANTS = 20  # in a run, unless it has not yet come to rest
_LENGTHENINGS = (1, 3, 9)
_ROWS = 500
_MOST_ROWS = 1_000_000
_BAND, _AT_REST = 0.02, 1e-4  # of the step


@dataclass(frozen=True, repr=False, eq=False)
class ClosedLoop(Result):
    """The response to a step of the targets. Index it by the name of a signal or an input."""

    controller: Controller
    plant: System
    system: System | None
    """The loop, with the targets as its inputs. None where the controller is sampled."""
    targets: dict[str, float]
    response: Log
    singular_time: float | None
    """When a gain that the law divides by first changed sign, if one did."""
    notes: tuple[str, ...]

    @property
    def time(self) -> np.ndarray:
        return self.response.time

    def __getitem__(self, name: str) -> np.ndarray:
        return self.response[name]

    @property
    def final_error(self) -> list[float]:
        """How far each output ends from its target. Infinite where the loop diverged."""
        return self._errors[-1].tolist()

    @property
    def settling_time(self) -> float | None:
        """When the outputs come within 2% of their steps for good.

        None if they do not, or only by way of an input that is unbounded.
        """
        if self.singular_time is not None or self._growing_inputs:
            return None
        row = self.rows_outside(_BAND)
        return float(self.time[row]) if row <= 0.8 * (len(self.time) - 1) else None

    @property
    def is_converging(self) -> bool:
        """Whether the errors are smaller in the last third of the run than in the middle one."""
        *_, middle, last = (part.max(initial=0) for part in np.array_split(self._errors, 3))
        return bool(last < 0.999 * middle)

    def rows_outside(self, share: float) -> int:
        """Count the rows up to the last one in which an error exceeds this share of its step."""
        steps = np.nan_to_num(self._errors[0], posinf=0)
        sizes = np.where(steps > 1e-3 * steps.max(), steps, steps.max())
        # An output that starts on its target is judged by how far it is thrown off.
        sizes = sizes if steps.any() else np.nan_to_num(self._errors.max(axis=0), posinf=0)
        floor = 1e-9 * (np.abs([*self.targets.values()]) + (not steps.any()))
        outside = np.flatnonzero((self._errors > share * sizes + floor).any(axis=1))
        return int(outside[-1]) + 1 if len(outside) else 0

    @property
    def _growing_inputs(self) -> list[str]:
        return [name for name in self.controller.law if _is_growing(self[name])]

    @property
    def _errors(self) -> np.ndarray:
        return np.fmin(
            abs(self.response.select([*self.targets]) - [*self.targets.values()]), np.inf
        )

    def __str__(self) -> str:
        where = "the model itself" if self.plant is self.controller.model else "the plant"
        settled = self.settling_time
        verdict = "it does not settle" if settled is None else f"within 2% from t = {settled:.3g}"
        lines = [f"Closed loop on {where}, until t = {self.time[-1]:.4g}: {verdict}"]
        for (name, target), error in zip(self.targets.items(), self.final_error, strict=True):
            start = self[name][0]
            lines.append(f"  {name}: from {start:.7g} to {target:.7g}, final error {error:.2g}")
        for name in self.controller.law:
            low, high = np.fmin.reduce(self[name]), np.fmax.reduce(self[name])
            lines.append(f"  {name}: between {low:.4g} and {high:.4g}")
        if settled is None:
            lines.append(f"  {self._advice()}")
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def _advice(self) -> str:
        if self.singular_time is not None:
            return f"The law divides by a gain that passes 0 near t = {self.singular_time:.3g}."
        if limited := [
            u for u, pair in self.controller.limits if np.isclose(self[u][-1], pair).any()
        ]:
            return f"It ends with {listing(limited)} at a limit."
        if self.rows_outside(_BAND) < 2 / 3 * len(self.time):
            return f"The outputs are held, but with {listing(self._growing_inputs)} running away."
        if self.is_converging:
            return "It is still closing in; a longer run would tell."
        remedies = ["a shorter sample time"] * (self.system is None and not self.controller.dt)
        remedies += ["other poles", "limits on the input"]
        remedies += ["a model fitted over a wider range"] * bool(self.controller.model.training)
        return f"Try {', or '.join(remedies)}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": list(self.targets.values()),
            "final_error": self.final_error,
            "settling_time": self.settling_time,
            "duration": float(self.time[-1]),
            "notes": list(self.notes),
        }


def closed_loop(
    controller: Controller,
    plant: System | FilePath | None = None,
    target: Any = None,
    *,
    duration: float | None = None,
    initial_state: Mapping[str, float] | None = None,
    sample_time: float | None = None,
) -> ClosedLoop:
    """Step the targets, and run the controller on a plant: a system, a spec, or its own model.

    `target` is a number, a list, or a mapping from outputs. The plant starts at rest, apart from
    what its point or `initial_state` names. With `sample_time`, or if only one of the two is
    discrete, the controller reads the plant at intervals and holds its output between them.

    Examples
    --------
    >>> import hopsym as hs
    >>> controller = hs.linearizing_controller(hs.equations({"y": "u - y**3"}), poles=-1)
    >>> round(float(closed_loop(controller, target=2, duration=1)["y"][-1]), 6)  # 2 - 2/e
    1.264241
    """
    if not isinstance(controller, Controller):
        raise InputError("closed_loop takes what linearizing_controller returns, then the plant.")
    plant = load(plant) if isinstance(plant, str | os.PathLike) else plant or controller.model
    plant.require_values("The plant of a closed loop")
    wiring = Wiring(controller, plant)
    period = trial.period_of(wiring, trial.positive(sample_time, "sample_time"))
    duration = trial.positive(duration, "duration")
    point = trial.first_point(plant, initial_state or {})
    targets = trial.targets_of(wiring, point, target)
    start = wiring.first_states(point, list(targets.values()))

    if duration:
        return _run(wiring, start, targets, period, duration)
    usual = _TIME_CONSTANTS * trial.time_constant(controller)
    for factor in _LENGTHENINGS:
        loop = _run(wiring, start, targets, period, float(f"{factor * usual:.2g}"))
        if loop.rows_outside(_AT_REST) < 0.9 * len(loop.time) or not loop.is_converging:
            break
    return loop


def _run(
    wiring: Wiring, start: np.ndarray, targets: dict[str, float], period: float, duration: float
) -> ClosedLoop:
    controller, plant = wiring.controller, wiring.plant
    rows = math.ceil(min(duration / period, 1e18) - 1e-9) + 1 if period else _ROWS + 1
    check_limit(rows, _MOST_ROWS, "samples of a closed loop")
    time = period * np.arange(rows) if period else np.linspace(0, duration, rows)
    names, system = (*wiring.signals, *controller.law), None
    if controller.dt == plant.dt and period == float(plant.dt):
        system = wiring.system
        held = [float(value) for u, value in plant.point_inputs.items() if u not in wiring.driven]
        row = [*targets.values(), *held, *[np.nan] * len(names)]
        log = Log((*(u.name for u in system.inputs), *names), time, np.tile(row, (rows, 1)))
        run = run_from(system, log, start)
        values, notes = run.response.select(names), list(run.notes)
        states = run.states[:, len(plant.states) :]
    else:
        values, states = run_sampled(wiring, start, list(targets.values()), period, rows)
        notes = [f"the controller reads the plant every {period:g}."]
    response = Log(names, time, values, "the closed loop")
    for span in controller.model.training.signals if controller.model.training else ():
        if span.name in names:
            signal = response[span.name]
            notes += span.range_notes(np.fmin.reduce(signal), np.fmax.reduce(signal))
    singular = _singular_time(controller, targets, response, states)
    return ClosedLoop(controller, plant, system, targets, response, singular, tuple(notes))


@np.errstate(all="ignore")
def _is_growing(signal: np.ndarray) -> bool:
    """Whether it moves visibly in its last third, and more than in the middle one."""
    *_, middle, last = map(np.sum, np.array_split(abs(np.diff(signal)), 3))
    visible = _BAND * np.ptp(signal) + 1e-9 * abs(signal[-1])
    return not (np.isfinite(last) and last <= max(middle, visible))


def _singular_time(
    controller: Controller, targets: dict[str, float], response: Log, states: np.ndarray
) -> float | None:
    """A solver can step over a pole of the law, and go on as if the input had been finite."""
    readings = response.select([y.name for y in controller.measurements])
    inputs = np.hstack([np.tile([*targets.values()], (len(response), 1)), readings])
    with np.errstate(all="ignore"):
        signs = np.sign(to_numpy(controller).function_of(controller.divisors)(states, inputs))
    flipped = (signs == -signs[0]).any(axis=1)
    return float(response.time[flipped.argmax()]) if flipped.any() else None
