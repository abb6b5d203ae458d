import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

import hopsym as hs
from hopsym.numeric.kernel import runner
from hopsym.numeric.kernel.runner import Kernel
from hopsym.numeric.program import program_for
from hopsym.numeric.reference import Reference
from hopsym.numeric.sampled_log import sample_log

EVERY_FUNCTION = hs.equations(
    {
        "x": "-a*x*abs(x) + sin(y) - cos(b*u)*tan(x/4) + min(y, 0.2, u) - max(x, -1)",
        "y": "asin(x/9) + acos(y/9)*atan(u) - sinh(y)*cosh(x/2) - exp(-b*y^2) + log(2 + a^2)",
        "z": "1 - sqrt(z) - a*z^b + sign(u + 9)/(1 + z)^3 + tanh(x*pi)",
    },
    parameters={"a": "*", "b": "*"},
    outputs={"p": "x*z + a*u", "q": "y"},
)
SYSTEMS = {
    "every function": EVERY_FUNCTION,
    "hopfield": hs.hopfield(3, inputs=["u", "v"], feedback="full"),
    "hidden layer": hs.hidden_layer(2, 3, activation="logistic", matrices={"E": ["e", "-e", 1]}),
    "interconnected": hs.interconnected([2, 1], measured=["p", "q"]),
    "locally recurrent": hs.locally_recurrent([2, 2], nu=0.5),
    "discrete": hs.equations({"x": "a*y", "y": "u - a*sin(x)"}, parameters={"a": "*"}, dt=1),
}
each_system = pytest.mark.parametrize("system", SYSTEMS.values(), ids=SYSTEMS)


def experiment(system, hold="zero-order", candidates=3, one_step=False):
    """Uneven stamps, a missing measurement, and several candidates."""
    random, rows = np.random.default_rng(1), 12
    time = np.cumsum(random.uniform(0.05, 0.15, rows))
    inputs = random.uniform(-1, 1, (rows, len(system.inputs)))
    measured = random.normal(size=(rows, len(system.measured)))
    measured[3, 0] = np.nan
    sizes = np.full(len(system.measured), 2.0)
    sampled = sample_log(time, inputs, [hold] * inputs.shape[1], measured, sizes)
    program = program_for(system, [p.symbol for p in system.parameters], one_step=one_step)
    weights = random.uniform(0.2, 0.9, (len(system.parameters), candidates))
    states = random.uniform(0.2, 0.9, (len(system.states), candidates))
    return program, sampled, weights, states, time


def by_scipy(system, weights, state, time, inputs, hold):
    functions, states = hs.to_numpy(system), [state]
    spline = CubicSpline(time, inputs)
    for k in range(len(time) - 1):

        def rate(t, x, k=k):
            share = (t - time[k]) / (time[k + 1] - time[k]) * (hold == "linear")
            u = spline(t) if hold == "cubic" else inputs[k] + share * (inputs[k + 1] - inputs[k])
            return functions.dynamics(x, u, weights)

        if system.dt:
            states.append(functions.dynamics(states[-1], inputs[k], weights))
        else:
            solution = solve_ivp(
                rate, time[k : k + 2], states[-1], "DOP853", rtol=1e-11, atol=1e-12
            )
            states.append(solution.y[:, -1])
    return np.array(states)


@each_system
@pytest.mark.parametrize("hold", ["zero-order", "linear", "cubic"])
def test_the_kernel_follows_the_lambdified_functions_under_scipy(system, hold):
    program, sampled, weights, states, time = experiment(system, hold)
    run = Kernel(program).run(weights, states, sampled, 512, "states")
    expected = by_scipy(system, weights[:, 2], states[:, 2], time, sampled.inputs, hold)
    assert run.recorded[..., 2] == pytest.approx(expected, abs=1e-7)
    readings = hs.to_numpy(system).measured(expected, sampled.inputs, weights[:, 2])
    assert run.squares[2] == pytest.approx(np.nansum(((readings - sampled.measurements) / 2) ** 2))


def test_halving_the_step_divides_the_error_by_sixteen():
    program, sampled, weights, states, _ = experiment(SYSTEMS["hopfield"], "cubic")
    coarse, fine, exact = (
        Kernel(program).run(weights, states, sampled, n).final for n in (2, 4, 128)
    )
    assert abs(coarse - exact).max() / abs(fine - exact).max() == pytest.approx(16, rel=0.1)


@pytest.mark.parametrize(
    ("system", "one_step"),
    [(system, False) for system in SYSTEMS.values()] + [(SYSTEMS["interconnected"], True)],
)
def test_sensitivities_match_finite_differences_and_the_reference(system, one_step):
    program, sampled, weights, states, _ = experiment(system, "linear", 1, one_step)
    kernel, count, n = Kernel(program), len(weights), len(states)
    tangents = np.hstack([np.zeros((n, count)), np.eye(n), states])
    rows, after = kernel.differentiate(weights[:, 0], tangents, sampled, 2)

    nudges = 1e-6 * np.eye(count + n)
    ahead, behind = (
        kernel.run(
            weights + s * nudges[:count], states + s * nudges[count:], sampled, 2, "residuals"
        )
        for s in (1, -1)
    )
    slopes = (ahead.recorded - behind.recorded).reshape(len(rows), -1) / 2e-6
    assert rows[:, :-1] == pytest.approx(slopes, abs=1e-7)

    same_rows, same_after = Reference(program).differentiate(weights[:, 0], tangents, sampled, 2)
    assert rows == pytest.approx(same_rows, abs=1e-13)
    assert after == pytest.approx(same_after, abs=1e-13)


@pytest.mark.parametrize("width", [2, 4, 8])
def test_every_vector_width_gives_the_reference_for_any_population(width, monkeypatch):
    monkeypatch.setattr(runner, "native_width", lambda: width)
    for candidates in (1, 7, 37):
        program, sampled, weights, states, _ = experiment(EVERY_FUNCTION, candidates=candidates)
        runs = [
            e(program).run(weights, states, sampled, 1, "residuals") for e in (Kernel, Reference)
        ]
        for ours, theirs in zip(*runs, strict=True):
            assert ours == pytest.approx(theirs, abs=1e-13)


def compiled(text, x):
    program = program_for(hs.equations({"x": text}, dt=1))
    sampled = sample_log(np.zeros(1), np.zeros((1, 0)), [], np.zeros((1, 1)), np.ones(1))
    return Kernel(program).run(np.zeros((0, len(x))), x[None], sampled, 1).final[0]


@pytest.mark.parametrize("name", ["tanh", "exp"])
def test_inline_functions_match_numpy_to_rounding(name):
    sizes = np.concatenate([np.geomspace(1e-300, 700, 4000), np.linspace(0, 25, 20_001)])
    x = np.concatenate([sizes, -sizes])
    assert compiled(f"{name}(x)", x) == pytest.approx(getattr(np, name)(x), rel=1e-15, abs=0)

    edges = np.array([np.inf, -np.inf, np.nan, 1e308, -1e308, 710, -760])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(compiled(f"{name}(x)", edges), getattr(np, name)(edges))


@given(st.integers(-9, 9), st.sampled_from([1, 2, 3]))
def test_powers_match_numpy(top, bottom):
    x = np.linspace(0.1, 3, 9)
    assert compiled(f"x^({top}/{bottom})", x) == pytest.approx(x ** (top / bottom), rel=1e-14)


def test_a_root_is_zero_below_zero_but_a_whole_power_keeps_its_sign():
    assert compiled("sqrt(x)", np.array([-1.0, 0, 4])) == pytest.approx([0, 0, 2])
    cube = hs.equations({"x": "x^n"}, parameters={"n": 3})
    assert hs.to_numpy(cube).dynamics([-2.0]) == [-8]


def test_a_kernel_travels_to_a_worker_without_its_machine_code():
    program, sampled, weights, states, _ = experiment(EVERY_FUNCTION)
    kernel = Kernel(program)
    before = kernel.run(weights, states, sampled, 1).squares
    assert (
        pickle.loads(pickle.dumps(kernel)).run(weights, states, sampled, 1).squares == before
    ).all()


def test_sixty_neurons_compile_and_run():
    system = hs.hopfield(60)
    program, sampled, weights, states, _ = experiment(system, candidates=1)
    b, W, gamma = np.split(weights[:, 0], [60, 3660])
    run = Kernel(program).run(weights, states, sampled[:1], 64)

    def rate(_, x):
        return -b * x + W.reshape(60, 60) @ np.tanh(x) + gamma * sampled.inputs[0]

    expected = solve_ivp(rate, (0, sampled.steps[0]), states[:, 0], rtol=1e-11, atol=1e-12).y[:, -1]
    assert run.final[:, 0] == pytest.approx(expected, rel=1e-6)
