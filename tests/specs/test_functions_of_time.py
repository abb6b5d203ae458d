import pytest
import sympy as sp
from sympy.physics.mechanics import dynamicsymbols

import hopsym as hs

x, v, u, y, k = dynamicsymbols("x v u y k")
t, theta = sp.symbols("t theta")
DELAY = r'the spec key `delay`, as in delay = \{ u = "\*" \}\.'


@pytest.mark.parametrize("keys", [(x, v), (x.diff(), v.diff())])
def test_a_function_of_time_stands_for_its_name(keys):
    ours = hs.equations(
        dict(zip(keys, (v, u - k * sp.sin(x) - abs(v)), strict=True)),
        inputs=[u],
        outputs={y: sp.atan2(v, x)},
        measured=[y, v],
        parameters={k: 2},
        point={x: k, u: 1},
    )
    assert ours == hs.equations(
        {"x": "v", "v": "u - k*sin(x) - abs(v)"},
        outputs={"y": "atan2(v, x)"},
        measured=["y", "v"],
        parameters={"k": 2},
        point={"x": 2, "u": 1},
    )


def test_a_signal_may_share_its_name_with_a_function_and_time_may_be_a_state():
    signal = dynamicsymbols("sin")
    system = hs.equations({signal: t - signal, t: 1})
    assert system == hs.equations({"sin": "t - sin", "t": 1})


@pytest.mark.parametrize(
    ("dynamics", "message"),
    [
        ({x: u - x.diff()}, "dynamics.x: .* Add a state"),
        ({x: u.subs(t, t - theta).diff(t)}, "Add a state|`delay`"),
        ({x.diff(t, 2): u}, "Add a state"),
        ({x: x.diff(), x.diff(): u}, "two keys stand for 'x'. Add a state"),
        ({x: u.subs(t, t - theta)}, DELAY),
        ({x: x.subs(t, t - 1)}, DELAY),
        ({x: "u(t - theta) - x"}, DELAY),
        ({x: "u(-(1 + 2) + t)"}, DELAY),
        ({x: "u(t)"}, "write just u"),
        ({x: "u(x - 1) + t"}, r"function\. For a product"),
        ({x: "u(t - 1)", t: 1}, r"`delay`.* For a product"),
        ({x: sp.Function("u")(x)}, "undefined function"),
        ({x: sp.Function("atan2")()}, "undefined function"),
        ({x: v}, "'v' is not a declared"),
        ({x: sp.Piecewise((u, x > 0), (0, True))}, "Piecewise .* min, max or sign"),
        ({x: 2 * sp.Heaviside(t - 1)}, "Heaviside .* min, max or sign"),
    ],
)
def test_what_cannot_be_taken_gets_its_remedy(dynamics, message):
    with pytest.raises(hs.InputError, match=message):
        hs.equations(dynamics, parameters={theta: 1})


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"dt": 1}, "no rates"), ({"point": {x.diff(): 1}}, "Add a state")],
)
def test_a_derivative_is_a_key_only_for_a_rate(keys, message):
    with pytest.raises(hs.InputError, match=message):
        hs.equations({x.diff(): u}, **keys)
