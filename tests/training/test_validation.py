"""Validation, on models whose values are known, against python-control, scipy and counting."""

import json
import re
from dataclasses import replace

import control
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import signal
from scipy.integrate import solve_ivp

import hopsym as hs
from hopsym.logs.log import Log
from hopsym.numeric.simulation import run_from

LAG = hs.equations({"y": "u - y"})
WIRE = hs.simulate(hs.equations({}, outputs={"y": "u"}), {"t": [0, 1], "u": [0, 1]}, warmup=0)


def run_of(system, rows=400, dt=0.1, size=1, noise=0.01, seed=0, start=None):
    """Return a run on steps between -size and size, scored against itself plus noise."""
    random, time = np.random.default_rng(seed), dt * np.arange(rows)
    names, start = system.logged_names, np.array(start or [0.0] * len(system.states))
    levels = np.linspace(-size, size, rows // 20)
    values = np.column_stack([np.repeat(random.permutation(levels), 20) for _ in names])
    log = Log(tuple(names), time, values)
    clean = run_from(system, log, start).response.select(list(system.measured))
    values[:, len(system.inputs) :] = clean + noise * random.normal(size=clean.shape)
    return run_from(system, log, start)


def validated(system, **keys):
    return hs.Validation((run_of(system, **keys),))


def with_residuals(u, e):
    time = np.arange(len(u), dtype=float)
    log, response = Log(("u", "y"), time, np.c_[u, e]), Log(("y",), time, np.zeros((len(u), 1)))
    return replace(WIRE, log=log, response=response)


def coloured(random, pole, rows):
    return signal.lfilter([1], [1, -pole], random.normal(size=rows + 100))[100:]


def test_correlations_and_the_band_are_those_of_the_textbook():
    random = np.random.default_rng(0)
    u, e = 5 + 3 * coloured(random, 0.8, 300), 1e-3 * coloured(random, 0.6, 300) - 2e-3
    found = hs.Validation((with_residuals(u, e),))
    u, e = ((v - v.mean()) / v.std() for v in (u, e))
    ee, eu, uu = (signal.correlate(a, b) / 300 for a, b in ((e, e), (e, u), (u, u)))
    own, crossed = found.autocorrelation["y"], found.cross_correlation["y"]["u"]
    assert own.values == pytest.approx(ee[300:325] * 300 / (300 - own.lags))
    assert crossed.values == pytest.approx(eu[299 + np.arange(-25, 26)])
    assert crossed.band == pytest.approx(2.5758 * np.sqrt(ee @ uu / 300), rel=1e-4)


@pytest.mark.parametrize(("pole", "missing", "logs"), [(0, 0, 1), (0.8, 0, 1), (0.8, 0.5, 3)])
def test_unrelated_signals_leave_the_band_once_in_a_hundred(pole, missing, logs):
    """A band that took them for white would be left one time in five."""
    random, outside, alarms = np.random.default_rng(1), [], []
    for _ in range(200):
        gaps = np.where(random.random((logs, 600)) < missing, np.nan, 0)
        runs = [
            with_residuals(coloured(random, 0.9, 600), coloured(random, pole, 600) + gap)
            for gap in gaps
        ]
        found = hs.Validation(tuple(runs))
        crossed = found.cross_correlation["y"]["u"]
        outside.append(abs(crossed.values) > crossed.band)
        alarms.append(found.residuals.with_input is not None)
    assert 0.002 < np.mean(outside) < 0.02 and np.mean(alarms) <= 0.02


def test_white_residuals_with_gaps_are_rarely_called_correlated():
    random, outside, alarms = np.random.default_rng(2), [], []
    for _ in range(200):
        e = np.where(random.random(500) < 0.6, np.nan, random.normal(size=500))
        found = hs.Validation((with_residuals(np.ones(500), e),))
        outside.append(abs(found.autocorrelation["y"].values) > found.autocorrelation["y"].band)
        alarms.append(found.residuals.with_past is not None)
    assert 0.005 < np.mean(outside) < 0.02 and np.mean(alarms) <= 0.03


@pytest.mark.parametrize(
    ("lag", "said"), [(7, "u 7 rows earlier.*\n.*dead time"), (-2, "u 2 rows later.*\n.*feedback")]
)
def test_the_report_names_the_lag_and_what_it_suggests(lag, said):
    u, e = np.random.default_rng(3).normal(size=(2, 500))
    found = hs.Validation((with_residuals(u, e - 0.5 * np.roll(u, lag)),)).residuals
    assert found.with_input == ("y", "u", lag, pytest.approx(-(0.2**0.5), abs=0.1))
    assert re.search(said, str(found))


def test_only_the_scored_rows_of_the_test_logs_count():
    u, e = np.random.default_rng(4).normal(size=(2, 500))
    spoiled = with_residuals(u, np.r_[9 * u[:100], e[100:]])
    assert hs.Validation((spoiled,)).residuals.with_input
    found = hs.Validation((spoiled,), (replace(spoiled, warmup=100),)).residuals
    assert str(found) == "test residuals: no evidence of correlation in time or with an input"


def test_no_lag_reaches_from_one_log_into_the_next():
    u, e = np.zeros((2, 50))
    u[-1], e[2] = 1, 1
    runs = with_residuals(u, 0 * e), with_residuals(0 * u, e)
    assert abs(hs.Validation(runs).cross_correlation["y"]["u"].values).max() < 0.05


def test_measurements_beyond_the_last_lag_are_not_called_uncorrelated():
    u, rows = np.random.default_rng(5).normal(size=6000), np.arange(6000)
    found = hs.Validation((with_residuals(u, np.where(rows % 30, np.nan, rows)),))
    assert str(found.residuals) == "training residuals: no evidence of correlation with an input"


def test_nothing_is_read_into_rounding():
    found = validated(LAG, noise=1e-9)
    assert str(found.residuals) == "" and "the fit is exact" in found.notes[0]


def test_steps_follow_scipy_after_the_dead_time():
    plant = hs.equations({"y": "v", "v": "u - v - y - y^3"}, outputs={"y": "y"}, delay=0.73)
    steps = validated(plant, size=2).steps["y"]["u"]
    assert steps.levels.tolist() == [-2, -1, 1, 2] and steps.time[1] == 0.73
    for level, values in zip(steps.levels, steps.values.T, strict=True):

        def rate(_, x, level=level):
            return x[1], level - x[1] - x[0] - x[0] ** 3

        exact = solve_ivp(rate, (0.73, 99), [0, 0], t_eval=steps.time[2:], rtol=1e-8, atol=1e-9)
        assert values == pytest.approx([0, 0, *exact.y[0]], abs=1e-6)
        assert values[-1] + values[-1] ** 3 == pytest.approx(level, rel=0.05)
    assert steps.time[-1] < 15  # and no longer than it takes


@pytest.mark.parametrize("dt", [0, 0.1])
def test_a_linear_model_responds_as_in_python_control(dt):
    rates = {"x": "0.5*z + u", "z": "-0.9*x - 0.2*z + w"}
    late = {"dt": dt} if dt else {"delay": {"w": 3.3}}
    plant = hs.equations(rates, inputs=["u", "w"], outputs={"y": "x + 0.1*w", "z": "z"}, **late)
    oracle = control.ss([[0, 0.5], [-0.9, -0.2]], np.eye(2), np.eye(2), [[0, 0.1], [0, 0]], dt)
    found = validated(plant)
    for i, j in np.ndindex(2, 2):
        y, u, delay = "yz"[i], "uw"[j], 0 if dt else 3.3 * j
        frequency, gain, phase = found.bode[y][u]
        expected = oracle[i, j](np.exp(0.1j * frequency) if dt else 1j * frequency)
        assert frequency[-1] == pytest.approx(np.pi / 0.1)
        undelayed = np.radians(phase) + delay * frequency
        assert gain * np.exp(1j * undelayed) == pytest.approx(expected, rel=1e-6)
        assert abs(np.diff(undelayed)).max() < 1
        curve, steps = found.static_curves[y][u], found.steps[y][u]
        assert curve.rising == pytest.approx(oracle.dcgain()[i, j] * curve.levels, abs=1e-5)
        unit = control.step_response(oracle[i, j], steps.time[2:] - delay).outputs
        assert steps.values[2:] == pytest.approx(np.outer(unit, steps.levels), abs=1e-7)


def test_the_static_curve_shows_both_stable_branches_and_no_unstable_one():
    found = validated(hs.equations({"y": "y - y^3 + u"}))
    curve = found.static_curves["y"]["u"]
    roots = [[y.real for y in np.roots([-1, 0, 1, u]) if not y.imag] for u in curve.levels]
    assert curve.rising == pytest.approx(list(map(min, roots)), abs=1e-5)
    assert curve.falling == pytest.approx(list(map(max, roots)), abs=1e-5)
    assert curve.has_branches and found.bands == {}
    assert "unstable operating point" in str(found)


@pytest.mark.parametrize(
    "rates",
    [
        {"y": "u"},
        {"y": "u - y/10000"},
        {"y": "u + y/10"},
        {"y": "v", "v": "u - y"},
        {"y": "v", "v": "(1 - y^2)*v - y + u/2"},
    ],
    ids=["integrator", "nearly", "unstable", "undamped", "limit cycle"],
)
def test_what_never_settles_has_steps_but_no_static_curve_and_no_band(rates):
    found = validated(hs.equations(rates, outputs={"y": "y"}))
    assert found.static_curves == found.bands == {}
    assert 0.1 < abs(found.steps["y"]["u"].values).max() / np.ptp(found.runs[0]["y"]) < 3


def test_a_speed_has_a_static_curve_beside_its_angle_and_no_bode_plot_while_it_sticks():
    motor = hs.equations({"a": "w", "w": "u - w - 0.2*sign(w)"}, outputs={"a": "a", "w": "w"})
    found = validated(motor)
    assert [*found.static_curves] == [*found.bands] == ["w"] and found.bode == {}
    levels, speeds, _, has_branches = found.static_curves["w"]["u"]
    assert speeds == pytest.approx(levels - np.clip(levels, -0.2, 0.2), abs=1e-5)
    assert not has_branches


def test_a_band_has_the_width_of_the_noise_and_counts_its_coverage():
    train = run_of(LAG, rows=4000)
    same, noisier = (
        hs.Validation((train,), (run_of(LAG, rows=2000, seed=1, noise=noise),))
        for noise in (0.01, 0.03)
    )
    assert same.bands["y"] == pytest.approx((0.0196, 0.95), rel=0.03)
    assert noisier.bands["y"].coverage == pytest.approx(0.486, abs=0.04)  # within 1.96/3 sigma
    assert np.isfinite(same.band_about(same.tests[0], "y")).all()
    assert np.isnan(noisier.band_about(noisier.tests[0], "y")).all()


def test_a_band_stops_beyond_the_data_and_until_the_state_is_back():
    found, time = validated(LAG), np.arange(300) / 10
    run = hs.simulate(LAG, {"t": time, "u": 5.0 * ((time >= 5) & (time < 15))})
    hidden = time[np.isnan(found.band_about(run, "y")[0])]
    reach = found.runs[0]["y"].max() + 0.1 * np.ptp(found.runs[0]["y"])
    assert (hidden[0], hidden[-1]) == pytest.approx((5, 15 + np.log(5 / reach)), abs=0.1)
    with pytest.raises(hs.InputError, match="free run of the fitted model"):
        found.band_about(WIRE, "y")


@pytest.mark.parametrize(
    ("rates", "output", "note"),
    [
        ({}, "u^2", "the model has no states"),
        ({"x": "x^2 + u + 2"}, "x", "the run fails"),
        ({"x": "u - sqrt(x + 0.5) + 0.5"}, "x", None),
    ],
    ids=["no states", "overflow", "edge of the domain"],
)
def test_odd_models_give_valid_json_and_a_picture(rates, output, note):
    system = hs.equations(rates, outputs={"y": output})
    found = validated(system)
    written = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert (
        note in " ".join(written["notes"])
        if note
        else None in written["steps"]["y"]["u"]["values"][-1]
    )
    assert hs.plot(found, Figure().add_subplot(), kind="static")


def test_a_fit_reports_and_draws_its_validation():
    plant = hs.equations({"y": "u - y"}, delay=0.3)
    train, test = (run_of(plant, seed=seed, noise=0.1).log for seed in (0, 1))
    design = hs.equations({"y": "u - k*y"}, parameters={"k": "*"})
    fit = hs.fit(design, train, test=test, restarts=1)
    run, found = fit.tests[0], fit.validation
    percent = 100 * (1 - run.rmse["y"] / np.std(test["y"][50:]))
    assert f" {percent:.1f}% " in str(fit) and str(found.residuals) in str(fit)
    assert fit.to_dict()["residuals"]["with_past"]["output"] == "y"

    def drawn(kind, count):
        return hs.plot(fit, Figure().subplots(count, squeeze=False)[:, 0], kind=kind)

    gain, phase = (axes.lines[0].get_ydata() for axes in drawn("bode", 2))
    response = 1 / (1j * found.bode["y"]["u"].frequency + fit.values["k"])
    assert gain * np.exp(1j * np.radians(phase)) == pytest.approx(response)
    trained, tested = drawn("response", 2)
    coverage = f"95% band holds {found.bands['y'].coverage:.0%}"
    assert tested.get_legend().get_texts()[-1].get_text() == coverage
    assert (len(trained.collections), len(tested.collections)) == (0, 1)
