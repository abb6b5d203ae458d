import numpy as np
import pytest
from flint import arb

import hopsym as hs
from hopsym.operating_point.fields import ExpressionField, field_of
from hopsym.rigour.equilibria import newton, verify_equilibrium


def field(rate):
    return field_of(hs.equations({"x": rate}, inputs=["u"]))


def test_a_verified_box_holds_the_root_for_every_input_in_a_ball():
    (box,) = verify_equilibrium(field("u - x^2"), np.array([1.41]), [arb(2, 0.01)])
    assert box.contains(arb(1.99).sqrt()) and box.contains(arb(2.01).sqrt()) and box.rad() < 0.01


@pytest.mark.parametrize(
    "rate", ["x^2 + 1e-20", "abs(x) + 1e-20", "1e-9 - x - sign(x)", "log(x - 1) - x"]
)
def test_nothing_is_verified_where_there_is_no_root(rate):
    for guess in (0.0, 1e-10, -1e-10):
        assert verify_equilibrium(field(rate), np.array([guess]), [arb(0)]) is None


def test_newton_is_damped_and_marks_failures():
    starts, u = np.full((2, 1), 3.0), np.array([[0.5], [2.0]])
    roots = newton(field("u - atan(x)"), starts, u)
    assert roots[0] == pytest.approx(np.tan(0.5)) and np.isnan(roots[1])


def test_an_infinite_slope_is_not_taken_for_a_root():
    roots = newton(field("u - sqrt(x)"), np.array([[0.0], [1.0]]), np.full((2, 1), 2.0))
    assert np.isnan(roots[0]) and roots[1] == pytest.approx(4)


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
@pytest.mark.parametrize(
    ("build", "size", "keys"),
    [
        (hs.hopfield, [3], {"feedback": "full"}),
        (hs.hidden_layer, [3, 4], {}),
        (hs.interconnected, [[2, 1]], {"measured": ["y", "z"]}),
        (hs.locally_recurrent, [[2, 3, 1]], {"filter_order": 3, "nu": 0.7}),
        (hs.locally_recurrent, [[2]], {"filter_order": 1}),
    ],
)
def test_the_matrices_give_the_same_field_as_the_equations(build, size, keys, activation):
    design = build(*size, inputs=["u", "v"], activation=activation, **keys)
    random = np.random.default_rng(0)
    system = design.with_values({p.name: random.normal() for p in design.parameters})
    system = system.with_scaling({"v": (3, 0.25)})
    matrices, equations = field_of(system), ExpressionField(system)
    assert not isinstance(matrices, ExpressionField)
    x, u = random.normal(size=(4, len(system.states))), random.normal(size=(4, 2))
    assert np.allclose(matrices.rates(x, u), equations.rates(x, u))
    assert np.allclose(matrices.slopes(x, u), equations.slopes(x, u))
    point = [list(map(arb, row[0].tolist())) for row in (x, u)]
    assert matrices.enclose_slopes(*point).overlaps(equations.enclose_slopes(*point))
    assert all(map(arb.overlaps, matrices.enclose_rates(*point), equations.enclose_rates(*point)))
