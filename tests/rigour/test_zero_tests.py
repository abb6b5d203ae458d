import mpmath
import pytest
import sympy as sp
from flint import arb, arb_series
from hypothesis import given, settings
from hypothesis import strategies as st

from hopsym.rigour.balls import enclose, enclose_smooth
from hopsym.rigour.identities import proves_zero
from hopsym.rigour.ranks import generic_rank
from hopsym.rigour.series import NotAnalytic, expand, truncation
from hopsym.rigour.tidying import tidy
from hopsym.rigour.witness import SearchSpace
from hopsym.symbolic.names import symbol
from hopsym.symbolic.reader import expression

x, y = symbol("x"), symbol("y")


def read(text):
    return expression(text, ["x", "y"])


def value(formula, a, b):
    return sp.lambdify([x, y], formula, "mpmath")(mpmath.mpf(a), mpmath.mpf(b))


ZEROS = [
    "tanh(x/2) - 2/(1 + exp(-x)) + 1",
    "tanh(2*x) - 2*tanh(x)/(1 + tanh(x)^2)",
    "tanh(0.123456789*x + y)*(1 + tanh(y)*tanh(0.123456789*x)) - tanh(0.123456789*x) - tanh(y)",
    "sin(x) + sin(x + 2*pi/3) + sin(x - 2*pi/3)",
    "cos(3*x) - 4*cos(x)^3 + 3*cos(x)",
    "tan(x)*cos(x) - sin(x)",
    "cosh(x)^2 - sinh(x)^2 - 1",
    "asin(x) + acos(x) - pi/2",
    "max(x, 0)*min(x, 0)",
    "max(x, y) + min(x, y) - x - y",
    "x*sign(x) - abs(x)",
    "abs(x^2 + 1) - x^2 - 1",
    "log(6*x*y) - log(2*x) - log(3*y)",
    "x^y/x - x^(y - 1)",
    "(sqrt(x/y) + 1)^2 - x/y - 2*sqrt(x/y) - 1",
]
NONZEROS = [
    "1e-20",
    "1 - tanh(x + 40)^2",
    "1 - tanh(x + 1e6)^2",
    "tanh(x) - x + 1e-300*y",
    "sin(x)^2 + cos(x)^2 - 1 + 1e-100",
    "abs(x) - x",
    "max(x - 1e9, 0)",
    "max(0, 1e-6 - abs(x - 3))*max(y - 1e5, 0)",
    "sqrt(x - 1000)*log(y - x)",
    "sqrt(x^2 + 2*x + 1) - x - 1",
    "atan(x) + atan(1/x) - pi/2",
    "asin(sin(x)) - x",
    "sign(max(x, 0) + y) - sign(y)",
    "cos(64*x)*tanh(y)/sqrt(sin(64*x))",
]


@pytest.mark.parametrize("text", ZEROS)
def test_an_identity_is_proved_and_has_no_witness(text):
    assert proves_zero(read(text))
    assert not SearchSpace().shows_nonzero(read(text), thorough=True)


@pytest.mark.parametrize("text", NONZEROS)
def test_a_nonzero_has_a_witness_and_no_proof(text):
    assert SearchSpace().shows_nonzero(read(text), thorough=True)
    assert not proves_zero(read(text))


def test_algebra_gives_up_within_its_budget():
    assert not proves_zero(read("(x + y + sin(x) + exp(y) + 1)^1000 - x"))


def test_a_witness_stays_inside_the_domain():
    assert not SearchSpace(domain=[sp.sqrt(x)]).shows_nonzero(read("abs(x) - x"), thorough=True)


formulas = st.recursive(
    st.sampled_from(["x", "y", "2", "0.5", "(x - y)", "(x + 1)"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner)
        | st.builds("{}({})".format, st.sampled_from(["tanh", "sin", "cos", "exp"]), inner)
        | st.builds("({}/(1 + ({})^2))".format, inner, inner)
        | st.builds("sqrt(1 + ({})^2)".format, inner)
    ),
    max_leaves=5,
)


@settings(max_examples=60)
@given(formulas, formulas)
def test_only_what_vanishes_numerically_is_proved_zero(first, second):
    difference = read(f"{first} - {second}")
    assert not proves_zero(difference) or abs(value(difference, 0.37, -0.81)) < 1e-9


@given(formulas)
def test_the_double_angle_is_proved_for_any_argument(a):
    assert proves_zero(read(f"sin(2*{a}) - 2*sin({a})*cos({a})"))


@settings(max_examples=60)
@given(formulas, formulas)
def test_tidying_keeps_the_value(first, second):
    formula = read(f"({first} + {second})*({first} - {second}) + ({second})^2")
    assert float(value(tidy(formula), 0.37, -0.81)) == pytest.approx(
        float(value(formula, 0.37, -0.81)), abs=1e-9
    )


@pytest.mark.parametrize(
    ("rows", "rank"),
    [
        ([["tanh(2*x)", "2*tanh(x)"], ["1", "1 + tanh(x)^2"]], (1, True)),
        ([["0.1", "0.3"], ["0.3", "0.9"]], (1, True)),
        ([["1", "1"], ["1", "1 - tanh(x)^2"]], (2, True)),
        ([["1", "1"], ["1", "1 + 1e-50"]], (2, True)),
        ([["1", "1"], ["1", "1 + max(x - 500, 0)"]], (2, True)),
    ],
)
def test_generic_ranks(rows, rank):
    assert generic_rank([{x: read(a), y: read(b)} for a, b in rows], SearchSpace()) == rank


def test_a_pivot_that_vanishes_on_an_open_set_proves_no_rank():
    # Where x > 0 the rows are dependent, which says nothing of x < 0.
    rows = [{x: read("max(x, 0)")}, {x: read("max(x, 0)")}]
    assert generic_rank(rows, SearchSpace()) == (1, False)


@pytest.mark.parametrize(
    "text", ["tanh(x)^3/(2 + cos(x))", "asin(x)*atan(x)", "x^x + log(x)", "cosh(x)*abs(x - 1)"]
)
def test_series_match_numerical_derivatives(text):
    with truncation(6):
        series = expand([read(text)], {x: arb_series([0.25, 1])}, {})[0]
    expected = mpmath.taylor(sp.lambdify([x], read(text), "mpmath"), 0.25, 5)
    assert [float(series[k]) for k in range(6)] == pytest.approx(list(map(float, expected)))


@pytest.mark.parametrize("text", ["abs(x)", "sign(x)", "max(x, 0)", "sqrt(x)", "asin(1 + x)"])
def test_a_kink_says_nothing_of_derivatives(text):
    assert not enclose_smooth([read(text)], {x: arb(0)})[0].is_finite()
    with pytest.raises(NotAnalytic):
        expand([read(text)], {x: arb_series([0, 1])}, {})


def test_powers_of_a_ball_around_zero_are_bounded():
    square, cube = enclose([x**2, x**3], {x: arb(0.5, 1.5)})
    assert square.contains(0) and square.contains(4) and square < 5
    assert cube.contains(-1) and cube.contains(8) and cube.is_finite()
