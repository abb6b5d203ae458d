"""Plants whose answers follow from a few lines of algebra, and the shared cases."""

import json

import numpy as np
import pytest

import hopsym as hs
from hopsym.rigour.identities import proves_zero
from hopsym.symbolic.reader import expression

MAGLEV = {"x": "v", "v": "10 - 0.1*i^2/x^2", "i": "(u - 2*i)/0.5"}
REACTOR = {"a": "-50*a - 10*a^2 + (10 - a)*u", "b": "50*a - 100*b - b*u"}  # van de Vusse
LORENZ = {"x": "10*(y - x)", "y": "28*x - y - x*z + u", "z": "x*y - 8/3*z"}
CHEMOSTAT = {"x": "(s/(1 + s) - u)*x", "s": "u*(3 - s) - 2*s/(1 + s)*x"}
WHEEL = {"a": "w", "w": "4*sin(a) - u", "r": "2*u - r"}  # a pendulum with a reaction wheel
PMSM = {"d": "-2*d + w*q + u", "q": "-2*q - w*d - 3*w + v", "w": "5*q - w"}
BODY = {"p": "-q*r + u", "q": "p*r + v", "r": "-p*q/3"}  # Euler's equations
TANKS = {"h": "sqrt(g) - sqrt(h)", "g": "u - sqrt(g)"}
ELASTIC = {"q": "w", "w": "-sin(q) + (m - q) + 0.25*(n - w)", "m": "n", "n": "q - m + u"}
HENON = {"x": "1 - 1.4*x^2 + y + u", "y": "0.3*x"}
DRAG = {"x": "v", "v": "f - v*abs(v)", "f": "u - f", "z": "x - z - z*abs(z)"}
SATURATED = {"x": "z + tanh(u)", "z": "tanh(u) - z"}
SAMPLED = {"x": "z + u", "z": "0.5*z + 2*u"}
BOOST = {"i": "(12 - (1 - u)*v)/1e-4", "v": "((1 - u)*i - v/10)/2e-4"}

HOVERING = {"point": {"x": 0.1, "i": 1, "u": 2}}
REACTING = {"point": {"a": 3, "b": "21/18.8", "u": "240/7"}}
GROWING = {"point": {"x": 1, "s": 1, "u": 0.5}}
FILLED = {"point": {"h": 2, "g": 2, "u": 1.41421}}
BOOSTING = {"point": {"i": 4.8, "v": 24, "u": 0.5}}
TWO = {"inputs": ["u", "v"]}

# name: dynamics, outputs, other keys, orders, gains, zeros, verdict
PLANTS = {
    "maglev": (MAGLEV, ["x"], HOVERING, [3], ["-0.4*i/x^2"], [], "proved"),
    "maglev current": (MAGLEV, ["i"], HOVERING, [1], ["2"], [-(200**0.5), 200**0.5], "refuted"),
    "reactor": (REACTOR, ["b"], REACTING, [1], ["-b"], [350 * 18.8 / 21 - 1010 / 7], "refuted"),
    "boost converter": (BOOST, ["v"], BOOSTING, [1], ["-5000*i"], [25000], "refuted"),
    "lorenz": (LORENZ, ["x"], {}, [2], ["10"], [-8 / 3], "proved"),
    "lorenz height": (LORENZ, ["z"], {}, [2], ["x"], None, "unknown"),
    "chemostat": (CHEMOSTAT, ["s"], GROWING, [1], ["3 - s"], [-0.5], "proved"),
    "wheel": (WHEEL, ["a"], {}, [2], ["-1"], [-1], "proved"),
    "wheel speed": (WHEEL, ["r"], {}, [1], ["2"], [-2, 2], "refuted"),
    "motor": (PMSM, ["d", "w"], TWO, [1, 2], ["1", "0", "0", "5"], [], "proved"),
    "rigid body": (BODY, ["p", "q"], TWO, [1, 1], ["1", "0", "0", "1"], [0], "unknown"),
    "tanks": (TANKS, ["h"], FILLED, [2], ["1/(2*sqrt(g))"], [], "proved"),
    "damped elastic joint": (ELASTIC, ["q"], {}, [3], ["0.25"], [-4], "proved"),
    "henon": (HENON, ["y"], {"dt": 1, "point": {"u": -1}}, [2], ["0.3"], [], "proved"),
    "drag": (DRAG, ["x"], {}, [3], ["1"], [-1], "proved"),
    "feedthrough": ({"x": "u - x"}, ["u - 3*x"], {}, [0], ["1"], [2], "refuted"),
    "saturated input": (SATURATED, ["x"], {}, [1], ["1 - tanh(u)^2"], [-2], "proved"),
    "sampled": (SAMPLED, ["x"], {"dt": 0.1}, [1], ["1"], [-1.5], "refuted"),
}


def assert_answers(system, orders, gains, zeros, verdict):
    result = hs.zero_dynamics(system)
    order = result.order
    assert list(order.orders) == orders and order.proved and order.rank.proved
    for found, wanted in zip(order.decoupling, gains, strict=True):
        assert proves_zero(system.valued([found - expression(wanted, system.names)])[0])
    if zeros is None:
        assert result.eigenvalues is None
    else:
        assert np.sort_complex(result.eigenvalues) == pytest.approx(np.sort_complex(zeros))
    assert result.minimum_phase == verdict
    return order


@pytest.mark.parametrize("name", PLANTS)
def test_textbook_plant(name):
    dynamics, outputs, keys, *answers = PLANTS[name]
    outputs = {f"y{k}": output for k, output in enumerate(outputs)}
    assert_answers(hs.equations(dynamics, outputs=outputs, **keys), *answers)


def test_shared_cases(shared):
    for case in json.loads((shared / "cases/relative-order.json").read_text()):
        keys = {key: case[key] for key in ("inputs", "outputs", "parameters", "point")}
        zeros = case["zero_dynamics_eigenvalues"]
        order = assert_answers(
            hs.equations(case["dynamics"], **keys),
            case["relative_order"],
            [gain for row in case["decoupling"] for gain in row],
            zeros and [complex(*zero) for zero in zeros],
            {True: "proved", False: "refuted", None: "unknown"}[case["minimum_phase"]],
        )
        assert order.defined_at_point is case["defined_at_point"], case["name"]
