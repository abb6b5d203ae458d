"""numpy's and Parquet files, and what the readers of all binary files share."""

import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from hopsym import limits
from hopsym.errors import InputError, quoted
from hopsym.logs.trees import Closed


@dataclass
class Allowance:
    """Holds each array's declared size against the limits, before it is unpacked."""

    arrays: int = 0
    size: int = 0

    def spend(self, shape: Sequence[int], itemsize: int = 8) -> None:
        self.arrays += 1
        self.size += math.prod(shape) * itemsize
        limits.check_limit(max(shape, default=1), limits.LOG_ROWS, "rows")
        limits.check_limit(self.size, limits.ARRAY_BYTES, "bytes of unpacked arrays")
        limits.check_limit(self.arrays, limits.LOG_VARIABLES, "variables and columns")


@contextmanager
def readable(kind: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged file raises half a dozen kinds
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"this is not a readable {kind} ({cause}). {remedy}") from None


def extra(module: str, name: str, kind: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise InputError(
            f"{kind} files need {package}, which the extra hopsym[{name}] brings. "
            f"Install it with: pip install {package}"
        ) from None


def load_numpy(path: Path) -> dict[str, Any]:
    allowance = Allowance()
    with path.open("rb") as stream, readable("numpy file", "Write it with np.save or np.savez."):
        if path.suffix.lower() == ".npy":
            array = _array("data", stream, allowance)
            return array if isinstance(array, dict) else {"data": array}
        with zipfile.ZipFile(stream) as archive:
            members = {name[:-4]: name for name in archive.namelist() if name.endswith(".npy")}
            return {
                key: _array(key, archive.open(name), allowance) for key, name in members.items()
            }


def _array(name: str, stream: IO[bytes], allowance: Allowance) -> Any:
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        return Closed(
            f"{quoted(name)} holds Python objects, and hopsym unpickles nothing. "
            "Save plain arrays, as in np.savez(file, t=t, u=u, y=y)."
        )
    allowance.spend(shape, dtype.itemsize)
    stream.seek(0)
    array = npy.read_array(stream, allow_pickle=False)
    return {field: array[field] for field in dtype.names} if dtype.names else array


def load_parquet(path: Path) -> dict[str, Any]:
    parquet = extra("pyarrow.parquet", "parquet", "Parquet")
    with path.open("rb") as stream, readable("Parquet file", "Write it again, or as CSV."):
        about = parquet.read_metadata(stream)
        allowance = Allowance()
        allowance.spend((about.num_rows,), 0)
        for group in map(about.row_group, range(about.num_row_groups)):
            chunks = map(group.column, range(group.num_columns))
            allowance.spend(
                (), sum(max(8 * c.num_values, c.total_uncompressed_size) for c in chunks)
            )
        # As a dictionary, a long text that fills a column is held once.
        texts = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
        table = parquet.ParquetFile(stream, metadata=about, read_dictionary=texts).read().flatten()
        return dict(zip(table.column_names, map(_parquet_values, table.columns), strict=True))


def _parquet_values(column: Any) -> np.ndarray:
    if str(column.type).startswith("decimal"):
        column = column.cast("string").cast("float64")  # the direct cast is off in the last digit
    values: np.ndarray = column.to_numpy()
    # In a dictionary of texts, pyarrow would fill each null with another row's text.
    if values.dtype == object:
        values[column.is_null().to_numpy()] = None
    return values
