import shutil
import subprocess

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import hopsym as hs

TIME = np.cumsum(np.random.default_rng(0).uniform(0.03, 0.07, 60))
DRIVE = 40 + 30 * np.sin(7 * TIME)
NETWORKS = {
    "hopfield": lambda **keys: hs.hopfield(3, **keys),
    "hidden-layer": lambda: hs.hidden_layer(2, 3, activation="logistic"),
    "interconnected": lambda: hs.interconnected([2, 2], outputs=["y", "z"]),
    "locally-recurrent": lambda: hs.locally_recurrent([2, 2]),
}


def scaled(design):
    random = np.random.default_rng(1)
    system = design.with_values({p.name: random.uniform(-0.5, 0.5) for p in design.parameters})
    return system.with_scaling({"u": (40, 20), "y": (-3, 2.5)})


def simulated(system):
    time = np.arange(len(TIME)) if system.dt else TIME
    return hs.simulate(system, {"t": time, "u": DRIVE}, initial_state=[0.1] * len(system.states))


def run_in_c(call, run):
    system, u = run.system, DRIVE[:, None]
    x, y = run.states[0].copy(), np.empty_like(run.response.values, order="C")
    slopes = CubicSpline(TIME, u)(TIME, 1)
    count = {"zero-order": 1, "linear": 2, "cubic": 4}[system.sampling.hold]
    for k, dt in enumerate(np.diff(TIME)):
        call("outputs", x, u[k], y[k])
        between = (u[k], u[k + 1], slopes[k], slopes[k + 1])[:count]
        call("step", x, *between, *([] if system.dt else [dt]))
    call("outputs", x, u[-1], y[-1])
    return abs(y - run.response.values).max()


@pytest.mark.parametrize("kind", NETWORKS)
def test_c_matches_simulate_without_tuning(compiled, kind):
    run = simulated(scaled(NETWORKS[kind]()))
    assert run_in_c(compiled(run.system), run) < 1e-9


@pytest.mark.parametrize("hold", ["zero-order", "linear", "cubic"])
def test_c_follows_each_hold_with_or_without_fixed_substeps(compiled, hold):
    run = simulated(scaled(NETWORKS["hopfield"](hold=hold)))
    assert run_in_c(compiled(run.system), run) < 1e-11
    assert run_in_c(compiled(run.system, substeps=run.substeps), run) < 1e-7


def test_any_name_and_function_is_safe_in_c(compiled):
    system = hs.equations(
        {
            "double": "sqrt(double) + abs(θ)*sign(x) - min(NAN, θ)^3/(2*x) + 2^x",
            "θ": "max(t0, double)/(1 + θ^2) - pi*asin(x/9)*exp(-θ) + 1/3",
            "x": "-(x - p)*(θ + 1) + atan(x)^2 + x^1.7",
            "t0": "0",
        },
        parameters={"NAN": -2, "p": 0.5, "unused": 1},
    )
    call, rate = compiled(system), np.empty(4)
    for x in np.random.default_rng(0).uniform(-2, 2, (20, 4)):
        call("dynamics", x, np.empty(0), rate)
        assert rate == pytest.approx(hs.to_numpy(system).dynamics(x), rel=1e-12)


@pytest.mark.parametrize("integral", [True, False])
def test_a_controller_in_c_gives_the_inputs_of_the_sampled_loop(compiled, examples, integral):
    plant = hs.load(examples / "manipulator" / "plant.toml")
    controller = hs.linearizing_controller(plant, poles=-6, limits=(-19, 19), integral=integral)
    start = {"angle": 0.3}
    loop = hs.closed_loop(controller, plant, 1.2, sample_time=0.05, initial_state=start, duration=2)
    inputs = np.column_stack([np.full(len(loop.time), 1.2), loop["angle"], loop["speed"]])
    call, x, torque = compiled(controller), np.empty(1), np.empty((len(inputs), 1))
    call("init", x, inputs[0])
    for u, y in zip(inputs, torque, strict=True):
        call("outputs", x, u, y)
        call("step", x, u, 0.05)
    assert abs(torque[:, 0] - loop["torque"]).max() < 1e-6


def test_c_is_as_accurate_in_tiny_units(compiled):
    x = np.zeros(1)
    compiled(hs.equations({"charge": "1e-15*u - charge"}))("step", x, np.ones(1), 1)
    assert x[0] * 1e15 == pytest.approx(1 - np.exp(-1), rel=1e-10)


@pytest.mark.skipif(not shutil.which("gcc"), reason="there is no gcc")
def test_a_model_and_its_controller_share_a_file():
    plant = hs.equations({"y": "k*u - max(y, 0)"}, parameters={"k": 2}, point={"y": 2, "u": 1})
    parts = [plant, hs.linearizing_controller(plant, limits=(0, 3))]
    code = "".join([*map(hs.to_c, parts), hs.to_c(plant, name="twin")])
    flags = "-std=c99 -Wall -Wextra -Werror -fsyntax-only -x c -"
    assert subprocess.run(["gcc", *flags.split()], input=code.encode()).returncode == 0


@pytest.mark.parametrize("options", [{"name": "a*/"}, {"substeps": 0}, {"substeps": 1.5}])
def test_bad_options_for_c_are_refused(options):
    with pytest.raises(hs.InputError, match=next(iter(options))):
        hs.to_c(hs.equations({"y": "u"}), **options)


@pytest.mark.parametrize("kind", NETWORKS)
def test_python_control_matches_simulate_with_the_scaling(kind):
    control = pytest.importorskip("control")
    system, time = scaled(NETWORKS[kind]()), np.arange(20) * (1 if kind[0] == "l" else 0.1)
    start = [0.1] * len(system.states)
    run = hs.simulate(system, {"t": time, "u": np.full(20, 55)}, initial_state=start)
    converted = hs.to_control(system)
    solver = {} if system.dt else {"solve_ivp_kwargs": {"rtol": 1e-12, "atol": 1e-13}}
    theirs = control.input_output_response(converted, time, 55, start, squeeze=False, **solver)
    assert converted.input_labels == ["u"] and converted.output_labels == list(system.signals)
    assert abs(theirs.outputs.T - run.response.values).max() < 1e-9


@pytest.mark.parametrize("integral", [True, False])
def test_python_control_closes_the_same_loop_by_name(examples, integral):
    control = pytest.importorskip("control")
    plant = hs.load(examples / "manipulator" / "plant.toml")
    controller = hs.linearizing_controller(plant, integral=integral)
    ours = hs.closed_loop(controller, plant, 1, duration=1)
    parts = [hs.to_control(plant), hs.to_control(controller)]
    loop = control.interconnect(parts, inplist=["angle_target"], outlist=["angle"])
    theirs = control.input_output_response(
        loop, ours.time[::50], 1, solve_ivp_kwargs={"rtol": 1e-7}
    )
    assert theirs.outputs == pytest.approx(ours["angle"][::50], abs=1e-4)


def test_the_linearisation_is_that_of_python_control():
    pytest.importorskip("control")
    system = scaled(hs.hopfield(2))
    ours = hs.to_control(system, at={"x1": 0.3, "x2": -1, "u": 50})
    theirs = hs.to_control(system).linearize([0.3, -1], [50])
    for name in "ABCD":
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=1e-5)
    assert ours.state_labels == ["x1", "x2"]


@pytest.mark.parametrize("dt", [0, 0.1])
@pytest.mark.parametrize("lost", [np.nan, np.inf])
def test_a_controller_in_c_holds_through_a_lost_measurement_and_recovers(compiled, dt, lost):
    plant = hs.equations({"y": "y/2 + u"}, dt=dt)
    call = compiled(hs.linearizing_controller(plant, limits=(-9, 9)))
    period = [] if dt else [0.1]

    def commands(readings):
        x, u, seen = np.zeros(1), np.zeros(1), []
        call("init", x, np.array([1, readings[0]]))
        for given in (np.array([1, reading]) for reading in readings):
            statuses = call("outputs", x, given, u), call("step", x, given, *period)
            seen.append((u[0], min(statuses) >= 0))
        return seen

    clean = commands([0, 0.1, 0.2])
    assert commands([0, 0.1, lost, 0.2]) == [*clean[:2], (clean[1][0], False), clean[2]]
    assert commands([lost, 0, 0.1, 0.2])[2:] == clean[1:]


@pytest.mark.skipif(not shutil.which("gcc"), reason="there is no gcc")
def test_prefixes_that_differ_in_case_share_a_file():
    one, two = hs.equations({"y": "u - y"}), hs.equations({"y": "z", "z": "u - sign(z)"})
    code = hs.to_c(one, name="tank") + hs.to_c(two, name="Tank")
    code += "typedef int check[TANK_STATES == 1 && Tank_STATES == 2 ? 1 : -1];"
    flags = "-std=c99 -Wall -Wextra -Werror -O2 -c -o /dev/null -x c -"
    assert subprocess.run(["gcc", *flags.split()], input=code.encode()).returncode == 0
