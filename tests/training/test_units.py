"""Grey boxes fit from "*" in any units."""

from typing import NamedTuple

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import odeint
from scipy.signal import lfilter

import hopsym as hs
from hopsym.logs.reading import read_logs
from hopsym.training.problem.task import prepare
from hopsym.training.starts.guesses import Starts


class Plant(NamedTuple):
    dynamics: dict
    outputs: dict
    truth: dict
    first_state: list
    step: float
    inputs: dict
    """The range of each one's random steps."""
    rows: int = 300

    def design(self, **parameters):
        return hs.equations(
            self.dynamics,
            inputs=list(self.inputs),
            outputs=self.outputs,
            parameters=dict.fromkeys(self.truth, "*") | parameters,
        )

    def logged(self):
        """Return a log that scipy simulated, with noise, and the NMSE of that noise."""
        random = np.random.default_rng(0)
        f, h = self._function(self.dynamics), self._function(self.outputs)
        steps = [np.repeat(random.uniform(*ends, self.rows), 20) for ends in self.inputs.values()]
        u = np.reshape(steps, (-1, 20 * self.rows))[:, : self.rows]
        x, ends = [self.first_state], [0, self.step]
        for held in u.T[:-1]:
            x.append(odeint(f, x[-1], ends, (held,), atol=1e-18, h0=self.step / 100)[-1])
        y = np.array(h(np.transpose(x), 0, u))
        noise = 0.005 * np.ptp(y, axis=1, keepdims=True) * random.normal(size=y.shape)
        log = dict(zip([*self.inputs, *self.outputs], [*u, *(y + noise)], strict=True))
        floor = np.mean((noise / np.ptp(y + noise, axis=1, keepdims=True)) ** 2)
        return log | {"t": self.step * np.arange(self.rows)}, floor

    def _function(self, texts):
        x, u = ([sp.Symbol(name) for name in names] for names in (self.dynamics, self.inputs))
        names = {variable.name: variable for variable in (*x, *u)} | self.truth
        return sp.lambdify([x, sp.Dummy(), u], [sp.sympify(text, names) for text in texts.values()])


PLANTS = {
    "house": Plant(
        {"Ti": "((Tw - Ti)/Ri + P)/Ci", "Tw": "((Ti - Tw)/Ri + (Ta - Tw)/Ro)/Cw"},
        {"y": "Ti"},
        {"Ri": 2e-3, "Ro": 8e-3, "Ci": 2e6, "Cw": 1e7, "Ta": 278},
        [293, 290],
        900,
        {"P": (0, 4000)},
        400,
    ),
    "rlc": Plant(
        {"i": "(v - R*i - vc)/L", "vc": "i/C"},
        {"y": "1000*i"},
        {"R": 150, "L": 1e-3, "C": 2e-9},
        [0, 0],
        4e-7,
        {"v": (-5, 5)},
    ),
    "monod": Plant(
        {"X": "mu*S/(Ks + S)*X - D*X", "S": "D*(Sin - S) - mu*S/(Ks + S)*X/Y"},
        {"y": "X", "z": "S"},
        {"mu": 1.2e-4, "Ks": 3e-4, "Y": 4e6, "Sin": 5e-3},
        [5e3, 2e-3],
        1800,
        {"D": (2e-5, 1e-4)},
    ),
    "arrhenius": Plant(
        {"c": "(c0 - c)/tau - k0*exp(-E/(8.314*T))*c"},
        {"y": "c"},
        {"c0": 2000, "tau": 600, "k0": 1e7, "E": 6e4},
        [900],
        20,
        {"T": (300, 345)},
    ),
    "spring": Plant(
        {"x": "w", "w": "(F - c*w - k*x - k3*x^3)/m"},
        {"y": "1e6*x"},
        {"m": 2e-9, "c": 4e-6, "k": 0.8, "k3": -1e10},
        [0, 0],
        2e-5,
        {"F": (-1e-6, 1e-6)},
    ),
    "sensor": Plant(
        {"x": "(u - x)/tau"},
        {"y": "b + g*x + h*x^2"},
        {"tau": 3e-6, "b": -2.5e4, "g": -4e5, "h": 3e6},
        [0.02],
        5e-7,
        {"u": (0, 0.1)},
    ),
    "binding": Plant(
        {"b": "10^p*c*(top - b) - 10^q*b"},
        {"y": "b"},
        {"p": 5.5, "q": -2.3, "top": 120},
        [0],
        5,
        {"c": (0, 5e-8)},
    ),
    "motor": Plant(
        {"i": "(v - R*i - K*w)/L", "w": "(K*i - b*w)/J"},
        {"y": "i", "z": "9.549*w"},
        {"R": 4, "L": 2e-3, "K": 0.012, "J": 3e-7, "b": 1e-6},
        [0, 0],
        3e-4,
        {"v": (0, 12)},
    ),
    "radiator": Plant(
        {"T": "(P - e*(T^4 - Ta^4) - h*(T - Ta))/C"},
        {"y": "T - 273.15"},
        {"e": 2e-9, "h": 0.15, "C": 900, "Ta": 295},
        [300],
        120,
        {"P": (0, 250)},
    ),
    "two compartments": Plant(
        {"a": "r - k12*a + k21*b - Vm*a/(Km + a)", "b": "k12*a - k21*b"},
        {"y": "a"},
        {"k12": 4e-4, "k21": 1.5e-4, "Vm": 3e-9, "Km": 4e-6},
        [0, 0],
        300,
        {"r": (0, 3e-9)},
        400,
    ),
    "epidemic": Plant(
        {"S": "-beta*S*I", "I": "beta*S*I - gamma*I"},
        {"y": "I"},
        {"beta": 4e-8, "gamma": 0.12},
        [1e7, 2e3],
        1,
        {},
        120,
    ),
    "diode": Plant(
        {"v": "(i - Is*(exp(v/Vt) - 1) - v/R)/C"},
        {"y": "v"},
        {"Is": 1e-9, "Vt": 0.045, "R": 2e3, "C": 1e-8},
        [0],
        5e-7,
        {"i": (-5e-4, 1e-3)},
        400,
    ),
}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(PLANTS)))
def test_a_grey_box_without_starts_reaches_the_noise(seed, name):
    plant = PLANTS[name]
    log, floor = plant.logged()
    result = hs.fit(plant.design(), log, seed=seed, jobs=1)
    assert result.trained_nmse < floor
    for parameter, truth in plant.truth.items():
        assert result.values[parameter] == pytest.approx(truth, rel=0.3, abs=0)


def starts_of(design, log):
    task = prepare(design, read_logs(log, design))
    with np.errstate(all="ignore"):
        starts = Starts(task).drawn(task.problem, 12, np.random.default_rng(0))
    names = [*map(str, task.position), *map(str, design.states)]
    return dict(zip(names, np.transpose([candidate for _, candidate in starts]), strict=True))


def test_starts_change_with_the_units_as_the_true_values_do():
    plant = PLANTS["house"]
    log, _ = plant.logged()
    other = {"t": log["t"] / 86400, "P": 1e-6 * log["P"], "y": 1e3 * log["y"]}
    ours, theirs = starts_of(plant.design(), log), starts_of(plant.design(), other)
    resistance, capacity = 1e3 / 1e-6, 1e-6 / 86400 / 1e3
    factors = {"Ri": resistance, "Ro": resistance, "Ci": capacity, "Cw": capacity, "Tw": 1e3}
    for name, factor in factors.items():
        assert theirs[name] == pytest.approx(factor * ours[name], rel=1e-4, abs=0)


def test_starts_keep_to_bounds_and_the_first_keeps_what_is_given():
    plant = PLANTS["spring"]
    design = plant.design(
        m={"start": 3e-9}, c={"start": 0}, k={"min": 0.5, "max": 0.9}, k3={"min": -1e30, "max": 0}
    )
    starts = starts_of(design, plant.logged()[0])
    assert (starts["m"][0], starts["c"][0]) == (3e-9, 0)
    assert ((starts["k"] >= 0.5) & (starts["k"] <= 0.9)).all()
    assert ((starts["k3"] > -1e16) & (starts["k3"] < 0)).all()  # wide bounds are no guess


def test_a_hidden_state_far_from_zero_does_not_spoil_good_starts():
    plant = PLANTS["house"]
    log, floor = plant.logged()
    design = plant.design(**{name: {"start": 1.3 * value} for name, value in plant.truth.items()})
    assert hs.fit(design, log, jobs=1).trained_nmse < floor


def test_a_discrete_system_fits_in_microseconds():
    u = np.repeat(np.random.default_rng(0).uniform(0, 1e4, 10), 20)
    rule = {"y": "y + 1e-6*(K*u - y)/tau"}
    design = hs.equations(rule, parameters={"K": "*", "tau": "*"}, dt=1e-6)
    result = hs.fit(design, {"u": u, "y": lfilter([0, 2e-9], [1, -0.98], u)}, jobs=1)
    assert result.values == pytest.approx({"K": 1e-7, "tau": 5e-5}, rel=1e-6, abs=0)


def test_a_frequency_is_found_in_a_log_of_many_periods():
    t, daily = 1800.0 * np.arange(300), 2 * np.pi / 86400
    design = hs.equations(outputs={"y": "m + a*sin(w*t)"}, parameters=dict.fromkeys("maw", "*"))
    result = hs.fit(design, {"t": t, "y": 283 + 7 * np.sin(daily * t)}, jobs=1)
    assert abs(result.values["w"]) == pytest.approx(daily)


def test_a_learned_function_fits_beside_a_large_constant():
    drag = {"v": "(F - 3e3*v - 2e6*v*abs(v))/m"}
    log, floor = Plant(drag, {"y": "v"}, {"m": 4e7}, [0], 1e3, {"F": (-9, 9)}).logged()
    design = hs.equations(
        {"y": "F/m - f(y)"}, inputs=["F"], parameters={"m": "*"}, learned={"f": {"neurons": 3}}
    )
    result = hs.fit(design, log, jobs=1)
    assert result.trained_nmse < 1.1 * floor
    assert result.values["m"] == pytest.approx(4e7, rel=0.02)


@pytest.mark.parametrize(
    ("spec", "log", "truth"),
    [
        ("lag", "lag-hours", {"tau": 14400, "K": 0.6, "y0": 20}),
        ("rc", "rc", {"R": 2200, "C": 1e-8}),
        ("batch", "batch", {"k": -1.7}),
    ],
)
def test_the_shared_grey_boxes_fit_on_every_seed(shared, spec, log, truth):
    folder = shared / "cases" / "faults"
    for seed in range(4):
        result = hs.fit(hs.load(folder / f"{spec}.toml"), folder / f"{log}.csv", seed=seed, jobs=1)
        assert result.values == pytest.approx(truth, rel=0.02, abs=0)
