"""The slopes of atan2 are smooth across its cut, and no claim at a point may rest on that."""

import pytest
import sympy as sp

import hopsym as hs

# Both have the value 0 and the slope 1 at 0, but the second jumps there.
each_side = pytest.mark.parametrize(
    ("angle", "is_smooth"), [("atan2({}, 1 + x^3)", True), ("(pi - atan2({}, x^3 - 1))", False)]
)


@each_side
def test_local_stability(angle, is_smooth):
    verdicts = [
        hs.stability(hs.equations({"x": side + angle.format("x")})).locally_stable.verdict
        for side in "-+"
    ]
    assert verdicts == (["proved", "refuted"] if is_smooth else ["unknown"] * 2)


@each_side
@pytest.mark.parametrize("dt", [None, 1])
@pytest.mark.parametrize("argument", ["u", "z"])
def test_the_order_at_the_point(angle, is_smooth, dt, argument):
    plant = hs.equations({"x": angle.format(argument), "z": "u"}, outputs={"y": "x"}, dt=dt)
    order = hs.relative_order(plant)
    assert order.proved and order.defined_at_point is (is_smooth or None)


@each_side
def test_a_cut_that_the_next_step_lands_on(angle, is_smooth):
    steps = {"x": angle.format("z"), "z": "u"}
    plant = hs.equations(steps, outputs={"y": "x"}, dt=1, point={"z": 1, "x": 0.5})
    assert hs.relative_order(plant).defined_at_point is (is_smooth or None)


@each_side
@pytest.mark.parametrize("dt", [None, 1])
def test_observability_at_the_point(angle, is_smooth, dt):
    plant = hs.equations({"x": "u"}, outputs={"y": angle.format("x")}, dt=dt)
    assert hs.observability(plant).full_at_point is (is_smooth or None)


@each_side
def test_minimum_phase(angle, is_smooth):
    plant = hs.equations({"x": "u", "z": "x - " + angle.format("z")}, outputs={"y": "x"})
    assert hs.zero_dynamics(plant).minimum_phase == ("proved" if is_smooth else "unknown")


def test_a_lie_derivative_answers_with_sympys_own_atan2():
    x, y = sp.symbols("x y")
    assert hs.lie_derivative(x, [sp.atan2(y, x), 0], [x, y]) == sp.atan2(y, x)


@pytest.mark.parametrize(("angle", "is_global"), [("atan2(w, 1)", True), ("atan2(w, -1)", False)])
def test_no_input_holds_an_output_while_a_state_would_have_to_jump(angle, is_global):
    rates = {"x": f"z + {angle}", "z": "u", "w": "1 - w"}
    plant = hs.equations(
        rates, outputs={"y": "x"}, point={"w": 1, "z": "-" + angle.replace("w", "1")}
    )
    assert hs.zero_dynamics(plant).is_global == is_global


@pytest.mark.parametrize(
    ("dynamics", "outputs"), [({"x": "u + sign(u)"}, None), ({}, {"y": "u + sign(u)"})]
)
def test_no_order_is_defined_where_the_input_makes_a_jump(dynamics, outputs):
    """The slope is 1 on both sides, but no input gives a value between 0 and 1."""
    on, beside = (hs.equations(dynamics, outputs=outputs, point={"u": u}) for u in (0, 1e-9))
    assert hs.relative_order(on).defined_at_point is None
    assert hs.relative_order(beside).defined_at_point is True
