import math
from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import assume, given, reject, settings
from hypothesis import strategies as st

from hopsym.errors import InputError
from hopsym.symbolic.calculus import gradient, jacobian
from hopsym.symbolic.functions import FUNCTIONS, Power
from hopsym.symbolic.latex import latex_name
from hopsym.symbolic.names import symbol
from hopsym.symbolic.numbers import exact, number_text
from hopsym.symbolic.printer import LatexPrinter, TextPrinter
from hopsym.symbolic.reader import expression
from hopsym.symbolic.walk import nodes, substitute

NAMES = ["θ", "µ", "E", "I", "lambda", "pi"]
SYMBOLS = [symbol(name) for name in NAMES]
OPERATORS = [
    "({} + {})",
    "({} - {})",
    "{}*{}",
    "{}/{}",
    "({})^2",
    "({})^-1.5",
    "(-{})",
    "({})^({})",
]
PIECEWISE = ["abs({})", "sign({})", "max({}, {})", "min({}, {})", "atan2({}, {})"]
SMOOTH = [f"{name}({{}})" for name in FUNCTIONS if f"{name}(" not in "".join(PIECEWISE)]
VALUES = st.sampled_from(["-1", "1", "-2.5", "1/3", "-2/7", "1e-7", "-3e20", "-sqrt(2)", "1/pi"])
x, y = symbol("x"), symbol("y")


@st.composite
def expressions(draw, forms=(*OPERATORS * 3, *SMOOTH, *PIECEWISE)):
    def text(depth):
        if not depth or not draw(st.integers(0, 5)):
            return draw(st.sampled_from([*NAMES * 2, "2", "3", "0.37", "1e-7", "acos(-1)"]))
        form = draw(st.sampled_from(forms))
        return form.format(*(text(depth - 1) for _ in range(form.count("{}"))))

    try:
        return expression(text(3), NAMES)
    except InputError:
        reject()


def value_at(formula, point):
    """Evaluate with sympy alone, where the result is real and of modest size."""
    try:
        value = float(formula.replace(Power, sp.Pow).xreplace(point).evalf(30))
    except (TypeError, ValueError, OverflowError):
        reject()
    assume(abs(value) < 1e100)
    return value


POINT = {s: sp.Float(0.31 + 0.07 * i, 50) for i, s in enumerate(SYMBOLS)}


def assert_same(first, second):
    if first != second:  # sympy has several forms for 2*sqrt(2)*2**0.75
        assert value_at(first, POINT) == pytest.approx(value_at(second, POINT), rel=1e-12, abs=0)


@settings(max_examples=200)
@given(expressions())
def test_printed_text_reads_back_to_the_same_expression(formula):
    printer = TextPrinter(SYMBOLS[:2], SYMBOLS[2:3], hides_pi=True)
    assert_same(expression(printer(formula), NAMES), formula)


@settings(max_examples=100)
@given(expressions(), st.tuples(VALUES, VALUES, VALUES))
def test_every_part_printed_with_values_has_the_value_of_the_substitution(formula, texts):
    values = dict(zip(SYMBOLS[3:], map(expression, texts), strict=True))
    printer = TextPrinter(SYMBOLS[:2], SYMBOLS[2:3], values, hides_pi=True)
    for part in nodes([formula]):
        try:
            [valued] = substitute([part], values)
        except InputError:
            return
        assert_same(expression(printer(part), NAMES), valued)


@settings(max_examples=100)
@given(expressions(OPERATORS * 2 + SMOOTH), st.booleans())
def test_gradient_agrees_with_sympy(formula, evaluate):
    ours = gradient(formula, SYMBOLS, evaluate=evaluate)
    plain = formula.replace(Power, sp.Pow)
    for variable in SYMBOLS:
        theirs = value_at(plain.diff(variable), POINT)
        assert value_at(ours.get(variable, sp.S.Zero), POINT) == pytest.approx(theirs, rel=1e-9)


@pytest.mark.parametrize(
    "text", ["-x*abs(x)", "sqrt(x^2)*y", "max(x, y^2, 0)", "min(x, y)*sign(y)"]
)
@pytest.mark.parametrize("at", [(-2, 0.5), (3, -1.5)])
def test_piecewise_functions_have_the_slope_of_their_differences(text, at):
    formula, step = expression(text, "xy"), sp.Rational(1, 10**9)
    point = {x: exact(at[0]), y: exact(at[1])}
    for variable, derivative in zip((x, y), jacobian([formula], [x, y]), strict=True):
        assert not derivative.has(sp.DiracDelta, sp.Heaviside, sp.re, sp.Derivative)
        moved = point | {variable: point[variable] + step}
        difference = (formula.xreplace(moved) - formula.xreplace(point)) / step
        assert float(derivative.xreplace(point)) == pytest.approx(float(difference), abs=1e-6)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_means_its_shortest_decimal(number):
    assert exact(number) == Fraction(repr(number)) == exact(repr(number))
    assert float(number_text(exact(number))) == number


@pytest.mark.parametrize("number", [math.nan, math.inf, "1e309", 10**309, "one"])
def test_what_is_not_a_finite_number_is_refused(number):
    with pytest.raises(InputError):
        exact(number)


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("lambda", r"\lambda"),
        ("µ", r"\mu"),
        ("E", "E"),
        ("input", r"\mathrm{input}"),
        ("a_b_c", r"a_{\mathrm{b\_c}}"),
        ("_x", r"\mathrm{\_x}"),
        ("Öl", r"\mathrm{\text{Ö}l}"),
    ],
)
def test_a_name_stays_text_in_latex(name, latex):
    assert latex_name(name) == latex


def test_latex_follows_the_text():
    formula = expression("-y/3 + 2e-7*abs(x)^1.5", "xy")
    expected = r"-\frac{y}{3} + 2 \cdot 10^{-7}\,{\left|x\right|}^{1.5}"
    assert LatexPrinter([x, y])(formula) == expected
