import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hopsym as hs


def with_times(*stamps):
    return "time;flow;level\n" + "".join(f"{stamp};1;2\n" for stamp in stamps)


@pytest.mark.parametrize(
    "stamps",
    [
        ("2024-01-31T23:59:30", "2024-02-01T00:00:30"),
        ("2024-01-31 23:59:30.250", "2024-02-01 00:00:30.250"),
        ("2024-03-31T01:59:30+01:00", "2024-03-31T03:00:30+02:00"),
        ("2024-01-31T23:59:30Z", "2024-02-01T00:00:30Z"),
        ("2024/01/31 23:59:30", "2024/02/01 00:00:30"),
        ("31/01/2024 23:59:30", "01/02/2024 00:00:30"),
        ("01/12/2024 23:59:30", "01/13/2024 00:00:30"),
        ("1/31/2024 11:59:30 PM", "2/1/2024 12:00:30 AM"),
        ("04.03.2024 23:59:30,5", "05.03.2024 00:00:30,5"),
        ("31-Jan-2024 23:59:30", "01-Feb-2024 00:00:30"),
        ("Jan 31, 2024 23:59:30", "Feb 1, 2024 00:00:30"),
        ("04/03/2024 10:00", "04/03/2024 10:01"),
        ("9:59:30", "10:00:30"),
        ("00:30.5", "01:30.5"),
    ],
)
def test_stamps_become_seconds_from_the_first_row(read, stamps):
    assert_array_equal(read(with_times(*stamps)).time, [0, 60])


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        (("04/03/2024 23:59:30", "05/03/2024 00:00:30"), "line 3: day and month are ambiguous"),
        (("12:30", "12:31"), "line 2: the time '12:30' cannot be read"),
        (("2024-01-31 10:00", "2024-01-32 10:00"), "line 3: the time"),
        (("2024-01-31 10:00:00", "10:00:01"), "line 3: the time"),
        (("2024-01-31T10:00:00+01:00", "2024-01-31T10:00:01"), "line 3: the time"),
        (("23:59:59", "00:00:01"), "line 3: the time falls"),
    ],
)
def test_doubtful_stamps_are_refused(read, stamps, message):
    with pytest.raises(hs.InputError, match=message):
        read(with_times(*stamps))


def test_a_spreadsheets_serial_dates_get_a_note(read):
    assert "per day" in read(with_times(45356.5, 45356.5 + 1 / 86400)).notes[0]
    assert not read(with_times(45356.5, 45356.51)).notes


def test_a_continuous_system_keeps_uneven_steps(read):
    assert_array_equal(read(with_times(5, 5.1, 7)).time, [5, 5.1, 7])


def test_rows_without_times_are_a_sample_time_or_dt_apart():
    data = {"u": [1, 2, 3, 4], "x": [0, 0, 0, 0]}
    training = {"method": "lm", "seed": 0, "sample_time": 0.1, "penalty": 0.0}
    for keys in (
        {"sample_time": 0.1},
        {"dt": 0.1},
        {"training": training | {"signals": {}, "states": {}}},
    ):
        system = hs.equations({"x": "u"}, **keys)
        assert hs.read_log(data, system).time.tolist() == [0, 0.1, 0.2, 0.3]
    with pytest.raises(hs.InputError, match="sample_time"):
        hs.read_log(data, hs.equations({"x": "u"}))
    with pytest.raises(hs.InputError, match=r"sample_time is 0\.2, but"):
        hs.read_log(data, hs.equations({"x": "u"}, dt=0.1, sample_time=0.2))


def test_a_time_column_that_was_named_must_be_there():
    system = hs.equations({"x": "u"}, sample_time=1, time="clock")
    with pytest.raises(hs.InputError, match="no column 'clock'"):
        hs.read_log({"u": [1, 2], "x": [0, 0]}, system)


def test_a_temperature_is_not_taken_for_the_time_of_a_log_without_one():
    log = hs.read_log({"u": [1, 2], "y": [0, 0], "T": [20, 25]}, hs.hopfield(1, sample_time=0.5))
    assert_array_equal(log.time, [0, 0.5])


def test_a_choice_between_two_time_columns_gets_a_note(read):
    log = read("t,time,flow,level\n0,0,1,2\n1,1000,1,2\n")
    assert_array_equal(log.time, [0, 1000])
    assert "'time', and not 't'" in log.notes[0]


def discrete_log(time, **keys):
    data = {"t": time, "u": np.ones(len(time)), "y": np.ones(len(time))}
    return hs.read_log(data, hs.locally_recurrent([1], **keys))


def test_a_discrete_system_allows_rounding_and_small_jitter():
    exact = np.arange(200) / 300
    jitter = np.random.default_rng(0).uniform(-1e-4, 1e-4, 200)
    for time in (exact.round(3), exact + jitter, exact + 1.7e9):
        assert_allclose(discrete_log(time, dt="1/300").time, time)


@pytest.mark.parametrize(
    ("time", "keys", "message"),
    [
        ([0, 0.1, 0.2, 0.4, 0.5], {}, "index 3: the time steps by 0.2, but elsewhere by 0.1"),
        ([0, 0.1, 0.23, 0.33, 0.43], {}, "index 2"),
        ([0, 1, 2, 4, 5], {}, "index 3"),
        ([0, 0.1, 0.2], {"dt": 0.125}, "0.1 apart, but the system has dt = 0.125"),
        ([0, 100, 200], {"dt": 0.1}, "dt = 0.1"),
    ],
)
def test_a_discrete_system_refuses_other_steps(time, keys, message):
    with pytest.raises(hs.InputError, match=message):
        discrete_log(time, **keys)
