import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hopsym as hs

HEADER = "t,flow,level\n"


def rows(log):
    return np.column_stack([log.time, log.values]).tolist()


@pytest.mark.parametrize("options", [{}, {"system": None}])
def test_a_step_at_the_first_time_keeps_the_input_before_it(read, options):
    log = read(HEADER + "0,0,20\n0,50,20\n2,50,23\n4,50,27\n", **options)
    assert rows(log) == [[-2, 0, 20], [0, 50, 20], [2, 50, 23], [4, 50, 27]]
    assert "line 3: the time repeats 0. It is read as a step" in log.notes[0]
    assert "line 2: the values before the step are put at -2" in log.notes[1]


@pytest.mark.parametrize("hold", ["zero-order", "linear", "backward"])
@pytest.mark.parametrize("at", [0, 2])
def test_a_step_acts_at_its_instant_under_each_hold(hold, at):
    time = np.sort([at, *range(5)])
    data = {"t": time, "u": np.arange(6) > at}
    run = hs.simulate(hs.equations({"y": "u - y"}, hold=hold), data, initial_state=[0])
    assert_allclose(run["y"], 1 - np.exp(-np.maximum(run.time - at, 0)), atol=2e-3)


def test_a_discrete_system_stays_evenly_spaced():
    data = {"t": [0, 0, 1, 2, 2, 3], "u": [0, 1, 1, 1, 2, 2], "y": [0, 0, 1, 2, 2, 3]}
    log = hs.read_log(data, hs.locally_recurrent([1], dt=1))
    assert rows(log) == [[-1, 0, 0], [0, 1, 0], [1, 1, 1], [2, 2, 2], [3, 2, 3]]


def test_a_duplicate_is_dropped_with_a_note_and_loses_no_reading(read):
    log = read(HEADER + "0,1,2\n0,1,2\n1,1,3\n1,1,\n2,1,\n")
    assert_array_equal(rows(log), [[0, 1, 2], [1, 1, 3], [2, 1, np.nan]])
    (note,) = log.notes
    assert "line 3: the time repeats 0. It is read as a duplicate" in note and "1 later" in note


@pytest.mark.parametrize("options", [{}, {"system": None}])
def test_an_input_may_be_written_as_its_corners(read, options):
    body = "".join(f"{k},{k % 2},{k}\n{k},{1 - k % 2},{k}\n" for k in range(20))
    assert read(HEADER + body, **options)["flow"].tolist() == [0, *[1, 0] * 10]


@pytest.mark.parametrize("row", ["{t},1,{k}\n", "{t},{k},1\n", "0,1,1\n"])
def test_stamps_coarser_than_the_sampling_are_refused(read, row):
    with pytest.raises(hs.InputError, match=r"line \d: the time repeats 0, and 40 rows share"):
        read(HEADER + "".join(row.format(t=k // 4, k=k) for k in range(40)))


@pytest.mark.parametrize(("name", "count"), [("heaterstep", 801), ("battery", 402)])
def test_measured_logs_with_a_repeated_time_need_no_option(shared, name, count):
    log = hs.read_log(shared / "data" / f"{name}_train.csv", hs.hopfield(1))
    assert len(log) == count and (np.diff(log.time) > 0).all() and "repeats" in log.notes[0]
