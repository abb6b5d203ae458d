"""Shared cases whose plants need dead time, a direct term, time or named parts."""

import json

import numpy as np
import pytest

import hopsym as hs


@pytest.fixture
def cases(shared):
    return shared / "cases" / "faults"


@pytest.fixture
def checked(command, cases):
    return lambda name: json.loads(command("check", cases / f"{name}.toml", "--json").stdout)


def fitted(system, log):
    return hs.fit(system, log, jobs=1).to_dict()


def test_an_input_at_another_time_points_to_the_key_that_fits_it(cases, tmp_path):
    with pytest.raises(hs.InputError, match="spec key `delay`"):
        hs.load(cases / "deadtime.toml")
    text = (cases / "deadtime.toml").read_text().replace("u(t - theta)", "u")
    (spec := tmp_path / "late.toml").write_text(f'delay = {{ u = "theta" }}\n{text}')
    found = fitted(hs.load(spec), cases / "deadtime.csv")
    values = [found["values"]["K"], found["values"]["tau"], found["delays"]["u"]]
    assert values == pytest.approx([0.6, 4, 5], rel=0.01)
    assert found["train"][0]["rmse"]["y"] == pytest.approx(0.056, abs=0.001)


@pytest.mark.parametrize("neurons", [0, 2])
def test_a_current_that_jumps_with_its_voltage_gets_a_direct_term(cases, neurons):
    fit = hs.fit(hs.lure(1, neurons, inputs=["v"], outputs=["i"]), cases / "rc.csv", jobs=1)
    assert fit.runs[0].rmse["i"] < 1.2e-6
    assert hs.relative_order(fit.system).orders == (0,)
    low, high = hs.to_numpy(fit.system).outputs(np.zeros((2, 1)), np.array([[0.0], [1.0]]))
    assert high - low == pytest.approx([1 / 2200], rel=0.03)
    # A capacitor's zero is at 0, and the pole at -45,000.
    assert np.abs(fit.zeros) == pytest.approx([0], abs=1000)


@pytest.mark.parametrize(
    ("name", "values"), [("forced", {"a": 0.3, "b": 1.5}), ("static", {"k": 5, "g": 0.5})]
)
def test_constants_are_found_with_time_and_without_states(cases, name, values):
    found = fitted(hs.load(cases / f"{name}.toml"), cases / f"{name}.csv")
    assert found["values"] == pytest.approx(values, rel=0.005)


@pytest.mark.parametrize(("name", "order"), [("intermediate", 1), ("atan2", 1), ("maglev", 3)])
def test_the_order_is_proved(checked, name, order):
    found = checked(name)["relative_order"]
    assert (found["orders"], found["proved"]) == ([order], True)


def test_check_and_control_find_the_same_rest(cases, checked):
    assert checked("maglev")["relative_order"]["defined_at_point"]
    system = hs.load(cases / "maglev.toml")
    for point in (
        hs.relative_order(system).point.values,
        hs.linearizing_controller(system).model.point,
    ):
        found = {str(name): float(value) for name, value in dict(point).items()}
        assert (found["x"], found["i"]) == pytest.approx((0.05, 0.1107), abs=5e-5)


def test_a_system_with_more_outputs_than_inputs_has_its_zero(checked):
    found = checked("tall")["zero_dynamics"]
    assert (found["eigenvalues"], found["minimum_phase"]) == ([[1, 0]], "refuted")
