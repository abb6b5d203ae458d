from dataclasses import replace

import numpy as np
import pytest

import hopsym as hs
from analysis.plants import narendra_log
from hopsym.training.constraints import rejection as rejection
from hopsym.training.constraints.barrier import LogBarrier
from hopsym.training.constraints.inequalities import LureStability
from hopsym.training.problem.task import prepare


def test_the_genetic_algorithm_has_the_published_settings(spec, train, monkeypatch):
    broods, losses = [], rejection.Rejection.losses
    monkeypatch.setattr(
        rejection.Rejection, "losses", lambda s, c: broods.append(c.shape[1]) or losses(s, c)
    )
    result = hs.fit(spec("interconnected"), train, method="ga")
    assert broods[-301:] == [50] + [18] * 300
    assert (np.diff(result.history) <= 0).all() and result.runs[0].nmse < 5e-3
    early = hs.fit(spec("interconnected"), train, method="ga", target=0.02).history
    assert early[-1] < 0.02 <= early[-2]


def test_spsa_with_the_published_gains_learns_the_narendra_plant():
    result = hs.fit(hs.locally_recurrent([7, 4]), narendra_log(3), method="spsa")
    assert len(result.history) == 5001 and 100 * result.runs[0].rmse["y"] ** 2 < 2


@pytest.mark.parametrize("nu", [0.5, 1])
def test_the_stabilising_procedure_ends_even_where_it_cannot_help(nu):
    matrices = {"a1": [[0.1, 0.1]] * 2, "a2": [[0.1, 0.1]]}
    design = hs.locally_recurrent([2, 1], nu=nu, matrices=matrices)
    result = hs.fit(design, narendra_log(3), method="spsa", stabilise=True, iterations=100)
    w2 = np.array(result.system.matrix("w2", valued=True), dtype=float)
    assert len(result.history) == 101 and (nu == 1 or np.linalg.norm(w2) < 0.5)
    assert ("did not reach its norm bound" in str(result.remarks)) == (nu == 1)


@pytest.mark.parametrize("method", ["lm", "ga", "spsa"])
def test_the_numpy_evaluator_gives_the_kernels_result(noisy, method):
    log = {name: column[:30] for name, column in noisy.items()}
    keys = {"method": method, "iterations": 3} | ({"restarts": 1} if method == "lm" else {})
    fits = [hs.fit(hs.hopfield(1), log, evaluator=name, **keys) for name in ("kernel", "numpy")]
    assert fits[1].values == pytest.approx(fits[0].values, rel=1e-5)


def test_the_barriers_gradient_matches_finite_differences(noisy):
    design, random = hs.hidden_layer(2, 3), np.random.default_rng(0)
    task = prepare(design, [hs.read_log(noisy, design)])
    constraint = LureStability(task, np.ones(2), contracting=False)
    barrier = replace(LogBarrier((constraint,), task.problem.parameters.size, 0.1), price=2)
    point = np.concatenate([random.normal(size=task.problem.varying + 2), constraint.start, [40]])
    ahead, behind = (barrier.values(point[:, None] + s * np.eye(len(point))) for s in (1e-6, -1e-6))
    assert 2 * barrier.model(point).gradient == pytest.approx((ahead - behind) / 2e-6, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metod": "ga"}, "Did you mean 'method'"),
        ({"require": ["minimum phase"]}, "Did you mean 'minimum-phase'"),
        ({"require": True}, "require cannot be True"),
        ({"warmup": -1}, "warmup must be"),
        ({"seed": -1}, "seed must be a whole number from 0 up"),
        ({"population": 30}, "option of method ga only"),
        ({"method": "ga", "population": 20}, "18 children outnumber"),
        ({"separately": True}, "Only an interconnected network"),
        ({"method": "spsa", "stabilise": True}, "locally recurrent network of two layers"),
    ],
)
def test_a_bad_option_is_named(noisy, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.fit(hs.hopfield(1), noisy, **options)


def test_a_constant_column_is_named(noisy):
    with pytest.raises(hs.InputError, match="y is always 2"):
        hs.fit(hs.hopfield(1), noisy | {"y": 0 * noisy["y"] + 2})
    result = hs.fit(hs.hopfield(1), noisy | {"u": 0 * noisy["u"]}, iterations=3)
    assert "u is always 0" in str(result)


def test_compare_ranks_by_the_score_and_ignores_the_test_log(noisy):
    systems = {"one state": hs.hopfield(1), "two states": hs.hidden_layer(2, 2, feedback="full")}
    misleading = noisy | {"y": hs.fit(systems["one state"], noisy).runs[0]["y"]}
    ranking = hs.compare(systems, noisy, test=misleading).to_dict()["ranking"]
    assert [(row["name"], row["parameters"]) for row in ranking] == [
        ("two states", 16),
        ("one state", 3),
    ]
    assert ranking[0]["test_nmse"] > ranking[1]["test_nmse"]
    noise = (0.005 / np.ptp(noisy["y"])) ** 2
    assert noise / 2 < ranking[0]["validation_nmse"] < 2 * noise
