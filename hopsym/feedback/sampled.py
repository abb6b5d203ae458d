"""A loop whose controller reads the plant at intervals, and holds its output between them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hopsym.feedback.wiring import Wiring
from hopsym.model.system import System
from hopsym.numeric.drive import drive_for
from hopsym.numeric.functions import to_numpy
from hopsym.numeric.logged import constants_of, evaluator_for
from hopsym.numeric.program import program_for

_TOLERANCE = 1e-9
_MOST_SUBSTEPS = 4096


def run_sampled(
    wiring: Wiring, start: np.ndarray, targets: list[float], period: float, rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the plant's signals and the controller's outputs, and then the controller's states."""
    plant, controller = wiring.plant, wiring.controller
    read = to_numpy(plant).function_of(list(wiring.signals.values()))
    law = to_numpy(controller).outputs
    move_plant, move_controller = _stepper(plant, period), _stepper(controller, period)
    sensed = [list(wiring.signals).index(y.name) for y in controller.measurements]
    driven = [plant.inputs.index(u) for u in wiring.driven]

    x, z = np.split(start, [len(plant.states)])
    u = np.array([*plant.point_inputs.values()], float)
    table = np.full((rows, len(wiring.signals) + len(driven)), np.nan)
    states = np.full((rows, len(z)), np.nan)
    with np.errstate(all="ignore"):
        for row, state in zip(table, states, strict=True):
            u[driven] = law(z, [*targets, *read(x, u)[sensed]])
            row[:], state[:] = [*read(x, u), *u[driven]], z
            if not np.isfinite(row).all():
                break
            x, z = move_plant(x, u), move_controller(z, np.append(targets, row[sensed]))
    return table, states


def _stepper(system: System, period: float) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """Return a function that advances a state by `period`, with the inputs held."""
    if not system.states:
        return lambda x, _: x
    unmeasured = System(replace(system.equations, measured=()), system.parameters)
    program = program_for(unmeasured)
    evaluator, constants = evaluator_for(program), constants_of(unmeasured, program)[:, None]
    steps = round(period / float(system.dt)) if system.dt else 1
    time, holds = np.arange(steps + 1) * period / steps, ["zero-order"] * len(system.inputs)
    nothing = np.empty((steps + 1, 0))

    def advance(x: np.ndarray, u: np.ndarray) -> np.ndarray:
        drive = drive_for(time, np.tile(u, (steps + 1, 1)), holds, nothing, np.empty(0))[:steps]  # type: ignore[arg-type]
        substeps, coarse = 1, np.full(len(x), np.nan)
        while True:
            fine = evaluator.run(constants, x[:, None], drive, substeps).final[:, 0]
            allowed = _TOLERANCE * (abs(fine) + 1e-3 * abs(fine).max())
            if system.dt or substeps == _MOST_SUBSTEPS or (abs(fine - coarse) <= allowed).all():
                return fine
            substeps, coarse = 4 * substeps, fine

    return advance
