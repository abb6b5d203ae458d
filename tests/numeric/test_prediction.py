import json

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm, solve_discrete_are

import hopsym as hs

STEP = 0.1
PLANTS = {
    "integrators": [[0, 1], [0, 0]],
    "unstable": [[0, 1], [2, -0.5]],
    "resonant": [[0, 1], [-9, -0.3]],
    "lags": [[-0.3, 1], [0, -2]],
}


def system_of(a, **keys):
    rates = [f"{row[0]}*x + {row[1]}*v" for row in a]
    return hs.equations({"x": rates[0], "v": f"{rates[1]} + u"}, outputs={"y": "x"}, **keys)


def sampled(a, step=STEP):
    both = expm(step * np.block([[np.array(a), np.array([[0], [1]])], [np.zeros(3)]]))
    return both[:2, :2], both[:2, 2]


def logged(a, rows, force=0.0, noise=0.0, steps=None):
    """In closed loop, with an unlogged force."""
    random, x, table = np.random.default_rng(0), np.array([0.7, -1.0]), []
    steps = np.full(rows, STEP) if steps is None else steps
    maps = {step: sampled(a, step) for step in set(steps)}
    for step, push in zip(steps, np.repeat(random.normal(size=rows), 10), strict=False):
        u = 3 * push - 4 * x[0] - 2 * x[1]
        table.append((u, x[0] + noise * random.normal()))
        x = maps[step][0] @ x + maps[step][1] * (u + force * random.normal())
    return {"t": steps.cumsum() - steps} | dict(zip("uy", np.array(table).T, strict=True))


def kalman(a, log, horizon, force, noise):
    """The optimal predictor, which knows the noises."""
    a, b = sampled(a)
    p = solve_discrete_are(a.T, np.eye(2, 1), force**2 * np.outer(b, b), noise**2)
    x, predicted = np.array([0.7, -1.0]), np.full(len(log["t"]), np.nan)
    for k in range(len(predicted) - horizon):
        ahead = x = x + p[0] / (p[0, 0] + noise**2) * (log["y"][k] - x[0])
        for u in log["u"][k : k + horizon]:
            ahead = a @ ahead + b * u
        predicted[k + horizon], x = ahead[0], a @ x + b * log["u"][k]
    return predicted


@pytest.mark.parametrize(("horizon", "force", "noise"), [(1, 0.1, 0.05), (10, 1, 0.01)])
@pytest.mark.parametrize("a", PLANTS.values(), ids=PLANTS)
def test_predictions_are_nearly_those_of_the_kalman_filter(a, horizon, force, noise):
    log = logged(a, 600, force, noise)
    run = hs.simulate(system_of(a), log, horizon=horizon)
    best = np.sqrt(np.mean((kalman(a, log, horizon, force, noise) - log["y"])[run.warmup :] ** 2))
    assert run.warmup == 49 + horizon and 0.95 * best < run.rmse["y"] < 1.15 * best


def test_without_noise_they_are_exact_across_gaps_and_uneven_stamps():
    random, a = np.random.default_rng(1), PLANTS["unstable"]
    log = logged(a, 200, steps=random.choice([0.05, 0.1, 0.3], 200))
    log["y"][random.uniform(size=200) < 0.3] = log["y"][:3] = log["y"][120:130] = np.nan
    assert hs.simulate(system_of(a), log, horizon=5).rmse["y"] < 1e-4


def test_a_dead_time_need_not_be_whole_rows():
    a, u = PLANTS["integrators"], np.random.default_rng(0).normal(size=150)
    (half, push), x, y = sampled(a, STEP / 2), np.array([2.0, 1.0]), []
    for late in np.append([u[0]] * 5, u.repeat(2))[:300]:
        y.append(x[0])
        x = half @ x + push * late
    log = {"t": STEP * np.arange(150), "u": u, "y": y[::2]}
    assert hs.simulate(system_of(a, delay=0.25), log, horizon=7).rmse["y"] < 1e-8


def test_a_chaotic_map_is_predicted():
    x, z, y = 0.1, 0.2, []
    for _ in range(200):
        y.append(x)
        x, z = 1 - 1.4 * x**2 + z, 0.3 * x
    henon = hs.equations({"x": "1 - 1.4*x^2 + z", "z": "0.3*x"}, outputs={"y": "x"}, dt=1)
    assert hs.simulate(henon, {"t": np.arange(200), "y": y}, horizon=4).rmse["y"] < 1e-8


@pytest.mark.parametrize("rate", [5, 1e5], ids=["gentle", "stiff"])
def test_a_nonlinear_plant_with_hidden_states_is_predicted(rate):
    def rates(t, x):
        return [x[1], -4 * np.sin(x[0]) + x[2], rate * (t / 10 - x[2])]

    t = STEP * np.arange(80)
    y = solve_ivp(rates, t[[0, -1]], [2, -1, 0], "LSODA", t, rtol=1e-10, atol=1e-12).y[0]
    dynamics = {"y": "v", "v": "-4*sin(y) + f", "f": f"{rate}*(u - f)"}
    system = hs.equations(dynamics, outputs={"y": "y"}, hold="linear")
    assert hs.simulate(system, {"t": t, "u": t / 10, "y": y}, horizon=5).rmse["y"] < 1e-4


@pytest.mark.parametrize("changed", [0, 1, 20, 70])
def test_a_prediction_reads_no_measurement_within_its_horizon(changed):
    a, horizon = PLANTS["unstable"], 6
    log = logged(a, 100, 1, 0.01)
    other = log | {"y": np.where(np.arange(100) < changed, log["y"], 50 - log["y"])}
    other["y"][changed + 1 :: 3] = np.nan
    ours, theirs = (hs.simulate(system_of(a), x, horizon=horizon)["y"] for x in (log, other))
    assert np.flatnonzero(ours != theirs)[0] == changed + horizon


def test_a_prediction_that_escapes_is_an_error_with_its_time():
    log = {"t": STEP * np.arange(80), "u": np.repeat([0, 400], [70, 10]), "y": np.zeros(80)}
    with pytest.raises(hs.SimulationError, match="overflows") as caught:
        hs.simulate(hs.equations({"y": "u + y^2"}), log, horizon=3)
    assert caught.value.time == pytest.approx(7 + np.pi / 40, abs=1e-4)


@pytest.mark.parametrize(
    ("horizon", "names", "message"),
    [(0, "tuy", "from 1 up"), (1.5, "tuy", "whole"), (11, "tuy", "none to"), (1, "tu", "needs")],
)
def test_what_cannot_be_scored_is_refused(horizon, names, message):
    log = logged(PLANTS["lags"], 60)
    with pytest.raises(hs.InputError, match=message):
        hs.simulate(system_of(PLANTS["lags"]), {n: log[n] for n in names}, horizon=horizon)


def test_the_command_scores_what_it_writes(command, tmp_path):
    model, path, out = (tmp_path / name for name in ("m.toml", "log.csv", "out.csv"))
    log = logged(PLANTS["unstable"], 100, 1, 0.01)
    hs.save(system_of(PLANTS["unstable"]), model)
    np.savetxt(path, np.array([*log.values()]).T, delimiter=",", header="t,u,y", comments="")
    words = "simulate", model, path, "--horizon", 4
    assert "Predictions 4 rows ahead" in command(*words).stdout
    scores = json.loads(command(*words, "--json", "-o", out).stdout)
    y, error = log["y"][53:], (np.genfromtxt(out, delimiter=",", names=True)["y"] - log["y"])[53:]
    percent = 100 * (1 - np.linalg.norm(error) / np.linalg.norm(y - y.mean()))
    assert scores["horizon"] == 4 and scores["fit_percent"] == {"y": pytest.approx(percent)}
