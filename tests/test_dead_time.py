"""Whatever takes a system honours its dead time, or refuses it."""

import inspect
import re
from itertools import pairwise

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.integrate import quad
from scipy.interpolate import CubicSpline

import hopsym as hs

RANDOM = np.random.default_rng(0)
TIME = np.append(0, np.cumsum(RANDOM.uniform(0.1, 0.3, 39)))
INPUTS = RANDOM.normal(size=(40, 2))
LOG = {"t": TIME, "u": INPUTS[:, 0], "v": INPUTS[:, 1]}
HOLDS = ["zero-order", "backward", "linear", "cubic"]
DELAYS = {"u": 0.73, "v": 0.05}


def lag(**keys):
    """Its output reads one late input at once."""
    return hs.equations({"x": "u^2 + v - x"}, inputs=["u", "v"], outputs={"y": "x + 2*u"}, **keys)


def between_rows(hold, values):
    curve = {
        "zero-order": lambda t: values[TIME.searchsorted(t, "right") - 1],
        "backward": lambda t: values[TIME.searchsorted(t)],
        "linear": lambda t: np.interp(t, TIME, values),
        "cubic": CubicSpline(TIME, values),
    }[hold]
    return lambda t: curve(t) if t > 0 else values[0]


def by_quadrature(hold):
    u, v = (between_rows(hold, LOG[name]) for name in DELAYS)
    late_u, late_v = DELAYS.values()
    breaks, states = np.append(TIME + late_u, TIME + late_v), [0.0]
    for start, end in pairwise(TIME):

        def weighted(s, end=end):
            return np.exp(s - end) * (u(s - late_u) ** 2 + v(s - late_v))

        inside = breaks[(breaks > start) & (breaks < end)]
        gained = quad(weighted, start, end, points=[start, *inside], epsabs=1e-13)[0]
        states.append(states[-1] * np.exp(start - end) + gained)
    return np.array(states) + [2 * u(t - late_u) for t in TIME]


def in_c(call, hold, time=TIME, dtype=float):
    x, y, inputs = np.empty(20_000, dtype), np.empty((40, 1), dtype), INPUTS.astype(dtype)
    slopes = CubicSpline(time, INPUTS)(time, 1).astype(dtype)
    count = {"zero-order": 1, "cubic": 4}.get(hold, 2)
    call("init", x)
    for k, dt in enumerate(np.diff(time)):
        call("outputs", x, inputs[k], y[k])
        if call("step", x, *(inputs[k], inputs[k + 1], slopes[k], slopes[k + 1])[:count], dt) < 0:
            return None
    call("outputs", x, inputs[-1], y[-1])
    return y[:, 0]


@pytest.mark.parametrize("hold", HOLDS)
def test_a_run_and_its_c_are_exact_for_fractions_of_uneven_rows(compiled, hold):
    system, expected = lag(delay=DELAYS, hold=hold), by_quadrature(hold)
    assert hs.simulate(system, LOG, initial_state=[0])["y"] == pytest.approx(expected, abs=1e-9)
    assert in_c(compiled(system), hold) == pytest.approx(expected, abs=1e-9)
    assert in_c(compiled(system, substeps=8), hold) == pytest.approx(expected, abs=1e-5)
    small = compiled(system, single=True)
    assert in_c(small, hold, dtype=np.float32) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("hold", HOLDS[:3])
def test_whole_rows_of_dead_time_shift_the_log(compiled, hold):
    time, shifted = 0.1 * np.arange(40), np.append([INPUTS[0, 0]] * 3, INPUTS[:-3, 0])
    expected = hs.simulate(lag(hold=hold), LOG | {"t": time, "u": shifted}, initial_state=[0])["y"]
    system = lag(delay={"u": 0.3}, hold=hold, sample_time=0.1)
    assert hs.simulate(system, LOG | {"t": time}, initial_state=[0])["y"] == pytest.approx(expected)
    assert in_c(compiled(system), hold, time) == pytest.approx(expected)


def test_c_fails_when_its_history_is_too_short(compiled):
    call = compiled(lag(delay=DELAYS, sample_time=0.2))
    assert in_c(call, "zero-order") is not None
    assert in_c(call, "zero-order", TIME / 10) is None


def test_python_control_gets_a_pade_approximant():
    control = pytest.importorskip("control")
    system = hs.equations({"x": "u - x + v"}, inputs=["u", "v"], delay={"u": 300})
    frequencies = np.linspace(0, 5 / 300, 9)
    for order, error in [(10, 1e-6), (20, 1e-10)]:
        linear = hs.to_control(system, linearize=True, pade=order)
        found = np.array([linear(1j * w)[0] for w in frequencies]) * (1 + 1j * frequencies[:, None])
        assert found[:, 0] == pytest.approx(np.exp(-300j * frequencies), abs=error)
        assert found[:, 1] == pytest.approx(1)
    for order in range(1, 21):
        assert hs.to_control(system, linearize=True, pade=order).poles().real.max() < 0
    time, start = np.array([0, 100, 200, 600, 700]), [2, 2] + [0] * 9
    y = control.input_output_response(
        hs.to_control(system), [0, 700], [[3, 3], [0, 0]], start, t_eval=time
    )
    assert y.outputs[0] == pytest.approx([2, 2, 2, 3, 3], abs=0.03)


def test_a_loop_that_dead_time_upsets_does_not_settle():
    """y' = -2 y(t - θ) is stable up to θ = π/4."""
    law = hs.linearizing_controller(hs.equations({"y": "u"}), poles=-2, integral=False)
    for delay, settles in [(0.7, True), (0.85, False)]:
        loop = hs.closed_loop(law, hs.equations({"y": "u"}, delay=delay), 1, duration=120)
        assert (loop.settling_time is not None) == settles
        assert loop.system is None


def test_a_trial_outlasts_a_long_dead_time():
    """A law without feedback only waits. One with a loop gain of 4 around the dead time is lost."""
    model, plant = (hs.equations({"y": "u - y"}, delay=delay) for delay in (None, 25))
    waiting = hs.linearizing_controller(model, poles=-1, integral=False)
    loop = hs.closed_loop(waiting, plant, 1, sample_time=0.5)
    assert loop.settling_time == pytest.approx(25 + np.log(50), abs=0.5)
    assert "too short" in str(hs.closed_loop(waiting, plant, 1, duration=5, sample_time=0.5))
    pushing = hs.linearizing_controller(model, poles=-5, integral=False)
    loop = hs.closed_loop(pushing, plant, 1, sample_time=0.1)
    assert loop.settling_time is None and "ignores the dead time in u" in str(loop)


def test_a_loop_is_not_called_settled_before_its_late_input_has_come_round():
    """The error in b is at first too small to count, but each round trip multiplies it by 4."""
    rates, inputs = {"a": "u - a", "b": "v - b + a/1000"}, ["u", "v"]
    law = hs.linearizing_controller(hs.equations(rates, inputs=inputs), poles=-5, integral=False)
    plant = hs.equations(rates, inputs=inputs, delay={"v": 20})
    assert hs.closed_loop(law, plant, {"a": 1}, sample_time=0.1).settling_time is None


def test_derived_systems_keep_a_dead_time(tmp_path):
    keys = {"inputs": ["u", "d"], "disturbances": ["d"], "delay": {"u": 2, "d": 1}}
    system = hs.equations({"x": "u + z", "z": "x + d - z"}, outputs={"y": "x"}, **keys)
    assert hs.zero_dynamics(system).system.delays == {"d": 1}
    assert hs.normal_form(system).system.delays == {"u": 2, "d": 1}
    assert hs.check(system).to_dict()["relative_order"]["delays"] == {"u": 2, "d": 1}
    valve = hs.lure(2, 1, matrices=NETWORK | {"G": [1]}, delay="*", values={"u_delay": 2})
    hs.save(hs.hopfield_form(valve).system, tmp_path / "form.toml")
    assert hs.load(tmp_path / "form.toml").delays == {"u_rate": 2}


def test_a_backward_hold_is_drawn_as_it_acts():
    axes = Figure().subplots()
    hs.plot(hs.simulate(lag(hold="backward"), LOG), axes, kind="inputs")
    corners = axes.lines[0].get_path().vertices
    middles = (corners[1:] + corners[:-1])[np.diff(corners[:, 0]) > 0] / 2
    assert middles[:, 1] == pytest.approx([*map(between_rows("backward", LOG["u"]), middles[:, 0])])


NETWORK = {"A": [[-1, 1], [0, -2]], "B": [0.3, 0.2], "C": [1, 1], "G": [0], "d": [0], "F": [0, 1]}
NETWORK |= {"H": [1, 0], "J": [0], "D": [0]}
REFUSING = {"to_numpy", "linearizing_controller"}
SAYING_SO = {"check", "relative_order", "zero_dynamics", "normal_form", "output_chain"}
SAYING_SO |= {"hopfield_form", "feedback_linearizability", "to_latex"}
TESTED_HERE = {"simulate", "fit", "compare", "to_c", "to_control", "save", "connectivity"}
TESTED_HERE |= {"draw_connectivity", "parameter_counts", "network_counts"}
# A late input is still an input, so these hold for it as they are.
UNAFFECTED = {"stability", "recheck", "published_tests", "accessibility", "observability"}


def test_every_function_of_a_system_is_accounted_for():
    functions = {name: getattr(hs, name) for name in hs.__all__}
    takers = {
        name
        for name, function in functions.items()
        if inspect.isfunction(function)
        and "System" in str(next(iter(inspect.signature(function).parameters.values())).annotation)
    }
    assert takers - REFUSING - SAYING_SO - TESTED_HERE - UNAFFECTED == set()


@pytest.mark.parametrize("name", sorted(REFUSING))
def test_what_cannot_hold_a_dead_time_refuses_it(name):
    with pytest.raises((hs.InputError, hs.NotReachedError), match="dead time"):
        getattr(hs, name)(hs.lure(2, 1, matrices=NETWORK, delay=1.25))
    assert getattr(hs, name)(hs.lure(2, 1, matrices=NETWORK, delay=0)) is not None


@pytest.mark.parametrize("name", sorted(SAYING_SO))
def test_structure_is_stated_apart_from_the_dead_time(name):
    text = str(getattr(hs, name)(hs.lure(2, 1, matrices=NETWORK, delay=1.25)))
    assert "1.25" in text or re.search(r"unknown \(.*dead time", text)


def test_a_dead_time_is_drawn_and_counted():
    system = hs.lure(2, 1, matrices=NETWORK, delay="*")
    assert len(system.free_parameters) == 1 and system.delays == {"u": None}
    assert hs.network_counts(system).weights == 1
    assert hs.connectivity(system.with_values({"u_delay": 2})).nodes["u"]["dead_time"] == 2


@pytest.mark.parametrize(
    "delay", [1.5, "*", {"v": "*"}, {"u": {"start": 2, "max": 30}, "v": 1}, {"start": 1}, "theta"]
)
def test_a_dead_time_is_saved(tmp_path, delay):
    system = lag(delay=delay, parameters={"theta": "*"}, disturbances=["v"], hold="backward")
    hs.save(system, tmp_path / "late.toml")
    again = hs.load(tmp_path / "late.toml")
    assert again == system and again.dead_times


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"delay": -1}, "negative"),
        ({"delay": {"w": 1}}, "'w' is not an input"),
        ({"delay": 1, "dt": 1}, "discrete"),
        ({"disturbances": ["w"]}, "'w' is not among the inputs"),
    ],
)
def test_a_dead_time_that_makes_no_sense_is_refused(keys, cause):
    with pytest.raises(hs.InputError, match=cause):
        lag(**keys)


def test_no_value_makes_a_dead_time_negative():
    with pytest.raises(hs.InputError, match="u_delay: a dead time cannot be negative"):
        lag(delay="*").with_values({"u_delay": -1})
    with pytest.raises(hs.InputError, match=r"values\.u_delay: -1 is below"):
        lag(delay="*", values={"u_delay": -1})


def test_a_dead_time_is_a_constant_or_one_parameter():
    parameters = {"length": 2, "speed": 4}
    assert lag(delay={"u": "1/4"}, parameters=parameters).delays == {"u": 0.25}
    with pytest.raises(hs.InputError, match="a number or one parameter"):
        lag(delay="length/speed", parameters=parameters)
    with pytest.raises(hs.InputError, match="Did you mean 'length'"):
        lag(delay="lenght", parameters=parameters)


def stepped_log(delay):
    random = np.random.default_rng(1)
    log = {"t": np.arange(300.0), "u": np.repeat(random.normal(size=30), 10)}
    # The sum of the step responses.
    since = np.maximum(log["t"][:, None] - log["t"] - delay, 0)
    y = 2 * (log["u"][0] + (1 - np.exp(-since / 4)) @ np.diff(log["u"], prepend=log["u"][0]))
    return log | {"y": y + 0.01 * random.normal(size=300)}


@pytest.mark.parametrize("delay", [0, 0.4, 7, 23.6])
@pytest.mark.parametrize(
    "design",
    [
        hs.lure(1, 0, relative_order=1, delay="*"),
        hs.equations({"y": "(k*u - y)/tau"}, parameters={"k": "*", "tau": "*"}, delay="*"),
    ],
    ids=["network", "equations"],
)
def test_a_dead_time_is_found_with_no_start(design, delay):
    fit = hs.fit(design, stepped_log(delay), jobs=1, restarts=3)
    assert fit.to_dict()["delays"]["u"] == pytest.approx(delay, abs=0.03)
    assert fit.runs[0].rmse["y"] < 0.011


@pytest.mark.parametrize("options", [{"method": "ga", "iterations": 60}, {"method": "spsa"}])
def test_the_published_trainers_fit_a_dead_time(options):
    design = hs.equations({"y": "(2*u - y)/4"}, delay="*")
    assert hs.fit(design, stepped_log(7.4), **options).system.delays["u"] == pytest.approx(
        7.4, abs=0.5
    )


def test_the_label_of_a_dead_time_is_clear_of_the_edges_and_inside_the_picture():
    figure = hs.draw_connectivity(hs.lure(2, 2, inputs=["u", "v"], delay={"u": 1.5}))
    figure.draw_without_rendering()
    boxes = {text.get_text(): text.get_window_extent() for text in figure.axes[0].texts}
    label, node = boxes["dead time\n1.5"], boxes["u"]
    assert 0 < label.x0 < label.x1 < node.x0 and label.y0 < node.y0 < node.y1 < label.y1
