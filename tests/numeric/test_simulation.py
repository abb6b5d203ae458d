import pickle

import numpy as np
import pytest

import hopsym as hs
from analysis.plants import manipulator_log


@pytest.fixture(scope="module")
def plant(examples):
    return hs.load(examples / "manipulator" / "plant.toml")


@pytest.fixture(scope="module")
def moving():
    """A run of scipy's that starts in mid-swing."""
    return {name: column[37:] for name, column in manipulator_log(5, rows=160).items()}


def test_an_exact_model_reproduces_scipy(plant, moving):
    run = hs.simulate(plant, moving)
    assert run["angle"] == pytest.approx(moving["angle"], abs=1e-8)
    assert run.nmse < 1e-16


def test_the_warm_up_finds_a_state_that_is_not_measured(plant, moving):
    run = hs.simulate(plant, {name: moving[name] for name in ("t", "torque", "angle")}, warmup=10)
    assert run.initial_state["speed"] == pytest.approx(moving["speed"][0], abs=1e-6)
    assert list(run.rmse) == ["angle"]


def test_no_measurement_after_the_warm_up_affects_the_run(plant, moving):
    noisy = moving | {"angle": moving["angle"] + np.random.default_rng(0).normal(0, 0.01, 123)}
    late = np.arange(123) >= 50
    wild = noisy | {"angle": np.where(late, 1e6, noisy["angle"])}
    blank = noisy | {name: np.where(late, np.nan, noisy[name]) for name in ("angle", "speed")}
    runs = [hs.simulate(plant, log) for log in (noisy, wild, blank)]
    assert (runs[0].states == runs[1].states).all() and (runs[0].states == runs[2].states).all()
    assert runs[2].rmse == {} and "lower `warmup`" in str(runs[2])


def test_scores_leave_out_the_warm_up_and_gaps():
    still = hs.equations({"y": 0})
    log = {"t": range(6), "y": [1, 1, 4, np.nan, -3, 1]}
    run = hs.simulate(still, log, warmup=2)
    assert run.rmse == {"y": pytest.approx(np.sqrt(25 / 3))}
    assert run.nmse == pytest.approx(25 / 3 / 49)


def test_a_stiff_system_gets_the_substeps_that_it_needs():
    stiff = hs.equations({"x": "3000*(u - x)", "y": "x - y"}, outputs={"y": "y"})
    t = np.arange(11) / 10
    run = hs.simulate(stiff, {"t": t, "u": np.ones(11)}, initial_state={"x": 0})
    assert run["y"] == pytest.approx(1 - (3000 * np.exp(-t) - np.exp(-3000 * t)) / 2999, abs=1e-7)


def test_a_tank_drains_to_zero_and_stays_there():
    t = np.linspace(0, 4, 41)
    run = hs.simulate(hs.equations({"h": "-sqrt(h)"}), {"t": t}, initial_state=[1])
    assert run["h"] == pytest.approx(np.maximum(1 - t / 2, 0) ** 2, abs=1e-6)


def test_an_overflow_is_an_error_that_keeps_the_run_so_far():
    t = np.linspace(0, 2, 21)
    with pytest.raises(hs.SimulationError, match="t = 1, the equation of y overflows") as caught:
        hs.simulate(hs.equations({"y": "y^2"}), {"t": t, "y": t}, initial_state=[1], warmup=0)
    assert caught.value.run["y"][:10] == pytest.approx(1 / (1 - t[:10]))
    assert pickle.loads(pickle.dumps(caught.value)).run.rmse == {"y": np.inf}


def test_the_warm_up_of_a_stiff_system_finds_its_state():
    stiff = hs.equations({"x": "2e7*(z - x)", "z": "u - z"}, outputs={"y": "x"})
    t = np.arange(30) / 10
    run = hs.simulate(stiff, {"t": t, "u": 1 + 0 * t, "y": 1 + 2 * np.exp(-t)}, warmup=10)
    assert run.initial_state["z"] == pytest.approx(3, abs=1e-5) and run.rmse["y"] < 1e-5


@pytest.mark.parametrize("root", ["sqrt(h)", "sqrt(h + h^3)"])
def test_noise_on_an_empty_tank_gives_no_level_below_zero(root):
    t, u = np.arange(30.0), np.repeat([0, 1, 0], 10)
    log = {"t": t, "u": u, "h": np.where(t < 10, -0.01, np.nan)}
    assert 0 <= hs.simulate(hs.equations({"h": f"u - {root}"}), log).initial_state["h"] < 0.05


def test_a_note_on_the_range_quotes_the_log_or_says_that_it_is_the_model():
    t = np.linspace(0, 5, 51)
    lag = hs.equations({"y": "k*u - y"}, parameters={"k": "*"})
    model = hs.fit(lag, {"t": t, "u": 1 + 0 * t, "y": 1 - np.exp(-t)}).system
    (note,) = hs.simulate(model, {"t": t, "u": 1 + 0 * t, "y": 7 * t}, warmup=1).notes
    assert note.startswith("y leaves") and "from 0 to 35," in note
    (note,) = hs.simulate(model, {"t": t, "u": 1 + 0 * t}, initial_state=[9]).notes[-1:]
    assert note.startswith("the model's y leaves") and "to 9," in note


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"warmup": -1}, "warmup must be"),
        ({"initial_state": {"angel": 0}}, "Did you mean 'angle'"),
        ({"initial_state": [1]}, "each of angle and speed"),
    ],
)
def test_bad_arguments_are_named(plant, moving, keys, message):
    with pytest.raises(hs.InputError, match=message):
        hs.simulate(plant, moving, **keys)


def test_the_warm_up_of_a_dense_network_finds_what_its_outputs_show():
    random, t = np.random.default_rng(0), np.arange(60) / 10
    matrices = {"B": [1] * 30, "W": random.normal(0, 0.15, (30, 30)), "Gamma": [1] * 30}
    network = hs.hopfield(30, matrices=matrices).with_scaling({"y": (5, 2)})
    log = {"t": t, "u": np.sin(t)}
    y = hs.simulate(network, log, initial_state=random.normal(0, 0.3, 30))["y"]
    assert hs.simulate(network, log | {"y": y}).rmse["y"] < 1e-3 * np.ptp(y)
