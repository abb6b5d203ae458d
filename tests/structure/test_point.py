import numpy as np
import pytest
import sympy as sp
from flint import arb
from scipy.integrate import solve_ivp

import hopsym as hs
from hopsym.operating_point.point import operating_point

PENDULUM = {"angle": "speed", "speed": "-9.8*sin(angle) - speed + torque"}


def pendulum_at(**point):
    return operating_point(hs.equations(PENDULUM, inputs=["torque"], point=point))


@pytest.mark.parametrize("angle", ["pi", 3.142, 3.14159265])
def test_a_rounded_point_stands_for_the_true_equilibrium(angle):
    point = pendulum_at(angle=angle)
    enclosure = next(iter(point.box.values()))
    assert point.verified and enclosure.overlaps(arb.pi()) and enclosure.rad() < 1e-12


def test_the_rounding_may_be_in_the_input():
    assert pendulum_at(angle="pi/4", torque=6.9296).verified


@pytest.mark.parametrize("angle", [3, 3.1, -0.4])
def test_a_state_alone_stands_for_the_rest_that_holds_it(angle):
    point = pendulum_at(angle=angle)
    assert point.verified and point.is_completed
    assert [*map(float, point.values.values())] == pytest.approx([angle, 0, 9.8 * np.sin(angle)])


@pytest.mark.parametrize(
    "point",
    [{"angle": 3, "torque": 0}, {"angle": 3.1, "speed": 0}, {"speed": 1e-9}, {"torque": 1}],
)
def test_a_point_that_moves_is_no_equilibrium(point):
    assert not pendulum_at(**point).is_equilibrium


def test_a_point_outside_the_domain_is_no_equilibrium():
    assert not operating_point(hs.equations({"x": "1/x"})).is_equilibrium


def test_an_exact_equilibrium_needs_no_regular_jacobian():
    assert operating_point(hs.equations({"x": "-x^3", "z": "x"}, point={"z": 2})).verified


def test_a_near_miss_of_a_double_root_is_not_verified():
    assert not operating_point(hs.equations({"x": "(x - 1.5)^2 + 1e-9"}, point={"x": 1.5})).verified


def test_a_discrete_system_rests_at_a_fixed_point():
    assert operating_point(hs.equations({"x": "cos(x)"}, dt=1, point={"x": 0.7391})).verified
    assert not operating_point(hs.equations({"x": "x - 1"}, dt=1, point={"x": 1})).is_equilibrium


def test_free_weights_leave_the_origin_at_rest_only_without_a_bias():
    assert operating_point(hs.hopfield(3)).verified
    assert not operating_point(hs.hopfield(3, activation="logistic")).is_equilibrium
    assert not operating_point(hs.hopfield(3, point={"u": 1})).is_equilibrium
    assert not operating_point(hs.hidden_layer(2, 3)).is_equilibrium


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
def test_a_network_rests_where_its_own_equations_settle(activation):
    design = hs.hidden_layer(2, 3, activation=activation, point={"u": 7})
    random = np.random.default_rng(0)
    weights = {p.name: random.normal() / 2 for p in design.parameters} | {"a1": 1, "a2": 2}
    system = design.with_values(weights).with_scaling({"u": (5, 4)})
    rates = sp.lambdify([system.states, system.inputs], system.valued(system.dynamics))
    settled = solve_ivp(lambda _, x: rates(x, [7]), (0, 60), [0, 0], rtol=1e-10, atol=1e-12).y

    point = operating_point(system)
    assert point.verified
    assert np.allclose([float(point.box[x]) for x in system.states], settled[:, -1])


def test_a_locally_recurrent_network_rests_at_its_fixed_point():
    design = hs.locally_recurrent([2, 2], point={"u": 1})
    system = design.with_values({p.name: 0.3 for p in design.parameters})
    point = operating_point(system)
    assert point.verified and float(point.values[system.states[0]]) == pytest.approx(0.3 / 1.6)


def test_a_computed_equilibrium_is_recognised_though_rounding_leaves_a_trace_of_a_zero():
    """With no input the first layer rests at exactly 0, which Newton's method only nears."""
    design, random = hs.locally_recurrent([2, 1]), np.random.default_rng(0)
    for _ in range(30):
        system = design.with_values({p.name: 2 * random.normal() for p in design.parameters})
        point = operating_point(system)
        assert point.verified and all(point.box[x].contains(0) for x in system.states[:4])
