import json
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import hopsym as hs
from analysis.plants import manipulator_log, narendra_log

SMALL = hs.hidden_layer(2, 3)


@pytest.fixture(scope="module")
def fitted(noisy):
    return hs.fit(SMALL, noisy)


@pytest.mark.parametrize("name", ["hopfield", "hidden-layer", "interconnected"])
def test_each_published_network_learns_the_manipulator(spec, train, unseen, name):
    result = hs.fit(spec(name), train, test=unseen)
    assert result.tests[0].nmse < 1e-7
    assert min(abs(result.poles - (-1.5 + 2.748j))) < 0.01
    assert result.stability.stable.verdict == "proved"


def test_the_printed_equations_give_the_reported_error_under_scipy(
    fitted, noisy, command, tmp_path
):
    hs.save(fitted.system, tmp_path / "model.toml")
    shown = json.loads(command("show", tmp_path / "model.toml", "--json").output)
    rates, reading = ", ".join(shown["dynamics"].values()), shown["outputs"]["y"]
    field, measure = (eval(f"lambda x1, x2, u: ({f})", {"tanh": np.tanh}) for f in (rates, reading))
    x, errors = fitted.initial_states[0], []
    for u, y in zip(noisy["u"], noisy["y"], strict=True):
        errors.append(measure(*x, u) - y)
        x = solve_ivp(lambda _, x, u=u: field(*x, u), (0, 0.05), x, rtol=1e-9, atol=1e-11).y[:, -1]
    rmse = np.sqrt(np.mean(np.square(errors)))
    assert fitted.runs[0].rmse["y"] == pytest.approx(rmse, rel=1e-6)
    assert fitted.trained_nmse == pytest.approx((rmse / np.ptp(noisy["y"])) ** 2, rel=0.01)
    assert rmse == pytest.approx(0.005, rel=0.1)


@pytest.mark.parametrize(
    ("column", "factor", "shift"), [("y", 1e-7, 0), ("y", 1, 1e6), ("t", 1e3, 0), ("u", 1e4, 0)]
)
def test_other_units_give_the_same_fit(fitted, noisy, column, factor, shift):
    other = hs.fit(SMALL, noisy | {column: factor * noisy[column] + shift})
    response = (other.runs[0]["y"] - shift) / factor if column == "y" else other.runs[0]["y"]
    assert response == pytest.approx(fitted.runs[0]["y"], abs=1e-4)


def test_a_seed_gives_the_same_weights_for_any_jobs(fitted, noisy):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert [hs.fit(SMALL, noisy, jobs=n).system == fitted.system for n in (1, 3)] == [True, True]
    assert hs.fit(SMALL, noisy, seed=1).values != fitted.values
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_the_same_call_runs_on_a_dask_cluster(fitted, noisy):
    distributed = pytest.importorskip("distributed")
    keys = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**keys) as cluster,
        distributed.Client(cluster),
        distributed.get_task_stream() as stream,
        joblib.parallel_config(backend="dask"),
    ):
        remote = hs.fit(SMALL, noisy)
    assert stream.data and remote.values == pytest.approx(fitted.values, rel=1e-6)


def test_a_model_survives_saving_and_pickling(fitted, noisy, tmp_path):
    hs.save(fitted.system, tmp_path / "model.toml")
    (tmp_path / "log").write_bytes(pickle.dumps(noisy))
    script = (
        "import hopsym as hs, pickle; log = pickle.load(open('log', 'rb'));"
        "print(hs.simulate(hs.load('model.toml'), log)['y'].tobytes().hex())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    copy = pickle.loads(pickle.dumps(fitted))
    for system in (fitted.system, copy.system):
        assert hs.simulate(system, noisy)["y"].tobytes().hex() == printed.strip()


def test_a_stable_model_stays_finite_far_beyond_its_data_and_says_so(fitted, noisy):
    run = hs.simulate(
        fitted.system, {"t": np.arange(30_000) / 20, "u": 50 * np.tile(noisy["u"], 100)}
    )
    assert np.isfinite(run["y"]).all() and "u leaves the range of the training data" in str(run)


def test_fixed_shared_and_bounded_entries_hold(noisy):
    matrices = {"A": [0.25, "a"], "E": ["e", "-e", 0], "F": [0, "*"]}
    design = hs.hidden_layer(2, 3, matrices=matrices, parameters={"a": {"min": 0, "max": "1/3"}})
    model = hs.fit(design, noisy).system
    A, E, F = (model.matrix(name, valued=True) for name in "AEF")
    assert A[0, 0] * 4 == 1 and 0 <= 3 * A[1, 1] <= 1
    assert E[0] == -E[1] != 0 and E[2] == F[0] == 0


def test_several_logs_with_gaps_and_uneven_stamps_give_one_model(spec, unseen):
    logs = []
    for seed in (1, 2):
        log, random = manipulator_log(seed), np.random.default_rng(seed)
        rows = np.flatnonzero((np.arange(400) % 10 == 0) | (random.random(400) < 0.6))[20:]
        log = {name: column[rows] for name, column in log.items()}
        log["speed"][5:][random.random(len(rows) - 5) < 0.7] = np.nan
        logs.append(log)
    result = hs.fit(spec("hidden-layer"), logs, test=unseen)
    assert result.tests[0].nmse < 1e-6
    assert [run["speed"][0] for run in result.runs] == pytest.approx(
        [log["speed"][0] for log in logs], abs=1e-3
    )


def test_a_long_oversampled_log_is_searched_in_part_and_fitted_whole(spec, unseen):
    log = manipulator_log(3, rows=24_000, step=0.002, held=250)
    result = hs.fit(spec("hidden-layer"), log, test=unseen, restarts=4)
    assert result.tests[0].nmse < 1e-7 and "windows" not in str(result.remarks)


def test_the_one_step_horizon_restarts_from_each_measurement(spec, train):
    result = hs.fit(spec("hidden-layer"), train, horizon="one-step", method="ga", iterations=5)
    functions, values = hs.to_numpy(result.system), result.system.values
    measured = np.column_stack([train["angle"], train["speed"]])
    offsets = functions.measured([0, 0], [0])
    scales = [float(values[scaling.scale]) for scaling in result.system.network.scaling[1:]]

    def field(_, flat):
        return functions.dynamics(flat.reshape(-1, 2), train["torque"][:, None]).ravel()

    ahead = solve_ivp(field, (0, 0.05), ((measured - offsets) / scales).ravel(), rtol=1e-9).y[:, -1]
    states = np.vstack([result.initial_states, ahead.reshape(-1, 2)[:-1]])
    expected = np.mean(((offsets + scales * states - measured) / np.ptp(measured, axis=0)) ** 2)
    assert result.trained_nmse == pytest.approx(expected, rel=1e-2)
    assert result.trained_nmse < result.runs[0].nmse / 3


def test_a_random_walk_scores_poorly():
    def walk(seed):
        u, steps = np.random.default_rng(seed).normal(size=(2, 300))
        return {"t": np.arange(300), "u": u, "y": np.cumsum(steps)}

    result = hs.fit(SMALL, walk(0), test=walk(1))
    assert result.tests[0].rmse["y"] > 2  # one step ahead, 1 would be easy


def test_a_locally_recurrent_network_beats_the_published_error_and_is_stable():
    result = hs.fit(hs.locally_recurrent([7, 4]), narendra_log(1), test=narendra_log(2, 1000))
    assert 100 * result.tests[0].rmse["y"] ** 2 < 1.2484
    denominators = [result.system.matrix(name, valued=True).tolist() for name in ("a1", "a2")]
    rows = np.array([row for layer in denominators for row in layer], dtype=float)
    assert max(abs(np.roots([1, *row])).max() for row in rows) < 1


def test_sub_networks_trained_alone_beat_the_published_error(spec, train, unseen):
    alone = hs.fit(spec("interconnected"), train, test=unseen, separately=True)
    polished = hs.fit(spec("interconnected"), train, test=unseen, separately=True, polish=True)
    assert polished.tests[0].nmse < alone.tests[0].nmse < 1.8e-4


def test_a_fitted_model_can_be_trained_on(fitted, noisy):
    again = hs.fit(fitted.system, noisy, restarts=1, iterations=1)
    assert again.trained_nmse < 1.3 * fitted.trained_nmse


def test_the_tanks_beat_the_linear_model(shared):
    logs = [shared / "data" / f"tanks_{part}.csv" for part in ("train", "test")]
    result = hs.fit(hs.hidden_layer(2, 8), logs[0], test=logs[1])
    assert result.tests[0].rmse["y"] < 0.59


def test_a_slow_staircase_still_shows_the_quick_plant():
    plant = hs.equations({"y": "v", "v": "9*(u^2 - y) - 3*v"}, outputs={"y": "y"})
    log = {"t": np.arange(3200) / 20, "u": np.repeat(1 - abs(np.linspace(-0.9, 0.8, 16)), 200)}
    result = hs.fit(
        hs.hidden_layer(3, 3, feedback="full"), log | {"y": hs.simulate(plant, log)["y"]}
    )
    assert min(abs(result.poles - (-1.5 + 2.6j))) < 1 and result.runs[0].nmse < 1e-4


def test_a_long_pause_in_the_stamps_does_not_spoil_the_fit(noisy):
    """The torque is 0 across the pause, and the second half starts from rest again."""
    log = {name: np.concatenate([column[:150], column[:150]]) for name, column in noisy.items()}
    log["t"][150:] += 500
    log["u"][149] = 0
    assert hs.fit(SMALL, log, restarts=4).runs[0].rmse["y"] == pytest.approx(0.005, rel=0.15)


def test_a_handful_of_rows_earns_no_trust(noisy, pendulum):
    result = hs.fit(SMALL, {name: column[20:26] for name, column in noisy.items()})
    assert result.stability.stable.verdict == "proved" and "trust only a test log" in str(result)
    errors = hs.fit(pendulum(), {name: c[20:24] for name, c in noisy.items()}).standard_errors
    assert set(errors.values()) == {np.inf}


def test_a_design_that_the_plant_contradicts_is_pointed_out(noisy):
    result = hs.fit(hs.hopfield(2, matrices={"W": [0, 0]}), noisy)
    assert "the linear model fits the training data better" in str(result)


def test_an_assembly_of_sub_networks_does_not_overflow(spec):
    train, unseen = manipulator_log(1), manipulator_log(2)
    for seed in (0, 1, 3, 4534):
        result = hs.fit(spec("interconnected"), train, test=unseen, separately=True, seed=seed)
        assert not result.failed_runs and result.tests[0].nmse < 1e-2
