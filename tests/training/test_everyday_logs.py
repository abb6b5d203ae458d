"""Short, drifting and poorly excited logs, and what a fit says of them."""

import numpy as np
import pytest
from scipy.signal import lfilter

import hopsym as hs
from analysis import plants
from analysis.datasets import CASES
from hopsym.training.progress import Progress

LAG = hs.equations({"y": "k*(u - y)"}, parameters={"k": {"start": 1}})


def lagged(u, kept=0.8):
    return lfilter([0, 1 - kept], [1, -kept], u)


def noisy_log(u, y, noise, seed=0):
    y = y + noise * np.random.default_rng(seed).normal(size=len(y))
    return {"t": np.arange(len(u), dtype=float), "u": u, "y": y}


def steps(rows, seed=0, low=-1, high=1):
    return np.repeat(np.random.default_rng(seed).uniform(low, high, rows // 10), 10)


def resting_output(system, u):
    return hs.simulate(system, {"t": 20.0 * np.arange(500), "u": np.full(500, u)})["y"][-1]


@pytest.mark.parametrize("design", [hs.hidden_layer(2, 3), hs.hopfield(2), hs.lure(2, 3)])
def test_a_network_of_a_linear_plant_extrapolates_as_a_linear_model_does(design):
    train, wider = plants.linear_log(5, 0, 60, 0.02), plants.linear_log(5, 1, 300, 0.02, reach=4)
    result = hs.fit(design, train, test=wider, warmup=10)
    assert result.tests[0].rmse["y"] < 1.15 * result.linear[1].rmse["y"]
    assert result.tests[0].rmse["y"] < 0.05 * wider["y"].std()


def test_a_log_under_feedback_and_drift_gives_the_plants_gain():
    gains = []
    for seed in range(3):
        model = hs.fit(hs.hidden_layer(2, 3), log := plants.closed_loop_log(seed)).system
        usual = log["u"].mean()
        gains.append(resting_output(model, usual + 0.5) - resting_output(model, usual - 0.5))
    assert np.median(gains) == pytest.approx(1 / (1 + 0.08 * 4.5), rel=0.1)


@pytest.mark.parametrize("design", [hs.hopfield(1), hs.hidden_layer(2, 3), hs.lure(1, 0)])
def test_one_step_from_rest_gives_the_gain(design):
    u = np.append(0, np.full(79, 40.0))
    result = hs.fit(design, noisy_log(u, 20 + 0.7 * lagged(u, 0.93), 0.1))
    assert resting_output(result.system, 0) == pytest.approx(20, abs=0.5)
    assert "from rest in the log" in str(result)


def test_a_log_that_starts_in_motion_is_not_taken_to_rest():
    u = steps(300)
    result = hs.fit(hs.lure(1, 0), noisy_log(u, lagged(u) + 2 * 0.8 ** np.arange(300), 0.01))
    assert not result.resting_logs and result.runs[0].rmse["y"] < 0.011


def test_a_refit_on_a_narrow_log_keeps_the_rest_and_shows_both():
    wide, narrow = steps(600, 1, 0, 2), steps(300, 2, 0.9, 1.1)
    plant = lambda u: lagged(np.tanh(1.5 * u))  # noqa: E731
    model = hs.fit(hs.lure(1, 2), noisy_log(wide, plant(wide), 0.003)).system
    shifted = noisy_log(narrow[50:], plant(narrow)[50:] + 0.1, 0.003)
    result = hs.fit(model, shifted, test=noisy_log(wide, plant(wide) + 0.1, 0.003))
    (scores,) = result.to_dict()["test"]
    assert scores["before"]["rmse"]["y"] == pytest.approx(0.1, rel=0.05)
    assert scores["rmse"]["y"] < 0.05 < scores["linear"]["rmse"]["y"]
    assert "before" in str(result)
    assert result.system.training.widths["u"] == np.ptp(wide)


def test_a_refit_starts_afresh_where_the_stored_model_cannot_bend():
    u = steps(400, 1, -2, 2)
    straight = hs.fit(hs.lure(1, 2), noisy_log(u, lagged(u), 0.01)).system
    assert hs.fit(straight, noisy_log(u, lagged(np.tanh(2 * u)), 0.01)).runs[0].rmse["y"] < 0.012


@pytest.mark.parametrize("has_zero", [False, True])
def test_only_an_insignificant_zero_is_called_so(has_zero):
    log = plants.linear_log(3, 0, 400, 0.01)
    log["y"] = log["y"] + has_zero * lagged(log["u"] - 5, 0.7)
    notes = str(hs.fit(hs.hopfield(2), log).notes)
    assert ("relative_order = [2]" in notes) != has_zero


def _shared_by_two_sensors(u, random):
    design = hs.equations(
        {"x": "k*(u - x)"}, outputs={"y": "x", "z": "x"}, parameters={"k": {"start": 1}}
    )
    y, z = lagged(u) + 0.03 * random.normal(size=len(u)) + 0.005 * random.normal(size=(2, len(u)))
    return hs.fit(design, {"t": np.arange(len(u)), "u": u, "y": y, "z": z}, restarts=1, jobs=1)


def _at_the_input(u, random):
    y = lagged(u + 0.1 * plants.wander(random, len(u), 5))
    return hs.fit(LAG, noisy_log(u, y, 0.005, random), restarts=1, jobs=1)


def _one_step_ahead(u, random):
    return hs.fit(LAG, noisy_log(u, lagged(u), 0.1, random), horizon="one-step", restarts=1, jobs=1)


NOISES = [_shared_by_two_sensors, _at_the_input, _one_step_ahead]


def covered(fit):
    return abs(fit.values["k"] + np.log(0.8)) < 1.96 * fit.standard_errors["k"]


@pytest.mark.parametrize("fitted", NOISES)
def test_intervals_cover_and_are_not_idle(fitted):
    fits = [fitted(steps(300), np.random.default_rng(seed)) for seed in range(30)]
    assert sum(map(covered, fits)) >= 26
    scatter = np.sqrt(np.mean([(fit.values["k"] + np.log(0.8)) ** 2 for fit in fits]))
    assert np.mean([fit.standard_errors["k"] for fit in fits]) < 1.5 * scatter


def test_the_learning_curve_of_a_stable_network_never_leaps(spec, train):
    history = np.log10(hs.fit(spec("hidden-layer"), train).history)
    assert (history - np.minimum.accumulate(history)).max() < 2 and history[-1] < -8


def test_progress_counts_down(monkeypatch):
    clock, lines = iter(range(0, 100, 10)), []
    monkeypatch.setattr("hopsym.training.progress.time.monotonic", lambda: next(clock))
    assert list(Progress(lines.append, "Trying").counted("abc", 3)) == ["a", "b", "c"]
    assert lines[0] == "Trying: 1 of 3, up to 20 s left in this stage"
    assert lines[-1] == "Trying: 3 of 3"


@pytest.mark.parametrize("name", ["valve", "heater", "disturbed"])
def test_an_industrial_plant_is_fitted_to_its_noise(name):
    plant, (train, test) = plants.INDUSTRIAL[name], (plants.industrial_log(name, s) for s in (7, 8))
    result = hs.fit(plants.industrial_design(name), train, test=test)
    assert result.tests[0].rmse["y"] < 1.3 * plant.noise
    assert result.stability.stable.verdict == "proved"
    assert result.system.delays.get("u", 0) == pytest.approx(plant.dead_time, abs=0.5)


@pytest.mark.parametrize(
    ("name", "level"),
    [("Tanks, default keys, V", 0.26), ("Hair dryer", 0.13), ("Drives, low", 0.06)],
)
def test_a_benchmark_keeps_its_level(shared, name, level):
    case = CASES[name]
    train, test = (case.log(shared / "data", part) for part in ("train", "test"))
    result = hs.fit(case.system, train, test=test, warmup=case.warmup)
    assert case.factor * result.tests[0].rmse["y"] < level


def test_the_shared_fits_that_misled(shared):
    cases = shared / "cases" / "faults"

    def fit(spec, log, test=None, **keys):
        return hs.fit(hs.load(cases / spec), cases / log, test=test and cases / test, **keys)

    straight = fit("hidden.toml", "linear-train.csv", "linear-test.csv", warmup=5)
    assert straight.tests[0].rmse["y"] < 0.0085
    refit = fit("refit-model.toml", "refit-narrow.csv", "refit-test.csv")
    assert 2 * refit.tests[0].rmse["y"] < refit.before[1].rmse["y"] == pytest.approx(2.23, abs=0.01)
    assert resting_output(fit("hop1.toml", "step-one-row.csv").system, 0) == pytest.approx(
        22, abs=1
    )
    heater = fit("hop1.toml", shared / "data" / "heaterstep_train.csv").system
    assert resting_output(heater, 0) == pytest.approx(21, abs=2)
    assert "relative_order = [2]" in str(fit("hop2.toml", "no-zero.csv").notes)


def test_a_steady_log_leaves_constants_and_dead_times_as_they_were():
    design = hs.equations({"y": "k*(u - y)"}, parameters={"k": "*"}, delay="*")
    u = steps(200)
    model = hs.fit(design, noisy_log(u, np.append([0, 0], lagged(u)[:-2]), 0.01)).system
    result = hs.fit(model, noisy_log(np.full(100, 0.5), np.full(100, 0.5), 0.01))
    assert result.system.delays["u"] == pytest.approx(2, abs=0.1)
    assert result.values["k"] == pytest.approx(-np.log(0.8), rel=0.05)
    assert result.standard_errors["k"] > 0.05


def test_an_input_may_have_been_elsewhere_before_the_log():
    u = steps(200, low=1, high=2)
    log = noisy_log(u, np.append(np.zeros(6), lagged(u)[:-6]), 0.005)
    result = hs.fit(hs.lure(1, 0, delay="*"), log)
    assert result.system.delays["u"] == pytest.approx(6, abs=0.05)
    assert result.runs[0].rmse["y"] < 0.006
