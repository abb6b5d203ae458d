"""The papers' two plants, four from industry, and the experiments that we run on them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.integrate import solve_ivp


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


INDUSTRIAL = {
    "valve": Industrial(_valve, lambda x: x[0], 1, 1, (0, 1), 0.5, 0.03, dead_time=15),
    "dead zone": Industrial(
        _dead_zone, lambda x: x[0] + 0.3 * x[0] ** 2 + 0.2 * x[0] ** 3, 2, 0.1, (-2, 2), 0, 0.01
    ),
    "heater": Industrial(_heater, lambda x: x[1], 2, 1, (0.1, 2), 0.8, 0.15),
    "disturbed": Industrial(_disturbed, lambda x: x[1], 2, 1, (0, 10), 5, 0.03, disturbance=1.5),
}


def industrial_log(name, seed, rows=1500, held=(10, 60)):
    """Step a plant's input at random within its limits, from rest, and measure it with noise."""
    plant, random = INDUSTRIAL[name], np.random.default_rng(seed)

    def steps(low, high, held):
        return np.repeat(random.uniform(low, high, rows), random.integers(*held, rows))[:rows]

    u, d = steps(*plant.limits, held), steps(-plant.disturbance, plant.disturbance, (30, 91))
    u[0] = plant.usual

    def advanced(x, time, *inputs):
        solution = solve_ivp(
            lambda _, x: plant.rates(x, *inputs), (0, time), x, rtol=1e-9, atol=1e-12
        )
        return solution.y[:, -1]

    states = [advanced(np.zeros(plant.states), 1000 * plant.step, plant.usual, 0)]
    for k in range(rows - 1):
        states.append(advanced(states[-1], plant.step, u[max(k - plant.dead_time, 0)], d[k]))
    y = plant.sensor(np.array(states).T) + plant.noise * random.normal(size=rows)
    log = {"t": np.round(plant.step * np.arange(rows), 12), "u": u, "y": y}
    return log | {"d": d} if plant.disturbance else log
