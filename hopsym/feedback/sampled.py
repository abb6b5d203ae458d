"""A loop whose controller reads the plant at intervals, and holds its output between them."""

import numpy as np

from hopsym.feedback.wiring import Wiring
from hopsym.model.system import System
from hopsym.numeric.delays import delayed
from hopsym.numeric.functions import NumpyFunctions
from hopsym.numeric.integration import Failure, Integrator, breach
from hopsym.numeric.logged import delays_of
from hopsym.numeric.sampled_log import SampledLog, sample_log
from hopsym.operating_point.point import inputs_at_point


def run_sampled(
    wiring: Wiring, start: np.ndarray, targets: list[float], time: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Failure | None]:
    """Return the plant's signals and the controller's outputs; both their states; any failure."""
    plant, controller = wiring.plant, wiring.controller
    read = NumpyFunctions(plant).function_of(list(wiring.signals.values()))
    law = NumpyFunctions(controller).outputs
    held_plant, held_controller = (_Held(part, time[1] - time[0]) for part in (plant, controller))
    sensed = [list(wiring.signals).index(y.name) for y in controller.measurements]
    driven = [plant.inputs.index(u) for u in wiring.driven]

    x, z = np.split(start, [len(plant.states)])
    u = np.array([*inputs_at_point(plant).values()], float)
    table = np.full((len(time), len(wiring.signals) + len(driven)), np.nan)
    states, inputs = np.full((len(time), len(start)), np.nan), np.full((len(time), len(u)), np.nan)
    failure, line = None, _DelayLine(plant, time, u)
    with np.errstate(all="ignore"):
        for row, now in enumerate(time):
            u[driven] = law(z, [*targets, *read(x, line.arriving(row, u))[sensed]])
            inputs[row] = line.arriving(row, u)
            table[row], states[row] = [*read(x, inputs[row]), *u[driven]], [*x, *z]
            if not np.isfinite(table[row]).all() or now == time[-1]:
                break
            x, in_plant = held_plant.advance(x, u, now, line.period)
            z, in_controller = held_controller.advance(
                z, np.append(targets, table[row, sensed]), now
            )
            if failure := in_plant or in_controller:
                break
    ours, theirs = np.split(states, [len(plant.states)], axis=1)
    given = np.hstack([np.tile(targets, (len(time), 1)), table[:, sensed]])
    failures = (
        failure,
        breach(controller, controller.law, time, theirs, given),
        breach(plant, wiring.signals, time, ours, inputs),
    )
    return table, states, min(filter(None, failures), default=None)


class _DelayLine:
    """The plant's inputs so far, which before the first row were at rest."""

    def __init__(self, plant: System, time: np.ndarray, rest: np.ndarray) -> None:
        self.delays = delays_of(plant)
        self.period: SampledLog | None = None
        times, nothing = np.append(time[0] - time[1], time), np.empty((len(time) + 1, 0))
        held = np.tile(rest, (len(times), 1))
        self.log = sample_log(times, held, ["zero-order"] * len(rest), nothing, np.empty(0))

    def arriving(self, row: int, u: np.ndarray) -> np.ndarray:
        """Enter the inputs of this row, and return those that reach the plant now."""
        if not self.delays.any():
            return u
        self.log.curves[row + 1, :, 0] = self.log.samples[row + 1] = u
        self.period, _ = delayed(self.log[row + 1 : row + 2], self.delays)
        return self.period.inputs[0]


class _Held:
    """Advances a system by one period, with its inputs held."""

    def __init__(self, system: System, period: float) -> None:
        self.integrator = Integrator(system) if system.states else None
        steps, inputs = round(period / float(system.dt)) if system.dt else 1, len(system.inputs)
        self.time, nothing = np.linspace(0, period, steps + 1), np.empty((steps + 1, 0))
        still = np.zeros((steps + 1, inputs))
        self.sampled = sample_log(self.time, still, ["zero-order"] * inputs, nothing, np.empty(0))

    def advance(
        self, x: np.ndarray, u: np.ndarray, now: float, late: SampledLog | None = None
    ) -> tuple[np.ndarray, Failure | None]:
        if self.integrator is None:
            return x, None
        if late is not None:
            states, failure = self.integrator.advance(
                x, _with_end(late), now + np.append(0, late.steps.cumsum())
            )
            return states[-1], failure
        self.sampled.curves[:, :, 0] = self.sampled.samples[:] = u
        states, failure = self.integrator.advance(x, self.sampled, now + self.time)
        return states[-1], failure


def _with_end(sampled: SampledLog) -> SampledLog:
    """Add a row where the last step ends, at which the state is then recorded."""
    ended = sampled[np.append(np.arange(len(sampled)), -1)]
    ended.steps[-1] = 0
    return ended
