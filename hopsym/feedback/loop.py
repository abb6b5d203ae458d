"""A controller tried on a plant."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hopsym.errors import InputError, listing, located
from hopsym.feedback import trial
from hopsym.feedback.options import PerSignal
from hopsym.feedback.sampled import run_sampled
from hopsym.feedback.suitability import fault_at_rest
from hopsym.feedback.wiring import Wiring
from hopsym.files import FilePath
from hopsym.limits import check_limit
from hopsym.logs.log import Log
from hopsym.model.controller import Controller
from hopsym.model.system import System, check_system
from hopsym.numeric.functions import NumpyFunctions
from hopsym.numeric.integration import Failure
from hopsym.numeric.simulation import run_from
from hopsym.operating_point.linearization import linearize
from hopsym.operating_point.point import inputs_at_point, operating_point
from hopsym.operating_point.rest import at_target
from hopsym.results.blocks import Block, Heading, Note, indented_text
from hopsym.results.result import Result
from hopsym.rigour.spectrum import growth_rates
from hopsym.specs.storage import load
from hopsym.structure.order.nonzero_gain import VANISHED
from hopsym.symbolic.numbers import exact

_TIME_CONSTANTS = 20  # in a run, unless it has not yet come to rest
_ROUND_TRIPS = 10  # through a dead time, in addition
_LENGTHENINGS = (1, 3, 9)
_FOR_SLOW_STATES = (81, 729)
_ROWS = 500
_MOST_ROWS, _MOST_SLOW_ROWS = 1_000_000, 30_000
_BAND, _AT_REST = 0.02, 1e-4  # of the step
_ROUNDING = 1e-12  # of the largest state


@dataclass(frozen=True, repr=False, eq=False)
class ClosedLoop(Result):
    """The response to a step of the targets. Index it by the name of a signal or an input.

    Attributes
    ----------
    controller : Controller
    plant : System
    system : System or None
        The loop, with the targets as its inputs. None where the controller is sampled.
    targets : dict of str to float
    response : Log
        The plant's signals, and the inputs that the law sets.
    time : ndarray
        That of each sample.
    states : ndarray
        (samples, states): the plant's, then the controller's.
    singular_time : float or None
        When a gain that the law divides by first reached 0, if one did.
    failure : (time, cause) or None
        Why the run could not be computed to its end.
    runaways : tuple of str
        The inputs that move ever further, and the states that move ever faster.
    refusal : str
        Why the model says that the target cannot be held, whatever this run shows; or empty.
    notes : tuple of str
    """

    controller: Controller
    plant: System
    system: System | None
    targets: dict[str, float]
    response: Log
    states: np.ndarray
    singular_time: float | None
    failure: Failure | None
    runaways: tuple[str, ...]
    notes: tuple[str, ...]
    refusal: str = ""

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

        None if they do not, or only by way of an input or a state that runs away.
        """
        if self.singular_time is not None or self.failure or self.refusal or self.runaways:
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
        floor = 1e-9 * (np.abs([*self.targets.values()]) + (0 if steps.any() else 1))
        outside = np.flatnonzero((self._errors > share * sizes + floor).any(axis=1))
        return int(outside[-1]) + 1 if len(outside) else 0

    @property
    def _errors(self) -> np.ndarray:
        return np.fmin(
            abs(self.response.select([*self.targets]) - [*self.targets.values()]), np.inf
        )

    def blocks(self) -> Iterator[Block]:
        where = "the model itself" if self.plant is self.controller.model else "the plant"
        settled = self.settling_time
        verdict = "it does not settle" if settled is None else f"within 2% from t = {settled:.3g}"
        yield Heading(f"Closed loop on {where}, until t = {self.time[-1]:.4g}: {verdict}")
        lines = []
        for (name, target), error in zip(self.targets.items(), self.final_error, strict=True):
            start = self[name][0]
            lines.append(f"{name}: from {start:.7g} to {target:.7g}, final error {error:.2g}")
        for name in self.controller.law:
            low, high = np.fmin.reduce(self[name]), np.fmax.reduce(self[name])
            lines.append(f"{name}: between {low:.4g} and {high:.4g}")
        if settled is None:
            lines.append(self._advice())
        yield indented_text(lines)
        yield from map(Note, self.notes)

    def _advice(self) -> str:
        if self.singular_time is not None:
            return f"The law divides by a gain that passes 0 near t = {self.singular_time:.3g}."
        if self.refusal:
            return f"The target is refused, since {self.refusal}."
        if limited := [
            u for u, pair in self.controller.limits if np.isclose(self[u][-1], pair).any()
        ]:
            return f"It ends with {listing(limited)} at a limit."
        if self.failure:
            return f"The run fails {self.failure}"
        if self.rows_outside(_BAND) < 2 / 3 * len(self.time):
            return f"The outputs are held, but with {listing(self.runaways)} running away."
        if self.is_converging:
            return "It is still closing in; a longer run would tell."
        remedies = ["other poles", "limits on the input"]
        if self.system is None and not self.controller.dt:
            remedies.insert(0, "a shorter sample time")
        if late := [u for u in self.controller.law if self.plant.delays.get(u)]:
            remedies = [f"slower poles, since the law ignores the dead time in {listing(late)}"]
        if self.controller.model.training:
            remedies.append("a model fitted over a wider range")
        return f"Try {', or '.join(remedies)}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": list(self.targets.values()),
            "final_error": self.final_error,
            "settling_time": self.settling_time,
            "failure": None if self.settling_time is not None else self._advice(),
            "duration": float(self.time[-1]),
            "notes": list(self.notes),
        }


def closed_loop(
    controller: Controller,
    plant: System | FilePath | None = None,
    target: PerSignal[float] | None = None,
    *,
    duration: float | None = None,
    initial_state: Mapping[str, float] | None = None,
    sample_time: float | None = None,
) -> ClosedLoop:
    """Step the targets, and run a controller on a plant.

    Parameters
    ----------
    controller : Controller
        From `linearizing_controller`.
    plant : System or path, optional
        Its signals are matched by name. By default, the controller's own model.
    target : float, list of float, or dict of str to float, optional
        For all outputs, for each, or for those named, while the others stay where they are. By
        default each steps by about a tenth of its range in training, else of its size, else of 1.
    duration : float, optional
        By default 20 of the slowest pole's time constants and 10 of the loop's dead times, and up
        to nine times that while the loop is still closing in.
    initial_state : dict of str to float, optional
        States of the plant. It starts at rest, apart from what this or its point names.
    sample_time : float, optional
        With this, or if only one of the two is discrete, the controller reads the plant at
        intervals and holds its output between them.

    Returns
    -------
    ClosedLoop
        A loop that fails or does not settle raises nothing. Its `settling_time` is None.

    Examples
    --------
    >>> import hopsym as hs
    >>> controller = hs.linearizing_controller(hs.equations({"y": "u - y**3"}), poles=-1)
    >>> round(float(hs.closed_loop(controller, target=2, duration=1)["y"][-1]), 6)  # 2 - 2/e
    1.264241
    """
    if not isinstance(controller, Controller):
        raise InputError("closed_loop takes what linearizing_controller returns, then the plant.")
    plant = load(plant) if isinstance(plant, str | os.PathLike) else plant or controller.model
    with located("plant"):
        check_system(plant)
    plant.require_values("The plant of a closed loop")
    wiring = Wiring(controller, plant)
    period = trial.period_of(wiring, trial.positive(sample_time, "sample_time"))
    duration = trial.positive(duration, "duration")
    point = trial.first_point(plant, initial_state or {})
    targets = trial.targets_of(wiring, point, target)
    start = wiring.first_states(point, list(targets.values()))

    usual = _TIME_CONSTANTS * trial.time_constant(controller) + _ROUND_TRIPS * wiring.dead_time
    lengths = [float(f"{factor * usual:.2g}") for factor in _LENGTHENINGS]
    for length in [duration] if duration else lengths:
        loop = _run(wiring, start, targets, period, length)
        if loop.rows_outside(_AT_REST) < 0.9 * len(loop.time) or not loop.is_converging:
            break
    loop = _judged_at_target(loop)
    if loop.refusal or loop.failure or loop.rows_outside(_BAND) == len(loop.time):
        return loop
    if loop.runaways and _comes_to_rest(loop, wiring, start, period):
        return replace(loop, runaways=())
    return loop


def _comes_to_rest(loop: ClosedLoop, wiring: Wiring, start: np.ndarray, period: float) -> bool:
    """A slow state may gather speed for a while, and come to rest all the same.

    Sampling is fast beside such a state, so a continuous loop is run without it.
    """
    controller, plant = wiring.controller, wiring.plant
    is_one_system = controller.dt == plant.dt and not wiring.is_delayed
    period = float(plant.dt) if is_one_system else period
    most_rows = _MOST_ROWS if is_one_system else _MOST_SLOW_ROWS
    usual = _TIME_CONSTANTS * trial.time_constant(controller)
    lengths = [factor * usual for factor in _FOR_SLOW_STATES]
    if is_one_system:
        lengths.append(_TIME_CONSTANTS * _slowest_decay(loop, wiring.system))
    for length in sorted(length for length in lengths if length > loop.time[-1]):
        if period and length / period >= most_rows - 1:
            break
        if _run(wiring, start, loop.targets, period, length).settling_time is not None:
            return True
    return False


def _slowest_decay(loop: ClosedLoop, system: System) -> float:
    """Return the longest time constant of the loop's stable modes, where the run ended."""
    held = [
        value
        for u, value in inputs_at_point(loop.plant).items()
        if u.name not in loop.controller.law
    ]
    ends = [*loop.states[-1], *loop.targets.values(), *held]
    try:
        poles = linearize(
            system, dict(zip((*system.states, *system.inputs), ends, strict=True)), []
        ).poles
    except InputError:
        return 0.0
    rates = -growth_rates(poles, bool(system.dt)) / float(system.dt or 1)
    return 1 / rates[rates > _ROUNDING * abs(rates).max()].min(initial=np.inf)


def _judged_at_target(loop: ClosedLoop) -> ClosedLoop:
    """A run is too short to show a slow instability, so ask the model about the rest itself."""
    controller, model = loop.controller, loop.controller.model
    point = operating_point(model)
    if not point.is_equilibrium:  # it has no zero dynamics, and its gain is singular at any rest
        note = "the law is singular where the plant rests, so near the target it amplifies noise."
        return replace(loop, notes=(*loop.notes, note))
    if abs(_divisor_shares(loop)[-1]).min(initial=1) < VANISHED:
        return replace(loop, refusal="a gain that the law divides by vanishes at the target")
    starts = [point.values]
    ends = np.append(
        loop.states[-1, : len(model.states)], loop.response.select([*controller.law])[-1]
    )
    if loop.plant is model and np.isfinite(ends).all():  # of several rests, the one it goes to
        starts.insert(
            0,
            {
                **point.values,
                **dict(
                    zip((*model.states, *model.controls), map(exact, ends.tolist()), strict=True)
                ),
            },
        )
    rests = (at_target(model, list(loop.targets.values()), start) for start in starts)
    if resting := next(filter(None, rests), None):
        return replace(loop, refusal=fault_at_rest(resting))
    if any(map(_moves_on, loop.states.T)) and loop.rows_outside(_BAND) < len(loop.time):
        return replace(loop, refusal="no rest of the model is found with the outputs there")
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
        held = [
            float(value) for u, value in inputs_at_point(plant).items() if u not in wiring.driven
        ]
        row = [*targets.values(), *held, *[np.nan] * len(names)]
        log = Log((*(u.name for u in system.inputs), *names), time, np.tile(row, (rows, 1)))
        run = run_from(system, log, start)
        values, states, failure, notes = run.response.select(names), run.states, run.failure, []
    else:
        values, states, failure = run_sampled(wiring, start, list(targets.values()), time)
        notes = [f"the controller reads the plant every {period:g}."]
        if duration < 2 * wiring.dead_time:
            notes.append(
                f"the run is too short to show what the dead time of {wiring.dead_time:g} does."
            )
    response = Log(names, time, values, "the closed loop")
    for span in controller.model.training.signals if controller.model.training else ():
        if span.name in names:
            notes += span.range_notes(response[span.name], span.name)
    paths = zip((*plant.states, *controller.states), states.T, strict=True)
    blur = _ROUNDING * abs(states).max()
    runaways = (
        *(name for name in controller.law if _is_growing(response[name])),
        *(state.name for state, path in paths if np.ptp(path) > blur and _is_speeding(path)),
    )
    loop = ClosedLoop(
        controller, plant, system, targets, response, states, None, failure, runaways, tuple(notes)
    )
    return replace(loop, singular_time=_singular_time(loop))


@np.errstate(all="ignore")
def _travels(signal: np.ndarray, parts: int) -> tuple[float, float]:
    """Return how far it moves in the last two of these equal parts of the run."""
    moves = abs(np.diff(signal))
    length = max(len(moves) // parts, 1)
    return moves[-2 * length : -length].sum(), moves[-length:].sum()


@np.errstate(all="ignore")
def _moves_on(signal: np.ndarray) -> bool:
    return not _travels(signal, 3)[1] <= _BAND * np.ptp(signal) + 1e-9 * abs(signal[-1]) < np.inf


def _is_growing(signal: np.ndarray, factor: float = 1.0, parts: int = 3) -> bool:
    """Whether it moves visibly at the end, and by this factor more than just before."""
    before, last = _travels(signal, parts)
    return _moves_on(signal) and not last <= factor * before


def _is_speeding(path: np.ndarray) -> bool:
    """A state may drift at a steady rate, as an angle does while its speed is held."""
    return _is_growing(path, 1.05) or (_is_growing(path) and _is_growing(path, 1.0001, parts=10))


def _divisor_shares(loop: ClosedLoop) -> np.ndarray:
    """Return the gains that the law divides by at each row, as shares of the first."""
    controller = loop.controller
    readings = loop.response.select([y.name for y in controller.measurements])
    inputs = np.hstack([np.tile([*loop.targets.values()], (len(loop.time), 1)), readings])
    divisors = NumpyFunctions(controller).function_of(controller.divisors)
    with np.errstate(all="ignore"):
        gains = divisors(loop.states[:, len(loop.plant.states) :], inputs)
        return gains / gains[0]


def _singular_time(loop: ClosedLoop) -> float | None:
    """A sampled loop steps over a pole of the law. A continuous one stops there."""
    shares = _divisor_shares(loop).min(axis=1, initial=np.inf)
    if (shares < 0).any():
        return float(loop.time[(shares < 0).argmax()])
    reached = shares[np.isfinite(shares)]
    is_closing = len(reached) > 1 and reached[-1] < 0.7 * reached[-2]
    return float(loop.failure.time) if loop.failure and is_closing else None
