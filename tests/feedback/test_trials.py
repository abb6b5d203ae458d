"""A law is handed over only if the model and a trial both say that it holds its target."""

import numpy as np
import pytest

import hopsym as hs

SLOW = {"x": "u - x + z", "z": "0.01*((x - 1)*z + x)"}
UNICYCLE = {"x": "v*cos(a)", "y": "v*sin(a)", "a": "w", "v": "push"}


def plant(rates, **keys):
    return hs.equations(rates, **{"outputs": {"x": "x"}, "measured": list(rates)} | keys)


@pytest.mark.parametrize(
    ("rates", "target", "reason"),
    [
        (SLOW, 3, "not minimum phase at the target: it has a zero at 0.02"),
        (SLOW | {"x": "u - x"}, 3, "not minimum phase at the target"),
        (SLOW | {"z": "1e-6*((x - 1)*z + x)"}, 3, "zero at 2e-06"),
        (SLOW, 1, "no rest"),
        (SLOW | {"z": "0.01*(x + z^2 - z)"}, 2, "no rest"),
        ({"x": "(2 - x)*u - x"}, 2, "vanishes at the target"),
        ({"x": "exp(-x)*u"}, 20, "vanishes at the target"),
    ],
)
def test_a_target_that_the_model_cannot_hold_is_refused(rates, target, reason):
    controller = hs.linearizing_controller(plant(rates), poles=-5)
    loop = hs.closed_loop(controller, target=target)
    assert loop.settling_time is None and reason in str(loop)
    assert hs.closed_loop(controller, target=0.2).settling_time


def test_a_state_of_the_plant_that_the_model_lacks_is_watched():
    controller = hs.linearizing_controller(plant({"x": "u - x"}), poles=-5)
    hidden = hs.closed_loop(controller, plant({"x": "u - x", "z": "z/100 + x"}), 1)
    assert hidden.settling_time is None and hidden.runaways == ("z",)
    for harmless in ({"angle": "x"}, {"clock": "1"}, {"a": "(x - a)/50", "b": "(a - b)/50"}):
        assert hs.closed_loop(controller, plant({"x": "u - x"} | harmless), 1).settling_time


def test_a_vehicle_is_steered_from_the_point_where_it_moves():
    keys = {"inputs": ["push", "w"], "outputs": {"x": "x", "y": "y"}, "point": {"v": 1}}
    controller = hs.linearizing_controller(plant(UNICYCLE, **keys), poles=-1)
    loop = hs.closed_loop(controller, target=[3, 2])
    t = loop.time
    assert loop["x"] == pytest.approx(3 - (3 + 2 * t) * np.exp(-t), abs=1e-7)
    assert loop.settling_time and abs(loop["w"]).max() < 3


@pytest.mark.parametrize("options", [["--sample-time", 1], ["--limits", "-0.1,0.1"]])
def test_a_law_that_fails_its_trial_is_not_written(command, tmp_path, options):
    hs.save(plant({"x": "v", "v": "u - 9.8*sin(x) - 0.1*v"}), spec := tmp_path / "spec.toml")
    result = command("control", spec, *options, "-o", tmp_path / "law.c")
    assert result.exit_code == 1 and "does not settle" in result.output
    assert not (tmp_path / "law.c").exists()


@pytest.mark.parametrize(
    "model",
    [
        plant({"x": "v", "v": "u - sin(x) - v"}, measured=["x"]),
        plant({"x": "0.9*x + tanh(u)"}, dt=0.5),
        plant({"x": "k*u + u^3 - x"}, parameters={"k": "*"}).with_values({"k": 2}),
        hs.hopfield(1, matrices={"B": [1], "W": [0.5], "Gamma": [2]}).with_scaling({"y": (3, 2)}),
    ],
)
def test_a_saved_controller_loads_whole(tmp_path, model):
    controller = hs.linearizing_controller(model, limits=(-4, None))
    hs.save(controller, tmp_path / "law.toml")
    loaded = hs.load(tmp_path / "law.toml")
    assert str(loaded) == str(controller) and loaded.model == controller.model
    assert loaded.to_dict() == controller.to_dict()
    theirs, ours = (hs.closed_loop(c).response.values for c in (controller, loaded))
    assert ours == pytest.approx(theirs, abs=1e-12)


@pytest.mark.parametrize(
    ("rates", "poles", "options"),
    [
        ({"x": "u - x", "z": "(x - z)/60", "w": "(z - w)/60"}, -5, {"sample_time": 0.01}),
        ({"x": "u - x", "z": "(x - z)/60", "w": "(z - w)/60"}, -5, {"duration": 10}),
        ({"x": "1000*(u - x)", "z": "(x^2 - z)/600", "w": "(z - w)/1800"}, None, {}),
    ],
)
def test_slow_stable_lags_are_no_runaway(rates, poles, options):
    controller = hs.linearizing_controller(plant(rates), poles=poles)
    assert hs.closed_loop(controller, target=1, **options).settling_time is not None
