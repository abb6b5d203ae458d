"""No proof may be fooled by a kink, a jump or a domain, however it is written."""

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hopsym as hs
from hopsym.certificates.zero_dynamics import zero_dynamics_stability
from hopsym.results.phrases import roots_text

# Each is |a|, or a multiple of sign(a), with a = z - c.
SIZES = [
    "abs({z} - {c})",
    "max({z} - {c}, {c} - {z})",
    "({z} - {c})*sign({z} - {c})",
    "sqrt({z}^2 - 2*{c}*{z} + {c}^2)",
    "({z}^4 - 4*{c}*{z}^3 + 6*{c}^2*{z}^2 - 4*{c}^3*{z} + {c}^4)^(1/4)",
    "exp(log({z}^2 - 2*{c}*{z} + {c}^2)/2)",
]
STEPS = [
    "sign({z} - {c})",
    "({z} - {c})/abs({z} - {c})",
    "({z} - {c})/sqrt({z}^2 - 2*{c}*{z} + {c}^2)",
    "atan({z} - {c}) + atan(1/({z} - {c}))",
    "max({z} - {c}, 0)/({z} - {c})",
]


@st.composite
def curves(draw):
    """Return a curve in z, whether it slopes on each side of its kink, and whether it jumps."""
    line, bend, step = (draw(st.integers(low, 1)) for low in (-1, -1, 0))
    c = f"({draw(st.sampled_from([-3, -0.5, 1, 40]))})"
    size, jump = (draw(st.sampled_from(forms)).replace("{c}", c) for forms in (SIZES, STEPS))
    text = f"({line})*{{z}} + ({bend})*({size}) + {step}*({jump})"
    return text, (line != bend, line != -bend), bool(step)


@given(curves())
@settings(max_examples=80)
def test_a_proved_rank_holds_on_both_sides_of_every_kink_and_jump(curve):
    text, slopes, jumps = curve
    acts = any(slopes) or jumps
    chain = hs.equations({"x": text.format(z="z"), "z": "u"}, outputs={"y": "x"})
    for rank in (hs.accessibility(chain), hs.observability(chain)):
        if rank.proved:
            assert all(slopes) if rank.rank == 2 else not acts
    verdict = hs.feedback_linearizability(chain).verdict
    assert verdict == "unknown" or (verdict == "proved") == all(slopes)

    direct = hs.equations({"x": f"{text.format(z='u')} - x"}, inputs=["u"])
    rank, order = hs.accessibility(direct), hs.relative_order(direct)
    assert not rank.proved or rank.rank == acts
    assert not order.proved or order.orders == ((1,) if acts else (None,))
    sensor = hs.observability(hs.equations({"x": "u"}, outputs={"y": text.format(z="x")}))
    assert not sensor.proved or (all(slopes) if sensor.rank else not acts)


@pytest.mark.parametrize(
    "rates",
    [
        {"x": "v", "v": "u - sign(v) - v*abs(v)"},
        {"x": "sqrt(v - x) - sqrt(x)", "v": "u - sqrt(v - x)"},
        {"x": "v + sqrt(1 + v^2)", "v": "u - log(2 + sin(x))"},
    ],
)
def test_harmless_kinks_and_roots_cost_no_proof(rates):
    plant = hs.equations(rates, outputs={"y": "x"})
    assert hs.feedback_linearizability(plant).verdict == "proved"
    for rank in (hs.accessibility(plant), hs.observability(plant)):
        assert (rank.rank, rank.proved) == (2, True)


def test_an_input_that_saturates_still_gives_access():
    rank = hs.accessibility(hs.equations({"x": "v", "v": "max(-1, min(1, u))"}))
    assert (rank.rank, rank.proved) == (2, True)


def test_a_relay_keeps_the_decoupling_matrix_from_being_proved_singular():
    order = hs.relative_order(hs.equations({"x": "u", "z": "u + sign(w)"}, inputs=["u", "w"]))
    assert not order.rank.proved


@pytest.mark.parametrize("lost", ["x*log(z)", "x*sqrt(z)", "x/(z + 1)", "x*acos(z - 0.5)"])
def test_zero_dynamics_are_not_refuted_outside_the_domain(lost):
    rates = {"x": f"u - {lost}", "z": "1 - z^2 + x"}
    plant = hs.equations(rates, outputs={"y": "x"}, point={"z": 1})
    assert hs.zero_dynamics(plant).minimum_phase == "proved"
    assert zero_dynamics_stability(plant).verdict == "unknown"


def test_stability_is_not_refuted_where_an_output_has_no_value():
    verdicts = [
        hs.stability(
            hs.equations({"z": "1 - z^2"}, outputs={"y": y}, point={"z": 1})
        ).stable.verdict
        for y in ("z", "log(z)")
    ]
    assert verdicts == ["refuted", "unknown"]


def test_a_moving_point_gets_one_consistent_answer_on_zero_dynamics():
    rates = {"x": "v*cos(a)", "y": "v*sin(a)", "a": "w", "v": "push"}
    cart = hs.equations(rates, inputs=["push", "w"], outputs={"x": "x", "y": "y"}, point={"v": 1})
    assert str(hs.zero_dynamics(cart)).startswith("Zero dynamics: not defined, since the point")
    mass = hs.zero_dynamics(hs.equations({"x": "v", "v": "u - 9.8"}, outputs={"y": "x"}))
    assert (mass.dimension, mass.minimum_phase) == (0, "proved")


def test_the_root_that_decides_comes_first_in_a_long_list():
    stable = [complex(-k) for k in range(40, 0, -1)]
    assert roots_text([*stable, 0.5 + 0j]).startswith("0.5, -1,")
    assert roots_text([*(1 / z for z in stable[:-1]), -2 + 0j], discrete=True).startswith("-2,")


def test_results_pickle_after_they_have_been_printed():
    plant = hs.equations({"x": "u - x - 2*tanh(z)", "z": "u - z"}, outputs={"y": "x"})
    network = hs.hopfield(2, matrices={"B": [1, 1], "W": [[0, 0.5], [0, 0]], "Gamma": [1, 1]})
    tests = (hs.zero_dynamics, hs.relative_order, hs.stability, hs.normal_form, hs.accessibility)
    for result in (
        *(test(s) for test in tests for s in (plant, network)),
        hs.hopfield_form(network),
    ):
        text = str(result)
        assert str(pickle.loads(pickle.dumps(result))) == text


@pytest.mark.parametrize("other", ["abs(u)", "max(-u, 0)", "max(-1, min(1, u))"])
def test_an_input_that_meets_a_kink_leaves_a_low_rank_unproved(other):
    steered = hs.accessibility(hs.equations({"x": "u", "z": other}))
    seen = hs.observability(
        hs.equations({"x": "0", "z": "0"}, inputs=["u"], outputs={"y": f"x*u + z*{other}"})
    )
    assert all(result.rank == 2 or not result.proved for result in (steered, seen))
