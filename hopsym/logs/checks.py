"""What the numbers of a log must satisfy."""

import math
from collections.abc import Collection

import numpy as np

from hopsym.errors import InputError, counted, option
from hopsym.logs.cells import Columns
from hopsym.logs.headings import TIME

_OVERLOADS = (9.9e37, -9.9e37, 9.91e37)  # SCPI's infinities and NaN
_JITTER = 0.1  # of one step
_RATE_ERROR = 0.01  # of the mean step
_JUMPS = (
    (3_600, "as at the clock change that ends summer time", "write the stamps in UTC"),
    (86_400, "as a clock does at midnight", "write the stamps with their dates"),
)


def check_values(table: Columns, inputs: Collection[str]) -> None:
    """Only a measurement may be missing, and nothing may be infinite."""
    for name, values in table.columns.items():
        if len(values) < 2:
            raise InputError(f"it has {counted(len(values), 'row')} of data, and needs at least 2.")
        needed = name == TIME or name in inputs
        if (row := _first(~np.isfinite(values) if needed else np.isinf(values))) is not None:
            what = "the time" if name == TIME else f"the input {name}" if needed else name
            fault = "is infinite" if np.isinf(values[row]) else "is empty or NaN"
            remedy = "Give it a value" if needed else "Leave it empty"
            raise InputError(f"{table.place(row)}: {what} {fault}. {remedy}, or remove the row.")


def check_order(table: Columns, name: str, skipped: int) -> None:
    """Time must not fall. The log has this `name`, and `skipped` rows before those of `table`."""
    steps = np.diff(table.columns[TIME])
    if (row := _first(steps < 0)) is None:
        return
    fall = f"the time falls from {table.time_at(row)} to {table.time_at(row + 1)}"
    if not (steps > 0).any():
        raise InputError(f"{table.place(row + 1)}: {fall}. Sort the rows, with the earliest first.")
    usual = float(np.median(steps[steps > 0]))
    remedy = "Give each run as a log"
    if name:
        remedy += f", as in {name}@:#{skipped + row + 2} and {name}@#{skipped + row + 2}:"
    lost = usual - steps[row] if table.stamps is not None else 0
    for jump, cause, cure in _JUMPS:
        if abs(lost - jump) <= min(usual + 1, jump / 4):
            fall += f", {cause}"
            remedy += f". Or {cure} or, for evenly spaced rows, use {step_option(usual)}"
    raise InputError(f"{table.place(row + 1)}: {fall}. {remedy}.")


def step_option(step: float) -> str:
    return option("columns", {"time": f"step:{step:.6g}"})


def overload_notes(table: Columns) -> list[str]:
    """Point out the numbers that an instrument writes in place of a reading."""
    return [
        f"{table.place(row)}: {name} is {values[row]:g}, an instrument's mark for an overload. "
        "Leave such a measurement empty."
        for name, values in table.columns.items()
        if name != TIME and (row := _first(np.isin(values, _OVERLOADS))) is not None
    ]


def serial_date_notes(time: np.ndarray) -> list[str]:
    """Point out times that look like a spreadsheet's dates, which count days since 1900."""
    if not 36_500 < time[0] < 55_000 or time[1] - time[0] > 0.1:
        return []
    steps = np.diff(time[:100])
    if np.allclose(steps, steps.round(6), rtol=0, atol=1e-9):  # round in their own unit
        return []
    return [f"the time starts at {time[0]:.10g}. If that is a date, rates are per day."]


def check_even_steps(table: Columns, dt: float | None) -> None:
    """A discrete system takes one step for each row, so the rows must be `dt` apart."""
    time = table.columns[TIME]
    steps = np.diff(time)
    usual = float(np.quantile(steps, 0.5, method="lower"))
    rounding = _rounding(steps, usual)
    if (row := _first(abs(steps - usual) > 1.001 * max(_JITTER * usual, rounding))) is not None:
        raise InputError(
            f"{table.place(row + 1)}: the time steps by {steps[row]:.6g}, but elsewhere by "
            f"{usual:.6g}: {table.time_at(row + 1)} follows {table.time_at(row)}. "
            "A discrete system needs evenly spaced rows: resample the log, read a range of it "
            f"or, if only the stamps are uneven, use {step_option(steps.mean())}."
        )
    if dt is not None and abs(steps.mean() - dt) > _RATE_ERROR * dt + rounding / len(steps):
        raise InputError(
            f"{table.place(1)}: the rows are {steps.mean():.6g} apart, but the system has "
            f"dt = {dt:.6g}. Resample the log, or give dt in the log's time unit."
        )


def _rounding(steps: np.ndarray, usual: float) -> float:
    """Return the last digit of times written as coarsely as 0.003, 0.007, 0.010; else 0."""
    digit = 10.0 ** math.floor(math.log10(usual / 2.9))
    return digit if np.allclose(steps / digit, np.round(steps / digit), atol=0.01) else 0.0


def _first(faults: np.ndarray) -> int | None:
    return int(faults.argmax()) if faults.any() else None
