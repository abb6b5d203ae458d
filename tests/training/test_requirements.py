import control
import numpy as np
import pytest
from scipy.signal import lfilter, lsim

import hopsym as hs

T = np.arange(300) / 10
U = np.repeat(np.random.default_rng(0).uniform(-1, 1, 60), 5)


def response(numerator, denominator):
    return {"t": T, "u": U, "y": lsim((numerator, denominator), U, T, interp=False)[1]}


def linearised(result):
    point = hs.relative_order(result.system).point.values
    x, u = (
        [float(point[v]) for v in part] for part in (result.system.states, result.system.inputs)
    )
    return control.ss(*hs.to_numpy(result.system).linearize(x, u))


@pytest.mark.parametrize("method", ["lm", "ga", "spsa"])
@pytest.mark.parametrize("claim", ["stable", "contracting"])
def test_a_growing_plant_gets_a_stable_model_and_a_poor_score(method, claim, tmp_path):
    design, log = hs.hopfield(2, relative_order=2), response([1], [1, 1, -0.2])
    result = hs.fit(design, log, require=claim, method=method, iterations=60)
    hs.save(result.system, tmp_path / "model.toml")
    assert getattr(hs.stability(hs.load(tmp_path / "model.toml")), claim).verdict == "proved"
    assert linearised(result).poles().real.max() < 0
    assert result.runs[0].nmse > 1e-6 and hs.relative_order(result.system).orders == (2,)


def test_by_default_a_growing_plant_keeps_its_pole_and_the_report_says_why():
    result = hs.fit(hs.hopfield(2), response([1], [1, 1, -0.2]))
    assert result.runs[0].nmse < 1e-8
    assert "Stability was not imposed, since the best stable model had" in str(result)


@pytest.mark.parametrize("method", ["lm", "ga", "spsa"])
def test_minimum_phase_holds_although_the_plant_has_a_zero_on_the_right(method):
    log = response([-1, 1], [1, 3, 2])
    result = hs.fit(hs.hopfield(2), log, require="minimum-phase", method=method, iterations=60)
    assert linearised(result).zeros().real.max() < 0


def test_left_free_the_fit_finds_that_zero():
    assert hs.fit(hs.hopfield(2), response([-1, 1], [1, 3, 2])).zeros == pytest.approx(
        [1], abs=0.01
    )


def test_the_gain_of_an_asked_order_keeps_one_sign_where_the_plant_does_not():
    plant = hs.equations({"y": "z^2 - y", "z": "2*(u - z)"}, inputs=["u"], outputs={"y": "y"})
    log = {"t": T, "u": U + 0.3, "y": hs.simulate(plant, {"t": T, "u": U + 0.3})["y"]}
    result = hs.fit(hs.hidden_layer(2, 3, relative_order=2), log)
    A, B, C, _ = hs.to_numpy(result.system).linearize(result.runs[0].states, log["u"][:, None])
    gains = (C @ A @ B).ravel()
    assert (gains > 0).all() or (gains < 0).all()
    assert hs.fit(hs.hidden_layer(2, 3), log).trained_nmse < result.trained_nmse / 10


@pytest.mark.parametrize("method", ["lm", "ga"])
def test_a_requirement_that_fixed_entries_rule_out_is_not_reached(method):
    design = hs.hopfield(1, matrices={"B": [-0.01], "W": [0]})
    with pytest.raises(hs.NotReachedError, match="that is stable"):
        hs.fit(design, response([1], [1, 1]), require="stable", method=method)


@pytest.mark.parametrize("method", ["lm", "ga", "spsa"])
def test_every_trainer_returns_stable_filters_for_an_unstable_plant(method):
    log = {"t": T[:80], "u": U[:80], "y": lfilter([1], [1, -1.05], U[:80])}
    model = hs.fit(hs.locally_recurrent([2, 1]), log, method=method, iterations=80).system
    assert float(model.dt) == 0.1
    for name in ("a1", "a2"):
        for row in model.matrix(name, valued=True).tolist():
            assert abs(np.roots([1, *map(float, row)])).max() < 1
