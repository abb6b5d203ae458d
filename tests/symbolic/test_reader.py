import math
import pickle

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import hopsym as hs
from hopsym import limits
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.functions import FUNCTIONS, operation
from hopsym.symbolic.names import symbol
from hopsym.symbolic.reader import expression
from hopsym.symbolic.walk import nodes

x, y = symbol("x"), symbol("y")


def nested(pattern, levels, core="x"):
    for _ in range(levels):
        core = pattern.replace("@", core)
    return core


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("2^3", 8),
        ("-x^2 + 1", 1 - x**2),
        ("2^3^2", 512),
        ("2**-1*x", x / 2),
        ("-2^2", -4),
        ("x/2/y", x / (2 * y)),
        ("x - -y", x + y),
        ("x/-y*3", -3 * x / y),
        ("0.1 + 0.2 - 0.3", 0),
        ("1e-20*x", x / 10**20),
        ("007 + .5 + 2.", sp.Rational(19, 2)),
        ("2·π − x – y", 2 * sp.pi - x - y),
        ("max(1, 3, 2) + min(4, 5) + abs(-1) + sign(-2)", 7),
        ("x\n + y", x + y),
    ],
)
def test_text_means_what_a_person_means(text, meaning):
    assert expression(text, ["x", "y"]) == meaning


@pytest.mark.parametrize(
    "name", ["E", "I", "S", "N", "beta", "gamma", "lambda", "θ", "µ", "pi", "sin"]
)
def test_a_declared_name_always_wins(name):
    system = hs.equations({name: f"-2*{name} + sin({name})"})
    assert system.dynamics[0] == -2 * symbol(name) + sp.sin(symbol(name))


def test_names_that_look_alike_are_one_unless_both_are_declared():
    micro, mu = "\u00b5", "\u03bc"
    assert expression(mu, [micro]) == symbol(micro)
    assert expression(f"{mu} - {micro}", [micro, mu]) == symbol(mu) - symbol(micro)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("2x", r"product with \*"),
        ("x²", r"power with \^"),
        ("x(1)", r"write x\*\("),
        ("0,5*x", "decimals with a point"),
        ("sped + forse", "'sped' is not .* mean 'speed'.*'forse' is not"),
        ("sine(x)", "Did you mean 'sin'"),
        ("sin", r"Write sin\("),
        ("sin(x, x)", "one argument"),
        ("(x", "ends"),
        ("", "ends"),
        ("1/0", "divides by zero"),
        ("x/(x - x)", "divides by zero"),
        ("x/zero", "divides by zero"),
        ("sqrt(-1)", "not real"),
        ("(-8)^0.37", "not real"),
        ("9**9**9**9", "limit of 1,000"),
        ("x^1000*x", "limit of 1,000"),
        ("(9^x)^(99999999999/x)", "limit of 1,000"),
        ("exp(99999999999*log(9))", "limit of 1,000"),
        ("exp(x)^(99999999999*log(9)/x)", "limit of 1,000"),
        ("1e999999999", "out of range"),
        ("exp(1000)", "too large"),
        ("open('f')", "not a function"),
        ("x.__class__", "expected a name"),
        pytest.param("*".join(["1e308"] * 5000), "digits", id="long product"),
        pytest.param("+".join(f"x/{n}" for n in range(1, 5000)), "digits", id="long sum"),
        pytest.param(nested("(@)", limits.NESTING + 1), "100 levels", id="brackets"),
        pytest.param(nested("x + x*sin(@)^2", 70), "250 operations", id="operations"),
        pytest.param(nested("tanh(1 + @)", 40, "1"), "Write its value", id="constant"),
        pytest.param(nested("tanh(1 + @)", 40, "zero"), "Write its value", id="fixed value"),
        pytest.param("x+" * limits.EXPRESSION_CHARACTERS, "characters", id="characters"),
    ],
)
def test_a_bad_equation_is_named_with_a_remedy(text, remedy):
    with pytest.raises(hs.InputError, match=f"dynamics.speed: .*{remedy}"):
        hs.equations({"x": "speed", "speed": text}, parameters={"zero": 0})


@pytest.mark.parametrize("assumptions", [{}, {"real": True}, {"positive": True}])
def test_a_users_own_symbols_are_matched_by_name(assumptions):
    own = sp.Symbol("x", **assumptions)
    system = hs.equations({own: -0.1 * own + sp.tanh(own)})
    assert system == hs.equations({"x": "-0.1*x + tanh(x)"})
    assert gradient(system.dynamics[0], system.states) == {x: sp.Rational(9, 10) - sp.tanh(x) ** 2}


@pytest.mark.parametrize("foreign", [sp.I * x, sp.oo * x, sp.erf(x), sp.Function("f")(x), y])
def test_sympy_beyond_the_spec_syntax_is_refused(foreign):
    with pytest.raises(hs.InputError, match=r"dynamics\.x"):
        hs.equations({"x": foreign})


def check_usable(system):
    """Nothing that was read may fail later."""
    for node in nodes(system.equations.dynamics):
        if node.args:
            assert operation(node) in {"add", "mul", "pow", *FUNCTIONS}
        else:
            assert node.is_Symbol or node.is_Rational or node in (sp.pi, sp.E)
    assert str(system) and system._repr_latex_()
    gradient(system.dynamics[0], system.states, evaluate=False)
    assert pickle.loads(pickle.dumps(system)) == system


@pytest.mark.parametrize(
    "text",
    [
        nested("sin(@)", limits.NESTING),
        nested("1 + x*(@)", limits.NESTING),
        nested("x + y*sin(@)^2", limits.DEPTH // 4),
        " + ".join(f"{n}.5*x^{n % 50}*y^{n // 50}" for n in range(2000)),
        "12^0.5123456789*x + (2*x)^0.999 + sqrt(0." + "1234567" * 100 + ")",
        "0^-x + x^-1000 + tan(x + pi/2)",
    ],
    ids=["functions", "horner", "operations", "long sum", "roots", "edges"],
)
def test_input_at_the_limits_prints_differentiates_and_pickles(text):
    check_usable(hs.equations({"x": text, "y": "x"}))


ATOMS = st.sampled_from(["x", "y", "pi", "0", "1", "2", "0.5", "0.999", "999", "1e308", "1e-300"])
FORMS = ["({} + {})", "({} - {})", "({}*{})", "({}/{})", "({})^({})", "-{}", "max({}, {})"]
FORMS += [f"{name}({{}})" for name in FUNCTIONS if name not in ("min", "max", "atan2")]
FORMS += ["atan2({}, {})"]
WELL_FORMED = st.recursive(
    ATOMS, lambda parts: st.builds(str.format, st.sampled_from(FORMS), parts, parts), max_leaves=30
)
TOKENS = ATOMS | st.sampled_from([*"+-*/^(),. ", "**", "sin(", "e"]) | st.text(max_size=2)


@settings(max_examples=400)
@given(WELL_FORMED | st.lists(TOKENS, max_size=12).map("".join))
def test_any_text_gives_a_system_or_our_own_error(text):
    try:
        system = hs.equations({"x": text, "y": "x"})
    except hs.InputError as error:
        assert str(error).startswith("dynamics.x: ")
    else:
        check_usable(system)


@pytest.mark.parametrize("name", ["tanh", "sin", "cosh", "log"])
def test_nested_calls_are_not_split_into_real_and_imaginary_parts(monkeypatch, name):
    monkeypatch.setattr(sp.tanh, "as_real_imag", None)  # which takes exponential time
    text, value = "x", 2.0
    for _ in range(12):
        text = f"{name}(3 - tanh(log(x) + y*{text}))"
        value = getattr(math, name)(3 - math.tanh(math.log(2) + 0.25 * value))
    evaluate = sp.lambdify([symbol("x"), symbol("y")], expression(text, "xy"), "math")
    assert evaluate(2, 0.25) == pytest.approx(value)
