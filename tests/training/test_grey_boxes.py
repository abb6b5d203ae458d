import numpy as np
import pytest
from scipy.signal import cont2discrete, lfilter

import hopsym as hs

TRUTH = {"g": 9.8, "c": 3, "k": 0.5}


def test_exact_data_give_the_parameters_without_a_start(pendulum, train):
    log = {"t": train["t"], "u": train["torque"], "y": train["angle"]}
    assert hs.fit(pendulum(), log).values == pytest.approx(TRUTH, rel=1e-6)
    in_ms = hs.fit(pendulum(), log | {"t": 1e3 * log["t"]}).values
    assert in_ms == pytest.approx({"g": 9.8e-6, "c": 3e-3, "k": 0.5e-6}, rel=1e-6)


def test_standard_errors_match_the_scatter_over_repeats():
    u = np.repeat(np.random.default_rng(0).uniform(-1, 1, 40), 10)
    clean = lfilter([0, 1 - np.exp(-0.2)], [1, -np.exp(-0.2)], u)
    lag = hs.equations({"y": "k*(u - y)"}, parameters={"k": {"start": 1}})
    fits = []
    for seed in range(25):
        noise = lfilter([0.02], [1, -0.8], np.random.default_rng(seed).normal(size=400))
        fits.append(
            hs.fit(lag, {"t": np.arange(400) / 10, "u": u, "y": clean + noise}, restarts=1, jobs=1)
        )
    scatter = np.sqrt(np.mean([(fit.values["k"] - 2) ** 2 for fit in fits]))
    assert 0.7 < np.mean([fit.standard_errors["k"] for fit in fits]) / scatter < 1.5


def test_parameters_that_only_act_together_are_not_determined(noisy):
    twice = hs.equations(
        {"y": "speed", "speed": "-9.8*sin(y) - c*speed + a*b*u"},
        parameters={"a": "*", "b": "*", "c": "*"},
        outputs={"y": "y"},
    )
    result = hs.fit(twice, noisy)
    assert result.standard_errors["a"] == result.standard_errors["b"] == np.inf
    assert result.standard_errors["c"] < 0.1 and "not determined" in str(result)


@pytest.mark.parametrize("method", ["lm", "ga", "spsa"])
def test_every_trainer_keeps_bounds_and_returns_the_best_that_it_saw(pendulum, noisy, method):
    design = pendulum(c={"start": 1, "min": 0, "max": 2.1}, g={"start": 8}, k=0.5)
    result = hs.fit(design, noisy, method=method, iterations=200)
    assert 0 <= result.values["c"] <= 2.1
    assert result.trained_nmse <= min(result.history[-(1 if method == "lm" else 999) :]) * (
        1 + 1e-9
    )
    assert result.trained_nmse < result.history[0]


def test_a_square_root_that_reaches_zero_and_quadratic_drag_train():
    t = np.linspace(0, 4, 81)
    tank = hs.equations({"y": "-k*sqrt(y)"}, parameters={"k": "*"})
    drained = np.maximum(1 - 0.35 * t, 0) ** 2
    assert hs.fit(tank, {"t": t, "y": drained}).values["k"] == pytest.approx(0.7, rel=1e-4)
    drag = hs.equations({"y": "-k*y*abs(y)"}, parameters={"k": "*"})
    assert hs.fit(drag, {"t": t, "y": -2 / (1 + 3 * t)}).values["k"] == pytest.approx(1.5, rel=1e-6)


def test_an_unstable_plant_logged_in_closed_loop_fits_on_windows():
    plant = np.array([[0, 1], [9, -0.5]]), np.array([[0], [1]]), np.eye(2), np.zeros((2, 1))
    A, B, *_ = cont2discrete(plant, 0.02)
    targets, x, rows = np.repeat(np.random.default_rng(0).normal(size=40), 25), np.zeros(2), []
    for target in targets:
        u = 25 * (target - x[0]) - 5 * x[1]
        rows.append((u, x[0] + 1e-4 * np.sin(len(rows) ** 2)))
        x = A @ x + B[:, 0] * u
    design = hs.equations(
        {"y": "v", "v": "a*y - c*v + b*u"}, parameters=dict.fromkeys("abc", "*"), measured=["y"]
    )
    result = hs.fit(
        design, dict(zip("uy", np.transpose(rows), strict=True), t=np.arange(1000) / 50)
    )
    assert result.values == pytest.approx({"a": 9, "b": 1, "c": 0.5}, rel=0.01)
    assert "no free run follows a whole log" in str(result) and result.runs[0].nmse > 1


def test_a_discrete_system_fits():
    u = np.random.default_rng(0).normal(size=100)
    design = hs.equations({"y": "a*y + b*u"}, parameters={"a": "*", "b": "*"}, dt=0.5)
    result = hs.fit(design, {"u": u, "y": lfilter([0, 2], [1, 0.6], u)})
    assert result.values == pytest.approx({"a": -0.6, "b": 2})


@pytest.mark.parametrize("method", ["lm", "ga", "spsa"])
def test_when_every_candidate_overflows_the_error_says_so(method):
    design = hs.equations({"y": "log(-1 - k^2 - y^2)"}, parameters={"k": "*"})
    with pytest.raises(hs.InputError, match="Every candidate's simulation overflows"):
        hs.fit(design, {"t": range(9), "y": range(9)}, method=method)


def test_an_integrator_is_not_fitted_by_a_false_start():
    """The model lacks the plant's drift, which a wrong initial state would halve."""
    t, u = np.arange(2000) / 100, np.repeat(np.random.default_rng(0).uniform(-1, 1, 40), 50)
    log = {"t": t, "u": u - u.mean(), "y": np.cumsum(np.append(0, u[:-1] - u.mean())) / 100}
    log["y"] += 1e-4 * t**2
    result = hs.fit(hs.equations({"y": "k*u"}, parameters={"k": "*"}), log)
    assert abs(result.initial_states[0, 0]) < 1e-3
    assert hs.simulate(result.system, log).rmse == pytest.approx(result.runs[0].rmse, rel=0.05)


@pytest.mark.parametrize("method", ["ga", "spsa"])
def test_the_published_trainers_take_substeps_for_a_fast_state(method):
    design = hs.equations(
        {"i": "100*(u - i)", "y": "i - a*y"}, parameters={"a": "*"}, measured=["y"]
    )
    log = {"t": np.arange(100) / 10, "u": np.repeat([1, -1, 0.5, 0], 25)}
    log["y"] = hs.simulate(design.with_values({"a": 1}), log)["y"]
    assert hs.fit(design, log, method=method, iterations=1000).values["a"] == pytest.approx(
        1, abs=0.1
    )


def test_a_fit_is_not_fooled_by_forcing_that_every_substep_misses():
    t = np.arange(12.0)
    rates = {"clock": "1", "y": "k*sin(2*pi*16*clock)^2 - y"}
    heater = hs.equations(rates, parameters={"k": {"start": 1}}, measured=["clock", "y"])
    log = {"t": t, "clock": t, "y": 1.5 * (1 - np.exp(-t))}
    assert hs.fit(heater, log, restarts=1).values["k"] == pytest.approx(3, rel=1e-3)


def test_a_model_whose_run_fails_is_saved_but_the_status_says_so(command, tmp_path):
    t, spec = np.linspace(0, 2, 21), tmp_path / "spec.toml"
    hs.save(hs.equations({"h": "u - k*sqrt(h)"}, parameters={"k": {"start": 1}}), spec)
    for name, u, h in (("train", 0, (2 - t / 2) ** 2), ("test", -3, 4 + 0 * t)):
        table = np.column_stack([t, u + 0 * t, h])
        np.savetxt(tmp_path / f"{name}.csv", table, delimiter=",", header="t,u,h", comments="")
    logs = [tmp_path / "train.csv", "--test", tmp_path / "test.csv", "--warmup", 1]
    result = command("fit", spec, *logs, "-o", tmp_path / "model.toml")
    assert result.exit_code == 1 and "of h leaves its domain" in result.output
    assert float(hs.load(tmp_path / "model.toml").parameters[0].value) == pytest.approx(1)
