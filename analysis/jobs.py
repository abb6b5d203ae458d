"""What bench_all times, and the random systems and logs on which it does."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.integrate import solve_ivp

import hopsym as hs
from analysis.stability_networks import random_loop
from hopsym.logs.writing import write_csv

SEED = 7919  # used by no test or other benchmark


class Job(NamedTuple):
    size: str
    run: Callable
    command: str = ""
    peers: Callable = lambda result: {}
    """Given our result, check that the peers agree with it, and return the seconds of each."""


def saved(system, path="spec.toml"):
    """Return the system as it is read from a file, with nothing worked out yet."""
    hs.save(system, path)
    return hs.load(path)


def dense_loop(neurons):
    return random_loop("hopfield", neurons, np.random.default_rng(SEED)).times(0.6)


def minimum_phase_chain(neurons):
    """A stable network of relative order 2, in which x2 alone reads the input."""
    loop = dense_loop(neurons)
    loop.B[0, 1:], loop.F[:] = np.eye(neurons)[1, 1:], np.eye(neurons)[1]
    loop.B[1] /= 4
    return loop.system()


def filter_network(layers):
    """Each filter has its poles within 0.9 of the origin."""
    random, design = np.random.default_rng(SEED), hs.locally_recurrent(layers)
    draws = {p.name: random.uniform(-0.4, 0.4) for p in design.parameters}
    return design.with_values(draws)


def spring_log(rows, path="log.csv", seed=SEED):
    """Log a hardening spring with a saturating actuator, and 1% of noise."""
    random, step, held = np.random.default_rng(seed), 0.1, 10
    levels, states = random.uniform(-2, 2, rows // held), [np.zeros(2)]
    times = step * np.arange(1, held + 1)
    for force in 2 * np.tanh(levels / 2):

        def rates(_, x, force=force):
            return [x[1], force - 2 * x[0] - x[0] ** 3 - 0.9 * x[1]]

        states.extend(solve_ivp(rates, (0, times[-1]), states[-1], t_eval=times, rtol=1e-8).y.T)
    y = np.array(states)[:rows, 0]
    y += 0.01 * y.std() * random.normal(size=rows)
    return logged(step, np.repeat(levels, held), y, path)


def logged(step, u, y, path="log.csv"):
    log = hs.Log(("u", "y"), np.round(step * np.arange(len(u)), 9), np.column_stack([u, y]))
    write_csv(log, path)
    return log
