"""Logs that are already arrays: mappings, data frames and matrices."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hopsym import limits
from hopsym.errors import InputError, counted, listing, option, quoted
from hopsym.logs.cells import Columns, to_table
from hopsym.logs.clocks import own_clocks
from hopsym.logs.headings import TIME, Request
from hopsym.logs.stamps import is_stamp
from hopsym.logs.steps import Step, is_step, stated_step


class Column(NamedTuple):
    heading: str
    values: Any
    is_listed: bool = True
    """False for what is no signal, and for a second path to one."""


def read_arrays(source: Any, request: Request) -> Columns:
    return read_columns(_columns(source, request), request)


def _columns(source: Any, request: Request) -> list[Column]:
    if isinstance(source, Mapping):
        return [Column(str(name), values) for name, values in source.items()]
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        columns = [Column(str(name), values) for name, values in source.items()]
        if request.header is not None:
            columns = _named([column.values for column in columns], request.header)
        headings, index = [column.heading for column in columns], source.index
        if TIME in request.matches(headings) or not request.headings[TIME]:
            return columns
        is_time = index.dtype.kind in "mM"
        return [
            *columns,
            Column(request.headings[TIME][0] if is_time else str(index.name or ""), index),
        ]
    if names := getattr(source, "columns", None) or _field_names(source):
        return [Column(name, source[name]) for name in names]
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
    return list(map(Column, header, columns))


class _Arrays(list[Column]):
    def vector(self, column: int) -> np.ndarray:
        """Return a column's samples, or none if it is ragged, a matrix or a single value."""
        try:
            values = _array(*self[column][:2])
        except InputError:
            return np.empty(0)
        return values.reshape(-1) if 1 < values.size in values.shape else np.empty(0)

    def is_numeric(self, column: int) -> bool:
        values = self.vector(column)
        return self[column].is_listed and values.size > 0 and values.dtype.kind in "biuf"

    def is_stamps(self, column: int) -> bool:
        values = self.vector(column)
        return values.size > 0 and (values.dtype.kind in "mM" or is_stamp(values[0]))

    def are_alike(self, column: int, other: int) -> bool:
        a, b = self.vector(column), self.vector(other)
        is_plain = all(v.dtype != object or all(map(np.isscalar, v)) for v in (a, b))
        return a.size > 0 and is_plain and np.array_equal(a, b, a.dtype.kind == b.dtype.kind == "f")

    def keeps_time(self, time: int, other: int) -> bool:
        """Say whether the `other` column, a time or a step, agrees with the `time`."""
        if other in self.scalars and self.is_numeric(time):
            step = stated_step([(self[other].heading, self.scalars[other])])
            return not step or np.allclose(np.diff(self.vector(time)), step.size, 0.01, 0)
        return other == time or self.are_alike(time, other)

    @cached_property
    def scalars(self) -> dict[int, float]:
        values = {j: np.asarray(c.values) for j, c in enumerate(self) if _is_single(c.values)}
        return {j: float(v.item()) for j, v in values.items() if v.dtype.kind in "iuf"}


def _is_single(values: Any) -> bool:
    return isinstance(values, int | float) or (
        isinstance(values, np.ndarray | np.number) and values.size == 1
    )


def read_columns(columns: Sequence[Column], request: Request) -> Columns:
    arrays, all_headings = _Arrays(columns), [column.heading.strip() for column in columns]
    single = _settings(arrays, all_headings, request)
    headings = ["" if j in single else heading for j, heading in enumerate(all_headings)]
    headings, clocks = own_clocks(headings, request)
    settings = [all_headings[j] if j in single else h for j, h in enumerate(headings)]
    step, asked = _step(arrays, settings, request)
    found, notes = asked.locate(headings, arrays)
    located = {name: copies[0] for name, copies in found.items()}
    for own in filter(None, clocks if TIME in located and not request.is_survey else ()):
        if not any(arrays.keeps_time(located[TIME], j) for j in own):
            raise InputError(request.rivalry(TIME, [located[TIME], own[0]], headings))
    struct = headings[located[TIME]].rpartition(".")[0] if clocks and TIME in located else ""
    if struct and sum(headings[j].startswith(f"{struct}.") for j in located.values()) == 1:
        notes.append(f"the time is {headings[located[TIME]]}, which is in another struct.")
    vectors = {name: _vector(columns[j], request) for name, j in located.items()}
    if TIME in vectors and not request.is_survey:
        unasked = [name for name in vectors if name not in request.headings]
        if others := [name for name in unasked if len(vectors[name]) != len(vectors[TIME])]:
            notes.append(f"left out for a length other than the time's: {listing(others)}.")
            vectors = {name: vector for name, vector in vectors.items() if name not in others}
    if len({len(vector) for vector in vectors.values()}) > 1 and not request.is_survey:
        lengths = (f"{headings[located[name]]} has {len(v):,}" for name, v in vectors.items())
        raise InputError(
            f"the columns differ in length: {listing(lengths, most=20)} samples. "
            f"Choose signals of one experiment.{request.pointer}"
        )

    numbers = {name: v.astype(float) for name, v in vectors.items() if v.dtype.kind in "biuf"}
    cells = {name: v for name, v in vectors.items() if name not in numbers}
    stamps = cells.pop(TIME) if TIME in cells and cells[TIME].dtype.kind in "mM" else None
    if stamps is not None:
        numbers[TIME] = (stamps - stamps[:1]) / np.timedelta64(1, "s")
    listed = {name: list(map(_cell, vector)) for name, vector in cells.items()}
    table = to_table(listed, lambda row: f"index {row}", is_survey=request.is_survey)
    converted = numbers | table.columns
    return Columns(
        {name: converted[name] for name in vectors if name in converted},
        table.place,
        (*notes, *table.notes),
        table.stamps if stamps is None else stamps,
        None if TIME in located else step,
        [h for h, column in zip(all_headings, columns, strict=True) if column.is_listed],
        found,
    )


def _settings(arrays: _Arrays, headings: Sequence[str], request: Request) -> set[int]:
    """Find the single numbers, such as a horizon T or a limit on u, that are not to be columns.

    One that is all there is of a signal stays, so that the error is about its shape.
    """
    single = {j for j in arrays.scalars if not is_step(headings[j])}
    others = request.matches(["" if j in single else h for j, h in enumerate(headings)])
    found = request.matches(headings)
    return single - {found[name][0] for name in found.keys() - {TIME, *others}}


def _step(
    arrays: _Arrays, headings: Sequence[str], request: Request
) -> tuple[Step | None, Request]:
    """Find the step among the single numbers, and say what remains to be asked of the columns."""
    scalars, times = arrays.scalars, request.matches(headings).get(TIME, [])
    settings = [(headings[j], value) for j, value in scalars.items()]
    if request.is_time_named and len(times) == 1 and times[0] in scalars:
        step = stated_step(settings, headings[times[0]])
        return step, request.untimed() if step else request
    step = stated_step(settings)
    return step, request.with_step() if step else request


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


def _vector(column: Column, request: Request) -> np.ndarray:
    array = _array(column.heading, column.values)
    if array.size not in array.shape:
        remedy = "Give each signal as one vector."
        if request.is_nested and array.ndim == 2:
            remedy = (
                f"Choose one of its columns, such as {column.heading}.1, with {option('columns')}."
            )
        raise InputError(f"{quoted(column.heading)} has the shape {array.shape}. {remedy}")
    limits.check_limit(array.size, limits.LOG_ROWS, "rows")
    return array.reshape(-1)
