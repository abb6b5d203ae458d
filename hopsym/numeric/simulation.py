"""Free runs of a system on a log's inputs, and their scores."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hopsym.errors import InputError, counted, listing, quoted, suggestion
from hopsym.logs.log import Log
from hopsym.logs.reading import read_log
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.numeric import WARMUP
from hopsym.numeric.functions import to_numpy
from hopsym.numeric.logged import constants_of, evaluator_for, log_drive
from hopsym.numeric.problem import Problem, Ranges, Segment
from hopsym.numeric.program import program_for
from hopsym.numeric.scores import Scores, score
from hopsym.numeric.warmup import estimate_state, usual_states

_TOLERANCE = 1e-8  # the change, relative to a state's range, at which substeps stop doubling
_WORTH_A_NOTE = 1e-4
_MOST_SUBSTEPS = 4096
_MOST_WORK = 2e7  # steps in one run, beyond which only `_WORTH_A_NOTE` is pursued


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """A free run. Index it by the name of a signal or a state."""

    system: System
    log: Log
    """What drove it, and what it is scored against."""
    response: Log
    """The outputs and measured signals."""
    states: np.ndarray
    """(samples, states)."""
    warmup: int
    """The leading rows, which set the initial state and are not scored."""
    scores: Scores
    substeps: int
    """Runge-Kutta steps from each row to the next."""
    notes: tuple[str, ...]

    @property
    def time(self) -> np.ndarray:
        return self.log.time

    @property
    def rmse(self) -> dict[str, float]:
        return self.scores.rmse

    @property
    def nmse(self) -> float | None:
        return self.scores.nmse

    @property
    def initial_state(self) -> dict[str, float]:
        return dict(zip(self._state_names, self.states[0].tolist(), strict=True))

    @property
    def _state_names(self) -> list[str]:
        return [state.name for state in self.system.states]

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self._state_names and name not in self.response.names:
            return self.states[:, self._state_names.index(name)]
        return self.response[name]

    def __str__(self) -> str:
        start = listing(f"{name} = {value:.5g}" for name, value in self.initial_state.items())
        scored = f", scored after the first {self.warmup}" * bool(self.rmse and self.warmup)
        lines = [
            f"Free run on {self.log.source}: {counted(len(self.log), 'row')}{scored}",
            f"  from {start}",
            f"  {self.scores}",
        ]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def to_dict(self) -> dict[str, Any]:
        run = {"initial_state": self.initial_state, "warmup": self.warmup}
        return self.scores.to_dict() | run | {"substeps": self.substeps, "notes": list(self.notes)}


def simulate(
    system: System,
    log: Any,
    *,
    warmup: int = WARMUP,
    initial_state: Mapping[str, float] | Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    header: Sequence[str] | None = None,
) -> Simulation:
    """Run a system on a log's inputs, and score it where the log has measurements.

    Unless it is given, the initial state is fitted to the first `warmup` rows, which are not
    scored. No later measurement is read for anything but the score.

    Examples
    --------
    >>> import hopsym as hs
    >>> lag = hs.equations({"y": "u - y"})
    >>> run = simulate(lag, {"t": [0, 1, 2], "u": [1, 1, 1]})
    >>> run["y"].round(6).tolist()
    [0.0, 0.632121, 0.864665]
    """
    check_arguments(system, warmup)
    system.require_values("A simulation")
    log = read_log(log, system, columns=columns, header=header, measured_optional=True)
    problem = _problem(system, log, warmup)
    if initial_state is not None:
        start = _given_state(system, initial_state)
    else:
        (whole,) = problem.segments
        early = whole._replace(drive=whole.drive[: max(warmup, 1)])
        start = estimate_state(system, replace(problem, segments=(early,)))
    return _run(system, log, problem, start, min(int(warmup), len(log)))


def check_arguments(system: System, warmup: int) -> None:
    if not isinstance(system, System):
        raise InputError(f"{quoted(system)} is not a System. hopsym.load reads one from a file.")
    if not isinstance(warmup, int | np.integer) or warmup < 0:
        raise InputError(f"warmup must be a whole number from 0 up, not {quoted(warmup)}.")


def run_from(system: System, log: Log, start: np.ndarray, *, warmup: int = 0) -> Simulation:
    """Integrate accurately from a known state."""
    return _run(system, log, _problem(system, log, 0), start, warmup)


def _run(system: System, log: Log, problem: Problem, start: np.ndarray, warmup: int) -> Simulation:
    states, substeps, notes = _integrate(problem, start, log)
    inputs = log.select([u.name for u in system.inputs])
    signals = system.signals
    with np.errstate(all="ignore"):
        values = to_numpy(system).function_of(list(signals.values()))(states, inputs)
    response = Log(tuple(signals), log.time, values, f"the response to {log.source}")
    measured = list(system.measured)
    scores = score(measured, log.select(measured)[warmup:], response.select(measured)[warmup:])
    if not scores.rmse and np.isfinite(log.select(measured)).any():
        notes.append(f"all measurements lie within the {warmup} warm-up rows; lower --warmup.")
    notes += _range_notes(system, log, response)
    return Simulation(system, log, response, states, warmup, scores, substeps, (*log.notes, *notes))


def _problem(system: System, log: Log, warmup: int) -> Problem:
    """Only the initial state is unknown. Signals weigh as they did in training.

    Measurements after the warm-up are left out, so that nothing but the score can read them.
    """
    log = replace(log, values=log.values.copy())
    log.values[warmup:, len(system.inputs) :] = np.nan
    program, measured = program_for(system), list(system.measured)
    spans = {s.name: s.max - s.min for s in system.training.signals} if system.training else {}
    seen = np.nan_to_num(np.fmax.reduce(abs(log.select(measured))))
    sizes = np.array(
        [spans.get(name) or size or 1 for name, size in zip(measured, seen, strict=True)]
    )
    return Problem(
        evaluator_for(program),
        constants_of(system, program),
        Ranges.unbounded(np.empty(0), np.empty(0)),
        usual_states(system),
        (Segment(0, 0, 1, log_drive(system, log, sizes)),),
    )


def _given_state(system: System, given: Mapping[str, float] | Sequence[float]) -> np.ndarray:
    names = [state.name for state in system.states]
    if isinstance(given, Mapping):
        usual = dict(zip(names, usual_states(system).centre, strict=True))
        for name in map(str, given):
            if name not in usual:
                raise InputError(f"initial_state: {name!r} is no state. {suggestion(name, names)}")
        given = list((usual | {str(name): value for name, value in given.items()}).values())
    with suppress(TypeError, ValueError):
        state = np.asarray(given, dtype=float)
        if state.shape == (len(names),) and np.isfinite(state).all():
            return state
    raise InputError(f"initial_state needs one finite number for each of {listing(names)}.")


def _integrate(problem: Problem, start: np.ndarray, log: Log) -> tuple[np.ndarray, int, list[str]]:
    """Double the substeps until the states settle. Return them, the substeps and any notes."""
    states, substeps, change = problem.trace(start, "states"), 1, 0.0
    length = problem.segments[0].drive.parts.sum()
    while not problem.evaluator.program.discrete and substeps < _MOST_SUBSTEPS:
        coarse, substeps = states, 2 * substeps
        states = replace(problem, substeps=substeps).trace(start, "states")
        change = _change(coarse, states)
        costly = 2 * substeps * length > _MOST_WORK
        if (
            change <= (_WORTH_A_NOTE if costly else _TOLERANCE)
            or substeps * length > 8 * _MOST_WORK
        ):
            break
    notes = []
    if not (finite := np.isfinite(states).all(axis=1)).all():
        notes.append(
            f"the simulation overflows or leaves its domain at t = {log.time[finite.argmin()]:g}."
        )
    elif change > _WORTH_A_NOTE:
        notes.append(
            f"halving the step to 1/{substeps} of a row still moved a state by {change:.1g} of its "
            "range. The equations are stiff, chaotic or switching."
        )
    return states, substeps, notes


def _change(coarse: np.ndarray, fine: np.ndarray) -> float:
    """Return the largest difference, as a share of a state's range."""
    with np.errstate(all="ignore"):
        # A state that holds only the others' rounding has no range of its own.
        size = np.ptp(fine, axis=0) + 1e-6 * abs(fine).max(axis=0) + 1e-7 * abs(fine).max() + 1e-300
        return float(np.fmin((abs(fine - coarse).max(axis=0) / size).max(), np.inf))


def _range_notes(system: System, log: Log, response: Log) -> list[str]:
    notes = []
    for span in system.training.signals if system.training else ():
        source = response if span.name in response.names else log
        if span.name in source.names:
            values = source[span.name]
            notes += span.range_notes(np.fmin.reduce(values), np.fmax.reduce(values))
    return notes
