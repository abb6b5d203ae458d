"""Simulate the logs of the examples again, with scipy and not with hopsym.

python -m analysis.example_logs
"""

from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

from analysis.plants import narendra_log

EXAMPLES = Path(__file__).parents[1] / "examples"


def held_response(rates, start, levels, held, step):
    """Hold each row of `levels` for `held` samples. Return the time, the inputs and the states."""
    inputs, states = np.repeat(levels, held, axis=0), [start]
    for u in inputs[:-1]:
        solved = solve_ivp(
            lambda _, x, u=u: rates(*x, *u), (0, step), states[-1], rtol=1e-9, atol=1e-12
        )
        states.append(solved.y[:, -1])
    return step * np.arange(len(inputs)), inputs.T, np.transpose(states)


def motor_log(seed):
    """A motor with R = 2, L = 0.05, K = 0.1, J = 0.002, b = 0.001 and Fc = 0.02, under random
    steps of voltage, with Gaussian noise of 0.03 A and 0.3 rad/s."""

    def rates(current, speed, voltage):
        torque = 0.1 * current - 0.001 * speed - 0.02 * np.tanh(speed / 2)
        return (voltage - 2 * current - 0.1 * speed) / 0.05, torque / 0.002

    random = np.random.default_rng(seed)
    t, (voltage,), states = held_response(rates, [0, 0], random.uniform(-12, 12, (16, 1)), 25, 0.01)
    current, speed = states + random.normal(size=states.shape) * [[0.03], [0.3]]
    return {"t": t, "voltage": voltage, "current": current, "speed": speed}


def tanks_log(seed):
    """Tanks with left' = (pump1 - sqrt(left))/10, right' = (pump2 - sqrt(right))/5 and
    lower' = (sqrt(left) + sqrt(right) - 2*sqrt(lower))/20, under random steps, with Gaussian
    noise of 0.002 m."""

    def rates(left, lower, right, pump1, pump2):
        left, lower, right = np.sqrt([left, lower, right])
        return (pump1 - left) / 10, (left + right - 2 * lower) / 20, (pump2 - right) / 5

    random = np.random.default_rng(seed)
    t, (pump1, pump2), states = held_response(
        rates, [1, 1, 1], random.uniform(0.4, 1.6, (40, 2)), 10, 2
    )
    left, lower = states[:2] + 0.002 * random.normal(size=(2, len(t)))
    return {"t": t, "pump1": pump1, "pump2": pump2, "left": left, "lower": lower}


def filters_log(seed):
    """Narendra and Parthasarathy's fourth example, from rest, under an input uniform in [-1, 1],
    with no noise."""
    return narendra_log(seed, rows=600)


if __name__ == "__main__":
    makers = {"dc-motor": motor_log, "three-tanks": tanks_log, "locally-recurrent": filters_log}
    for folder, make in makers.items():
        for seed, name in enumerate(["train", "test"], start=1):
            log, how = make(seed), " ".join(make.__doc__.split())
            header = f"# Simulated by analysis/example_logs.py. {how}\n{','.join(log)}"
            path, rows = EXAMPLES / folder / f"{name}.csv", np.column_stack(list(log.values()))
            np.savetxt(path, rows, "%.5g", ",", header=header, comments="")
