"""Lie derivatives, and what is built from them: the normal form and the rank conditions."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import hopsym as hs
from hopsym.structure.order.output_chain import output_chain
from hopsym.structure.ranks.accessibility import accessibility, observability
from hopsym.structure.ranks.linearizability import feedback_linearizability

a, b = sp.symbols("a b")
entries = st.sampled_from([a, b, a * b, sp.sin(a), sp.tanh(a + b), b**2, sp.S.One])
fields = st.lists(entries, min_size=2, max_size=2)


@given(entries, fields, fields)
def test_a_bracket_is_the_commutator_of_derivatives(h, f, g):
    def along(field, function):
        return hs.lie_derivative(function, field, [a, b])

    commutator = along(f, along(g, h)) - along(g, along(f, h))
    assert sp.expand(along(hs.lie_bracket(f, g, [a, b]), h) - commutator) == 0


def test_repeats_of_a_linear_field_are_powers_of_its_matrix():
    A, x = sp.Matrix([[0, 1], [-2, -3]]), sp.Matrix([a, b])
    assert hs.lie_derivative(a, A * x, x, times=5) == (A**5 * x)[0]
    assert hs.lie_bracket(A * x, [0, 1], x, times=3) == (-A) ** 3 * sp.Matrix([0, 1])


@pytest.mark.parametrize("state", [sp.Symbol("a"), sp.Symbol("a", real=True), "a"])
@pytest.mark.parametrize("own", [sp.Symbol("a"), sp.Symbol("a", positive=True)])
def test_assumptions_never_give_a_silent_zero(own, state):
    assert hs.lie_derivative(own**2, [sp.sin(own)], [state]) == 2 * own * sp.sin(own)


def test_drag_differentiates_without_complex_parts():
    slope = hs.lie_derivative(a * abs(a), [1], [a])
    assert slope.subs(a, -3) == 6 and not slope.has(sp.re, sp.im)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((a, [a], [a, b]), "1 component for 2 states"),
        ((a, [a, b], [a, a]), "same name"),
        ((a, [a], [a + b]), "must be a symbol"),
        ((a, [a], [a], -1), "whole number"),
        (("a", [a], [a]), "is text"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(hs.InputError, match=message):
        hs.lie_derivative(*arguments)


def test_a_discrete_chain_shifts():
    chain = output_chain(hs.equations({"x": "z^2", "z": "x + u"}, outputs={"y": "x"}, dt=1))
    assert chain.to_dict() == {"y(k)": "x", "y(k+1)": "z**2", "y(k+2)": "(x + u)**2"}


def test_a_chain_too_long_to_form_is_refused():
    with pytest.raises(hs.InputError, match="relative_order finds"):
        output_chain(hs.hopfield(12, relative_order=12))


CART = {"x": "v", "v": "u", "a": "w", "w": "sin(a) - cos(a)*u"}
BEAM = {"x": "v", "v": "x*w^2 - sin(a)", "a": "w", "w": "u"}
BOOST = {"i": "1 - (1 - u)*x", "x": "(1 - u)*i - x"}
HOVER = {"x": "p", "p": "cos(a)*v - sin(a)*u", "z": "q", "q": "cos(a)*u + sin(a)*v - 1"}
FORMS = {
    "exponential": ({"z": "-z + exp(v)*u", "v": "z*v + u", "x": "v"}, {}),
    "cart": (CART, {}),
    "boost": (BOOST, {"point": {"i": 4, "x": 2, "u": 0.5}}),
    "sigmoid": ({"x": "tanh(v) - x", "v": "u - v", "z": "2*u + tanh(x) - z"}, {}),
    "discrete": ({"x": "v", "v": "sin(z) + u", "z": "x + 3*u"}, {"dt": 1}),
    "hover": (
        HOVER | {"a": "w", "w": "v"},
        {"inputs": ["u", "v"], "outputs": {"y": "x", "h": "z"}},
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_the_normal_form_moves_with_the_original(name):
    dynamics, keys = FORMS[name]
    system = hs.equations(dynamics, **{"outputs": {"y": "x"}} | keys)
    form = hs.normal_form(system)
    z, x = sp.Matrix(list(form.coordinates.values())), system.states
    moved = z.xreplace(dict(zip(x, system.dynamics, strict=True)))
    moved = moved if system.dt else z.jacobian(x) * system.dynamics
    point = dict(system.point)
    old = {s: point.get(s, 0) + sp.Float(0.05 * k) for k, s in enumerate((*x, *system.inputs), 1)}
    new = old | dict(zip(form.coordinates, z.xreplace(old), strict=True))
    expected = np.array(moved.xreplace(old), float)
    assert np.array(form.system.dynamics.xreplace(new), float) == pytest.approx(expected)
    assert [float(form.inverse[s].xreplace(new)) for s in x] == pytest.approx([old[s] for s in x])
    internal = form.system.dynamics[-len(form.internal) :, :]
    assert form.input_free and not internal.has(*system.inputs)
    assert all(z.name in str(form) for z in form.coordinates) and r"\row{" in hs.to_latex(form)


def test_a_normal_form_says_what_it_lacks():
    assert "not defined" in hs.normal_form(hs.equations(BEAM, outputs={"y": "x"})).reason
    twisted = hs.equations({"x": "u", "z": "sin(x*z + 1)*u"}, outputs={"y": "x"})
    assert not hs.normal_form(twisted).input_free


@given(st.lists(st.sampled_from([0, 0, 1, -1]), min_size=15, max_size=15), st.sampled_from([0, 1]))
def test_linear_ranks_are_kalmans(numbers, dt):
    A, B, C = sp.Matrix(3, 3, numbers[:9]), sp.Matrix(numbers[9:12]), sp.Matrix(numbers[12:])
    x = sp.Matrix(sp.symbols("x:3"))
    dynamics = dict(zip(x, A * x + B * sp.Symbol("u"), strict=True))
    system = hs.equations(dynamics, inputs=["u"], outputs={"y": C.dot(x)}, dt=dt)
    for result, M, v in ((accessibility(system), A, B), (observability(system), A.T, C)):
        assert result.proved and result.rank == sp.Matrix.hstack(v, M * v, M**2 * v).rank()


def test_a_conserved_quantity_lowers_accessibility():
    sphere = {"x": "z*u", "y": "z*v", "z": "-x*u - y*v"}
    result = accessibility(hs.equations(sphere, inputs=["u", "v"]))
    assert (result.rank, result.proved) == (2, True)


def test_a_symmetry_lowers_observability():
    radius = {"y": "x^2 + z^2"}
    result = observability(hs.equations({"x": "u*x - z", "z": "x + u*z"}, outputs=radius))
    assert (result.rank, result.proved) == (1, True)


def test_a_changing_input_reveals_what_a_constant_one_hides():
    system = hs.equations({"x": "p + q*u", "p": "0", "q": "0"}, outputs={"y": "x"})
    assert observability(system).rank == 3


@pytest.mark.parametrize(
    ("dynamics", "verdict"),
    [
        ({"x": "v", "v": "m - sin(x)", "m": "n", "n": "x - m + u"}, "proved"),
        (BOOST, "proved"),
        ({"x": "tanh(u)", "z": "x"}, "proved"),
        ({"x": "u", "z": "u^2"}, "refuted"),
        (BEAM, "refuted"),
        (CART, "refuted"),
        ({"x": "u - x", "z": "u - z"}, "refuted"),
    ],
)
def test_feedback_linearizability(dynamics, verdict):
    assert feedback_linearizability(hs.equations(dynamics)).verdict == verdict
