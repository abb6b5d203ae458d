import datetime as dt
import struct

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat
from scipy.sparse import csc_array

import hopsym as hs
from hopsym import limits
from hopsym.logs.reading import read_logs

NAMES = ["t", "flow", "level"]
MATRIX = np.array([[0, 1.5, 2.125], [1, -2, np.nan], [2, 3, 4], [3, 0, 5]])
COLUMNS = dict(zip(NAMES, MATRIX.T, strict=True))
FRAME = pd.DataFrame(COLUMNS)
STAMPS = pd.date_range("2024-03-05", periods=4, freq="s")
ROWS = [[None if np.isnan(x) else x for x in row] for row in MATRIX.tolist()]


def assert_expected(log):
    assert log.names == ("flow", "level")
    assert_array_equal(np.column_stack([log.time, log.values]), MATRIX)


SOURCES = {
    "mapping": COLUMNS,
    "lists": COLUMNS | {"level": [2.125, None, 4, 5], "remark": "by rig 3"},
    "column vectors": {name: column[:, None] for name, column in COLUMNS.items()},
    "text": COLUMNS | {"flow": ["1,5", "-2", "3", "0"]},
    "masked": COLUMNS | {"level": np.ma.masked_equal([2.125, -999, 4, 5], -999)},
    "structured": FRAME.to_records(index=False),
    "frame": FRAME.assign(remark="ok"),
    "nullable": FRAME.convert_dtypes(),
    "named index": FRAME.set_index("t"),
    "index of stamps": FRAME.drop(columns="t").set_index(STAMPS),
    "zoned stamps": FRAME.assign(t=STAMPS.tz_localize("UTC")),
    "durations": FRAME.assign(t=STAMPS - STAMPS[0]),
    "log": hs.Log(("level", "flow"), MATRIX[:, 0], MATRIX[:, :0:-1]),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_arrays_of_each_kind_give_the_same_log(tank, kind):
    assert_expected(hs.read_log(SOURCES[kind], tank))


@pytest.mark.parametrize("matrix", [MATRIX, np.asfortranarray(MATRIX), pd.DataFrame(MATRIX)])
def test_header_names_the_columns_of_a_matrix(tank, matrix):
    log = hs.read_log(matrix, tank, header=NAMES)
    assert_expected(log)
    assert log.values.flags.c_contiguous and not np.shares_memory(log.time, matrix)


def test_a_log_that_was_read_reads_again_under_the_specs_names():
    system = hs.hopfield(1, time="clock", columns={"u": "y", "y": "u"})
    first = hs.read_log({"clock": [0, 1], "y": [1, 2], "u": [3, 4]}, system)
    assert_array_equal(first.values, [[1, 3], [2, 4]])
    assert_array_equal(hs.read_log(first, system).values, first.values)


def test_a_log_read_without_the_spec_is_still_mapped_by_it():
    system = hs.hopfield(1, columns={"u": "pump"})
    raw = hs.read_log({"t": [0, 1], "pump": [1, 2], "u": [7, 7], "y": [3, 4]})
    assert_array_equal(hs.read_log(raw, system).values, [[1, 3], [2, 4]])


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (MATRIX.T, {"header": NAMES}, "transposed"),
        (MATRIX, {}, "header="),
        (MATRIX, {"header": NAMES[:2]}, "3 columns, but `header` names 2"),
        (COLUMNS | {"level": [1, 2]}, {}, "flow has 4 and level has 2"),
        (COLUMNS | {"level": MATRIX}, {}, r"'level' has the shape \(4, 3\)"),
        (COLUMNS | {"level": 3.0}, {}, "'level' has the shape"),
        (COLUMNS | {"level": np.full(4, 1j)}, {}, "index 0: level is '1j', not a number"),
        (COLUMNS | {"flow": [1, np.nan, 1, 1]}, {}, "index 1: the input flow"),
        (COLUMNS | {"flow": np.broadcast_to(0.0, limits.LOG_ROWS + 1)}, {}, "limit"),
        (FRAME.drop(columns="t"), {}, "no column 'time' or 't'"),
        (3, {}, "not int"),
    ],
)
def test_bad_arrays_are_explained(tank, source, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.read_log(source, tank, **options)


def test_several_logs_are_told_apart(tank):
    assert [log.source for log in read_logs([COLUMNS, FRAME], tank)] == ["log 1", "log 2"]
    assert len(read_logs(COLUMNS, tank)) == 1
    with pytest.raises(hs.InputError, match="log 2: there is no column 'level'"):
        read_logs([COLUMNS, FRAME[["t", "flow"]]], tank)


def with_time(*signals):
    """Return Simulink's Structure With Time, from pairs of a label and values."""
    return {
        "time": COLUMNS["t"],
        "signals": np.array([*signals], [("label", "O"), ("values", "O")]),
    }


@pytest.mark.parametrize(
    ("variables", "header"),
    [
        (COLUMNS | {"note": "rig 3"}, None),
        ({"run": COLUMNS}, None),
        ({"data": MATRIX}, NAMES),
        ({"to_file": MATRIX.T}, NAMES),
        ({"scope": with_time(("level", COLUMNS["level"]), ("<flow>", COLUMNS["flow"]))}, None),
        ({name: with_time(("", COLUMNS[name])) for name in NAMES[1:]}, None),
    ],
)
def test_mat_files_are_read(tmp_path, tank, variables, header):
    savemat(tmp_path / "run.mat", variables, oned_as="column")
    assert_expected(hs.read_log(tmp_path / "run.mat", tank, header=header))


def cell_array(*cells):
    return np.fromiter(cells, object)


@pytest.mark.parametrize(
    "field",
    [
        cell_array(np.ones(2), np.ones(3)),
        cell_array(np.ones((2, 2)), np.ones((2, 3))),
        cell_array({"gain": np.ones(3)}, {"gain": np.ones(2)}),
        cell_array({"gain": 1}, np.ones(3)),
        cell_array("rig", "three"),
        csc_array(np.eye(3)),
    ],
)
def test_two_structs_may_share_the_name_of_any_field(tmp_path, tank, field):
    savemat(path := tmp_path / "run.mat", {name: COLUMNS | {"info": field} for name in "ab"})
    assert_expected(hs.read_log(path, tank))
    assert_expected(hs.read_log(path))
    with pytest.raises(hs.InputError, match=r"run\.mat: .*(level|info)"):
        hs.read_log(path, tank, columns={"level": "info"})


@pytest.mark.filterwarnings("error")
def test_objects_in_a_mat_file_are_passed_over(tmp_path, tank):
    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    def array(kind, *parts):
        return element(14, b"".join([element(6, struct.pack("<II", kind, 0)), *parts]))

    handle = array(13, element(5, struct.pack("<ii", 1, 1)), element(1, b""), element(6, bytes(4)))
    table = array(17, *(element(1, word) for word in (b"data", b"MCOS", b"table")), handle)
    savemat(path := tmp_path / "run.mat", COLUMNS)
    path.write_bytes(path.read_bytes() + 2 * table)
    assert_expected(hs.read_log(path, tank))
    with pytest.raises(hs.InputError, match="only MATLAB can open a table"):
        hs.read_log(path, hs.hopfield(1))


def workbook(folder, state="hidden", **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = state if title == "old" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(folder / "run.xlsx")
    return folder / "run.xlsx"


@pytest.mark.parametrize(
    "clock", [lambda s: s, lambda s: dt.datetime(2024, 3, 5, 9, 0, s), lambda s: dt.time(9, 0, s)]
)
def test_the_sheet_that_holds_the_names_is_read(tmp_path, tank, clock):
    data = [[None, clock(int(t)), *signals] for t, *signals in ROWS]
    data[0][2] = "1,5"  # and 2.125, a real number, keeps its value beside it
    rows = [[], ["Rig 3"], [None, "Time", "flow [l/s]", "level"], [None, "s", "l/s", "m"], *data]
    assert_expected(hs.read_log(workbook(tmp_path, notes=[["flow", 3]], run=rows), tank))


def test_a_choice_between_sheets_gets_a_note(tmp_path, tank):
    log = hs.read_log(workbook(tmp_path, a=[NAMES, *ROWS], b=[NAMES, *ROWS[:2]]), tank)
    assert_expected(log)
    assert "sheet 'a' is read, and not 'b'" in log.notes[0]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_gives_way_to_a_visible_one(tmp_path, tank, state):
    old = [NAMES, *ROWS[:2]]
    log = hs.read_log(workbook(tmp_path, state, old=old, run=[NAMES, *ROWS]), tank)
    assert_expected(log)
    assert "sheet 'run' is read, and not 'old' (hidden)" in log.notes[0]
    misspelt = workbook(tmp_path, state, old=old, run=[["t", "flow", "levle"], *ROWS])
    with pytest.raises(hs.InputError, match=r"(?s)Did you mean 'levle'.*not 'old' \(hidden\)"):
        hs.read_log(misspelt, tank)


def test_a_hidden_sheet_that_alone_holds_the_names_is_read_with_a_note(tmp_path, tank):
    log = hs.read_log(workbook(tmp_path, cover=[["Rig 3"]], old=[NAMES, *ROWS]), tank)
    assert_expected(log)
    assert "sheet 'old' (hidden) is read" in log.notes[0]


def test_a_fault_in_a_sheet_has_its_row(tmp_path, tank):
    with pytest.raises(hs.InputError, match="sheet 'a': row 7: level is 'high'"):
        hs.read_log(workbook(tmp_path, a=[[], NAMES, *ROWS, [4, 1, "high"]]), tank)


def test_a_far_stray_cell_is_refused_before_the_sheet_is_allocated(tmp_path, tank):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ50000"] = 1
    book.save(tmp_path / "run.xlsx")
    with pytest.raises(hs.InputError, match="35,100,000 cells, up to ZZ50000"):
        hs.read_log(tmp_path / "run.xlsx", tank)


@pytest.mark.parametrize("name", ["run.xlsx", "run.mat"])
@pytest.mark.parametrize("content", [b"", b"t,flow,level\n" * 30])
def test_a_damaged_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(hs.InputError, match=f"{name}: this is not a readable"):
        hs.read_log(tmp_path / name)
