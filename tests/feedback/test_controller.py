from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import hopsym as hs
from hopsym.model.records import Span, Training

ARM = {"angle": "speed", "speed": "-9.8*sin(angle) - 3*speed + 0.5*torque"}
BOTH = ["angle", "speed"]


def arm(measured=BOTH, **changes):
    keys = {"inputs": ["torque"], "outputs": {"angle": "angle"}, "measured": measured}
    return hs.equations(ARM | changes, **keys)


def step_response(poles, time):
    polynomial = np.poly(poles).real
    return signal.step(([polynomial[-1]], polynomial), T=time)[1]


def trained(system, signals=(), **states):
    def spans(ranges):
        return tuple(
            Span(name, low, (low + high) / 2, high) for name, (low, high) in ranges.items()
        )

    return replace(system, training=Training("lm", 0, 0.05, 0, spans(dict(signals)), spans(states)))


@pytest.mark.parametrize("measured", [BOTH, ["angle"]])
@pytest.mark.parametrize("integral", [True, False])
def test_an_exact_model_follows_the_chosen_response(measured, integral):
    poles = [-4 + 3j, -4 - 3j]
    controller = hs.linearizing_controller(arm(measured), poles=poles, integral=integral)
    loop = hs.closed_loop(controller, target=2.5)
    assert abs(loop["angle"] - 2.5 * step_response(poles, loop.time)).max() < 1e-8


def test_two_coupled_inputs_give_each_output_its_own_response():
    plant = hs.equations(
        {"a": "b", "b": "-sin(a) + (2 + cos(c))*u + v + z", "c": "a*b - c + v - u/3", "z": "a - z"},
        inputs=["u", "v"],
        outputs={"a": "a", "y": "2*c"},
    )
    poles = {"a": [-2, -3], "y": [-5]}
    loop = hs.closed_loop(hs.linearizing_controller(plant, poles=poles), target=[1, -2])
    assert abs(loop["a"] - step_response(poles["a"], loop.time)).max() < 1e-8
    assert abs(loop["y"] + 2 * step_response(poles["y"], loop.time)).max() < 1e-8


def test_a_discrete_model_follows_its_difference_equation():
    plant = hs.equations(
        {"a": "b + sin(a)", "b": "1.2*b + (2 + cos(a))*u"}, outputs={"y": "a"}, dt=0.1
    )
    loop = hs.closed_loop(hs.linearizing_controller(plant, poles=[0.5, 0.6]), target=1)
    wanted = signal.lfilter([0, 0, 0.2], np.poly([0.5, 0.6]), np.ones(len(loop.time)))
    assert abs(loop["y"] - wanted).max() < 1e-9


def test_an_input_that_enters_nonlinearly_costs_one_more_pole():
    plant = hs.equations({"x": "-x + u + u^3"}, inputs=["u"], outputs={"x": "2*x"})
    loop = hs.closed_loop(hs.linearizing_controller(plant, poles=[-1, -2]), target=3)
    assert abs(loop["x"] - 3 * step_response([-1, -2], loop.time)).max() < 1e-7


def test_a_locally_recurrent_network_reaches_its_target():
    matrices = {"w1": [[1]], "a1": [[-0.5, 0.1]], "b1": [[0.2, 0.1]], "d1": [[1]], "C": [[2]]}
    network = hs.locally_recurrent([1], matrices=matrices | {"slope1": [[1]], "bias1": [[0]]})
    loop = hs.closed_loop(hs.linearizing_controller(network), target=1)
    replayed = hs.simulate(network, {"t": loop.time, "u": loop["u"]}, initial_state=[0, 0])
    assert replayed["y"][-1] == pytest.approx(1, abs=1e-4)


def test_a_small_first_gain_gives_the_target_lags_of_the_chosen_poles():
    model = hs.equations({"a": "0.9*a + 0.1*tanh(u)"}, outputs={"y": "a + 0.06*tanh(u)"}, dt=1)
    loop = hs.closed_loop(hs.linearizing_controller(model, poles=0.9), target=0.5)
    wanted = signal.lfilter([0, 0, 0.01], np.poly([0.9, 0.9]), np.full(len(loop.time), 0.5))
    assert abs(loop["y"] - wanted).max() < 1e-4


def test_an_input_that_runs_away_has_not_settled():
    plant = hs.equations({"y": "z + u", "z": "(y - 1)*z + y"}, inputs=["u"], outputs={"y": "y"})
    controller = hs.linearizing_controller(plant, poles=-1)
    held, lost = (hs.closed_loop(controller, target=target) for target in (0.8, 1.2))
    assert held.settling_time and lost.final_error[0] < 1e-6
    assert lost.settling_time is None and "u" in lost.runaways


def test_a_loop_that_steps_over_a_pole_of_the_law_has_not_settled():
    controller = hs.linearizing_controller(hs.equations({"y": "cos(y)*u"}), poles=-1)
    loop = hs.closed_loop(controller, target=2)
    assert loop.settling_time is None
    assert loop.singular_time == pytest.approx(-np.log(1 - np.pi / 4), abs=0.05)


@pytest.mark.parametrize("point", [{"q": 2}, {"b": 4}])
def test_tanks_come_to_rest_from_a_partial_point(point):
    tanks = {"a": "q - 2*sqrt(a)", "b": "2*sqrt(a) - sqrt(b)"}
    plant = hs.equations(tanks, inputs=["q"], outputs={"b": "b"}, point=point)
    loop = hs.closed_loop(hs.linearizing_controller(plant), plant, 5)
    assert loop["b"][0] == pytest.approx(4) and loop.final_error[0] < 1e-4


def test_default_poles_of_a_servo_are_those_of_its_speed():
    motor = hs.equations({"a": "w", "w": "i - 20*w", "i": "u - 2000*i"}, outputs={"a": "a"})
    assert hs.linearizing_controller(motor).channels[0].poles[0] == pytest.approx(-20, abs=2)


@pytest.mark.parametrize(("turned", "pole"), [(200, -0.05), (5e4, -1e-4)])
def test_a_mode_that_never_settled_in_training_counts_as_an_integrator(turned, pole):
    ship = hs.equations({"a": "w - 0.0001*a", "w": "0.01*u - 0.05*w"}, outputs={"a": "a"})
    signals = (Span("u", -15, 0, 15), Span("a", 0, turned / 2, turned))
    states = (signals[1], Span("w", -3, 0, 3))
    fitted = replace(ship, training=Training("lm", 0, 2.0, 0.0, signals, states))
    assert hs.linearizing_controller(fitted).channels[0].poles[0] == pytest.approx(pole, rel=0.2)


def test_integral_action_removes_the_error_of_a_wrong_model():
    model = arm(speed="-7*angle - 2*speed + 0.7*torque")
    errors = [
        hs.closed_loop(hs.linearizing_controller(model, integral=on), arm(), 1.2).final_error[0]
        for on in (True, False)
    ]
    assert errors[0] < 1e-3 and errors[1] > 0.1


def test_the_integral_does_not_wind_up_at_a_limit():
    plant = hs.equations({"y": "u - y"})
    loop = hs.closed_loop(
        hs.linearizing_controller(plant, poles=-20, limits=(0, 1)), None, 0.9, duration=4
    )
    assert loop["u"].max() == 1 and (loop["u"] == 1).mean() > 0.3
    assert loop["y"].max() < 0.9 + 1e-6 and loop.final_error[0] < 1e-6


@pytest.mark.parametrize("dt", [0, 0.1])
def test_an_observer_finds_a_state_that_the_model_alone_would_lose(dt):
    dynamics = {"x": "x + v/10", "v": "1.05*v + u/10"} if dt else {"x": "v", "v": "v/2 + u"}
    plant = hs.equations(dynamics, outputs={"y": "x"}, dt=dt)
    controller = hs.linearizing_controller(plant)
    assert dict(controller.sources) == {"x": "measured y", "v": "observer"}
    assert hs.closed_loop(controller, target=1, initial_state={"v": 2}).final_error[0] < 1e-4


def test_an_observer_uses_a_measurement_that_is_no_state():
    plant = hs.equations({"a": "b", "b": "a + u"}, outputs={"y": "2*a + b"})
    loop = hs.closed_loop(hs.linearizing_controller(plant), target=1, initial_state={"b": 1})
    assert loop.final_error[0] < 1e-4


def test_a_point_that_gives_only_the_output_is_completed():
    plant = hs.equations({"y": "u - 9.8", "z": "y^2 - z"}, outputs={"h": "y"}, point={"y": 2})
    point = {v.name: float(value) for v, value in hs.linearizing_controller(plant).model.point}
    assert point == pytest.approx({"y": 2, "z": 4, "u": 9.8})


def test_default_poles_follow_the_unit_of_time():
    slow = arm(angle="speed/1000", speed=f"({ARM['speed']})/1000")
    fast_pole, slow_pole = (
        hs.linearizing_controller(m).channels[0].poles[0] for m in (arm(), slow)
    )
    assert -5 < fast_pole.real < -1.5 and slow_pole == pytest.approx(fast_pole / 1000)


def test_a_sampled_controller_holds_its_output():
    controller = hs.linearizing_controller(hs.equations({"y": "u"}), poles=-2, integral=False)
    loop = hs.closed_loop(controller, target=1, sample_time=0.1)
    assert loop["y"] == pytest.approx(1 - 0.8 ** np.arange(len(loop.time)))


def test_a_discrete_controller_runs_on_a_continuous_plant():
    decay = float(np.exp(-0.1))
    model = hs.equations({"y": f"{decay}*y + {1 - decay}*u"}, dt=0.1)
    loop = hs.closed_loop(
        hs.linearizing_controller(model, poles=0.5), hs.equations({"y": "u - y"}), 1
    )
    assert loop["y"] == pytest.approx(1 - 0.5 ** np.arange(len(loop.time)), abs=1e-8)


def test_a_model_that_is_not_minimum_phase_is_refused():
    plant = hs.equations({"x": "-x - 2*z + u", "z": "-z + u"}, outputs={"y": "x"})
    with pytest.raises(hs.NotReachedError, match="not minimum phase: it has a zero at 1,"):
        hs.linearizing_controller(plant)


@pytest.mark.parametrize("gain", ["1 - x", "(1 - x)^2"])
def test_a_gain_is_refused_only_if_it_vanishes_within_the_data(gain):
    plant = hs.equations({"x": f"-x + ({gain})*u"}, point={"x": 0})
    with pytest.raises(hs.NotReachedError, match="gain vanishes"):
        hs.linearizing_controller(trained(plant, x=(-1, 1.7)))
    controller = hs.linearizing_controller(trained(plant, x=(-1, 0.5)))
    assert "(in the range of the data)" in str(controller)


def test_a_tiny_direct_gain_is_left_out_and_named():
    matrices = {"B": [0, 3], "W": [[0, 1], [-9.8, 0]], "Gamma": [["*"], [0.5]]}
    design = hs.hopfield(2, inputs=["torque"], outputs=["angle"], measured=BOTH, matrices=matrices)
    model = trained(
        design.with_values({"gamma1": 1e-8}), {"torque": (-9, 9)}, x1=(-1, 1), x2=(-1, 1)
    )
    controller = hs.linearizing_controller(model)
    loop = hs.closed_loop(controller, arm(), 0.4)
    assert "relative_order = 2" in controller.notes[0]
    assert loop.final_error[0] < 1e-4 and abs(loop["torque"]).max() < 10


def test_a_target_beyond_the_limits_is_reported_as_missed():
    loop = hs.closed_loop(hs.linearizing_controller(arm(), limits={"torque": (-5, 5)}), target=1)
    assert loop.settling_time is None and "torque at a limit" in str(loop)
    assert loop.final_error[0] == pytest.approx(1 - np.arcsin(2.5 / 9.8), abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"poles": [-1, -2, -3]}, "takes 2 poles"),
        ({"poles": 1}, "left of 0"),
        ({"poles": [-1 + 1j, -1]}, "conjugate"),
        ({"poles": {"angel": -1}}, "Did you mean 'angle'"),
        ({"poles": "fast"}, "not a number"),
        ({"limits": (2, 1)}, "lower limit"),
        ({"limits": 3}, "two numbers"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.linearizing_controller(arm(), **options)


def test_a_plant_that_lacks_a_signal_is_named():
    plant = hs.equations({"angle": "torque"}, inputs=["torque"])
    with pytest.raises(hs.InputError, match="no output or state named speed"):
        hs.closed_loop(hs.linearizing_controller(arm()), plant)


@pytest.mark.parametrize(
    "dynamics",
    [{"x": "u + x - z", "z": "x - z"}, {"x": "u + 0.3*x - 0.1*z", "z": "0.9*x - 0.3*z"}],
)
def test_integrators_in_mixed_coordinates_get_a_controller(dynamics):
    law = hs.linearizing_controller(hs.equations(dynamics, outputs={"y": "x"}))
    assert hs.closed_loop(law, target=1).final_error[0] < 1e-3
