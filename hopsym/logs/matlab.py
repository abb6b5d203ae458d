"""The variables of a .mat file, as dicts, lists and arrays."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any
from warnings import filterwarnings

import numpy as np
from scipy.io import matlab

from hopsym.logs.binary import Allowance, extra, readable
from hopsym.logs.trees import Closed

_OBJECT = "None"  # what scipy calls each of MATLAB's objects, with a warning from the second on
_CLOSED = Closed(
    "only MATLAB can open a table, a timeseries, a Dataset or another object of a newer class. "
    "Save their columns as vectors, or use writetable."
)


def load_mat(path: Path) -> dict[str, Any]:
    with path.open("rb") as stream, readable(".mat file", "In MATLAB, use save -v7."):
        if matlab.matfile_version(stream)[0] == 2:
            with extra("h5py", "matlab", "MATLAB 7.3").File(stream, "r") as file:
                return _from_hdf5(file, Allowance())
        return _plain(_load_classic(stream))


def _load_classic(stream: IO[bytes]) -> dict[str, Any]:
    try:
        allowance = Allowance()
        for _, shape, _ in matlab.whosmat(stream):
            allowance.spend(shape)
    except TypeError:  # whosmat cannot list a file that holds an object
        filterwarnings("ignore", f'Duplicate variable name "{_OBJECT}"', matlab.MatReadWarning)
    variables = matlab.loadmat(stream, squeeze_me=True, struct_as_record=False)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _plain(value: Any) -> Any:
    if isinstance(value, matlab.MatlabOpaque):
        return _CLOSED
    if isinstance(value, matlab.mat_struct):
        value = {name: getattr(value, name) for name in value._fieldnames}
    if isinstance(value, Mapping):
        return {name: _plain(field) for name, field in value.items()}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return _cell_array([_plain(item) for item in np.asarray(value).flat])
    return value if isinstance(value, np.ndarray | str | int | float) else None


def _cell_array(items: list[Any]) -> Any:
    """Make a vector of single values, such as stamps, and vectors of a struct for each sample."""
    if len(items) == 1:
        return items[0]
    if all(isinstance(item, str | int | float) for item in items):
        return np.array(items, object)
    if all(isinstance(item, dict) and item.keys() == items[0].keys() for item in items) and all(
        isinstance(field, str | int | float) for item in items for field in item.values()
    ):
        return {name: np.array([item[name] for item in items]) for name in items[0]}
    return items


def _from_hdf5(node: Any, allowance: Allowance) -> Any:
    """Version 7.3 has groups for structs, references for cells, and every array transposed."""
    import h5py

    kind = node.attrs.get("MATLAB_class")
    if node.attrs.get("MATLAB_object_decode") == 3:
        return _CLOSED
    if isinstance(node, h5py.Group):
        allowance.spend(())
        names = [n for n in node if isinstance(node.get(n, getlink=True), h5py.HardLink)]
        members = {n: node[n] for n in names if n[0] != "#" and "MATLAB_sparse" not in node.attrs}
        fields = {name: _from_hdf5(member, allowance) for name, member in members.items()}
        # In a struct array, each field has no class of its own, and refers to all its elements.
        if fields and all(
            _is_references(m) and "MATLAB_class" not in m.attrs for m in members.values()
        ):
            rows = zip(*fields.values(), strict=True)
            return _cell_array([dict(zip(fields, row, strict=True)) for row in rows])
        return fields
    if node.attrs.get("MATLAB_empty") or node.external or node.is_virtual:  # in other files
        return np.empty(0)
    allowance.spend(node.shape, node.dtype.itemsize)
    values = np.asarray(node[()])
    if _is_references(node):
        items = [_from_hdf5(node.file[reference], allowance) for reference in values.flat]
        return _cell_array(items) if kind else items
    values = values.T
    if kind in (b"char", "char"):
        lines = [
            row.astype("<u2").tobytes().decode("utf-16-le", "replace")
            for row in np.atleast_2d(values)
        ]
        return _cell_array(lines)
    return values.item() if values.size == 1 and not values.dtype.names else values.squeeze()


def _is_references(node: Any) -> bool:
    return "ref" in (getattr(getattr(node, "dtype", None), "metadata", None) or ())
