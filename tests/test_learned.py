"""Unknown functions in a plant's equations."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.integrate import solve_ivp

import hopsym as hs

MASS, NOISE = 2, 0.002


def friction(speed):
    """It is no sum of a few tanh."""
    return 0.6 * np.arctan(3 * speed) + 0.1 * speed * np.abs(speed)


def learned_friction(system, speed):
    """With no force, the speed falls at friction/mass."""
    rates = hs.to_numpy(system).dynamics(speed[:, None], np.zeros((len(speed), 1)))
    return -rates[:, 0] * float(system.values[system.parameters[0].symbol])


def drawn(subject, panels):
    axes = Figure().subplots(panels, squeeze=False)[:, 0]
    hs.plot(subject, list(axes), kind="learned")
    return [[line.get_data() for line in ax.lines] for ax in axes]


@pytest.fixture(scope="module")
def log():
    random = np.random.default_rng(0)
    forces, speed = random.uniform(-3, 3, 40), [0.0]
    for force in forces:

        def rate(_, v, force=force):
            return (force - friction(v)) / MASS

        run = solve_ivp(rate, (0, 1), speed[-1:], t_eval=np.arange(1, 11) / 10, rtol=1e-8)
        speed += run.y[0].tolist()
    noisy = speed[:-1] + NOISE * random.normal(size=400)
    return {"t": np.arange(400) / 10, "u": np.repeat(forces, 10), "speed": noisy}


@pytest.fixture(scope="module")
def fit(log):
    design = hs.equations(
        {"speed": "(u - friction(speed))/mass"},
        parameters={"mass": {"min": 0}},
        learned={"friction": {"neurons": 4}},
    )
    return hs.fit(design, log, jobs=1, restarts=3)


def test_a_fit_recovers_the_curve(fit, log):
    speed = np.linspace(log["speed"].min(), log["speed"].max(), 50)
    assert learned_friction(fit.system, speed) == pytest.approx(friction(speed), abs=0.03)
    assert fit.runs[0].rmse["speed"] < 1.3 * NOISE


def test_a_constant_keeps_its_standard_error_beside_a_learned_part(fit):
    found = fit.to_dict()
    (name, error), *others = found["standard_errors"].items()
    assert (name, others) == ("mass", [])
    assert abs(found["values"]["mass"] - MASS) < 4 * error < 0.01


def test_the_plot_shows_the_curve_over_the_range_of_the_data(fit, log):
    ((_, (speed, value)),) = drawn(fit, 1)
    assert [speed[0], speed[-1]] == pytest.approx([min(log["speed"]), max(log["speed"])], abs=0.01)
    assert value == pytest.approx(friction(speed), abs=0.03)


def test_a_fitted_function_is_saved_by_name(fit, tmp_path):
    hs.save(fit.system, path := tmp_path / "cart.toml")
    assert hs.load(path) == fit.system
    text = path.read_text()
    assert "friction(speed)" in text and "tanh" not in text
    assert "size" in next(line for line in text.splitlines() if line.startswith("friction = "))


def test_its_c_agrees_with_a_run(fit, log, compiled):
    call, x, found = compiled(fit.system), np.array([0.5]), []
    for force in log["u"]:
        found.append(x[0])
        assert call("step", x, np.array([force]), 0.1) > 0
    expected = hs.simulate(fit.system, log, initial_state=[0.5])["speed"]
    assert found == pytest.approx(expected, abs=1e-8)


def test_the_weights_mean_what_the_manual_says():
    weights = {"offset": 0.1, "slope1": 0.2, "slope2": 0.3, "height1": 0.4, "bias1": 0.5}
    weights |= {"gain1_1": 0.6, "gain1_2": 0.7}
    system = hs.equations(
        {"x": "f(x, u) - f(u, 2*x)"},
        learned={"f": {"neurons": 1, "ranges": [[0, 10], [-4, 0]], "size": 3}},
        values={f"f_{name}": value for name, value in weights.items()},
    )

    def f(a, b):
        a, b = a / 5 - 1, b / 2 + 1
        return 3 * (0.1 + 0.2 * a + 0.3 * b + 0.4 * np.tanh(0.6 * a + 0.7 * b + 0.5))

    assert hs.to_numpy(system).dynamics([1.5], [-3]) == pytest.approx([f(1.5, -3) - f(-3, 3)])


def test_a_function_of_two_arguments_is_learned_and_drawn():
    """A straight line through this surface is flat, and so is each cut through its middle."""
    random = np.random.default_rng(0)
    design = hs.equations({}, inputs=["a", "b"], outputs={"y": "f(a, b)"}, learned={"f": {}})
    a, b = random.uniform(-1, 1, (2, 300)) * [[1], [100]]
    log = {"t": np.arange(300), "a": a, "b": b, "y": a * b + 0.2 * random.normal(size=300)}
    fit = hs.fit(design, log, jobs=1, restarts=3)
    a, b = random.uniform(-0.9, 0.9, (2, 50)) * [[1], [100]]
    found = hs.simulate(fit.system, {"t": np.arange(50), "a": a, "b": b})["y"]
    assert found == pytest.approx(a * b, abs=1.5)
    for (_, *cuts), other in zip(drawn(fit, 2), "ba", strict=True):
        for (z, value), held in zip(cuts, np.percentile(log[other], [25, 50, 75]), strict=True):
            assert value == pytest.approx(z * held, abs=2)


@pytest.mark.parametrize(
    ("rate", "learned", "message"),
    [
        ("f", {"f": {}}, r"f is a function. Write f\(...\)"),
        ("-x", {"f": {}}, "learned.f: no equation uses it"),
        ("f(x) + f(x, u)", {"f": {}}, "learned.f: it is given 1 and 2 arguments"),
        ("fricton(x)", {"friction": {}}, "Did you mean 'friction'"),
        ("sin(x)", {"sin": {}}, "the name of a known function"),
        ("x(1)", {"x": {}}, "'x' is already declared"),
        ("f(x)", {"f": {"neuron": 2}}, "Did you mean 'neurons'"),
        ("f(x)", {"f": {"neurons": -1}}, "learned.f.neurons"),
        ("f(x)", {"f": {"size": 0}}, "learned.f.size"),
        ("f(x)", {"f": {"ranges": [[1, 0]]}}, r"1 pair of \[lowest, highest\]"),
        ("f(x, u)", {"f": {"ranges": [[0, 1]]}}, "2 pairs"),
        ("g(x)", {"g": {}}, "'g_offset' is the name of one of its weights"),
    ],
)
def test_a_learned_function_that_makes_no_sense_is_refused(rate, learned, message):
    with pytest.raises(hs.InputError, match=message):
        hs.equations({"x": rate}, learned=learned, parameters={"g_offset": 1})


def test_a_saved_model_is_drawn_over_the_data_whatever_its_ranges(log, tmp_path):
    functions = {"f": {"neurons": 0, "ranges": [[0, 0.1]]}, "g": {"neurons": 0, "ranges": [[5, 6]]}}
    design = hs.equations({"speed": "u/2 - f(3*speed) - g(speed*u)"}, learned=functions)
    hs.save(hs.fit(design, log, jobs=1, restarts=1).system, tmp_path / "cart.toml")
    known, mixed = axes = Figure().subplots(2)
    hs.plot(hs.load(tmp_path / "cart.toml"), list(axes), kind="learned")
    ends = 3 * np.array([min(log["speed"]), max(log["speed"])])
    assert known.lines[0].get_xdata()[[0, -1]] == pytest.approx(ends, rel=0.1)
    assert "not known" in mixed.get_xlabel() and "not known" not in known.get_xlabel()
