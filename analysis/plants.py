"""The papers' two plants, and the experiments that we run on them."""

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
