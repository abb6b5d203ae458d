"""Structs in .mat files of either kind, numpy's files and Parquet."""

import io
import sys
import zipfile

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pyarrow import parquet
from scipy.io import savemat
from scipy.io.matlab import MatlabObject

import hopsym as hs
from hopsym import limits

T, U, Y = np.arange(5) / 2, np.array([0.0, 1, 1, 2, 2]), np.array([3.0, 4, 6, 7, 9])
RUN, OTHER = {"t": T, "u": U, "y": Y}, {"t": 3 * T, "u": -U, "y": -Y}
MATRIX, NONE = np.column_stack([T, U, Y]), np.empty(0)
PLANT = hs.hopfield(1)


class Structs(list):
    """A struct array."""


class Iddata(dict):
    """An object of one of MATLAB's older classes."""


def save_classic(path, variables):
    def converted(value):
        if isinstance(value, Iddata):
            return MatlabObject(converted(Structs([value])), "iddata")
        if isinstance(value, Structs):
            rows = [tuple(map(converted, item.values())) for item in value]
            return np.array(rows, [(key, object) for key in value[0]])
        if isinstance(value, list):
            return np.fromiter(map(converted, value), object)
        return {k: converted(v) for k, v in value.items()} if isinstance(value, dict) else value

    savemat(path, converted(variables), oned_as="column")


def save_hdf5(path, variables):
    """Follow the layout of MATLAB's save -v7.3."""

    def references(group, name, items):
        cells = group.file.require_group("#refs#")
        found = [[put(cells, str(len(cells)), item).ref] for item in items]
        return group.create_dataset(name, data=np.array(found, h5py.ref_dtype))

    def put(group, name, value):
        if isinstance(value, Structs):
            node, kind = group.create_group(name), "struct"
            for key in value[0]:
                references(node, key, [item[key] for item in value])
        elif isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for key, field in value.items():
                put(node, key, field)
        elif isinstance(value, list):
            node, kind = references(group, name, value), "cell"
        else:
            kind = "char" if isinstance(value, str) else "double"
            data = np.array([[*map(ord, value)]], "u2") if kind == "char" else np.c_[value]
            node = group.create_dataset(name, data=data.T if data.size else [0, 0])
            node.attrs.update({} if data.size else {"MATLAB_empty": 1})
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def iddata(*runs, instants=False, inputs=("u1",)):
    return Iddata(
        OutputData=[run["y"] for run in runs],
        OutputName=["y1"],
        InputData=[run["u"] for run in runs],
        InputName=list(inputs),
        Ts=[NONE if instants else run["t"][1] for run in runs],
        Tstart=[0.0 for _ in runs],
        SamplingInstants=[run["t"] if instants else NONE for run in runs],
    )


def recording(*signals, times=(T,)):
    axes = Structs({"Name": "", "Data": time} for time in times)
    keys = ("Name", "Path", "XIndex", "Data")
    return {"rec": {"X": axes, "Y": Structs(dict(zip(keys, s, strict=True)) for s in signals)}}


BLOCKS = recording(("Out1", "Root/Pump", 1, U), ("Out1", "Root/Tank", 1, Y))
TWO_INPUTS = iddata(RUN | {"u": np.c_[Y, U]}, inputs=["feed", "valve"])
STRUCTS = {
    "vectors": (RUN | {"note": "rig 3"}, "", {}),
    "paths": ({"b": OTHER, "a": {"run": RUN}}, "", {"u": "a.run.u", "y": "run.y"}),
    "a part": ({"val": OTHER, "est": RUN}, "@est", {}),
    "a part under a step": ({"est": {"u": U, "y": Y}, "val": OTHER, "Ts": 0.5}, "@est", {}),
    "a part under a time": ({"est": {"u": U, "y": Y}, "val": OTHER, "t": T}, "@est", {}),
    "a part under two steps": ({"a": {"b": {"u": U, "y": Y}, "Ts": 0.5}, "Ts": 9}, "@a.b", {}),
    "a horizon and a state": ({"u": U, "y": Y, "Ts": 0.5, "T": 10, "x0": 7}, "", {}),
    "limits of the same names": (RUN | {"most": {"u": 10, "y": 3}}, "", {}),
    "the nearer time": ({"t": 3 * T, "a": {"u": U, "y": Y, "Ts": 0.5}}, "", {}),
    "a step": ({"u": U, "y": Y, "Ts": 0.5}, "", {}),
    "a rate": ({"u": U, "y": Y, "fs": 2}, "", {}),
    "a step by name": ({"u": U, "y": Y, "h": 0.5, "Ts": 9}, "", {"time": "h"}),
    "tout": ({"u": U, "y": Y, "tout": T}, "", {}),
    "columns": ({"m": MATRIX, "k": np.eye(2)}, "", {"time": "m.1", "u": "m.2", "y": "m.3"}),
    "rows by position": ({"m": MATRIX.T}, "", {"time": "#1", "u": "#2", "y": "#3"}),
    "a cell of runs": ({"runs": [OTHER, RUN]}, "@runs.2", {}),
    "a struct for each sample": (
        {"s": Structs({"t": t, "u": u, "y": y} for t, u, y in MATRIX)},
        "",
        {},
    ),
    "stamps": (RUN | {"t": [f"10:00:0{t}" for t in T]}, "", {}),
    "iddata": ({"z": iddata(RUN)}, "", {}),
    "two iddata": ({"ze": iddata(RUN), "zv": iddata(OTHER)}, "", {"u": "ze.u", "y": "ze.y1"}),
    "one of two iddata": ({"ze": iddata(OTHER), "zv": iddata(RUN)}, "@zv", {}),
    "iddata's instants": ({"z": iddata(RUN, instants=True)}, "", {}),
    "iddata's experiments": ({"z": iddata(OTHER, RUN)}, "@z.2", {}),
    "iddata's channels": ({"z": TWO_INPUTS}, "", {"u": "valve"}),
    "named signals": (recording(("y", "", 1, Y), ("u", "", 1, U)), "", {}),
    "signals of one name": (BLOCKS, "", {"u": "Pump.Out1", "y": "Tank.Out1"}),
    "MATLAB's own paths": (BLOCKS, "", {"u": "rec.Y.1.Data", "y": "Y.2.Data", "time": "X.Data"}),
    "two rates": (recording(("u", "", 2, U), ("y", "", 2, Y), times=(3 * T, T)), "", {}),
}


def assert_expected(log):
    assert_array_equal(np.column_stack([log.time, log.values]), MATRIX)


@pytest.mark.parametrize("save", [save_classic, save_hdf5])
@pytest.mark.parametrize("case", STRUCTS)
def test_each_struct_gives_the_same_log(tmp_path, save, case):
    variables, part, columns = STRUCTS[case]
    save(tmp_path / "run.mat", variables)
    assert_expected(hs.read_log(f"{tmp_path}/run.mat{part}", PLANT, columns=columns))


@pytest.mark.parametrize(
    "variables",
    [
        {"a": {"t": T, "u": U}, "b": {"t": 3 * T, "y": Y}},
        {"a": {"Ts": 1, "u": U}, "b": {"Ts": 2, "y": Y}},
        {"a": {"t": T, "u": U}, "b": {"Ts": 2, "y": Y}},
        {"t": T, "u": U, "b": {"time": 3 * T, "y": Y}},
        recording(("u", "", 1, U), ("y", "", 2, Y), times=(T, 3 * T)),
    ],
)
def test_signals_of_different_clocks_are_not_paired(tmp_path, variables):
    save_classic(tmp_path / "run.mat", variables)
    with pytest.raises(hs.InputError, match=r"could each be time|The choices are a\.Ts and b\.Ts"):
        hs.read_log(tmp_path / "run.mat", PLANT)


def test_a_time_from_another_struct_gets_a_note(tmp_path):
    save_classic(path := tmp_path / "run.mat", {"a": {"u": U, "y": Y}, "b": {"t": T}})
    assert "the time is b.t" in hs.read_log(path, PLANT).notes[0]
    save_classic(path, {"a": RUN})
    assert hs.read_log(path, PLANT).notes == ()


@pytest.mark.parametrize("clock", [{"tout": T}, {"Ts": 0.5}])
def test_a_matrix_that_a_header_names_keeps_the_time_beside_it(tmp_path, clock):
    save_classic(path := tmp_path / "run.mat", {"yout": np.c_[U, Y]} | clock)
    assert_expected(hs.read_log(path, PLANT, header=["u", "y"]))


def test_an_error_points_to_the_part_whose_positions_count(tmp_path):
    save_classic(path := tmp_path / "my run.mat", {"a": OTHER, "b": {"t": T, "u": U}})
    with pytest.raises(hs.InputError) as error:
        hs.read_log(f"{path}@b", PLANT)
    assert f'`hopsym show "{path}@b"`' in str(error.value)


def test_parquets_nulls_are_missing_and_its_decimals_are_numbers(tmp_path):
    texts = pa.array([None, "0.3", None, "1.1", "2"])
    table = pa.table({"t": T, "u": U, "y": texts, "d": texts.cast(pa.decimal128(6, 2))})
    parquet.write_table(table, path := tmp_path / "run.parquet")
    for values in (hs.read_log(path, PLANT)["y"], hs.read_log(path)["d"]):
        assert_array_equal(values, [np.nan, 0.3, np.nan, 1.1, 2])


def test_version_73_reaches_into_no_other_file(tmp_path):
    save_hdf5(tmp_path / "other.mat", RUN)
    Y.tofile(tmp_path / "raw")
    save_hdf5(path := tmp_path / "run.mat", {"t": T})
    with h5py.File(path, "r+") as file:
        file["u"] = h5py.ExternalLink(tmp_path / "other.mat", "u")
        file.create_dataset("y", (5,), float, external=[(tmp_path / "raw", 0, 40)])
    assert hs.read_log(path).names == ()


def test_numpys_files_are_read(tmp_path):
    np.savez_compressed(tmp_path / "run.npz", u=U, y=Y, dt=0.5)
    np.save(tmp_path / "matrix.npy", MATRIX)
    np.save(tmp_path / "records.npy", pd.DataFrame(RUN).to_records(index=False))
    assert_expected(hs.read_log(tmp_path / "run.npz", PLANT))
    assert_expected(hs.read_log(tmp_path / "matrix.npy", PLANT, header=["t", "u", "y"]))
    assert_expected(hs.read_log(tmp_path / "records.npy", PLANT))


class Tripwire:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "run.npz", **RUN, settings=np.array([Tripwire()]))
    np.save(tmp_path / "run.npy", np.array([Tripwire()]))
    assert_expected(hs.read_log(tmp_path / "run.npz", PLANT))
    with pytest.raises(hs.InputError, match="unpickles nothing"):
        hs.read_log(tmp_path / "run.npy", PLANT)


STAMPS = pd.date_range("2024-03-05", periods=5, freq="500ms", tz="Europe/Berlin")


@pytest.mark.parametrize(
    "table",
    [
        pa.table(RUN | {"remark": list("abcde"), "lists": [[1], [], [2, 3], [4], None]}),
        pa.table(RUN | {"t": STAMPS.astype(str).tolist()}),
        pa.table({"t": T, "rig": [{"u": u, "y": y} for u, y in zip(U, Y, strict=True)]}),
        pa.Table.from_pandas(pd.DataFrame({"u": U, "y": Y}, index=STAMPS).convert_dtypes()),
    ],
)
def test_parquet_is_read(tmp_path, table):
    parquet.write_table(table, tmp_path / "run.parquet", row_group_size=2)
    assert_expected(hs.read_log(tmp_path / "run.parquet", PLANT))


def write(path, variables):
    if path.suffix == ".npz":
        np.savez_compressed(path, **variables)
    elif path.suffix == ".npy":
        np.save(path, np.column_stack([*variables.values()]))
    elif path.suffix == ".parquet":
        parquet.write_table(pa.table(variables), path)
    else:
        (save_hdf5 if path.stem == "new" else save_classic)(path, variables)
    return path


NAMES = ["a.npz", "a.npy", "a.parquet", "new.mat", "old.mat"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("limit", "most"), [("LOG_ROWS", 4), ("ARRAY_BYTES", 99), ("LOG_VARIABLES", 2)]
)
def test_the_limits_cover_each_format(tmp_path, monkeypatch, name, limit, most):
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(hs.InputError, match=f"more than the limit of {most}"):
        hs.read_log(write(tmp_path / name, RUN))


def test_a_declared_size_is_refused_before_it_is_allocated(tmp_path):
    header, shape = io.BytesIO(), (10**7, 10**7)
    np.lib.format.write_array_header_1_0(
        header, {"descr": "f8", "fortran_order": False, "shape": shape}
    )
    with zipfile.ZipFile(tmp_path / "run.npz", "w") as archive:
        archive.writestr("t.npy", header.getvalue())
    save_hdf5(tmp_path / "run.mat", {})
    with h5py.File(tmp_path / "run.mat", "r+") as file:
        file.create_dataset("t", shape, float, chunks=(10, 10))
    for name in ("run.npz", "run.mat"):
        with pytest.raises(hs.InputError, match="bytes of unpacked arrays"):
            hs.read_log(tmp_path / name)


@pytest.mark.parametrize("name", NAMES)
def test_a_cut_file_is_named(tmp_path, name):
    path = write(tmp_path / name, RUN)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(hs.InputError, match=f"{name}: this is not a readable"):
        hs.read_log(path)


@pytest.mark.parametrize(
    ("name", "module"), [("new.mat", "h5py"), ("a.parquet", "pyarrow.parquet")]
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module):
    path = write(tmp_path / name, RUN)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(hs.InputError, match=f"pip install {module.partition('.')[0]}$"):
        hs.read_log(path)
