from unittest import mock

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import hopsym as hs
from hopsym.logs import grid, plain, text

FAULTS = {
    "empty cell": lambda row: [*row[:2], "", row[3]],
    "empty last cell": lambda row: [*row[:3], ""],
    "empty input": lambda row: [row[0], "", *row[2:]],
    "blank cells": lambda row: [""] * 4,
    "blank line": lambda row: [],
    "short": lambda row: row[:3],
    "long": lambda row: [*row, "7"],
    "comment": lambda row: ["#" + row[0], *row[1:]],
    "label": lambda row: ["Total", *row[1:]],
    "quoted": lambda row: [*row[:2], f'"{row[2]}"', row[3]],
}
DIALECTS = [(",", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", "."), (" ", ",")]


def written(faults, separator, mark):
    rows = [[f"{k}.5", "-1.25", f"{k}.75", "3.5"] for k in range(12)]
    for k, fault in faults.items():
        rows[k] = FAULTS[fault](rows[k])
    lines = [["t", "flow", "level", "spare"], *rows]
    return "".join(separator.join(cells).replace(".", mark) + "\n" for cells in lines)


def outcome(read, content):
    try:
        log = read(content)
    except hs.InputError as error:
        return str(error)
    return log.time.tobytes(), log.values.tobytes(), log.notes


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    faults=st.dictionaries(st.integers(0, 11), st.sampled_from(list(FAULTS)), max_size=3),
    dialect=st.sampled_from(DIALECTS),
)
def test_numpy_reads_what_cell_by_cell_reading_does(read, faults, dialect):
    content = written(faults, *dialect)
    with mock.patch.object(plain, "_BLOCK_CHARACTERS", 40):
        quick = outcome(read, content)
    with mock.patch.object(text, "read_plain", return_value=None):
        assert quick == outcome(read, content)


@pytest.mark.parametrize("dialect", DIALECTS[:4])
def test_an_empty_cell_and_a_cut_row_need_no_cell_by_cell_reading(read, monkeypatch, dialect):
    monkeypatch.delattr(grid.Layout, "read")
    log = read(written({4: "empty cell", 11: "short"}, *dialect))
    assert_array_equal(log["level"], [np.nan if k == 4 else k + 0.75 for k in range(11)])
    assert "line 13: the last row was cut short" in log.notes[0]
