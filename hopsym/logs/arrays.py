"""Logs that are already arrays: mappings, data frames and matrices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hopsym import limits
from hopsym.errors import InputError, counted, listing, option, quoted
from hopsym.logs.cells import Columns, to_table
from hopsym.logs.headings import TIME, Request
from hopsym.logs.stamps import is_stamp

Column = tuple[str, Any]


def read_arrays(source: Any, request: Request) -> Columns:
    return read_columns(_columns(source, request), request)


def _columns(source: Any, request: Request) -> list[Column]:
    if isinstance(source, Mapping):
        return [(str(name), values) for name, values in source.items()]
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        columns = [(str(name), values) for name, values in source.items()]
        if request.header is not None:
            columns = _named([values for _, values in columns], request.header)
        headings, index = [name for name, _ in columns], source.index
        if TIME in request.matches(headings):
            return columns
        is_time = index.dtype.kind in "mM"
        return [*columns, (request.headings[TIME][0] if is_time else str(index.name or ""), index)]
    if names := getattr(source, "columns", None) or _field_names(source):
        return [(name, source[name]) for name in names]
    if not isinstance(source, np.ndarray | list | tuple):
        raise InputError(
            f"expected a path, a mapping of arrays or a data frame, not {type(source).__name__}."
        )
    return matrix_columns(_array("it", source), request.header)


def _field_names(source: Any) -> tuple[str, ...] | None:
    return source.dtype.names if isinstance(source, np.ndarray) else None


def matrix_columns(matrix: np.ndarray, header: Sequence[str] | None) -> list[Column]:
    if header is None:
        raise InputError("an array has no names. Name its columns with header=, or pass a dict.")
    if matrix.ndim != 2:
        raise InputError(f"expected a (samples, signals) array, but its shape is {matrix.shape}.")
    if matrix.shape[0] == len(header) != matrix.shape[1]:
        raise InputError(
            f"its shape is {matrix.shape}, so it looks transposed. Arrays are (samples, signals)."
        )
    return _named(matrix.T, header)


def _named(columns: Any, header: Sequence[str]) -> list[Column]:
    if len(columns) != len(header):
        raise InputError(
            f"it has {counted(len(columns), 'column')}, but {option('header')} names {len(header)}."
        )
    return list(zip(header, columns, strict=True))


def read_columns(columns: Sequence[Column], request: Request) -> Columns:
    def is_numeric(column: int) -> bool:
        try:
            values = _array(*columns[column])
        except InputError:  # ragged, and nobody asked for it
            return False
        return values.dtype.kind in "biuf" and values.size > 1 and values.size in values.shape

    headings = [heading.strip() for heading, _ in columns]
    located = request.locate(headings, is_numeric)
    vectors = {name: _vector(*columns[column]) for name, column in located.items()}
    if len({len(vector) for vector in vectors.values()}) > 1:
        lengths = (f"{columns[located[name]][0]} has {len(v):,}" for name, v in vectors.items())
        raise InputError(f"the columns differ in length: {listing(lengths, most=20)} samples.")

    numbers = {name: v.astype(float) for name, v in vectors.items() if v.dtype.kind in "biuf"}
    if TIME in vectors and vectors[TIME].dtype.kind in "mM":
        numbers[TIME] = (vectors[TIME] - vectors[TIME][:1]) / np.timedelta64(1, "s")
    cells = {name: list(map(_cell, v)) for name, v in vectors.items() if name not in numbers}
    table = to_table(cells, lambda row: f"index {row}")
    converted = numbers | table.columns
    notes = (*request.notes(headings, located), *table.notes)
    return Columns({name: converted[name] for name in vectors}, table.place, notes)


def _cell(item: Any) -> Any:
    is_value = isinstance(item, int | float) or is_stamp(item)
    return item if is_value else str(item).strip()


def _array(heading: str, values: Any) -> np.ndarray:
    if hasattr(values, "filled"):  # masked
        return values.astype(float).filled(np.nan)
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{heading} has rows of different lengths.") from None


def _vector(heading: str, values: Any) -> np.ndarray:
    array = _array(heading, values)
    if array.size not in array.shape:
        raise InputError(
            f"{quoted(heading)} has the shape {array.shape}. Give each signal as one vector."
        )
    limits.check_limit(array.size, limits.LOG_ROWS, "rows")
    return array.reshape(-1)
