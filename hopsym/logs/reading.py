"""From a file or arrays to the log that a system needs."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from hopsym.errors import InputError, located, option, quoted, suggestion
from hopsym.files import FilePath, accessing
from hopsym.logs.arrays import read_arrays
from hopsym.logs.binary import load_numpy, load_parquet
from hopsym.logs.cells import Columns
from hopsym.logs.checks import (
    check_even_steps,
    check_order,
    check_values,
    overload_notes,
    serial_date_notes,
    step_option,
)
from hopsym.logs.headings import TIME, TIME_HEADINGS, Request
from hopsym.logs.log import Log
from hopsym.logs.parts import LogName, rows_in, split_name
from hopsym.logs.repeats import merge_repeats
from hopsym.logs.timing import set_dt, timed, usual_step
from hopsym.logs.trees import read_tree
from hopsym.model.system import System, check_system
from hopsym.results.docstrings import documented

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
STEP = "step:"


class DataFrame(Protocol):
    """A table of pandas or polars, neither of which hopsym imports."""

    @property
    def columns(self) -> Collection[Any]: ...


LogLike = FilePath | Log | Mapping[str, Collection[Any]] | DataFrame | np.ndarray

LOG_HELP = """
columns : dict of str to str, optional
    The log's heading, dotted path or position, such as "#2", for a signal or for "time", where
    that is not its name. For "time", "step:0.1" sets the rows that far apart.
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
        A file is text, a workbook, .mat, .npy, .npz or Parquet. An array needs `header`.
        "run.csv@10:600" is a range of time, and "runs.mat@est" one struct or sheet.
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
    request, step = request_for(system, logged, optional, columns, header)
    earlier_notes: tuple[str, ...] = ()
    if isinstance(source, Log):
        label, earlier_notes = source.source, source.notes
        source, request = _as_arrays(source, request)
    named = None
    if isinstance(source, str | os.PathLike):
        label, named = os.fspath(source), split_name(source)

    with accessing(label), located(label):
        table = read_file(named, request) if named else read_arrays(source, request)
        table = timed(table, step, system)
        rows = slice(0, None)
        if named and named.span:
            table = table.take(rows := rows_in(named.span, table.columns[TIME]))
        check_values(table, inputs)
        check_order(table, named.uncut if named else "", rows.start)
        hold = system.sampling.hold if system and not system.dt else "zero-order"
        table = merge_repeats(table, inputs if system else None, hold)
        if system is not None and system.dt:
            check_even_steps(table, set_dt(system))
        time = np.array(table.columns[TIME])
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


def request_for(
    system: System | None,
    names: Sequence[str],
    optional: Sequence[str],
    columns: Mapping[str, str],
    header: Sequence[str] | None,
) -> tuple[Request, float | None]:
    """Return what to ask of the source, and the step that is given in place of a time column."""
    if isinstance(header, str):
        raise InputError(f"header is a list of names, not the text {quoted(header)}.")
    headings = {name: name for name in names} | dict(system.sampling.columns if system else ())
    time = system.sampling.time if system else None
    for name, heading in columns.items():
        heading = str(heading)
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
    has_step = usual_step(system) is not None
    request = Request(
        headings={TIME: (time,) if time else usual or ("time",)}
        | {name: (heading,) for name, heading in headings.items()},
        # A heading that was asked for by name is not quietly done without.
        optional=frozenset({*optional} - {*columns} | ({TIME} if has_step and not time else set())),
        every_column=system is None,
        header=header,
        # Where the spec expects logs without times, T is more likely a temperature.
        case_sensitive=frozenset(["t"] if system and system.sampling.sample_time else []),
        is_time_named=bool(time),
        seeks_time=not (time or (system and (system.sampling.sample_time or set_dt(system)))),
    )
    if not (time and time.startswith(STEP)):
        return request, None
    with suppress(ValueError):
        if 0 < (step := float(time.removeprefix(STEP))) < np.inf:
            return request.untimed(), step
    raise InputError(
        f"{quoted(time)} is no step. Give a positive number, as in {step_option(0.1)}."
    )


def _as_arrays(log: Log, request: Request) -> tuple[dict[str, np.ndarray], Request]:
    """Ask for a log's own time, and for its signals by name where it has been read before."""
    headings = {
        name: (name,)
        if name in log.names and (log.mapped or choices[0] not in log.names)
        else choices
        for name, choices in request.headings.items()
        if name != TIME
    }
    if lost := [h for h, *_ in headings.values() if h[:1] == "#" and h not in log.names]:
        raise InputError(f"{log.source}: a Log has no column {lost[0]}. Pass the file itself.")
    arrays = {name: log[name] for name in log.names} | {TIME: log.time}
    return arrays, replace(request, headings=headings | {TIME: (TIME,)}, is_time_named=True)


def read_file(name: LogName, request: Request) -> Columns:
    path, request = Path(name.file), replace(request, file=name.file, part=name.part)
    suffix = path.suffix.lower()
    if suffix == ".mat":
        from hopsym.logs.matlab import load_mat  # scipy.io is slow to import

        return read_tree(load_mat(path), request)
    if suffix in (".npy", ".npz"):
        return read_tree(load_numpy(path), request)
    if suffix in (".parquet", ".pq"):
        return read_tree(load_parquet(path), request)
    if suffix in _WORKBOOKS:
        from hopsym.logs.sheets import read_workbook

        return read_workbook(path, request)
    if name.part:
        raise InputError(
            f"text has no part {quoted(name.part)}. Write a range of time as in {name.file}@10:600."
        )
    from hopsym.logs.text import read_text

    return read_text(path, request)
