"""From a file or arrays to the log that a system needs."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from hopsym.errors import InputError, located, option, quoted, suggestion
from hopsym.files import FilePath, accessing
from hopsym.logs.arrays import read_arrays
from hopsym.logs.cells import Columns
from hopsym.logs.checks import check_even_steps, check_values, overload_notes, serial_date_notes
from hopsym.logs.headings import TIME, TIME_HEADINGS, Request
from hopsym.logs.log import Log
from hopsym.logs.repeats import merge_repeats
from hopsym.model.system import System, check_system
from hopsym.results.docstrings import documented
from hopsym.symbolic.numbers import exact

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class DataFrame(Protocol):
    """A table of pandas or polars, neither of which hopsym imports."""

    @property
    def columns(self) -> Collection[Any]: ...


LogLike = FilePath | Log | Mapping[str, Collection[Any]] | DataFrame | np.ndarray

LOG_HELP = """
columns : dict of str to str, optional
    The log's heading for a signal, or for "time", where that is not its name.
header : list of str, optional
    A name for every column, in order, of a log that has no headings.
"""


@documented(reading=LOG_HELP)
def read_log(
    source: LogLike | Sequence[Sequence[float]],
    system: System | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    header: Sequence[str] | None = None,
    measured_optional: bool = False,
) -> Log:
    """Read one logged experiment.

    Parameters
    ----------
    source : path, dict of arrays, data frame, array or Log
        A file is text, a workbook or a .mat file. An array needs `header`.
    system : System, optional
        With one, the log has its inputs and then its measured signals, under the spec's names.
        Without one, it has every numeric column.
    $reading
    measured_optional : bool, default False
        Whether a measured signal that the source lacks is all NaN, rather than an error.

    Returns
    -------
    Log

    Examples
    --------
    >>> import hopsym as hs
    >>> data = {"Time [s]": [0, 0.5], "U": [1, 2], "level": [3, None], "spare": [0, 0]}
    >>> log = hs.read_log(data, hs.hopfield(1), columns={"y": "level"})
    >>> log.names, log.time, log["y"]
    (('u', 'y'), array([0. , 0.5]), array([ 3., nan]))
    """
    if system is not None:
        check_system(system)
    return _read(source, "the log", system, columns or {}, header, measured_optional)


def read_logs(
    sources: Any,
    system: System | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    header: Sequence[str] | None = None,
    measured_optional: bool = False,
) -> list[Log]:
    """Read one source, or a list of them, as `read_log` does."""
    if not isinstance(sources, list | tuple):
        sources = [sources]
    if not sources:
        raise InputError("The list of logs is empty.")
    labels = [f"log {i + 1}" for i in range(len(sources))] if sources[1:] else ["the log"]
    return [
        _read(source, label, system, columns or {}, header, measured_optional)
        for source, label in zip(sources, labels, strict=True)
    ]


def _read(
    source: Any,
    label: str,
    system: System | None,
    columns: Mapping[str, str],
    header: Sequence[str] | None,
    measured_optional: bool,
) -> Log:
    clock = system.clock.name if system and system.clock else None
    logged = [name for name in system.logged_names if name != clock] if system else []
    inputs = [u.name for u in system.inputs if u.name != clock] if system else []
    measured = logged[len(inputs) :]
    optional = measured if measured_optional else []
    request = _request(system, logged, optional, columns, header)
    earlier_notes: tuple[str, ...] = ()
    if isinstance(source, Log):
        label, earlier_notes = source.source, source.notes
        source = _as_arrays(source, request)
    if isinstance(source, str | os.PathLike):
        label = os.fspath(source)

    with accessing(label), located(label):
        table = _table(source, request)
        check_values(table, inputs)
        hold = system.sampling.hold if system and not system.dt else "zero-order"
        table = merge_repeats(table, inputs if system else None, hold)
        time = _time(table, system)
        names = system.logged_names if system else [n for n in table.columns if n != TIME]
        values = np.full((len(time), len(names)), np.nan)
        notes = [*table.notes, *overload_notes(table), *serial_date_notes(time)]
        for j, name in enumerate(names):
            if name == clock:
                values[:, j] = time
            elif name in table.columns:
                values[:, j] = table.columns[name]
            else:
                notes.append(f"there is no column for {name}, so it counts as not measured.")
            if name in measured and not measured_optional and np.isnan(values[:, j]).all():
                raise InputError(f"the column for {name} is empty.")
    all_notes = (*earlier_notes, *(f"{label}: {note}" for note in notes))
    return Log(tuple(names), time, values, label, all_notes, mapped=system is not None)


def _request(
    system: System | None,
    names: Sequence[str],
    optional: Sequence[str],
    columns: Mapping[str, str],
    header: Sequence[str] | None,
) -> Request:
    if isinstance(header, str):
        raise InputError(f"header is a list of names, not the text {quoted(header)}.")
    headings = {name: name for name in names} | dict(system.sampling.columns if system else ())
    time = system.sampling.time if system else None
    for name, heading in columns.items():
        if name in TIME_HEADINGS and name not in names:
            time = heading
        elif name in names or system is None:
            headings[name] = heading
        else:
            hint = suggestion(name, [*names, "time"])
            raise InputError(
                f"{option('columns')}: {quoted(name)} is not an input or measured. {hint}"
            )
    usual = tuple(heading for heading in TIME_HEADINGS if heading not in headings.values())
    has_step = system is not None and _step(system) is not None
    return Request(
        headings={TIME: (time,) if time else usual or ("time",)}
        | {name: (heading,) for name, heading in headings.items()},
        # A heading that was asked for by name is not quietly done without.
        optional=frozenset({*optional} - {*columns} | ({TIME} if has_step and not time else set())),
        every_column=system is None,
        header=header,
        # Where the spec expects logs without times, T is more likely a temperature.
        case_sensitive=frozenset(["t"] if system and system.sampling.sample_time else []),
    )


def _as_arrays(log: Log, request: Request) -> dict[str, np.ndarray]:
    """Put a log's signals under the headings asked for, since it may have been read before."""
    renamed = {
        name: heading
        for name, (heading, *_) in request.headings.items()
        if name in log.names and (log.mapped or heading not in log.names)
    }
    arrays = {name: log[name] for name in log.names if name not in renamed}
    arrays |= {heading: log[name] for name, heading in renamed.items()}
    return arrays | {request.headings[TIME][0]: log.time}


def _table(source: Any, request: Request) -> Columns:
    if not isinstance(source, str | os.PathLike):
        return read_arrays(source, request)
    path = Path(source)
    if path.suffix.lower() == ".mat":
        from hopsym.logs.matlab import read_mat

        return read_mat(path, request)
    if path.suffix.lower() in _WORKBOOKS:
        from hopsym.logs.sheets import read_workbook

        return read_workbook(path, request)
    from hopsym.logs.text import read_text

    return read_text(path, request)


def _time(table: Columns, system: System | None) -> np.ndarray:
    if TIME in table.columns:
        if system is not None and system.dt:
            check_even_steps(table, _set_dt(system))
        return np.array(table.columns[TIME])
    if not table.columns:
        raise InputError("it has none of the system's signals, and no time column.")
    assert system is not None
    step, dt = _step(system), _set_dt(system)
    assert step is not None
    if dt is not None and not np.isclose(step, dt, rtol=0.01, atol=0):
        raise InputError(f"sample_time is {step:.6g}, but the system has dt = {dt:.6g}.")
    # 3 * 1 / 10 is the 0.3 that a time column would hold, and 3 * 0.1 is not.
    ratio = exact(step)
    rows = np.arange(len(next(iter(table.columns.values()))), dtype=float)
    return rows * ratio.p / ratio.q if max(ratio.p, ratio.q) < 10**9 else rows * step


def _step(system: System) -> float | None:
    """Return the time between the rows of a log that has no time column."""
    step = system.sampling.sample_time or system.dt
    return float(step) if step else system.training.sample_time if system.training else None


def _set_dt(system: System) -> float | None:
    """Return a discrete system's step, unless it is for a fit to take from the log."""
    network = system.network
    is_open = network is not None and network.period is None
    return float(system.dt) if system.dt and not is_open else None
