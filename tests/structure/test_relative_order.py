import pickle

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import hopsym as hs
from analysis.bench_relative_order import forked_chain, mixed_chain, tridiagonal, typed_chain
from hopsym.rigour.algebra import OutOfReach
from hopsym.structure.order import search as orders
from hopsym.symbolic.names import symbol

X = [symbol(f"x{i}") for i in (1, 2, 3)]
U = symbol("u")


def plant(dynamics, output="x1", **keys):
    return hs.equations(dynamics, outputs={"y": output}, inputs=["u"], **keys)


def with_gain(gain):
    return hs.relative_order(plant({"x": f"z + ({gain})*u", "z": "u"}, "x"))


def with_gains(rows):
    dynamics = {x: f"({a})*u + ({b})*v" for x, (a, b) in zip("xz", rows, strict=True)}
    return hs.relative_order(hs.equations(dynamics, inputs=["u", "v"]))


def plain_order(rates, output, discrete):
    """The textbook loop, with sympy's own derivatives and a zero test at 60 digits."""
    points = [dict(zip([*X, U], p, strict=True)) for p in ([0.3, -0.7, 1.1, 0.6], [-2, 3, -1, -2])]
    points = [{x: sp.Float(value, 60) for x, value in point.items()} for point in points]
    for order in range(4):
        gain = output.diff(U)
        if any(abs(gain.xreplace(point)) > 1e-40 for point in points):
            return order, float(gain.xreplace(points[0]))
        if discrete:
            output = output.xreplace(dict(zip(X, rates, strict=True)))
        else:
            output = sum(output.diff(x) * rate for x, rate in zip(X, rates, strict=True))
    return None, 0


x1, x2, x3 = X
TERMS = [x1, x2, x3, x2 - x3, sp.tanh(x2 - x3), sp.tanh(x2), sp.sin(x1), x1 * x3, x1 * (x2 - x3)]
sums = st.lists(st.sampled_from(TERMS + [-term for term in TERMS]), min_size=1, max_size=2).map(sum)
drives = st.sampled_from([U, U, U, 0, U * x1, sp.tanh(U), sp.tanh(x1 + U)])


@st.composite
def small_systems(draw):
    """x2 and x3 often share their drive, so that paths cancel."""
    shared = draw(drives)
    third = draw(st.just(shared) | drives)
    return [draw(sums), draw(sums) + shared, draw(sums) + third], draw(st.just(x1) | sums)


@settings(max_examples=80)
@given(small_systems(), st.booleans())
def test_order_and_gain_agree_with_plain_derivatives(drawn, discrete):
    rates, output = drawn
    result = hs.relative_order(plant(dict(zip(X, rates, strict=True)), output, dt=int(discrete)))
    order, gain = plain_order(rates, output, discrete)
    assert result.orders == (order,) and result.proved
    at = dict(zip([*X, U], [0.3, -0.7, 1.1, 0.6], strict=True))
    assert float(result.decoupling[0].subs(at)) == pytest.approx(gain)


@settings(max_examples=40)
@given(small_systems(), st.booleans(), st.integers(-2, 2), st.sampled_from([x1, x1**2, sp.sin(x1)]))
def test_the_order_survives_a_change_of_coordinates(drawn, discrete, k, bend):
    rates, output = drawn
    forward = sp.Matrix([x1 + k * x2, x2, x3]).subs({x2: x2 + x3 + bend}, simultaneous=True)
    first = x1 - k * x2
    back = {x1: first, x2: x2 - x3 - bend.subs(x1, first)}
    moved = forward.xreplace(dict(zip(X, rates, strict=True)))
    moved = moved if discrete else forward.jacobian(X) * sp.Matrix(rates)
    changed = dict(zip(X, moved.xreplace(back), strict=True))
    result = hs.relative_order(plant(changed, output.xreplace(back), dt=int(discrete)))
    assert result.orders == plain_order(rates, output, discrete)[:1] and result.proved


@given(small_systems(), st.booleans())
def test_power_series_find_the_order_when_algebra_gives_up(drawn, discrete):
    def give_up(*_):
        raise OutOfReach

    rates, output = drawn
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(orders, "later_gains", give_up)
        result = hs.relative_order(
            plant(dict(zip(X, rates, strict=True)), output, dt=int(discrete))
        )
    assert result.orders == plain_order(rates, output, discrete)[:1]
    assert result.proved == (result.orders == result.bounds)


@pytest.mark.parametrize(
    ("gain", "order", "defined"),
    [
        ("tanh(x/2) - 2/(1 + exp(-x)) + 1", 2, True),
        ("tanh(2*x) - 2*tanh(x)/(1 + tanh(x)^2)", 2, True),
        ("1e-20", 1, True),
        ("1 - tanh(x + 40)^2", 1, True),
        ("exp(-1e6*(x - 50)^2)", 1, True),
        ("x + 1e-900", 1, True),
        ("abs(x) - x", 1, False),
        ("max(x - 1e9, 0)", 1, False),
        ("1/x", 1, False),
        ("cos(64*x)*tanh(z)/sqrt(sin(64*x))", 1, False),
        ("1 + sign(x)", 1, None),
    ],
)
def test_awkward_gains(gain, order, defined):
    result = with_gain(gain)
    assert (result.orders, result.proved, result.defined_at_point) == ((order,), True, defined)
    assert str(hs.zero_dynamics(result))


@pytest.mark.parametrize(
    "rows", [[["tanh(2*x)", "2*tanh(x)"], [1, "1 + tanh(x)^2"]], [[0.1, 0.3], [0.3, 0.9]]]
)
def test_dependent_gains_have_rank_one(rows):
    result = with_gains(rows)
    assert result.rank == (1, True) and result.defined_at_point is False


def test_a_singular_set_is_named():
    result = with_gains([[1, 1], [1, "1 - tanh(x)^2"]])
    assert result.rank == (2, True) and result.defined_at_point is False
    assert result.singular == (sp.tanh(symbol("x")),)


def test_an_unproved_zero_is_called_evidence():
    result = with_gain("atan(x) - asin(x/sqrt(1 + x^2))")
    assert result.orders == (2,) and not result.proved
    assert "numerical evidence" in str(result)
    assert hs.zero_dynamics(result).minimum_phase == "unknown"


def test_discrete_blocks_are_taken_at_their_own_steps():
    result = hs.relative_order(plant({"x1": "tanh(x2) - tanh(x3)", "x2": "u", "x3": "u"}, dt=1))
    assert (result.orders, result.bounds, result.proved) == ((None,), (2,), True)


def test_an_input_that_acts_through_a_switch_is_not_proved_absent():
    assert not hs.relative_order(plant({"x1": "sign(x2)", "x2": "u"})).proved
    # The input is stored while the clock is negative, and shows once it passes 5.
    late = {"c": "c + 1", "s": "s + max(-c, 0)*u"}
    assert not hs.relative_order(plant(late, "max(c - 5, 0)*s", dt=1)).proved


@pytest.mark.parametrize(
    ("dynamics", "keys"),
    [
        ({"x1": "x2 + sign(u)", "x2": "u"}, {}),
        ({"x1": "x2 + u/abs(u)", "x2": "u"}, {}),
        ({"x1": "sign(x2) + x3", "x2": "u", "x3": "x2"}, {"dt": 1}),
    ],
)
def test_an_order_that_a_switch_may_undercut_is_not_proved(dynamics, keys):
    result = hs.relative_order(plant(dynamics, **keys))
    assert not result.proved and not result.rank.proved and "jump" in result.doubts["y"]


def test_dry_friction_between_two_masses_leaves_the_generic_order():
    masses = {"x1": "v", "v": "sign(w - v) + z - x1", "z": "w", "w": "u - sign(w - v)"}
    result = hs.relative_order(plant(masses))
    assert (result.orders, result.proved, result.defined_at_point) == ((4,), True, None)


@pytest.mark.parametrize(
    ("link", "defined"),
    [
        ("v - v*sqrt(v^2 + w^2)", None),  # its slope is 1 there, though written with 0/0
        ("sqrt(v)", False),
        ("sign(v)*sqrt(abs(v))", False),
        ("v^2/w", False),
    ],
)
def test_only_a_true_pole_refutes_the_order_at_the_point(link, defined):
    result = hs.relative_order(plant({"x1": link, "v": "u", "w": "-w"}))
    assert result.orders == (2,) and result.defined_at_point is defined


def test_rounding_does_not_carry_the_point_off_a_singularity():
    result = hs.relative_order(plant({"x1": "z*u - x1", "z": "u^2 - 2 - z"}, point={"u": 1.4142}))
    assert result.point.verified and result.defined_at_point is False


def test_an_exponential_is_never_named_as_singular():
    assert with_gain("x*exp(-8750/z)").singular == (symbol("x"),)


def test_a_kink_in_the_chain_leaves_the_point_undecided():
    chain = {"x1": "x2 + abs(x1)", "x2": "x3", "x3": "u"}
    assert hs.relative_order(plant(chain)).defined_at_point is None
    assert hs.relative_order(plant(chain, point={"x1": 1})).defined_at_point is True


def test_a_witness_is_found_through_many_dead_zones():
    links = {f"x{i}": f"max({(-1) ** i}*x{i + 1} - 3, 0)" for i in range(1, 12)}
    result = hs.relative_order(plant(links | {"x12": "u"}))
    assert result.orders == (12,) and result.proved


def test_free_parameters_are_generic_and_values_are_exact():
    dynamics = {"x1": "x2 + x3", "x2": "a*u", "x3": "b*u - x3"}
    design = plant(dynamics, parameters={"a": "*", "b": "*"})
    generic = hs.relative_order(design)
    assert generic.orders == (2,) and generic.conditions == (symbol("a") + symbol("b"),)
    tuned = hs.relative_order(design.with_values({"a": 0.3, "b": "-0.1 - 0.2"}))
    assert (tuned.orders, tuned.bounds, tuned.proved) == ((3,), (2,), True)
    assert hs.relative_order(design.with_values({"a": 0, "b": 0})).bounds == (None,)


def test_decimal_matrix_has_order_three_and_no_zeros():
    A = sp.Matrix([[-1.1, 0.7, 0], [0.3, -2.3, 0.9], [0, 0.2, -0.6]])
    result = hs.zero_dynamics(
        plant(dict(zip(X, A * sp.Matrix(X) + sp.Matrix([0, 0, U]), strict=True)))
    )
    assert result.order.orders == (3,) and result.eigenvalues == ()


@pytest.mark.parametrize(
    "network",
    [
        hs.hopfield(4, relative_order=3, activation="logistic"),
        hs.hidden_layer(3, 4, relative_order=2, feedback="full"),
        hs.interconnected([2, 2], measured=["a", "b"], outputs=["a"], relative_order=3),
    ],
    ids=lambda network: network.kind,
)
def test_matrices_and_equations_give_one_gain(network):
    network = network.with_scaling({"u": (0.5, 3), network.network.measured_names[0]: (1, 7)})
    by_matrices = hs.relative_order(network)
    by_equations = hs.relative_order(hs.System(network.equations, network.parameters))
    assert by_matrices.orders == by_equations.orders == network.network.relative_order
    rng = np.random.default_rng(0)
    at = {symbol(name): rng.normal() for name in network.names}
    gains = [float(result.decoupling[0].xreplace(at)) for result in (by_matrices, by_equations)]
    assert gains[0] == pytest.approx(gains[1]) and by_matrices.defined_at_point


@pytest.mark.parametrize(
    ("build", "size", "bound"),
    [(tridiagonal, 300, 300), (typed_chain, 30, 30), (forked_chain, 20, 19), (mixed_chain, 10, 1)],
)
def test_long_chains_are_proved(build, size, bound):
    result = hs.relative_order(build(size))
    assert (result.orders, result.bounds, result.proved) == ((size,), (bound,), True)
    assert result.defined_at_point


def test_an_identity_deep_in_a_chain_opens_no_path():
    dynamics = {f"x{i}": f"tanh(x{i + 1}) + tanh(x1) - x{i}" for i in range(1, 20)} | {"x20": "u"}
    dynamics["x5"] += " + (tanh(x7/2) - 2/(1 + exp(-x7)) + 1)*x15"
    result = hs.relative_order(plant(dynamics))
    assert (result.orders, result.bounds, result.proved) == ((20,), (11,), True)


def test_the_result_pickles():
    result = hs.relative_order(hs.hopfield(3, relative_order=2))
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
