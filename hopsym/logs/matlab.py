"""Logs in .mat files, as MATLAB and Simulink save them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from warnings import filterwarnings

import numpy as np
from scipy.io.matlab import MatReadWarning, loadmat, whosmat

from hopsym import limits
from hopsym.errors import InputError
from hopsym.logs.arrays import Column, matrix_columns, read_columns
from hopsym.logs.cells import Columns
from hopsym.logs.headings import Request

_OBJECT = "None"  # what scipy calls each of MATLAB's objects, with a warning from the second on


def read_mat(path: Path, request: Request) -> Columns:
    """Read vectors and the fields of structs by their names, or one matrix by `header`."""
    variables = _load(path)
    columns: list[Column] = []
    for name, values in _fields(variables):  # each Simulink block saves the time again
        if not any(name == other and _is_same_signal(values, seen) for other, seen in columns):
            columns.append((name, values))
    matrices = [values for _, values in columns if getattr(values, "ndim", 0) == 2]
    if request.header is not None and len(matrices) == 1:
        rows, width = matrices[0].shape
        by_rows = rows == len(request.header) != width  # as Simulink's To File block writes
        columns = matrix_columns(matrices[0].T if by_rows else matrices[0], request.header)
    try:
        return read_columns(columns, request)
    except InputError as error:
        if _OBJECT not in variables:
            raise
        raise InputError(
            f"{error}\nonly MATLAB can open a table, timeseries or Dataset. "
            "Save their columns as vectors, or use writetable."
        ) from None


def _is_same_signal(first: Any, second: Any) -> bool:
    if not (_is_signal(first) and _is_signal(second)):
        return False
    return np.array_equal(first, second, equal_nan=first.dtype.kind == second.dtype.kind == "f")


def _is_signal(values: Any) -> bool:
    """Tell numbers and stamps from cells that hold arrays or structs, which `==` cannot compare."""
    return isinstance(values, np.ndarray) and (
        values.dtype != object or all(isinstance(cell, str) for cell in values.flat)
    )


def _load(path: Path) -> dict[str, Any]:
    with path.open("rb") as stream:
        try:
            try:
                for _, shape, _ in whosmat(stream):
                    limits.check_limit(max(shape), limits.LOG_ROWS, "rows")
            except TypeError:  # whosmat cannot list a file that holds an object
                filterwarnings("ignore", f'Duplicate variable name "{_OBJECT}"', MatReadWarning)
            return loadmat(stream, simplify_cells=True)
        except InputError:
            raise
        except Exception as error:  # a damaged file raises half a dozen kinds
            raise InputError(
                f"this is not a readable .mat file ({error}). In MATLAB, use save -v7."
            ) from None


def _fields(struct: Mapping[str, Any]) -> Iterator[Column]:
    for name, value in struct.items():
        if isinstance(value, dict) and value.keys() >= {"time", "signals"}:
            yield from _simulink_signals(name, value)
        elif isinstance(value, dict):
            yield from _fields(value)
        elif not name.startswith("__") and name != _OBJECT:
            yield name, value


def _simulink_signals(variable: str, struct: Mapping[str, Any]) -> Iterator[Column]:
    """Name the signals of a Structure With Time by their labels, or else by the variable."""
    if np.size(struct["time"]):
        yield "time", struct["time"]
    signals = struct["signals"] if isinstance(struct["signals"], list) else [struct["signals"]]
    for k, signal in enumerate(signals, start=1):
        if isinstance(signal, dict) and "values" in signal:
            label = signal.get("label")
            if not isinstance(label, str):
                label = f"{variable}{k}" if signals[1:] else variable
            yield label.strip("<>"), signal["values"]
        else:  # not Simulink's after all
            yield from _fields({"signals": signal})
