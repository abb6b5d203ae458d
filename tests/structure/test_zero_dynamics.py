import control
import numpy as np
import pytest
import sympy as sp
from hypothesis import assume, given
from hypothesis import strategies as st

import hopsym as hs
from hopsym.operating_point.point import operating_point
from hopsym.rigour.identities import proves_zero
from hopsym.symbolic.names import symbol


def assert_same_roots(found, expected):
    """Compare polynomials, since a repeated root moves far under rounding."""
    assert np.poly(np.array(found)) == pytest.approx(np.poly(expected), rel=1e-6, abs=1e-6)


def slopes(system, expressions, variables):
    at = {**system.values, **operating_point(system).values}
    at = {name: sp.Float(value.evalf()) for name, value in at.items()}
    return np.array(sp.Matrix(expressions).jacobian(variables).xreplace(at), float)


def transmission_zeros(system, count):
    rows = (system.dynamics, list(system.outputs.values()))
    matrices = [slopes(system, f, x) for f in rows for x in (system.states, system.inputs)]
    zeros = control.ss(*matrices).zeros()
    return zeros[np.argsort(abs(zeros))][:count]  # infinite zeros may come back as vast ones


def with_random_weights(network, seed):
    rng = np.random.default_rng(seed)
    weights = {
        p.name: round(rng.uniform(0.3, 1) * rng.choice([-1, 1]), 3) for p in network.parameters
    }
    return network.with_values(
        weights | {f"{a}{i}": 2 for a in "ab" for i in range(7) if f"{a}{i}" in weights}
    )


@st.composite
def square_plants(draw):
    n, m = draw(st.integers(2, 4)), draw(st.integers(1, 2))
    x, u = [symbol(f"x{i}") for i in range(n)], [symbol(f"u{i}") for i in range(m)]

    def matrix(rows, columns, entries=(0, 1, -1, 2, -3)):
        return sp.Matrix(rows, columns, lambda *_: draw(st.sampled_from(entries)))

    rates = matrix(n, n) * sp.Matrix(x) + matrix(n, m) * sp.Matrix(u)
    rates += matrix(n, n, (0, 0, 1)) * sp.Matrix(x).applyfunc(sp.tanh)
    outputs = matrix(m, n) * sp.Matrix(x) + matrix(m, m, (0, 0, 0, 1)) * sp.Matrix(u)
    return x, u, rates, outputs, draw(st.sampled_from([0, 1]))


def build(x, u, rates, outputs, dt):
    outputs = {f"y{k}": output for k, output in enumerate(outputs)}
    return hs.equations(dict(zip(x, rates, strict=True)), inputs=u, outputs=outputs, dt=dt)


@given(square_plants())
def test_eigenvalues_are_the_transmission_zeros(drawn):
    system = build(*drawn)
    result = hs.zero_dynamics(system)
    assume(result.dimension)
    zeros = transmission_zeros(system, result.dimension)
    assert_same_roots(result.eigenvalues, zeros)
    growth = max(abs(zeros) - 1 if system.dt else zeros.real)
    assert result.minimum_phase == ("proved" if growth < 0 else "refuted") or abs(growth) < 1e-4
    if result.system:
        closed = slopes(result.system, result.system.dynamics, result.system.states)
        assert_same_roots(np.linalg.eigvals(closed), zeros)


@given(square_plants(), st.sampled_from([sp.sin, sp.tanh, lambda a: a + a**2]))
def test_zeros_survive_a_change_of_coordinates(drawn, bend):
    x, u, rates, outputs, dt = drawn
    before = hs.zero_dynamics(build(*drawn))
    assume(before.dimension)
    forward, back = sp.Matrix([x[0] + bend(x[1]), *x[1:]]), {x[0]: x[0] - bend(x[1])}
    moved = (
        forward.xreplace(dict(zip(x, rates, strict=True))) if dt else forward.jacobian(x) * rates
    )
    after = hs.zero_dynamics(build(x, u, moved.xreplace(back), outputs.xreplace(back), dt))
    assert after.order.orders == before.order.orders
    assert_same_roots(after.eigenvalues, before.eigenvalues)


NETWORKS = {
    "tanh": hs.hopfield(4, relative_order=2),
    "driven": hs.hopfield(5, relative_order=3, feedback="full", point={"u": 0.7}),
    "logistic": hs.hopfield(4, relative_order=2, activation="logistic"),
    "two inputs": hs.hopfield(5, inputs=["u", "v"], outputs=["p", "q"], relative_order=[2, 1]),
    "hidden": hs.hidden_layer(4, 5, relative_order=2, feedback="full"),
    "coupled": hs.interconnected([2, 2], measured=["p", "q"], outputs=["p"], point={"u": 1}),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_chain_network_leaves_a_network(name):
    network = with_random_weights(NETWORKS[name], seed=1).with_scaling({"u": (0.25, 2)})
    result = hs.zero_dynamics(network)
    left = result.system
    assert left.kind == ("hidden-layer" if name == "hidden" else "hopfield")
    assert_same_roots(result.eigenvalues, transmission_zeros(network, result.dimension))

    # Far from the point too, the input keeps the pinned states still and moves the rest as `left`.
    away = {x: sp.Float(k - 0.6) for k, x in enumerate(left.states)} | network.values
    held = {x: value.xreplace(away) for x, value in (result.manifold | result.input).items()}
    rates = dict(zip(network.states, network.dynamics.xreplace(away | held), strict=True))
    expected = dict(zip(left.states, left.dynamics.xreplace(away | left.point_inputs), strict=True))
    for x, rate in rates.items():
        assert float(rate) == pytest.approx(float(expected.get(x, 0)), abs=1e-12)


def test_the_rank_one_term_appears_with_free_weights():
    left = hs.zero_dynamics(hs.hopfield(3, relative_order=2)).system
    w33, w23, gamma2, gamma3 = map(symbol, ["w33", "w23", "gamma2", "gamma3"])
    assert left.matrix("W")[0] == w33 - gamma3 * w23 / gamma2 and not left.inputs


def test_a_fork_is_not_pinned_at_zero():
    W = [[0, 1, 1], [0, 0, 0], [0, -3, 0]]
    result = hs.zero_dynamics(hs.hopfield(3, matrices={"B": [1, 1, 1], "W": W, "Gamma": [0, 1, 0]}))
    assert result.eigenvalues == pytest.approx([2]) and result.minimum_phase == "refuted"
    assert result.manifold == {symbol("x1"): 0, symbol("x2"): -symbol("x3")}


def test_the_extra_zeros_of_a_hopfield_form_are_artefacts():
    network = with_random_weights(hs.hidden_layer(3, 2), seed=2)
    form = hs.hopfield_form(network)
    result = hs.zero_dynamics(form)
    assert result.artefacts == 2 and "artefacts" in str(result)
    assert result.minimum_phase == hs.zero_dynamics(network).minimum_phase != "unknown"
    assert_same_roots([*result.eigenvalues, 0, 0], transmission_zeros(form.system, 4))


def test_without_a_closed_form_the_implicit_one_is_given():
    dynamics = {"x": "v + tanh(v) + z + sin(z)", "v": "u", "z": "v - 2*z"}
    result = hs.zero_dynamics(hs.equations(dynamics, outputs={"y": "x"}))
    assert result.system is None and result.eigenvalues == pytest.approx([-3])
    assert proves_zero(result.implicit[1] - result.order.system.dynamics[0])
    assert "No closed form" in str(result) and len(result.to_dict()["implicit"]) == 3


def test_a_rounded_point_on_a_line_of_equilibria_is_verified():
    dynamics = {"x": "u + z - 1/3", "z": "1/3 - z"}
    system = hs.equations(dynamics, outputs={"y": "x"}, point={"z": 0.33333})
    assert hs.zero_dynamics(system).minimum_phase == "proved"


@pytest.mark.parametrize("u", [1.4142, 1.4143])
def test_rounding_does_not_decide_a_marginal_zero(u):
    dynamics = {"x": "u^2 - 2 - x - z - z^2", "z": "u^2 - 2 - z"}  # holding x = 0 leaves z' = z^2
    result = hs.zero_dynamics(hs.equations(dynamics, outputs={"y": "x"}, point={"u": u}))
    assert result.order.point.verified and result.minimum_phase == "unknown"


@pytest.mark.parametrize("order", [1, 2])
def test_the_embeddings_zeros_are_exactly_zero_and_decide_nothing(order):
    design, random = hs.hidden_layer(2, 3, relative_order=order), np.random.default_rng(1)
    weights = {p.name: random.normal() / 2 for p in design.parameters} | {"a1": 1, "a2": 2}
    network = design.with_values(weights)
    own, embedded = map(hs.zero_dynamics, (network, hs.hopfield_form(network).system))
    assert own.minimum_phase == "proved" and embedded.minimum_phase == "unknown"
    assert [z for z in embedded.eigenvalues if z] == pytest.approx(own.eigenvalues)


def test_a_true_tiny_zero_is_kept_beside_a_vast_one():
    stiff = hs.equations({"x": "u", "z": "x - 1e-12*z", "w": "z - 1e12*w"}, outputs={"y": "x"})
    assert hs.zero_dynamics(stiff).eigenvalues == (-1e12, -1e-12)


def test_a_form_that_holds_only_within_the_inputs_reach_is_not_global():
    # No input holds x = 0 beyond |z| = 1, so the equilibria at z = ±2 are no zero dynamics.
    plant = hs.equations({"x": "z + tanh(u)", "z": "z^3/4 - z"}, outputs={"y": "x"})
    result = hs.zero_dynamics(plant)
    assert result.system is not None and not result.is_global


def test_a_branch_is_not_called_global():
    dynamics = {"x": "sin(v) - z/2", "v": "u", "z": "-z"}
    result = hs.zero_dynamics(hs.equations(dynamics, outputs={"y": "x"}))
    assert result.system is not None and not result.is_global


@pytest.mark.parametrize(
    ("dynamics", "keys", "reason"),
    [
        ({"x": "u", "z": "1"}, {}, "no equilibrium"),
        ({"x": "u + v", "z": "-pi*z"}, {"inputs": ["u", "v"]}, "not square"),
        ({"x": "z*u", "z": "-z"}, {}, "not defined at the point"),
        ({"x": "-x", "z": "u"}, {}, "no input reaches y"),
        ({"x": "u", "z": "k*z"}, {"parameters": {"k": "*"}}, "free parameters"),
        ({"x": "u", "z": "2*abs(z) - z"}, {}, "continuous slope"),
    ],
)
def test_what_cannot_be_said_has_a_reason(dynamics, keys, reason):
    result = hs.zero_dynamics(hs.equations(dynamics, outputs={"y": "x"}, **keys))
    assert (result.eigenvalues, result.minimum_phase) == (None, "unknown")
    assert reason in str(result)


def test_a_jump_in_the_unknown_is_not_taken_for_a_constant():
    """Near the point the input that holds x is 2 - z, and not the 4 - z of the other branch."""
    rates = {"x": "z + u + sign(u - 1) - 3", "z": "-z"}
    zero = hs.zero_dynamics(hs.equations(rates, outputs={"y": "x"}, point={"u": 2}))
    assert zero.input in (None, {symbol("u"): 2 - symbol("z")})
    assert zero.minimum_phase == "proved" and not zero.is_global


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
def test_a_locally_recurrent_network_has_the_zeros_of_its_linearisation(activation):
    design, random = hs.locally_recurrent([2, 2], activation=activation), np.random.default_rng(0)
    system = design.with_values({p.name: random.uniform(-0.9, 0.9) for p in design.parameters})
    system = system.with_scaling({"u": (3, 0.25)})
    zero = hs.zero_dynamics(system)
    assert_same_roots(zero.eigenvalues, transmission_zeros(system, zero.dimension))
