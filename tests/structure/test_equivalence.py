import pickle
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import hopsym as hs
from hopsym.model.records import Span, Training

ENTRIES = st.sampled_from(["*", "*", "*", 0, 0, 1, -0.5, "shared", "1/3"])


@st.composite
def networks(draw):
    """A hidden-layer or interconnected network of random size and pattern."""
    keys = {
        "inputs": draw(st.sampled_from([["u"], ["u", "v"]])),
        "activation": draw(st.sampled_from(["tanh", "tanh", "logistic"])),
        "feedback": draw(st.sampled_from(["diagonal", "full"])),
    }
    if draw(st.booleans()):
        sizes = draw(st.integers(1, 3)), draw(st.integers(1, 3))
        build, keys["measured"] = hs.hidden_layer, ["p", "q"][: sizes[0]]
    else:
        sizes = (draw(st.lists(st.integers(1, 3), min_size=2, max_size=3)),)
        build, keys["measured"] = hs.interconnected, ["p", "q"]
    matrices = {
        name: [[draw(ENTRIES) if entry else 0 for entry in row] for row in matrix.tolist()]
        for name, matrix in build(*sizes, **keys).network.matrices
    }
    system = build(*sizes, matrices=matrices, **keys)
    return system.with_scaling({"u": (0.3, 1.7), "p": (-2, 5)}) if draw(st.booleans()) else system


def fitted(system, seed=0):
    draw = np.random.default_rng(seed).uniform
    return system.with_values({p.name: round(draw(0.2, 1), 3) for p in system.free_parameters})


def trajectory(system, start):
    """Return the states and the measured signals under sinusoidal inputs, by scipy."""
    arguments = [system.states, system.inputs]
    rates = sp.lambdify(arguments, system.valued(system.dynamics), "math")
    read = sp.lambdify([system.states], system.valued(system.measured.values()), "math")

    def field(t, x):
        return rates(x, np.sin(3 * t + np.arange(len(system.inputs))))

    run = solve_ivp(field, (0, 1), start, "DOP853", np.linspace(0, 1, 6), rtol=1e-10, atol=1e-12)
    return run.y.T, np.array([read(x) for x in run.y.T])


def evaluator(system, expressions):
    return sp.lambdify([system.states], system.valued(expressions), "math")


@given(networks())
def test_the_form_moves_with_the_original_by_the_chain_rule(system):
    form = hs.hopfield_form(system)
    z = form.state_map
    on_manifold = form.system.dynamics.xreplace(dict(zip(form.system.states, z, strict=True)))
    assert (z.jacobian(system.states) * system.dynamics - on_manifold).expand().is_zero_matrix
    assert form.prove().verdict == "proved"
    for quantity in form.conserved:
        rate = sp.Matrix([quantity]).jacobian(form.system.states) * form.system.dynamics
        assert rate.expand().is_zero_matrix


@given(networks(), st.integers(0, 99))
def test_trajectories_agree_under_an_independent_solver(system, seed):
    system = fitted(system, seed)
    form = hs.hopfield_form(system)
    lift = evaluator(system, form.state_map)
    start = np.random.default_rng(seed).normal(size=len(system.states))
    states, signals = trajectory(system, start)
    neurons, same_signals = trajectory(form.system, lift(start))
    np.testing.assert_allclose(neurons, list(map(lift, states)), atol=1e-7)
    np.testing.assert_allclose(same_signals, signals, atol=1e-7)
    distance = sp.lambdify([form.system.states], system.valued(form.manifold), "math")
    np.testing.assert_allclose(distance(neurons[-1]), 0, atol=1e-7)


@settings(max_examples=8)
@given(st.integers(1, 3), st.integers(1, 3), st.integers(0, 99))
def test_the_forms_differ_off_the_manifold_which_is_never_regained(n, m, seed):
    system = fitted(hs.hidden_layer(n, m), seed)
    form = hs.hopfield_form(system)
    start = evaluator(system, form.state_map)(np.zeros(n)) - np.r_[np.zeros(n), np.ones(m)]
    neurons, signals = trajectory(form.system, start)
    assert np.abs(signals - trajectory(system, np.zeros(n))[1]).max() > 0.01
    distance = sp.lambdify([form.system.states], system.valued(form.manifold), "math")
    np.testing.assert_allclose(distance(neurons[-1]), -1, atol=1e-7)


@given(networks(), st.sampled_from(["B", "W", "Gamma"]), st.data())
def test_any_corrupted_entry_is_caught(system, name, data):
    form = hs.hopfield_form(system)
    matrix = getattr(form, name).as_mutable()
    i, j = (data.draw(st.integers(0, size - 1)) for size in matrix.shape)
    matrix[i, j] += sp.Rational(1, 10**30)
    proof = replace(form, **{name: matrix.as_immutable()}).prove()
    if name == "Gamma" or form.state_map[j] != 0:  # else the entry multiplies 0 on the manifold
        assert proof.verdict == "refuted"
        assert f"row {i + 1} " in proof.reason


@pytest.mark.parametrize(
    "build", [lambda: hs.hidden_layer(2, 3), lambda: hs.interconnected([2, 2])]
)
@pytest.mark.parametrize("name", ["B", "W", "Gamma"])
@pytest.mark.parametrize("rows", [slice(0, 2), slice(2, None)])
def test_a_block_of_the_wrong_sign_fails_the_proof_and_the_simulation(build, name, rows):
    system = fitted(build())
    form = hs.hopfield_form(system)
    matrix = getattr(form, name).as_mutable()
    matrix[rows, :] *= -1
    corrupt = replace(form, **{name: matrix.as_immutable()})
    assert corrupt.prove().verdict == "refuted"
    start = evaluator(system, form.state_map)(np.ones(len(system.states)))
    gap = trajectory(corrupt.system, start)[0] - trajectory(form.system, start)[0]
    assert np.abs(gap).max() > 0.01


def test_a_state_map_without_its_bias_is_refuted():
    form = hs.hopfield_form(hs.hidden_layer(2, 2))
    unbiased = form.state_map.xreplace(dict.fromkeys(form.original.matrix("E"), 0))
    assert replace(form, state_map=unbiased).prove().verdict == "refuted"


def test_tied_entries_are_proved_too():
    matrices = {"C": [["1/k", "k + sqrt(2)"]], "D": ["k", "sqrt(2)*(k - exp(k))"], "F": ["exp(k)"]}
    system = hs.hidden_layer(1, 2, matrices=matrices, parameters={"k": "*"})
    assert hs.hopfield_form(system).prove().verdict == "proved"


def test_the_matrices_are_the_published_blocks():
    system = hs.hidden_layer(2, 11)
    A, C, D, F = map(system.matrix, "ACDF")
    form = hs.hopfield_form(system)
    assert sp.Matrix([[A, sp.zeros(2, 11)], [D * A, sp.zeros(11)]]) == form.B
    assert sp.Matrix([[sp.zeros(2), C], [sp.zeros(11, 2), D * C]]) == form.W
    assert sp.Matrix([[F], [D * F]]) == form.Gamma

    stacked = hs.hopfield_form(hs.interconnected([2, 2]))
    assert list(stacked.state_map) == list(stacked.original.states)
    assert [len(block.todok()) for block in stacked.W.get_diag_blocks()] == [4, 4]
    assert {j for i, j in stacked.B.todok() if i != j} == {0, 2}


def test_the_extra_eigenvalues_are_zero_at_the_carried_equilibrium():
    system = fitted(hs.hidden_layer(2, 3, point={"u": 0.4}))
    form = hs.hopfield_form(system)
    at_point = dict(form.system.point) | system.values
    assert np.abs(np.array(form.system.dynamics.xreplace(at_point), float)).max() < 1e-12
    assert [rest.xreplace(at_point) for rest in form.manifold] == [0, 0, 0]
    slopes = np.array(form.system.dynamics.jacobian(form.system.states).xreplace(at_point), float)
    assert (np.abs(np.linalg.eigvals(slopes)) < 1e-9).sum() == form.extra_zeros == 3


def test_the_ranges_of_training_are_carried_across():
    system = hs.hidden_layer(2, 1, matrices={"D": [2, -1], "E": [10]})
    spans = (Span("x1", -1, 0, 2), Span("x2", 0, 1, 3))
    system = replace(fitted(system), training=Training("lm", 0, 0.1, 0, (), spans))
    assert hs.hopfield_form(system).system.training.states == (*spans, Span("x3", 5, 9, 14))


@pytest.mark.parametrize(
    "build",
    [
        lambda **keys: hs.hopfield(2, relative_order=2, **keys),
        lambda **keys: hs.hidden_layer(2, 3, matrices={"A": ["w11", "*"]}, **keys),
        lambda **keys: hs.interconnected([2, 3], **keys),
    ],
)
def test_the_form_saves_and_loads(build, tmp_path):
    system = build(measured=["p", "q"], outputs=["p"], hold="linear", point={"u": 0.5})
    system = fitted(system).with_scaling({"u": (0.3, 1.7), "q": (-2, 5)})
    form = hs.hopfield_form(system).system
    hs.save(form, tmp_path / "form.toml")
    for copy in (hs.load(tmp_path / "form.toml"), pickle.loads(pickle.dumps(form))):
        assert copy.kind == "hopfield"
        assert (copy.equations, copy.values) == (form.equations, form.values)
        assert (copy.point, copy.sampling) == (form.point, system.sampling)


def test_other_kinds_and_oversized_forms_are_refused():
    with pytest.raises(hs.InputError, match="is discrete"):
        hs.hopfield_form(hs.locally_recurrent([1]))
    with pytest.raises(hs.InputError, match="products of weights are more than the limit"):
        hs.hopfield_form(hs.hidden_layer(1, 1001))


@st.composite
def lure_networks(draw):
    sizes = draw(st.integers(1, 2)), draw(st.integers(0, 2))
    keys = {
        "inputs": draw(st.sampled_from([["u"], ["u", "v"]])),
        "measured": draw(st.sampled_from([["p"], ["p", "q"]])),
        "activation": draw(st.sampled_from(["tanh", "logistic"])),
    }
    matrices = {
        name: [[draw(ENTRIES) for _ in row] for row in matrix.tolist()]
        for name, matrix in hs.lure(*sizes, **keys).network.matrices
        if all(matrix.shape)
    }
    system = hs.lure(*sizes, matrices=matrices, **keys)
    return system.with_scaling({"u": (0.3, 1.7), "p": (-2, 5)}) if draw(st.booleans()) else system


@settings(max_examples=40)
@given(lure_networks())
def test_a_lure_network_is_a_hopfield_network_that_the_rates_of_its_inputs_drive(system):
    assert hs.hopfield_form(system).prove().verdict == "proved"
    system, phases = fitted(system), np.arange(len(system.inputs))
    form, variables = hs.hopfield_form(system), [system.states, system.inputs]
    scales = np.array([1.7 if system.network.scaling else 1, 1])[phases]

    def signals(network, start, drive):
        rates, read = (
            sp.lambdify([network.states, network.inputs], network.valued(rows), "math")
            for rows in (network.dynamics, network.measured.values())
        )
        time = np.linspace(0, 1, 6)
        run = solve_ivp(
            lambda t, x: rates(x, drive(t)), (0, 1), start, t_eval=time, rtol=1e-10, atol=1e-12
        )
        return np.array([read(x, drive(t)) for t, x in zip(time, run.y.T, strict=True)])

    def inputs(t):
        return np.sin(3 * t + phases)

    start = np.linspace(0.2, 0.5, len(system.states))
    image = sp.lambdify(variables, system.valued(form.state_map), "math")(start, inputs(0))
    drive = (lambda t: 3 * np.cos(3 * t + phases) / scales) if form.takes_rates else inputs
    assert signals(form.system, image, drive) == pytest.approx(
        signals(system, start, inputs), abs=1e-7
    )


@pytest.mark.parametrize("matrix", ["B", "W", "Gamma", "readout"])
def test_a_wrong_entry_in_the_form_of_a_lure_network_is_refuted(matrix):
    form = hs.hopfield_form(hs.lure(1, 1))
    given = getattr(form, matrix)
    wrong = (given[0], 2 * given[1], given[2]) if matrix == "readout" else 2 * given
    assert replace(form, **{matrix: wrong}).prove().verdict == "refuted"


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_order_from_the_rate_of_an_input_is_one_more(order):
    system = fitted(hs.lure(3, 4, relative_order=order))
    assert hs.relative_order(system).orders == (order,)
    assert hs.relative_order(hs.hopfield_form(system).system).orders == (order + 1,)


def test_a_form_that_takes_rates_says_how_many_eigenvalues_it_adds():
    matrices = {"A": [-1], "B": [1], "C": [0.5], "G": [1, 2], "d": [0], "F": [1, 1]}
    form = hs.hopfield_form(hs.lure(1, 1, inputs=["u", "v"], matrices=matrices))
    assert (form.W - form.B).eigenvals()[0] == 3  # the slope of tanh is 1 at rest
    assert "adds 3 eigenvalues" in str(form)
