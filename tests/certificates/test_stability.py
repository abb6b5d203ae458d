import copy
import json
from collections import Counter

import numpy as np
import pytest
from scipy.optimize import fsolve

import hopsym as hs
from analysis.stability_census import census, hidden_by_bias, hidden_by_saturation
from hopsym.certificates.check.recheck import recheck
from hopsym.certificates.search.budget import Budget
from hopsym.certificates.search.sweep import propose_sweep
from hopsym.rigour.lure import LureField


def network(W, Gamma=(1, 0), B=(1, 1), **keys):
    matrices = {"B": B, "W": W, "Gamma": [[gamma] for gamma in Gamma]}
    return hs.hopfield(len(W), matrices=matrices, **keys)


def verdicts(system):
    """Return the three verdicts' initials, once their evidence has passed from JSON."""
    record = json.loads(json.dumps(hs.stability(system).to_dict()))
    assert recheck(system, record)
    return "".join(record[key][0] for key in ("locally_stable", "stable", "contracting"))


SPIRAL = network([[0, 6], [-6, 0]])
MILD_SPIRAL = network([[0, 1.5], [-1.5, 0]])
HIDDEN_INSTABILITY = network([[2, -2], [2, -1]], Gamma=(1.99, 4))
BEYOND_THE_LADDER = network([[1.1, -1], [1, -1]], Gamma=(1, 0))


def test_the_census_has_no_false_verdict_and_few_unknown():
    total = sum((outcomes for *_, outcomes in census(180, seed=1)), Counter())
    assert total["false"] == total["failed recheck"] == 0
    assert total["unknown"] < 0.02 * total["right"]


def test_the_shared_counterexamples_get_no_false_verdict(shared):
    cases = json.loads((shared / "cases" / "stability.json").read_text())
    found = [verdicts(network(c["W"], c.get("Gamma", (1, 0)), c["B"])) for c in cases["hopfield"]]
    assert found == ["ppu", "prr", "rrr"]
    for case in cases["patan_nets"]:
        net = case["net"]
        keys = {"filter_order": len(net["a1"][0]), "nu": net["nu"]}
        system = hs.locally_recurrent([1, 1], matrices={k: net[k] for k in ("a1", "a2")}, **keys)
        assert verdicts(system) == ("ppp" if case["truly_stable"] else "rrr")


@pytest.mark.parametrize(
    ("dynamics", "keys", "expected"),
    [
        ({"a": "s", "s": "-9.8*sin(a) - 3*s + u"}, {}, "prr"),
        ({"a": "s", "s": "-9.8*sin(a) + u"}, {"point": {"a": 3.1416}}, "rrr"),
        ({"a": "s", "s": "-a - s + u^2"}, {}, "ppp"),
        ({"a": "s", "s": "-a - s + u"}, {"point": {"a": 1, "u": 0}}, "upp"),
        ({"a": "s", "s": "-a - s + u"}, {"point": {"a": 1}}, "ppp"),
        ({"a": "s", "s": "-a + u"}, {}, "rrr"),
        ({"a": "s", "s": "-s + u"}, {}, "rrr"),
        ({"a": "s", "s": "-a - 1e-30*s"}, {}, "ppp"),
        ({"a": "1.9*a - 0.9*s", "s": "a"}, {"dt": 1}, "rrr"),
        ({"a": "s", "s": "(1 - 1e-30)*a"}, {"dt": 1}, "ppp"),
        ({"x": "-x"}, {"dt": 1}, "rrr"),
        ({"z": "2*z - 2*tanh(z)"}, {"dt": 1}, "prr"),
        ({"a": "-a + sin(s)/2", "s": "-s + tanh(a)/2 + u"}, {}, "ppp"),
        ({"x": "-x + abs(x)/2"}, {}, "ppp"),
        ({"x": "-x + 2*abs(x)"}, {}, "uuu"),
        ({"x": "-x + 2*max(x, 0) + u"}, {}, "urr"),
        ({"x": "-x + sign(x)"}, {}, "urr"),
        ({"x": "-x - x*abs(x)"}, {}, "puu"),
        ({"x": "-x + x*u"}, {}, "prr"),
        ({"x": "x^3"}, {}, "uuu"),
        ({"x": "-sqrt(x)"}, {}, "uuu"),
    ],
)
def test_equations_get_what_can_be_proved_and_no_more(dynamics, keys, expected):
    assert verdicts(hs.equations(dynamics, **keys)) == expected


def test_the_logistic_function_has_a_quarter_of_the_slope():
    found = [verdicts(network([[w]], [1], [1], activation="logistic")) for w in (3.999, 4.001)]
    assert found == ["ppp", "prr"]


def test_a_witness_is_in_the_units_of_the_log():
    system = HIDDEN_INSTABILITY.with_scaling({"u": (1e6, 1e-3)})
    witness, functions = hs.stability(system).stable.witness, hs.to_numpy(system)
    at = (witness["equilibria"][0], witness["input"])
    assert np.abs(functions.dynamics(*at)).max() < 1e-5
    assert np.linalg.eigvals(functions.linearize(*at)[0]).real.max() > 0


def test_a_growing_linear_part_refutes_although_no_equilibrium_is_unstable():
    matrices = {"A": [-1, 0], "C": [[0], [0]], "D": [[1, 1]], "E": [[0]], "F": [[1], [1]]}
    system = hs.hidden_layer(2, 1, matrices=matrices, point={"u": 1})
    assert verdicts(system) == "urr"


def test_free_weights_are_named():
    result = hs.stability(hs.hopfield(1, matrices={"B": [1]}), rate=True, region=True)
    assert result.stable.verdict == "unknown" and "w1 and gamma1" in str(result)


def test_a_spent_budget_gives_unknown_and_says_so():
    result = hs.stability(MILD_SPIRAL, seconds=1e-9)
    assert all(
        f.verdict == "unknown" and "time budget" in f.reason for f in result.findings.values()
    )
    assert "none within the time" in str(hs.stability(MILD_SPIRAL, equilibria=True, seconds=1e-9))
    with pytest.raises(hs.InputError, match="positive"):
        hs.stability(MILD_SPIRAL, seconds=float("nan"))


def test_the_sweep_bounds_the_chords_that_trajectories_see():
    """The ladder must fail, since the first neuron would be unstable with the second saturated."""
    assert verdicts(BEYOND_THE_LADDER) == "ppu"
    certificate = hs.stability(BEYOND_THE_LADDER).stable.certificate
    rates, random = hs.to_numpy(BEYOND_THE_LADDER).dynamics, np.random.default_rng(0)
    for u in random.normal(size=(20, 1)) * 2:
        rest = fsolve(lambda x, u=u: rates(x, u), [3 * u[0], 0])
        x = rest + random.normal(size=(50, 2)) * 1e-2
        chords = (np.tanh(x) - np.tanh(rest)) / (x - rest)
        sectors = certificate["sectors"]
        assert any((s["lower"] <= chords).all() and (chords <= s["upper"]).all() for s in sectors)
        x += random.normal(size=x.shape) * 10
        for _ in range(400):
            x += 0.25 * rates(x, u)
        assert np.allclose(x, rest, atol=1e-3)


@pytest.mark.parametrize("family", [hidden_by_bias, hidden_by_saturation])
def test_the_sweep_does_not_step_over_a_narrow_window_of_instability(family):
    for margin in (1e-2, 1e-7):
        loop, _ = family(np.random.default_rng(0), 2, margin)
        assert not list(propose_sweep(LureField.of(loop.system()), Budget(), np.zeros(1)))


def corruptions(evidence):
    """Yield copies with one number's sign flipped, or made NaN, or left out."""
    for name in set(evidence) & {"P", "T", "L", "D", "v", "equilibria"}:
        numbers = np.array(evidence[name])
        first = np.arange(numbers.size).reshape(numbers.shape) == 0
        for wrong in (np.where(first, -numbers - 9, numbers), numbers * np.nan, numbers[1:]):
            yield evidence | {name: wrong.tolist()}
        yield {key: value for key, value in evidence.items() if key != name}


@pytest.mark.parametrize(
    ("system", "key", "test"),
    [
        (network([[0, 0.9], [0.9, 0]]), "contracting", "M-matrix"),
        (network([[0.6, 0.6], [-0.6, 0.6]]), "contracting", "log-norm"),
        (MILD_SPIRAL, "contracting", "circle"),
        (SPIRAL, "stable", "diagonal"),
        (network([[0, 6], [-6, 0]], B=[[1, 0.1], [0, 1]]), "stable", "Popov"),
        (HIDDEN_INSTABILITY, "stable", "unstable equilibrium"),
    ],
)
def test_corrupted_evidence_is_rejected(system, key, test):
    finding = hs.stability(system).to_dict()["evidence"][key]
    role = "certificate" if finding["certificate"] else "witness"
    assert finding[role]["test"] == test and recheck(system, finding)
    for evidence in corruptions(finding[role]):
        assert not recheck(system, finding | {role: evidence})
    other = network([[1.1, 0], [0, 0]]) if role == "certificate" else MILD_SPIRAL
    assert not recheck(other, finding)


def test_evidence_for_a_weaker_claim_does_not_serve_a_stronger():
    record = hs.stability(SPIRAL).to_dict()
    assert not recheck(SPIRAL, record["evidence"]["stable"] | {"claim": "contracting"})
    assert not recheck(SPIRAL, record["evidence"]["locally_stable"] | {"claim": "stable"})
    assert not recheck(SPIRAL, record | {"contracting": "proved"})
    assert not recheck(SPIRAL, record | {"stable": "refuted"})


def test_a_multiplier_that_couples_neurons_is_rejected():
    coupled = {"test": "circle", "P": [[456, -331], [-331, 437]], "T": [[636, -477], [-477, 636]]}
    finding = {"verdict": "proved", "claim": "stable", "certificate": coupled}
    assert not recheck(HIDDEN_INSTABILITY, finding)


def test_one_equilibrium_counted_twice_is_no_witness():
    witness = {"test": "two equilibria", "input": [0], "equilibria": [[0, 0], [1e-9, 0]]}
    assert not recheck(SPIRAL, {"verdict": "refuted", "claim": "stable", "witness": witness})


def test_a_sweep_with_a_gap_or_a_stretched_sector_is_rejected():
    finding = hs.stability(BEYOND_THE_LADDER).stable.to_dict()
    gap, stretched = copy.deepcopy(finding), copy.deepcopy(finding)
    for name in ("edges", "equilibria"):
        del gap["certificate"][name][1:-1]
    gap["certificate"]["equilibria"].pop()
    stretched["certificate"]["sectors"][0] |= {"lower": [0, 0], "upper": [1, 1]}
    assert not recheck(BEYOND_THE_LADDER, gap) and not recheck(BEYOND_THE_LADDER, stretched)


def test_no_eigenvalue_is_quoted_at_a_kink():
    """The slopes are -0.5 and -1.5, so their midpoint would be no eigenvalue of either side."""
    finding = hs.stability(hs.equations({"x": "-x + abs(x)/2"})).locally_stable
    assert finding.verdict == "proved" and "kink" in finding.reason and "-1" not in finding.reason


def test_the_list_of_equilibria_agrees_with_the_verdict_at_the_point():
    result = hs.stability(hs.equations({"x": "-x"}, dt=1), equilibria=True)
    assert result.locally_stable.verdict == result.equilibria[0].locally_stable == "refuted"


@pytest.mark.parametrize(
    ("rate", "verdict"),
    [("1.41421 - a", "unknown"), ("a - 1.41421", "unknown"), ("1.41 - a", "proved")],
)
def test_the_rounding_of_a_point_never_decides_local_stability(rate, verdict):
    """The first two rates change sign between 1.4142 and the root of 2."""
    plant = hs.equations({"a": "2 - a^2", "z": f"({rate})*z"}, point={"a": 1.4142})
    assert hs.stability(plant).locally_stable.verdict == verdict
