"""Nested structs and matrices, as columns under dotted paths."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hopsym import limits
from hopsym.errors import InputError, quoted, suggestion
from hopsym.logs.arrays import Column, matrix_columns, read_columns
from hopsym.logs.cells import Columns
from hopsym.logs.clocks import is_clock
from hopsym.logs.headings import TIME, Request

_DATA = ("values", "Data", "data")
_LABELS = ("label", "Name", "name")


class Closed(str):
    """Stands for a variable that cannot be opened, and says why."""


def read_tree(tree: Mapping[str, Any], request: Request) -> Columns:
    """Read dicts, lists and arrays. A single matrix may be named by `header`."""
    request, columns = replace(request, is_nested=True), []
    for column in _children("", tree, True):
        columns.append(column)
        limits.check_limit(len(columns), limits.LOG_VARIABLES, "variables and columns")
    closed = list(dict.fromkeys(c.values for c in columns if isinstance(c.values, Closed)))
    columns = [column for column in columns if not isinstance(column.values, Closed)]
    if request.part:
        columns = _part(columns, request)
    matrices = [c.values for c in columns if c.is_listed and np.ndim(c.values) == 2]
    if request.header is not None and len(matrices) == 1:
        rows, width = matrices[0].shape
        by_rows = rows == len(request.header) != width  # as Simulink's To File block writes
        named = matrix_columns(matrices[0].T if by_rows else matrices[0], request.header)
        is_timed = TIME in request.matches(request.header)
        columns = named + [c for c in columns if not is_timed and is_clock(c.heading, request)]
    else:
        columns = [
            c._replace(is_listed=c.is_listed and np.ndim(c.values) == 1 < np.size(c.values))
            for c in columns
        ]
        columns.sort(key=lambda column: not column.is_listed)  # positions count what is listed
    try:
        table = read_columns(columns, request)
    except InputError as error:
        raise InputError("\n".join([str(error), *closed])) from None
    return replace(table, notes=(*table.notes, *closed)) if request.is_survey else table


def _part(columns: list[Column], request: Request) -> list[Column]:
    """Keep one struct or matrix and, if it has no time or step, the nearest above it."""
    part = request.part
    inside = [column for column in columns if f"{column.heading}.".startswith(f"{part}.")]
    if not inside:
        parents = [c.heading.rpartition(".")[0] for c in columns if c.is_listed]
        hint = suggestion(part, list(filter(None, dict.fromkeys(parents))))
        raise InputError(f"there is no struct or matrix {quoted(part)}. {hint}")
    while part and not any(is_clock(c.heading, request) for c in inside if c.values is not None):
        part = part.rpartition(".")[0]
        above = (c for c in columns if c.heading.rpartition(".")[0] == part)
        inside += [c for c in above if np.ndim(c.values) == 0 or is_clock(c.heading, request)]
    return inside


def _walk(path: str, node: Any, is_listed: bool) -> Iterator[Column]:
    if isinstance(node, Mapping):
        yield from _children(f"{path}.", node, is_listed)
    elif isinstance(node, list):
        for k, item in enumerate(node, start=1):
            yield from _walk(f"{path}.{k}", item, is_listed)
    else:
        values = node.squeeze() if isinstance(node, np.ndarray) else node
        yield Column(path, values, is_listed)
        if np.ndim(values) == 2 and min(values.shape) <= limits.STATES:
            signals = values.T if len(values) >= len(values.T) else values
            yield from _walk(path, list(signals), is_listed)


def _children(prefix: str, struct: Mapping[str, Any], is_listed: bool) -> Iterator[Column]:
    """Where a struct names its signals, list them so. MATLAB's own paths still reach them."""
    if is_iddata := "OutputData" in struct and "InputData" in struct:
        yield from _experiments(prefix, struct)
    groups = {key: found for key, child in struct.items() if (found := _records(key, child))}
    yield from _recorded(prefix, dict(groups))
    for key, child in struct.items():
        if not (is_iddata and key in ("Ts", "Tstart")):
            yield from _walk(prefix + key, child, is_listed and not is_iddata and key not in groups)


def _items(node: Any) -> list[Any]:
    return node if isinstance(node, list) else [node]


def _first(record: Any, keys: tuple[str, ...], kind: Any) -> Any:
    found = (record.get(key) for key in keys) if isinstance(record, Mapping) else ()
    return next((value for value in found if isinstance(value, kind)), None)


def _records(key: str, node: Any) -> list[Mapping[str, Any]]:
    """Return a struct array that has a signal in each element, as Simulink and dSPACE save."""
    items = _items(node)
    is_named = isinstance(node, list) and all(_first(item, _LABELS, str) for item in items)
    has_data = all(_first(item, _DATA, np.ndarray) is not None for item in items)
    return items if has_data and (is_named or key in ("signals", "X", "Y")) else []


def _recorded(prefix: str, groups: dict[str, list[Mapping[str, Any]]]) -> Iterator[Column]:
    axes = groups.pop("X", []) if "Y" in groups else []  # one for each rate of sampling
    bases = {k + 1: f"{prefix}X{k + 1}." if axes[1:] else prefix for k in range(len(axes))}
    for base, axis in zip(bases.values(), axes, strict=True):
        yield from _walk(f"{base}time", _first(axis, _DATA, np.ndarray), True)
    for key, records in groups.items():
        labels = [(_first(record, _LABELS, str) or "").strip("<>") for record in records]
        variable = prefix[:-1].rpartition(".")[2] if key == "signals" and prefix else key
        for k, (record, label) in enumerate(zip(records, labels, strict=True), start=1):
            if labels.count(label) > 1 and (block := _first(record, ("Path",), str)):
                label = f"{block.replace('/', '.')}.{label}"  # every block has an Out1
            name = label or (f"{variable}{k}" if records[1:] else variable)
            base = bases.get(_first(record, ("XIndex",), int | float), prefix)
            yield from _walk(base + name, _first(record, _DATA, np.ndarray), True)


def _experiments(prefix: str, iddata: Mapping[str, Any]) -> Iterator[Column]:
    """Give each experiment its u and y, the same by their channels' names, and its time."""
    count = len(_items(iddata["OutputData"]))
    for k in range(count):
        base = f"{prefix}{k + 1}." if count > 1 else prefix
        own = {key: _nth(value, k, count) for key, value in iddata.items()}
        for letter, side in (("u", "Input"), ("y", "Output")):
            data, given = own[f"{side}Data"], iddata.get(f"{side}Name", [])
            names = [
                n
                for n in (given if np.iterable(given) and not isinstance(given, str) else [given])
                if isinstance(n, str)
            ]
            channels = list(np.atleast_2d(data.T)) if isinstance(data, np.ndarray) else []
            is_named = len(names) == len(channels) and all(names)
            if is_named:
                yield from _children(base, dict(zip(names, channels, strict=True)), True)
            yield from _walk(base + letter, data, not is_named)
        instants = own.get("SamplingInstants")
        if isinstance(instants, np.ndarray) and instants.size:
            yield from _walk(f"{base}time", instants, True)
        for key in ("Ts", "Tstart"):
            yield from _walk(base + key, own.get(key), False)


def _nth(value: Any, k: int, count: int) -> Any:
    is_cell = isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object)
    return value[k] if is_cell and len(value) == count else value
