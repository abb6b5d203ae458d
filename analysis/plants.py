"""The papers' two plants, four from industry, and the experiments that we run on them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.integrate import solve_ivp
from scipy.signal import cont2discrete, dlsim, lfilter, zpk2ss

import hopsym as hs


def manipulator_log(seed, rows=400, step=0.05, held=10, torque=10.0):
    """Drive the single link manipulator from rest with a random torque that is held in steps."""
    levels = np.random.default_rng(seed).uniform(-torque, torque, -(-rows // held))
    states = [np.zeros(2)]
    for level in levels:
        solution = solve_ivp(
            lambda _, x, u=level: [x[1], -9.8 * np.sin(x[0]) - 3 * x[1] + 0.5 * u],
            (0, held * step),
            states[-1],
            method="DOP853",
            t_eval=step * np.arange(1, held + 1),
            rtol=1e-12,
            atol=1e-14,
        )
        states.extend(solution.y.T)
    angle, speed = np.array(states[:rows]).T
    time = np.round(step * np.arange(rows), 12)
    return {"t": time, "torque": np.repeat(levels, held)[:rows], "angle": angle, "speed": speed}


def narendra_log(seed, rows=100):
    """Drive Narendra and Parthasarathy's fourth example with an input uniform in ±1."""
    u = np.concatenate([[0, 0], np.random.default_rng(seed).uniform(-1, 1, rows)])
    y = np.zeros(rows + 2)
    for k in range(2, rows + 1):
        product = y[k] * y[k - 1] * y[k - 2] * u[k - 1] * (y[k - 2] - 1)
        y[k + 1] = (product + u[k]) / (1 + y[k - 1] ** 2 + y[k - 2] ** 2)
    return {"t": np.arange(rows, dtype=float), "u": u[2:], "y": y[2:]}


def _valve(x, u, _):
    return [(10 * 20 ** (u - 1) - x[0]) / 20]


def _dead_zone(x, u, _):
    return [x[1], np.clip(u - np.clip(u, -0.4, 0.4), -1.1, 1.1) - x[0] - 1.2 * x[1]]


def _heater(x, u, _):
    return [0.04 * (u * (15 - x[0]) + 0.3 * (100 - x[0])), (x[0] - x[1]) / 5]


def _disturbed(x, u, d):
    return [(u - x[0]) / 5, (x[0] - x[1] - 0.04 * x[1] ** 2 + d) / 15]


class Industrial(NamedTuple):
    rates: Callable
    sensor: Callable
    states: int
    step: float
    limits: tuple
    usual: float
    noise: float
    dead_time: int = 0
    """In rows."""
    disturbance: float = 0.0
    neurons: int = 6


INDUSTRIAL = {
    "valve": Industrial(_valve, lambda x: x[0], 1, 1, (0, 1), 0.5, 0.03, dead_time=15),
    "dead zone": Industrial(
        _dead_zone,
        lambda x: x[0] + 0.3 * x[0] ** 2 + 0.2 * x[0] ** 3,
        2,
        0.1,
        (-2, 2),
        0,
        0.01,
        neurons=10,
    ),
    "heater": Industrial(_heater, lambda x: x[1], 2, 1, (0.1, 2), 0.8, 0.15),
    "disturbed": Industrial(_disturbed, lambda x: x[1], 2, 1, (0, 10), 5, 0.03, disturbance=1.5),
}


def industrial_design(name):
    """Return a network with the plant's true number of states."""
    plant = INDUSTRIAL[name]
    keys = {"delay": "*"} if plant.dead_time else {}
    keys |= {"inputs": ["u", "d"], "disturbances": ["d"]} if plant.disturbance else {}
    return hs.lure(plant.states, plant.neurons, **keys)


def _steps(random, rows, low, high, held):
    return np.repeat(random.uniform(low, high, rows), random.integers(*held, rows))[:rows]


def _advanced(plant, x, time, *inputs):
    rates = lambda _, x: plant.rates(x, *inputs)  # noqa: E731
    return solve_ivp(rates, (0, time), x, rtol=1e-9, atol=1e-12).y[:, -1]


def wander(random, rows, memory):
    """Return first-order noise of deviation 1, which forgets in this many rows."""
    kept = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], random.normal(size=rows + 1000))[1000:]


def industrial_log(name, seed, rows=1500, held=(10, 60), **changes):
    """Step a plant's input at random within its limits, from rest, and measure it with noise."""
    plant, random = INDUSTRIAL[name]._replace(**changes), np.random.default_rng(seed)
    u = _steps(random, rows, *plant.limits, held)
    d = _steps(random, rows, -plant.disturbance, plant.disturbance, (30, 91))
    u[0] = plant.usual
    states = [_advanced(plant, np.zeros(plant.states), 1000 * plant.step, plant.usual, 0)]
    for k in range(rows - 1):
        late = u[max(k - plant.dead_time, 0)]
        states.append(_advanced(plant, states[-1], plant.step, late, d[k]))
    y = plant.sensor(np.array(states).T) + plant.noise * random.normal(size=rows)
    log = {"t": np.round(plant.step * np.arange(rows), 12), "u": u, "y": y}
    return log | {"d": d} if plant.disturbance else log


def closed_loop_log(seed, rows=1500):
    """Log the disturbed plant under a PI, with a disturbance that drifts and is not measured."""
    plant, random = INDUSTRIAL["disturbed"], np.random.default_rng(seed)
    d = lfilter([0.1], [1, -0.98], random.normal(size=rows)) + np.linspace(0, 1, rows)
    targets, logged, integral = _steps(random, rows, 3.5, 5.5, (60, 150)), [], plant.usual
    x = _advanced(plant, np.zeros(2), 1000, plant.usual, 0)
    for target, unmeasured in zip(targets, d, strict=True):
        y = x[1] + plant.noise * random.normal()
        integral += 2 * (target - y) / 15
        logged.append((np.clip(integral + 2 * (target - y), *plant.limits), y))
        x = _advanced(plant, x, 1, logged[-1][0], unmeasured)
    return {"t": np.arange(rows, dtype=float), **dict(zip("uy", np.transpose(logged), strict=True))}


def linear_log(plant, seed, rows, noise, drift=0.0, reach=1.0):
    """Step one of a family of stable plants of two states. Noise and drift are shares of y."""
    drawn, random = np.random.default_rng([plant, 1]), np.random.default_rng([plant, seed, 2])
    rate, damping = drawn.uniform(0.1, 0.5), drawn.uniform(0.3, 2)
    response = cont2discrete(([rate**2], [1, 2 * damping * rate, rate**2]), 1)
    u = _steps(random, rows + 100, -reach, reach, (3, 20))
    y = lfilter(response[0][0], response[1], u)[100:]
    y += 0.4 * (noise * random.normal(size=rows) + drift * wander(random, rows, 50))
    return {"t": np.arange(rows, dtype=float), "u": 5 + u[100:], "y": 20 + 3 * y}


def stage_log(seed, rows=10_000, step=0.002, top_speed=0.13):
    """Log a mass with dry friction and cogging under position control, at three speeds."""
    random, x, speed, target, logged = np.random.default_rng(seed), 0.0, 0.0, 0.0, []
    moves = np.tile([0.3, 0, 0.65, 0, 1, 0, -0.3, 0, -0.65, 0, -1, 0], rows)
    paces = np.repeat(top_speed * moves, np.where(moves, 400, 50))[:rows]
    paces = np.convolve(paces, np.ones(100) / 100)[:rows]
    for pace, force in zip(paces, 0.003 * wander(random, rows, 100), strict=True):
        target += step * pace
        u = np.clip(3000 * (target - x) - 130 * speed, -4, 4)
        logged.append((u, x + 1e-7 * random.normal()))
        for _ in range(10):
            friction = 5 * speed + 0.6 * np.tanh(speed / 2e-3) - 0.1 + 0.03 * np.sin(90 * x + seed)
            x, speed = x + step / 10 * speed, speed + step / 10 * (u + force - friction) / 2.5
    return {"t": step * np.arange(rows), **dict(zip("uy", np.transpose(logged), strict=True))}


class Drawn(NamedTuple):
    log: dict
    order: int
    dead_time: float
    """In rows."""
    kind: str


def drawn_plant(seed, rows=1500, noise=0.02):
    """Step a random plant of lags or a resonance, perhaps with a zero, a dead time or a curve."""
    random, fine = np.random.default_rng([seed, 3]), 10
    order, has_zero = 1 + seed % 3, random.random() < 1 / 3
    poles = -1 / np.exp(random.uniform(np.log(3), np.log(20), order + has_zero)) + 0j
    if len(poles) > 1 and random.random() < 0.4:
        poles[:2] = poles[0] * np.exp(random.uniform(0.5, 1.2) * np.array([1j, -1j]))
    zeros = [random.choice([-1, 1]) / random.uniform(3, 20)] * has_zero
    late = int(random.integers(fine, 20 * fine)) * (random.random() < 2 / 3)
    kind = str(random.choice(["linear", "valve", "sensor"]))

    u = _steps(random, rows + 200, -1, 1, (5, 60))
    flow = np.repeat(np.exp(1.2 * u) if kind == "valve" else u, fine)
    plant = cont2discrete(zpk2ss(zeros, poles, 1), 1 / fine)
    y = dlsim(plant, np.append(np.zeros(late), flow))[1][: len(flow) : fine, 0][200:]
    y = (y - y.mean()) / y.std()
    y = np.tanh(0.6 * y + 0.3) if kind == "sensor" else y
    y += noise * y.std() * random.normal(size=rows)
    return Drawn(
        {"t": np.arange(rows, dtype=float), "u": u[200:], "y": y}, order, late / fine, kind
    )
