"""Runs that meet the cut of atan2, in Python and in C, against exact solutions and scipy."""

from itertools import product
from math import atan2, exp, log, pi, remainder

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp

import hopsym as hs

ERROR, ANGLE = "atan2(sin(e), cos(e))", "atan2(y, x)"
# Rates, the first state, the times of the rows, and the last state.
EXACT = {
    "turning": ({"e": "1", "z": ERROR}, [0, 0], [0, 20], [20, remainder(20, 2 * pi) ** 2 / 2]),
    "the short way round": ({"e": f"-{ERROR}"}, [4], range(60), [2 * pi]),
    "facing away": ({"e": f"-{ERROR}"}, [pi], range(3), [pi * exp(-2)]),
    "slipping": ({"e": f"5 - {ERROR}"}, [0], [0, log((5 + pi) / (5 - pi))], [2 * pi]),
    "held on the cut": ({"e": f"1 + {ERROR}", "z": ERROR}, [3, 0], range(4), [pi, pi - 6]),
    "a relay": ({"e": "1", "z": f"sign({ERROR})"}, [0, 0], [0, 7], [7, 7 - 2 * pi]),
    "a relay holds it": ({"e": f"0.5 - sign({ERROR}) - {ERROR}"}, [5], range(5), [2 * pi]),
    "held on the y axis": ({"y": f"1 - {ANGLE}", "x": "0"}, [1, 0], range(5), [0, 0]),
    "stiff": (
        {"e": "1e6*atan2(sin(c - e), cos(c - e))", "c": "1"},
        [3, 0],
        range(11),
        [10 - 1e-6, 10],
    ),
    "at rest on the cut": ({"y": "0", "z": "atan2(-y, -1)"}, [0, 0], range(3), [0, 2 * pi]),
    "falling from the cut": (
        {"y": "v", "v": "-2", "z": "atan2(y, -1)"},
        [0, 0, 0],
        range(3),
        [-4, -4, quad(lambda t: atan2(-(t**2), -1), 0, 2)[0]],
    ),
    "a narrow window": (
        {"c": "1", "z": "atan2(1000*(c - 5), 2) - atan2(1000*(c - 5.01), 2)"},
        [0, 0],
        [0, 10],
        [10, quad(lambda c: atan2(1000 * c, 2), 4.99, 5.01)[0]],
    ),
    "reversing": ({"y": "0", "x": "-1", "z": ANGLE}, [0, 1.3, 0], range(4), [0, -1.7, 1.7 * pi]),
    "speeding up from the origin": (
        {"y": "v", "x": "-v", "v": "1", "z": ANGLE},
        [0, 0, 0, 0],
        range(3),
        [2, -2, 2, 1.5 * pi],
    ),
    "friction in a plane": ({"x": f"-cos({ANGLE})", "y": f"-sin({ANGLE})"}, [3, 4], [0, 9], [0, 0]),
}


def in_both(system, call, start, time, inputs=()):
    """Return the last state by `simulate`, and by the C."""
    columns = {u.name: [value] * len(time) for u, value in zip(system.inputs, inputs, strict=True)}
    state = np.array(start, float)
    for dt in np.diff(time):
        call("step", state, np.array(inputs, float), dt)
    return hs.simulate(system, {"t": time, **columns}, initial_state=start).states[-1], state


@pytest.mark.parametrize("case", EXACT)
def test_simulate_and_the_c_reach_the_exact_solution(compiled, case):
    rates, start, time, end = EXACT[case]
    system = hs.equations(rates)
    for state in in_both(system, compiled(system), start, time):
        assert state == pytest.approx(end, abs=1e-8)


@pytest.mark.parametrize("arrival", [0, 0.7])
def test_a_run_leaves_or_passes_the_origin_in_any_direction(compiled, arrival):
    system = hs.equations({"y": "a", "x": "b", "z": f"c + {ANGLE}"}, inputs=["a", "b", "c"])
    call = compiled(system)
    for a, b, c in product((-0.6, 0, 0.2, 2), (-1.1, -1, -0.5, 0, 1), (0, 0.3)):
        start = [-a * arrival, -b * arrival, 0]
        expected = 2 * c + arrival * atan2(-a, -b) + (2 - arrival) * atan2(a, b)
        for state in in_both(system, call, start, range(3), (a, b, c)):
            assert state[2] == pytest.approx(expected, abs=1e-7)


def test_a_start_on_a_cut_that_repels_takes_the_value_pi(compiled):
    system = hs.equations({"y": "atan2(y, -1) - 1"})
    expected = solve_ivp(lambda _, y: atan2(y[0], -1) - 1, [0, 1], [0], rtol=1e-11, atol=1e-13)
    for state in in_both(system, compiled(system), [0], [0, 1]):
        assert state == pytest.approx(expected.y[:, -1], abs=1e-8)


def test_a_fit_gets_past_rows_at_the_origin():
    time = np.arange(100) / 10
    signals = {"t": time, "a": np.sin(time) * (time > 2), "b": 1.0 * (time > 2)}
    design = hs.equations({"z": "atan2(k*a, b) - z"}, inputs=["a", "b"], parameters={"k": "*"})
    run = hs.simulate(design.with_values({"k": 2.5}), signals, initial_state=[0])
    fitted = hs.fit(design, signals | {"z": run.states[:, 0]}).system
    assert float(fitted.parameters[0].value) == pytest.approx(2.5, rel=1e-3)
