"""The time of a log whose rows are a given step apart."""

from dataclasses import replace

import numpy as np

from hopsym.errors import InputError
from hopsym.logs.cells import Columns
from hopsym.logs.headings import TIME
from hopsym.model.system import System
from hopsym.symbolic.numbers import exact


def timed(table: Columns, given: float | None, system: System | None) -> Columns:
    """Add the time, from the step that is `given`, the spec's, the file's or the model's."""
    stated, counts = table.step, table.columns.get(TIME)
    if counts is not None and stated is None:
        return table
    if not table.columns:
        raise InputError("it has none of the system's signals, and no time column.")
    if counts is None:
        counts = np.arange(table.rows, dtype=float)
        given = given or _specs_step(system)
    if stated and (not given or np.isclose(given, stated.size, rtol=1e-6, atol=0)):
        time = _multiples(counts, stated.size, stated.start)
        start = f", and start at {time[0]:.10g}" if time[0] else ""
        notes = [f"the rows are {stated.size:.10g} apart, by the file's {stated.heading}{start}."]
    else:
        step = given or usual_step(system)
        assert step, "the request would have insisted on a time column"
        time, notes = _multiples(counts, step, 0), []
        if stated:
            other = f"{stated.size:.10g} by the file's {stated.heading}"
            notes = [f"the rows are {step:.10g} apart as given, and not {other}."]
        elif not given:
            notes = [
                f"it has no time column, so the rows count as {step:.10g} apart, as in training."
            ]
    columns = table.columns | {TIME: time}
    return replace(table, columns=columns, step=None, notes=(*table.notes, *notes))


def _multiples(counts: np.ndarray, step: float, start: float) -> np.ndarray:
    """3 * 1 / 10 is the 0.3 that a time column would hold, and 3 * 0.1 is not."""
    ratio, offset = exact(step), exact(start) / exact(step)
    if offset.q == 1 and max(ratio.p, ratio.q, abs(offset.p)) < 10**9:
        return (counts + offset.p) * ratio.p / ratio.q
    return start + counts * step


def _specs_step(system: System | None) -> float | None:
    if system is None:
        return None
    step, dt = float(system.sampling.sample_time or 0), set_dt(system)
    if step and dt and not np.isclose(step, dt, rtol=0.01, atol=0):
        raise InputError(
            f"sample_time is {step:.6g}, but the system has dt = {dt:.6g}. Remove sample_time."
        )
    return step or dt


def usual_step(system: System | None) -> float | None:
    """Return the time between the rows of a log that says nothing of it."""
    if system is None:
        return None
    step = system.sampling.sample_time or system.dt
    return float(step) if step else system.training.sample_time if system.training else None


def set_dt(system: System) -> float | None:
    """Return a discrete system's step, unless it is for a fit to take from the log."""
    network = system.network
    is_open = network is not None and network.period is None
    return float(system.dt) if system.dt and not is_open else None
