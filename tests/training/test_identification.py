import json

import numpy as np
import pytest
from scipy.signal import lfilter

import hopsym as hs
from analysis.plants import drawn_plant
from hopsym.training.identification import search

RANDOM = np.random.default_rng(0)
VALVE, FEED, IDLE = np.repeat(RANDOM.uniform(size=(3, 20)), 10, axis=1)
NOISE = 0.005 * RANDOM.normal(size=200)
LEVEL = lfilter([0, 0, 0, 0.2], [1, -0.8], VALVE) + NOISE
LOG = {"t": np.arange(200.0), "u": VALVE, "y": LEVEL}


@pytest.fixture(scope="module")
def found():
    return hs.identify(LOG, inputs="u", outputs="y", jobs=1)


@pytest.mark.parametrize("seed", [9, 12])
def test_the_order_the_dead_time_and_the_bend_are_found(seed):
    plant = drawn_plant(seed, rows=600)
    result = hs.identify(plant.log, inputs="u", outputs="y")
    assert result.chosen.orders == hs.relative_order(result.system).orders == (plant.order,)
    assert result.system.delays.get("u", 0) == pytest.approx(plant.dead_time, abs=0.5)
    assert (result.chosen.neurons == 0) == (plant.kind == "linear")
    assert result.runs[0].rmse["y"] < 0.023 * plant.log["y"].std()
    assert result.stability.stable.verdict == "proved"


def test_the_report_gives_evidence_and_no_proof_of_the_order(found):
    said = found.to_dict()
    assert (said["chosen"]["states"], said["chosen"]["neurons"]) == (1, 0)
    assert said["relative_order"]["orders"] == [1] and 1 in said["relative_order"]["plausible"][0]
    assert said["delays"]["u"] == pytest.approx(2, abs=0.05)
    assert "The data suggest relative order 1 for y" in str(found) and not found.remarks
    assert any(row["neurons"] for row in said["candidates"])


def test_the_jobs_change_nothing(found):
    assert hs.identify(LOG, inputs="u", outputs="y", jobs=2).values == found.values


def test_the_command_saves_an_ordinary_model_that_knows_the_headings(command, tmp_path):
    log, model = tmp_path / "run.csv", tmp_path / "model.toml"
    level = LEVEL + lfilter([0, 0.1], [1, -0.8], FEED)
    headings = "Zeit,Valve opening [%],feed,2nd pump,Level (m)"
    table = np.column_stack([LOG["t"], VALVE, FEED, IDLE, level])
    np.savetxt(log, table, delimiter=",", header=headings, comments="")
    signals = ["--input", "Valve opening [%]", "--output", "Level (m)", "--column", "time=Zeit"]
    signals += ["--disturbance", "feed", "--disturbance", "2nd pump"]
    said = json.loads(command("identify", log, *signals, "-o", model, "--json").stdout)
    assert list(said["delays"]) == ["Valve_opening"]
    assert "no effect of u2nd_pump" in str(said["notes"])
    saved = hs.load(model)
    assert [u.name for u in saved.controls] == ["Valve_opening"]
    assert saved.sampling.time == "Zeit"
    assert hs.fit(saved, log).runs[0].rmse["Level"] < 0.006


@pytest.mark.parametrize("u", [VALVE, np.ones(200)])
def test_a_drift_that_owes_nothing_to_the_input_is_called_too_poor(u):
    result = hs.identify(LOG | {"u": u, "y": np.cumsum(NOISE)}, inputs="u", outputs="y")
    assert "the data are too poor" in str(result.notes) and "relative order" not in str(result)


def test_a_single_step_is_said_to_be_little():
    u = 1.0 * (LOG["t"] > 20)
    log = LOG | {"u": u, "y": lfilter([0, 0.05], [1, -0.95], u) + NOISE}
    assert "u hardly moved" in str(hs.identify(log, inputs="u", outputs="y").notes)


def test_when_time_runs_out_the_best_so_far_is_returned():
    result = hs.identify(LOG, inputs="u", outputs="y", seconds=1e-3)
    assert len(result.candidates) == 1 and "the time ran out" in str(result.notes)


def test_ctrl_c_keeps_the_best_so_far(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(search.Search, "_bend", interrupt)
    with pytest.raises(hs.FitInterrupted) as interruption:
        hs.identify(LOG, inputs="u", outputs="y")
    assert hs.simulate(interruption.value.system, LOG).rmse["y"] < 0.006


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"outputs": "u"}, "named twice"),
        ({"inputs": []}, "at least one column"),
        ({"inputs": "valve"}, "valve"),
        ({"inputs": ["u", "v"], "require": "minimum-phase"}, "as many outputs as inputs"),
        ({"seconds": 0}, "positive number"),
    ],
)
def test_a_bad_request_is_named(keys, message):
    with pytest.raises(hs.InputError, match=message):
        hs.identify(LOG | {"v": FEED}, **{"inputs": "u", "outputs": "y"} | keys)
