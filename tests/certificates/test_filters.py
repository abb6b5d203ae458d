import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hopsym as hs
from hopsym.certificates.check.filters import filter_stability
from hopsym.certificates.filters import is_schur_stable

TINY = Fraction(1, 10**13)
INSIDE = st.fractions(0, 1 - TINY, max_denominator=10**13) | st.just(1 - TINY)
OUTSIDE = st.sampled_from([Fraction(1), 1 + TINY]) | st.fractions(1, 3, max_denominator=100)


@st.composite
def planted(draw, order, largest):
    """A monic polynomial's later coefficients, from roots whose largest modulus is drawn."""
    polynomial, radius = np.array([Fraction(1)]), draw(largest)
    while (left := order + 1 - len(polynomial)) > 0:
        if left > 1 and draw(st.booleans()):
            cosine = draw(st.fractions(-1, 1, max_denominator=50))
            factor = [1, -2 * radius * cosine, radius**2]
        else:
            factor = [1, radius * draw(st.sampled_from([-1, 1]))]
        polynomial, radius = np.convolve(polynomial, np.array(factor, object)), draw(INSIDE)
    return list(polynomial[1:])


@settings(max_examples=60)
@given(st.data(), st.integers(1, 5), st.sampled_from([1, Fraction(1, 2), Fraction(9, 10)]))
def test_the_verdict_matches_planted_poles(data, order, nu):
    layers = data.draw(st.lists(st.integers(1, 2), min_size=1, max_size=3))
    neurons = [(k + 1, i + 1) for k, size in enumerate(layers) for i in range(size)]
    unstable = data.draw(st.sampled_from([None, *neurons]) | st.none())
    matrices = {f"a{k + 1}": [] for k in range(len(layers))}
    for layer, neuron in neurons:
        is_stable = (layer, neuron) != unstable
        polynomial = data.draw(planted(order, INSIDE if is_stable else OUTSIDE))
        denominator = [c / nu**j for j, c in enumerate(polynomial)]
        assert is_schur_stable(denominator, nu) == is_stable
        matrices[f"a{layer}"].append(denominator)

    network = hs.locally_recurrent(layers, filter_order=order, nu=nu, matrices=matrices)
    finding = filter_stability(network)
    assert finding.verdict == ("refuted" if unstable else "proved")
    if unstable:
        assert "neuron {1} of layer {0} has".format(*unstable) in finding.reason
        assert np.hypot(*finding.witness["poles"][0]) > 1 - 1e-15


def test_every_shared_case_gets_its_true_verdict(shared):
    cases = json.loads((shared / "cases/stability.json").read_text())["patan_nets"]
    assert cases
    for case in cases:
        net = case["net"]
        system = hs.locally_recurrent(
            [len(net["a1"]), len(net["a2"])],
            filter_order=len(net["a1"][0]),
            nu=net["nu"],
            matrices={"a1": net["a1"], "a2": net["a2"]},
        )
        finding = filter_stability(system)
        assert finding.verdict == ("proved" if case["truly_stable"] else "refuted"), case["id"]
        if finding.witness:
            largest = np.hypot(*finding.witness["poles"][0])
            assert largest == pytest.approx(case["largest_pole_modulus"])


def test_decimals_are_not_rounded_to_binary():
    assert not is_schur_stable(np.array([-1.9, 0.9]))
    assert is_schur_stable([Fraction(-1.9), Fraction(0.9)])


@pytest.mark.parametrize(
    ("denominator", "verdict", "words"),
    [
        ([0, 4], "refuted", "poles 0 ± 2j"),
        (["-1.000000000001", 0], "refuted", "poles 1.000000000001 and 0"),
        (["-1.8*cos(0.3)", 0.81], "proved", "inside"),
        (["-2.2*cos(0.3)", 1.21], "refuted", "1.0509 ± 0.32507j"),
        (["-2*cos(0.3)", 1], "refuted", "0.955336489125606 ±"),
        (["-1 - 1/pi", "1/pi"], "unknown", "too near"),
        (["*", 0.5], "unknown", "free weights in neuron 1 of layer 1"),
    ],
)
def test_the_reason_names_the_poles_or_what_is_missing(denominator, verdict, words):
    finding = filter_stability(hs.locally_recurrent([1], matrices={"a1": [denominator]}))
    assert finding.verdict == verdict
    assert words in finding.reason


def test_one_unstable_filter_refutes_while_others_are_free():
    network = hs.locally_recurrent([1, 2]).with_values({"a2_2_1": 0, "a2_2_2": -1})
    finding = filter_stability(network, "contracting")
    assert (finding.verdict, finding.claim) == ("refuted", "contracting")
    assert json.loads(json.dumps(finding.to_dict()))["witness"]["unstable"] == [[2, 2]]


@pytest.mark.parametrize("radius", [1 - TINY, Fraction(1), 1 + TINY])
def test_long_filters_are_decided_as_exactly(radius):
    polynomial = np.array([Fraction(1), -radius])
    for k in range(-12, 12):
        polynomial = np.convolve(polynomial, np.array([1, Fraction(k, 13)], object))
    assert is_schur_stable(polynomial[1:]) == (radius < 1)
