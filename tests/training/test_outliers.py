import json

import numpy as np
import pytest
from scipy.signal import lfilter

import hopsym as hs
from hopsym.training import fitting
from hopsym.training.problem.outliers import screen

LAG = hs.equations({"y": "b*u - a*y"}, parameters={"a": "*", "b": "*"})
ROWS = 1500


def response(u, pole=0.9, noise=0.01, late=0, seed=0):
    """The exact samples of a lag of gain 2, from rest."""
    y = lfilter([0] * (late + 1) + [2 * (1 - pole)], [1, -pole], u - u[0]) + 2 * u[0]
    y += np.random.default_rng(seed).normal(0, noise, len(u))
    return {"t": np.arange(len(u), dtype=float), "u": u.astype(float), "y": y}


def steps(rows=ROWS, held=25, seed=1):
    return np.repeat(np.random.default_rng(seed).uniform(-1, 1, rows), held)[:rows]


def pulses(base=0.0):
    u = np.random.default_rng(2).normal(0, base, ROWS)
    u[[200, 700, 1100]] = 50, 80, 30
    return u


def spoiled(log, rows, value, names="y"):
    log = {name: column.copy() for name, column in log.items()}
    for name in names:
        log[name][rows] = value
    return log


def screened(log):
    return screen(LAG, hs.read_log(log, LAG))


def fit(log, **options):
    return hs.fit(LAG, log, restarts=1, **options)


def clean_signals(random, rows):
    t, white = np.arange(rows), random.normal(size=rows)
    smooth = lfilter([0.1], [1, -1.8, 0.85], random.normal(size=rows))
    yield from (white, smooth, white.cumsum(), np.sin(t / 3), np.sin(t**2 / rows), t % 17)
    yield from (np.round(smooth), np.round(0.3 * white), np.round(t / 100 + 0.2 * white))
    yield from (white > 0, white > 2, t > rows / 2, 5 * (t > rows / 3) + 0.01 * white)
    yield from (0.5**t, 1.1 ** (t - rows), np.clip(smooth, 0, 1), steps(rows), 1e40 * smooth)
    yield from (white * np.where(abs(t - rows / 2) < 30, 1, 0.01), random.uniform(size=rows))
    yield np.where(random.uniform(size=rows) < 0.5, np.nan, smooth)
    yield np.where(t % 200 < 120, np.sin(t / 40) + 0.01 * white, np.nan)


@pytest.mark.parametrize("rows", [3, 6, 12, 40, 2000])
def test_clean_signals_of_every_kind_keep_all_their_cells(rows):
    signals = list(clean_signals(np.random.default_rng(rows), rows))
    for k, y in enumerate(signals):
        u = np.nan_to_num(signals[k - 3].astype(float))
        found = screened({"t": np.arange(rows), "u": u, "y": y.astype(float)})
        assert found.rows == [], (k, found.log.notes)


@pytest.mark.parametrize("names", ["y", "u", "uy"])
@pytest.mark.parametrize("value", [-999, 9.9e37, -1.7e308, 32767])
@pytest.mark.parametrize(
    "rows", [[0], [ROWS - 1], [70, 72, 900], range(300, 304), range(500, 700), range(0, ROWS, 9)]
)
def test_a_sentinel_is_found_wherever_it_stands(names, value, rows):
    found = screened(spoiled(response(steps()), list(rows), value, names))
    assert found.rows == list(rows) and np.nanmax(abs(found.log.values)) < 3


def test_a_long_dropout_near_the_range_and_two_sentinels_are_found():
    log = response(steps() + 3)
    log = spoiled(spoiled(spoiled(log, slice(100, 160), 0), 400, -999, "u"), 800, 9e6, "u")
    assert screened(log).rows == [*range(100, 160), 400, 800]


@pytest.mark.parametrize("late", [0, 30])
@pytest.mark.parametrize("pole", [0, 0.3, 0.9])
@pytest.mark.parametrize("base", [0, 0.1])
def test_a_hammer_test_is_kept_whole(base, pole, late):
    found = screened(response(pulses(base), pole, late=late))
    assert found.log is found.raw, found.log.notes


def test_a_sentinel_is_told_from_the_blows_of_a_hammer():
    assert screened(spoiled(response(pulses(0.1)), 450, -999, "u")).rows == [450]


def test_an_overshoot_of_a_pulse_that_is_otherwise_steady_is_not_worth_a_note():
    u = np.zeros(400)
    u[100:200] = np.random.default_rng(0).normal(3, 1e-5, 100)
    u[101] = 3.004
    assert screened(response(u)).log.notes == ()


def test_a_flow_that_stops_with_its_valve_is_no_dropout():
    u = (steps(held=60) > -0.5).astype(float)
    y = u * np.random.default_rng(0).normal(100, 0.3, ROWS)
    assert screened({"t": np.arange(ROWS), "u": u, "y": y}).rows == []


def test_a_sentinel_in_a_constant_input_is_bridged_or_at_least_named():
    assert screened(spoiled(response(np.ones(200)), 90, -999, "u")).rows == [90]
    found = screened(spoiled(response(np.zeros(200)), 90, -999, "u"))
    assert found.rows == [] and "kept 1 cell of u" in found.log.notes[0]


@pytest.mark.parametrize("value", [-999, 9.9e37])
def test_a_fit_is_as_without_the_bad_cell_and_names_it(value):
    log = response(steps(400))
    result, without = fit(spoiled(log, 123, value)), fit(spoiled(log, 123, np.nan))
    assert result.system == without.system and result.runs[0].rmse == without.runs[0].rmse
    assert result.outliers == {"the log": [123]} and without.outliers == {}
    assert f"{value:g} in row 123 (t = 123)" in str(result)


def test_dropouts_that_only_the_model_can_see_leave_in_a_second_fit():
    log = response(steps(held=1), pole=0.2)
    rows = np.flatnonzero(abs(log["y"]) > 0.8)[::70].tolist()
    log = spoiled(log, rows, 0)
    assert screened(log).rows == [] and len(rows) >= 6
    result = fit([response(steps(100, held=1), pole=0.2), log])
    assert result.outliers == {"log 2": rows}
    assert result.values["a"] == pytest.approx(-np.log(0.2), rel=0.005)


def test_real_spikes_that_the_model_explains_return():
    u = np.random.default_rng(0).uniform(-1, 1, 400)
    system = hs.equations({}, outputs={"y": "k/(0.0001 + u^2)"}, parameters={"k": "*"})
    log = {"t": np.arange(400), "u": u, "y": 3 / (0.0001 + u**2)}
    assert screened(log).rows and hs.fit(system, log, restarts=1).outliers == {}


def test_a_models_own_fault_at_each_step_costs_no_cell_and_no_second_fit(monkeypatch):
    train, calls = fitting._train, []
    monkeypatch.setattr(fitting, "_train", lambda *given: calls.append(1) or train(*given))
    u = steps(held=60)
    assert fit(response(u) | {"y": response(u)["y"] * 0.01 + 2 * u}).outliers == {}
    assert calls == [1]


def test_a_test_log_is_scored_whole_with_a_note():
    result = fit(response(steps(200)), test=spoiled(response(steps(200, seed=5)), 99, -999))
    assert result.tests[0].rmse["y"] > 50 and result.outliers == {}
    assert "the score includes 1 cell of y that may be bad: -999 in row 99" in str(result)


def test_compare_validates_without_the_bad_cells():
    log = spoiled(response(steps(200)), 190, -999)
    assert hs.compare([LAG], log, restarts=1).ranking[0].error < 1e-3


def test_the_command_lists_the_rows_for_any_trainer_unless_told_to_keep_them(command, tmp_path):
    spec, path, log = tmp_path / "lag.toml", tmp_path / "a.csv", response(steps(200))
    hs.save(LAG, spec)
    table = np.column_stack(list(spoiled(log, 77, -999).values()))
    np.savetxt(path, table, delimiter=",", header="t,u,y", comments="")
    words = "fit", spec, path, "-o", tmp_path / "m.toml", "--method", "ga", "--iterations", 5
    assert json.loads(command(*words, "--json").stdout)["outliers"] == {str(path): [77]}
    assert json.loads(command(*words, "--json", "--outliers", "keep").stdout)["outliers"] == {}


def test_measured_training_logs_lose_next_to_nothing(shared):
    for path in (shared / "data").glob("[!mw]*_train.csv"):
        table = np.genfromtxt(path, delimiter=",", names=True)
        inputs, outputs = ([n for n in table.dtype.names if n[0] == kind] for kind in "uy")
        system = hs.equations(dict.fromkeys(outputs, "+".join(inputs)), inputs=inputs)
        log = {name: table[name] for name in (*inputs, *outputs)} | {"t": np.arange(len(table))}
        assert len(screen(system, hs.read_log(log, system)).rows) <= len(table) // 500, path


def test_dropouts_beside_an_inputs_steps_leave_too():
    log, rows = response(steps(400, held=10), noise=0), [31, 90, 150, 151, 222, 333]
    result = fit(spoiled(log, rows, log["y"][rows] + 0.03))
    assert result.outliers == {"the log": rows}
    assert result.values["a"] == pytest.approx(-np.log(0.9), rel=1e-5)


def test_a_sentinel_just_after_a_short_step_does_not_condemn_the_step():
    u = np.repeat(np.random.default_rng(0).uniform(-1, 1, 60), 5)
    u[95:100] = 1.5
    log = spoiled(response(u), 100, -999)
    assert hs.fit(LAG, log, restarts=1).outliers == {"the log": [100]}
