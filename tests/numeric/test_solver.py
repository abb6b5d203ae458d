"""The solver, in Python and in C, against exact solutions and against scipy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.special import gammainc

import hopsym as hs
from hopsym.numeric import integration, logged
from hopsym.numeric.solver import runner

TURNS = np.arccos(0.999) / np.pi
VALVE = "sign(a - b)*sqrt(abs(a - b))"
# Rates, the first state, the input, the times of the rows, and the last state.
EXACT = {
    "rate limit": ({"x": "max(-10, min(10, 50*(u - x)))"}, [0], 1, [0, 1], [1]),
    "smooth rate limit": ({"x": "10*tanh(50*(u - x))"}, [0], 1, [0, 0.75], [1]),
    "coasting": ({"v": "u - 5*sign(v)"}, [2.1], 0, np.arange(20) / 10, [0]),
    "friction as a quotient": ({"v": "u - v/abs(v)"}, [1], 0.5, [0, 1, 3], [0]),
    "two frictions": ({"v": "u - sign(v) - 2*sign(3*v)"}, [1], 2.5, range(9), [0]),
    "a spring that sticks": ({"x": "v", "v": "-x - sign(v)/10"}, [1.05, 0], 0, [0, 40], [-0.05, 0]),
    "a block on a sledge": (
        {"a": "u - 2*sign(a - b)", "b": "2*sign(a - b)/3"},
        [1, 0],
        1,
        range(4),
        [1, 1],
    ),
    "twisting": ({"x": "v", "v": "-2*sign(x) - sign(v)"}, [1, 0], 0, range(20), [0, 0]),
    "ripple": (
        {"c": "1", "T": "u*sin(2*pi*50*c)^2 - T"},
        [0, 0],
        1,
        range(31),
        [30, 0.5 - 0.5 / (1 + (200 * np.pi) ** 2)],
    ),
    "narrow switching": (
        {"c": "1", "x": "1 + sign(sin(2*pi*50*c) - 0.999)"},
        [0, 0],
        0,
        [0, 1],
        [1, 2 * TURNS],
    ),
    "a narrow pulse": (
        {"c": "1", "x": "1000*exp(-(1000*(c - 5.3))^2)"},
        [0, 0],
        0,
        [0, 10],
        [10, np.sqrt(np.pi)],
    ),
    "stiff": ({"x": "2e5*(z - x)", "z": "1 + u - z"}, [0, 0], 0, range(31), [1, 1]),
    "stiff and forced": (
        {"c": "1", "x": "1e9*(sin(c) - x) + cos(c)"},
        [0, 0],
        0,
        range(11),
        [10, np.sin(10)],
    ),
    "ignition": ({"x": "1e6*(x - x^3)"}, [1e-9], 0, [0, 1], [1]),
    "a long chain": (
        {f"x{k}": f"{f'x{k - 1}' if k else 'u'} - x{k}" for k in range(20)},
        [0] * 20,
        1,
        range(20),
        gammainc(np.arange(1, 21), 19),
    ),
    "a tank runs empty": ({"h": "-sqrt(h)"}, [1], 0, np.linspace(0, 4, 40), [0]),
    "friction by direction": (
        {"v": "u - 0.8*sign(max(v, 0)) - 0.3*sign(min(v, 0))"},
        [0],
        1,
        range(3),
        [0.4],
    ),
    "friction that is not linear in its sign": (
        {"v": "u - (0.55 + 0.45*sign(v))*sign(v)"},
        [0],
        -0.12,
        [0, 10],
        [-0.2],
    ),
    "the time until empty": (
        {"h": "-1", "x": "sign(max(h, 0))"},
        [1.5, 0],
        0,
        range(4),
        [-1.5, 1.5],
    ),
    "a relay with a dead band": ({"x": "u - sign(x - max(-1, min(1, x)))"}, [-3], 0.5, [0, 9], [1]),
    "a relay's heat as it slides": (
        {"x": "u - 2*sign(x)", "q": "(2*sign(x))^2"},
        [0, 0],
        1,
        [0, 2],
        [0, 8],
    ),
    "a relay at rest": ({"x": "u - 2*sign(x)", "q": "(2*sign(x))^2"}, [0, 0], 0, [0, 2], [0, 0]),
    "a pump on an empty tank": ({"h": "u - max(sign(h), 0)"}, [0.2], 0.5, range(3), [0]),
    "super-twisting": (
        {"x": "w - 1.5*sqrt(abs(x))*sign(x)", "w": "-1.1*sign(x)"},
        [1, 0],
        0,
        np.arange(50) / 10,
        [0, 0],
    ),
    "a cascade runs empty": (
        {"a": "-0.8*sqrt(a)", "b": "0.8*sqrt(a) - 0.8*sqrt(b)"},
        [1, 1],
        0,
        np.arange(100) / 10,
        [0, 0],
    ),
    "a raised outlet": ({"h": "-sqrt(2*9.81*(h - 0.3))"}, [1], 0, range(3), [0.3]),
    "coupled tanks run empty": (
        {"a": "-sqrt(a - b)", "b": "sqrt(a - b) - 0.3*sqrt(b)"},
        [2, 1],
        0,
        range(30),
        [0, 0],
    ),
    "tanks fill": (
        {"a": "u - sqrt(a)", "b": "sqrt(a) - 2*sqrt(b)"},
        [0, 0],
        1,
        range(70),
        [1, 0.25],
    ),
    "a trickle": ({"q": "-q", "h": "q - sqrt(h)"}, [1, 1], 0, range(100), [0, 0]),
    "a weir": ({"h": "-sqrt(h - 0.2)"}, [3], 0, range(9), [0.2]),
    "levels meet": ({"a": f"-{VALVE}", "b": VALVE}, [1, 3], 0, range(9), [2, 2]),
    "levels sink together": (
        {"a": f"-{VALVE}", "b": f"{VALVE} - b"},
        [3, 1],
        0,
        range(60),
        [0, 0],
    ),
    "a whole exponent": ({"y": "u - y - 2*y^n"}, [0], -3, range(20), [-1]),
}
FAILING = {
    "backflow": (
        {"a": "-sqrt(a - b)", "b": "sqrt(a - b)"},
        [1, 2],
        0,
        "a and b.*'a - b'.*max.*sign",
    ),
    "a pump runs dry": ({"h": "-1 + 0*sqrt(h)", "y": "h^1.5"}, [1.25, 0], 1.25, "y leaves"),
    "an arcsine": ({"c": "1", "x": "asin(c/1.3)"}, [0, 0], 1.3, "x leaves its domain"),
    "a logarithm": ({"z": "-1", "x": "log(z)"}, [1.3, 0], 1.3, "of x overflows or is not"),
    "a pole": ({"c": "1", "x": "1/(1.05 - c)"}, [0, 0], 1.05, "of x overflows"),
    "an escape": ({"y": "y^2"}, [0.8], 1.25, "of y overflows"),
}


def system_of(rates, **keys):
    system = hs.equations(rates, inputs=["u"], parameters={"n": "*"}, **keys)
    return system.with_values({"n": 3})


def in_c(call, start, inputs, time, kind=float):
    x = np.array(start, kind)
    states, results = [x.copy()], []
    for u, dt in zip(inputs, np.diff(time), strict=False):
        results.append(call("step", x, np.array([u], kind), dt))
        states.append(x.copy())
    return np.array(states), results


@pytest.mark.parametrize("case", EXACT)
def test_simulate_and_the_c_reach_the_exact_solution(compiled, case):
    rates, start, u, time, end = EXACT[case]
    system, inputs = system_of(rates), np.full(len(time), u)
    run = hs.simulate(system, {"t": time, "u": inputs}, initial_state=start)
    assert run.states[-1] == pytest.approx(end, abs=1e-8)
    assert in_c(compiled(system), start, inputs, time)[0][-1] == pytest.approx(end, abs=1e-8)


@pytest.mark.parametrize("case", ["rate limit", "coasting", "stiff", "a weir", "tanks fill"])
def test_the_c_takes_few_steps_where_a_double_has_32_bits(compiled, case):
    rates, start, u, time, end = EXACT[case]
    call = compiled(system_of(rates), single=True)
    states, steps = in_c(call, start, [u] * len(time), time, np.float32)
    assert states[-1] == pytest.approx(end, abs=1e-3) and 0 < min(steps) <= max(steps) < 200


@pytest.mark.parametrize("case", FAILING)
def test_a_run_that_cannot_go_on_is_an_error_with_its_time_and_cause(compiled, case):
    rates, start, when, cause = FAILING[case]
    system, time = system_of(rates), np.arange(4.0)
    with pytest.raises(hs.SimulationError, match=cause) as caught:
        hs.simulate(system, {"t": time, "u": 0 * time}, initial_state=start)
    assert caught.value.time == pytest.approx(when, abs=1e-6)
    states, results = in_c(compiled(system), start, 0 * time, time)
    assert [result < 0 for result in results] == list(time[1:] > when)
    assert np.isnan(states[-1]).all()


@pytest.mark.parametrize(
    ("rates", "keys", "when"),
    [({"h": "h - sqrt(h)/2"}, {"dt": 1}, 3), ({"h": "-0.3"}, {"outputs": {"y": "sqrt(h)"}}, 4)],
)
def test_a_discrete_step_and_an_output_keep_to_their_domains(compiled, rates, keys, when):
    system = hs.equations(rates, **keys)
    with pytest.raises(hs.SimulationError, match=f"t = {when}, .* leaves its domain"):
        hs.simulate(system, {"t": range(9)}, initial_state=[1])
    x, y, call = np.array([-0.1]), np.zeros(1), compiled(system)
    assert (call("step", x, y) if system.dt else call("outputs", x, y, y)) == -2


def test_chaos_is_refused_from_where_it_can_no_longer_be_computed():
    lorenz = hs.equations({"x": "10*(y - x)", "y": "x*(28 - z) - y", "z": "x*y - 8*z/3"})
    for rows in (61, 20_001):
        with pytest.raises(hs.SimulationError, match="chaotic") as caught:
            hs.simulate(lorenz, {"t": np.linspace(0, 60, rows)}, initial_state=[1, 1, 1])
        assert 20 < caught.value.time < 50


def test_each_state_is_accurate_at_its_own_scale(compiled):
    system = system_of({"a": "2e7 - a", "b": "20*w", "w": "-20*b"})
    start, time = [2e7 + 1, 1e-9, 0], np.arange(4.0)
    run = hs.simulate(system, {"t": time, "u": 0 * time}, initial_state=start)
    for a, b, _ in (run.states.T, in_c(compiled(system), start, 0 * time, time)[0].T):
        assert a - 2e7 == pytest.approx(np.exp(-time), abs=1e-7)
        assert b * 1e9 == pytest.approx(np.cos(20 * time), abs=1e-8)


def test_a_force_that_breaks_free_between_two_rows_moves_the_mass():
    system = hs.equations({"c": "1", "x": "v", "v": "1.001*sin(c) - sign(v)"})
    coarse, fine = (hs.simulate(system, {"t": np.linspace(0, 4, rows)}) for rows in (2, 400))
    # To leading order in the excess e of the force, it slips by 9 e²/2.
    assert coarse["x"][-1] == pytest.approx(fine["x"][-1], rel=1e-5) == pytest.approx(4.5e-6, 1e-2)


def test_a_root_at_zero_does_not_freeze_a_state_that_a_force_lifts():
    system = hs.equations({"c": "1", "x": "2.55*sin(51.8*c) - sqrt(max(x, 0))"})
    force = lambda t, x: 2.55 * np.sin(51.8 * t) - np.sqrt(np.maximum(x, 0))  # noqa: E731
    theirs = solve_ivp(force, (0, 1), [0], rtol=1e-11, atol=1e-13).y[0, -1]
    assert hs.simulate(system, {"t": [0, 1]})["x"][-1] == pytest.approx(theirs, abs=1e-8)


def test_robertsons_reactions_match_the_published_solution():
    rates = {"a": "1e4*b*c - 0.04*a", "b": "0.04*a - 1e4*b*c - 3e7*b^2", "c": "3e7*b^2"}
    run = hs.simulate(hs.equations(rates), {"t": [0, 1e11]}, initial_state=[1, 0, 0])
    assert run.states[-1] == pytest.approx([2.08334015e-8, 8.3333608e-14, 1], rel=1e-5, abs=0)


def test_all_runs_where_generated_code_is_forbidden(monkeypatch):
    for module in (integration, logged, runner):
        monkeypatch.setattr(module, "is_allowed", lambda: False)
    monkeypatch.setattr("llvmlite.binding.create_mcjit_compiler", None)
    t = np.arange(12) / 4
    lag = hs.equations({"y": "u - k*y - sign(y)/2"}, parameters={"k": {"start": 2}})
    log = {"t": t, "u": 0 * t + 1.5, "y": 1 + np.exp(-t)}
    result = hs.fit(lag, log, restarts=1)
    assert result.values["k"] == pytest.approx(1, rel=1e-5) and result.runs[0].rmse["y"] < 1e-6


@st.composite
def rigs(draw):
    """A rate-limited drive pushes a mass with dry friction, with a fast force and sensor."""

    def size(low, high):
        return float(f"{10 ** draw(st.floats(low, high)):.3g}")

    limit, friction, ripple, spring = size(-0.5, 1), size(-1, 0.3), size(-1, 0.5), size(-1, 1)
    servo, sensor, unit = size(0, 3), size(2, 7), 10.0 ** draw(st.integers(-9, 9))
    frequency = 2 * np.pi * draw(st.sampled_from([1, 4, 16, 50]))  # whole turns in a row
    rates = {
        "c": "1",
        "drive": f"max(-{limit}, min({limit}, {servo}*(u - drive)))",
        "x": "v",
        "v": f"drive + {ripple}*sin({frequency}*c) - {spring}*x - v*abs(v) - {friction}*sign(v)",
        "y": f"{sensor}*({unit}*x - y)",
    }

    def force(state):
        c, sampled, x, v, _ = state
        return sampled + ripple * np.sin(frequency * c) - spring * x - v * abs(v)

    def field(_, state, u, way):
        _, sampled, x, v, y = state
        slew = max(-limit, min(limit, servo * (u - sampled)))
        return [1, slew, v, abs(way) * force(state) - friction * way, sensor * (x - y)]

    def ends(_, state, u, way):
        return way * state[3] + 1e-13 if way else friction + 1e-9 - abs(force(state))

    def by_scipy(state, u, end):
        """Slip one way or stick, each until its event."""
        ends.terminal, ends.direction = True, -1
        keys = {"rtol": 1e-10, "atol": 1e-13, "max_step": 0.1 / frequency, "events": ends}
        while state[0] < end - 1e-12:
            way = np.sign(state[3]) or np.sign(force(state)) * (abs(force(state)) > friction)
            run = solve_ivp(field, (0, end - state[0]), state, "LSODA", args=(u, way), **keys)
            assert run.success
            state = run.y[:, -1] * [1, 1, 1, run.status == 0, 1]
        return state

    inputs = draw(st.lists(st.integers(-300, 300).map(lambda u: u / 100), min_size=4, max_size=4))
    return rates, by_scipy, inputs, [1, 1, 1, 1, unit]


@given(rigs())
@settings(max_examples=15)
def test_simulate_and_the_c_agree_with_scipy_on_hard_rigs(compiled, rig):
    rates, by_scipy, inputs, units = rig
    theirs, time = [np.zeros(5)], np.arange(4) / 2
    for u, end in zip(inputs, time[1:], strict=False):
        theirs.append(by_scipy(theirs[-1], u, end))
    system = hs.equations(rates)
    ours = hs.simulate(system, {"t": time, "u": inputs}).states
    exported = in_c(compiled(system), [0] * 5, inputs, time)[0]
    for states in (ours, exported):
        assert states / units == pytest.approx(np.array(theirs), abs=1e-6)


def test_a_slow_leak_from_an_empty_tank_leaves_the_domain():
    tank = hs.equations({"h": "-1e-6 - sqrt(h)"}, inputs=[])
    with pytest.raises(hs.SimulationError, match="leaves its domain") as caught:
        hs.simulate(tank, {"t": np.arange(400) / 100}, initial_state=[1])
    assert caught.value.time == pytest.approx(2, abs=1e-3)


def test_no_number_of_fixed_substeps_is_offered_where_none_will_do():
    run = hs.simulate(hs.equations({"x": "2e5*(u - x)"}), {"t": [0, 1], "u": [1, 1]})
    with pytest.raises(hs.NotReachedError, match="Leave substeps out"):
        _ = run.substeps


@pytest.mark.parametrize("rate", [30, 1e3, 1e5, 1e8])
@pytest.mark.parametrize("other", [0, 1])
def test_the_c_takes_the_root_of_a_state_that_has_decayed(compiled, rate, other):
    call = compiled(system_of({"a": f"u - {rate}*a", "b": "-b"}, outputs={"y": "sqrt(a)"}))
    states, _ = in_c(call, [1, other], [0] * 30, np.arange(30) / 10)
    assert all(call("outputs", x, np.zeros(1), np.zeros(1)) == 0 for x in states)


def test_a_state_swings_through_zero_beside_one_that_grows_vast():
    system, time = system_of({"x": "v", "v": "-x", "z": "3*z"}), np.arange(480) / 20
    run = hs.simulate(system, {"t": time, "u": 0 * time}, initial_state=[1, 0, 1])
    assert run["x"] == pytest.approx(np.cos(time), abs=1e-6)
