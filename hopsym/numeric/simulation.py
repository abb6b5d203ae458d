"""Runs of a system on a log's inputs, and their scores."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from hopsym.errors import InputError, NotReachedError, counted, listing, option, quoted, suggestion
from hopsym.logs.log import Log
from hopsym.logs.reading import LOG_HELP, LogLike, read_log
from hopsym.model.equations import Equations
from hopsym.model.system import System, check_system
from hopsym.numeric import WARMUP
from hopsym.numeric.delays import delayed
from hopsym.numeric.functions import NumpyFunctions
from hopsym.numeric.integration import Failure, Integrator, breach
from hopsym.numeric.logged import constants_of, delays_of, evaluator_for, sampled_for
from hopsym.numeric.prediction import predicted_states
from hopsym.numeric.problem import Problem, Ranges, Segment
from hopsym.numeric.program import program_for
from hopsym.numeric.scores import Scores, score
from hopsym.numeric.solver.evaluator import Adaptive
from hopsym.numeric.solver.matrices import FromMatrices
from hopsym.numeric.solver.runner import Accuracy
from hopsym.numeric.warmup import estimate_state, usual_states
from hopsym.results.blocks import Block, Heading, Note, indented_text
from hopsym.results.docstrings import documented
from hopsym.results.result import Result

_MANY_WEIGHTS = 500
_WARM_UP = Accuracy(1e-6, 2)
_SUBSTEPS = [2**k for k in range(13)]
_SUBSTEP_ERROR = 1e-8  # of a state's range


class SimulationError(NotReachedError):
    """A run that cannot be trusted.

    Attributes
    ----------
    time : float
        From when on.
    run : Simulation
        The run, as far as it got.
    """

    def __init__(self, run: Simulation) -> None:
        assert run.failure is not None
        super().__init__(f"The run on {run.log.source} fails {run.failure}")
        self.run, self.time = run, run.failure.time

    def __reduce__(self) -> tuple[type, tuple[Simulation]]:
        return type(self), (self.run,)


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """A free run, or predictions. Index it by the name of a signal or a state.

    Attributes
    ----------
    system : System
    log : Log
        What drove it, and what it is scored against.
    response : Log
        The outputs and measured signals.
    time : ndarray
        That of each sample.
    states : ndarray
        (samples, states).
    initial_state : dict of str to float
    warmup : int
        The leading rows, which set the initial state and are not scored.
    horizon : int or None
        How many rows ahead each row was predicted. None for a free run.
    rmse : dict of str to float
        In the log's units, for each signal that has measurements.
    nmse : float or None
        The mean, over signals and samples, of (error / (max - min of that signal))².
    scores : Scores
        `rmse`, `nmse` and `fit_percent` together.
    notes : tuple of str
        What the reader assumed, and where the run leaves the range of the training data.
    failure : (time, cause) or None
        Set only in the runs of a fit, and in that of a `SimulationError`.
    """

    system: System
    log: Log
    response: Log
    states: np.ndarray
    warmup: int
    scores: Scores
    notes: tuple[str, ...]
    failure: Failure | None = None
    horizon: int | None = None

    @cached_property
    def substeps(self) -> int:
        """The fixed Runge-Kutta steps in each row that the exported C needs to match this run."""
        if self.horizon:
            raise InputError("Substeps are matched to a free run. Leave the horizon out.")
        problem = state_problem(self.system, self.log)
        allowed = _SUBSTEP_ERROR * (np.ptp(self.states, axis=0) + 1e-6 * abs(self.states).max())
        for substeps in _SUBSTEPS:
            states = replace(problem, substeps=substeps).trace(self.states[0], "states")
            if (abs(states - self.states) <= allowed).all():
                return substeps
        raise NotReachedError(
            f"Even {_SUBSTEPS[-1]:,} steps in a row do not match this run. Leave substeps out."
        )

    @property
    def title(self) -> str:
        return f"Predictions {counted(self.horizon, 'row')} ahead" if self.horizon else "Free run"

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

    def blocks(self) -> Iterator[Block]:
        start = listing(f"{name} = {value:.5g}" for name, value in self.initial_state.items())
        scored = f", scored after the first {self.warmup}" if self.rmse and self.warmup else ""
        yield Heading(f"{self.title} on {self.log.source}: {counted(len(self.log), 'row')}{scored}")
        yield indented_text([*([] if self.horizon else [f"from {start}"]), str(self.scores)])
        yield from map(Note, self.notes)

    def to_dict(self) -> dict[str, Any]:
        run = {"initial_state": self.initial_state, "warmup": self.warmup, "horizon": self.horizon}
        return self.scores.to_dict() | run | {"notes": list(self.notes)}


@documented(reading=LOG_HELP)
def simulate(
    system: System,
    log: LogLike | Sequence[Sequence[float]],
    *,
    warmup: int = WARMUP,
    horizon: int | None = None,
    initial_state: Mapping[str, float] | Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    header: Sequence[str] | None = None,
) -> Simulation:
    """Run a system on a log's inputs, and score it where the log has measurements.

    A free run reads no measurement after the warm-up for anything but the score.

    Parameters
    ----------
    system : System
        With a value for every parameter.
    log : path, dict of arrays, data frame, array or Log
        The time, the inputs and any of the measured signals, as `read_log` takes them.
    warmup : int, default 50
        The leading rows, which set the initial state and are not scored.
    horizon : int, optional
        In place of a free run, predict each row from the inputs and from the measurements at
        least this many rows before it. Only predictions that have read the warm-up are scored.
    initial_state : dict of str to float, or list of float, optional
        By default it is fitted to the warm-up. States that a dict leaves out, and all states if
        the warm-up has no measurements, start at their means in training or else at the point.
    $reading

    Returns
    -------
    Simulation

    Raises
    ------
    SimulationError
        If the run leaves the equations' domain, overflows or cannot be computed accurately.

    Examples
    --------
    >>> import hopsym as hs
    >>> lag = hs.equations({"y": "u - y"})
    >>> run = hs.simulate(lag, {"t": [0, 1, 2], "u": [1, 1, 1]})
    >>> run["y"].round(6).tolist()
    [0.0, 0.632121, 0.864665]
    """
    check_system(system)
    check_warmup(warmup)
    if horizon is not None and (not isinstance(horizon, int | np.integer) or horizon < 1):
        raise InputError(f"horizon must be a whole number from 1 up, not {quoted(horizon)}.")
    system.require_values("A simulation")
    log = read_log(log, system, columns=columns, header=header, measured_optional=True)
    if horizon:
        run = predictions(system, log, warmup, int(horizon), initial_state)
    else:
        run = free_run(system, log, warmup, initial_state)
    if run.failure:
        raise SimulationError(run)
    return run


def free_run(
    system: System,
    log: Log,
    warmup: int,
    initial_state: Mapping[str, float] | Sequence[float] | None = None,
) -> Simulation:
    """As `simulate`, but a run that fails is returned with its `failure`."""
    if initial_state is not None:
        start = _given_state(system, initial_state)
    elif system.states and np.isfinite(log.select(list(system.measured))[:warmup]).any():
        start = estimate_state(system, _warm_up(system, log, warmup))
    else:
        start = usual_states(system).centre
    return run_from(system, log, start, warmup=min(int(warmup), len(log)))


def predictions(
    system: System,
    log: Log,
    warmup: int,
    horizon: int,
    initial_state: Mapping[str, float] | Sequence[float] | None = None,
) -> Simulation:
    """As `free_run`, but each row is predicted from the state `horizon` rows before it."""
    if not np.isfinite(log.select(list(system.measured))).any():
        raise InputError(f"{log.source}: {option('horizon')} needs measurements to predict from.")
    unscored = max(int(warmup), 1) + horizon - 1
    if unscored >= len(log):
        raise InputError(
            f"{log.source}: its {counted(len(log), 'row')} leave none to score. "
            f"Lower {option('horizon')} or {option('warmup')}."
        )
    if not system.states:
        return replace(free_run(system, log, unscored, initial_state), horizon=horizon)
    start = None if initial_state is None else _given_state(system, initial_state)
    with np.errstate(all="ignore"):
        states, inputs, failure = predicted_states(system, log, horizon, start, unscored)
    # The filters are still settling in the first rows, and may stray.
    scored = log.time[unscored:], states[unscored:], inputs[unscored:]
    outside = breach(system, system.signals, *scored)
    return _scored(system, log, states, inputs, unscored, failure, outside, horizon)


def check_warmup(warmup: int) -> None:
    if not isinstance(warmup, int | np.integer) or warmup < 0:
        raise InputError(f"warmup must be a whole number from 0 up, not {quoted(warmup)}.")


def run_from(
    system: System, log: Log, start: np.ndarray, *, warmup: int = 0, past: np.ndarray | None = None
) -> Simulation:
    """Integrate accurately from a known state. Check the result's `failure`."""
    sampled = sampled_for(system, log, np.ones(len(system.measured)))
    time, rows = log.time, np.arange(len(log))
    if system.is_delayed:
        sampled, rows = delayed(sampled, delays_of(system), past)
        time = log.time[0] + sampled.time
    states, failure = Integrator(system).run(start, sampled, time)
    states, inputs = states[rows], sampled.inputs[rows]
    outside = breach(system, system.signals, log.time, states, inputs)
    return _scored(system, log, states, inputs, warmup, failure, outside)


def _scored(
    system: System,
    log: Log,
    states: np.ndarray,
    inputs: np.ndarray,
    warmup: int,
    failure: Failure | None,
    outside: Failure | None,
    horizon: int | None = None,
) -> Simulation:
    """The states' equations have their `failure`, and the signals' may be `outside` a domain."""
    signals, measured = system.signals, list(system.measured)
    if outside:
        failure = min(outside, failure or outside)
    with np.errstate(all="ignore"):
        values = NumpyFunctions(system).function_of(list(signals.values()))(states, inputs)
    if outside:
        values[log.time >= outside.time] = np.nan
    response = Log(tuple(signals), log.time, values, f"the response to {log.source}")
    scores = score(measured, log.select(measured)[warmup:], response.select(measured)[warmup:])
    notes = [*log.notes, f"the run fails {failure}"] if failure else list(log.notes)
    if not scores.rmse and np.isfinite(log.select(measured)).any():
        notes.append(
            f"all measurements lie within the {warmup} warm-up rows; lower {option('warmup')}."
        )
    settled = replace(response, values=values[warmup:]) if horizon else response
    notes += _range_notes(system, log, settled)
    return Simulation(system, log, response, states, warmup, scores, tuple(notes), failure, horizon)


def _warm_up(system: System, log: Log, rows: int) -> Problem:
    """A dense network's equations take far longer to compile than its warm-up takes to fit."""
    n, weights = len(system.states), len(system.network.entries) if system.network else 0
    is_dense = weights > max(_MANY_WEIGHTS, n * n / 10)
    if not (is_dense and isinstance(dynamics := Integrator(system).dynamics, FromMatrices)):
        return state_problem(system, log, rows)
    signals = system.definition.outputs, system.definition.measured
    still = Equations(system.states, system.inputs, (sp.S.Zero,) * n, *signals)
    problem = state_problem(replace(system, definition=still), log, rows)
    evaluator = Adaptive(problem.evaluator.program, problem.states.size, _WARM_UP, dynamics)
    return replace(problem, evaluator=evaluator)


def state_problem(system: System, log: Log, rows: int | None = None) -> Problem:
    """Only the initial state is unknown, and no later row is read. Signals weigh as in training."""
    program, measured = program_for(system), list(system.measured)
    spans = system.training.widths if system.training else {}
    seen = np.nan_to_num(np.fmax.reduce(abs(log.select(measured)[:rows])))
    sizes = np.array(
        [spans.get(name) or size or 1 for name, size in zip(measured, seen, strict=True)]
    )
    return Problem(
        evaluator_for(program),
        constants_of(system, program),
        Ranges.unbounded(np.empty(0), np.empty(0)),
        usual_states(system),
        (Segment(0, 0, 1, sampled_for(system, log, sizes)[:rows]),),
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


def _range_notes(system: System, log: Log, response: Log) -> list[str]:
    """Say where the log leaves the range of the training data, or else where the model does."""
    notes = []
    for span in system.training.signals if system.training else ():
        name = span.name
        logged = span.range_notes(log[name], name) if name in log.names else []
        is_modelled = name in response.names and not logged
        notes += span.range_notes(response[name], f"the model's {name}") if is_modelled else logged
    return notes
