"""The training kernel beside JAX and lambdified numpy, on one thread.

Each scores 64 simple networks over 1,000 Runge-Kutta steps, in double precision.
"""

import os

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

import jax
import jax.numpy as jnp
import numpy as np
import sympy as sp

import hopsym as hs
from analysis.plants import manipulator_log
from analysis.timing import cpu_seconds, print_table
from hopsym.numeric.kernel.runner import Kernel
from hopsym.numeric.program import program_for
from hopsym.numeric.sampled_log import sample_log

jax.config.update("jax_enable_x64", True)
CANDIDATES, ROWS, STEP = 64, 1_000, 0.05


def rk4(rate, x, step=STEP):
    a = rate(x)
    b = rate(x + step / 2 * a)
    c = rate(x + step / 2 * b)
    return x + step / 6 * (a + 2 * b + 2 * c + rate(x + step * c))


def by_hopsym(n, u, y):
    system = hs.hopfield(n)
    kernel = Kernel(program_for(system))
    sampled = sample_log(
        STEP * np.arange(len(u)), u[:, None], ["zero-order"], y[:, None], np.ones(1)
    )
    return lambda weights, x: kernel.run(weights, x, sampled, 1).squares


def by_lambdify(system, u, y):
    """Vectorised across the population, as one would write it."""
    names = [parameter.symbol for parameter in system.parameters]
    field = sp.lambdify([system.states, system.inputs, names], list(system.dynamics), cse=True)

    def score(weights, x):
        squares, weights = 0, list(weights)
        for now, target in zip(u, y, strict=True):
            squares = squares + (x[0] - target) ** 2
            x = rk4(lambda x, now=now: np.array(field(x, [now], weights)), x)
        return squares

    return score


def by_jax(n, u, y, product, candidates_last):
    """One of several layouts, since XLA's speed on small arrays depends much on that."""

    def score(weights, x):
        b, W, gamma = jnp.split(weights, [n, n + n * n])
        W = W.reshape(n, n, *W.shape[1:])

        def step(carry, sample):
            x, squares = carry
            following = rk4(lambda x: product(W, jnp.tanh(x)) - b * x + gamma * sample[0], x)
            return (following, squares + (x[0] - sample[1]) ** 2), None

        return jax.lax.scan(step, (x, 0 * x[0]), (u, y))[0][1]

    compiled = jax.jit(score if candidates_last else jax.vmap(score, in_axes=1))
    return lambda weights, x: np.asarray(compiled(weights, x))


JAX_LAYOUTS = {
    "vmap, matrix product": (jnp.matmul, False),
    "vmap, sum": (lambda W, s: (W * s).sum(axis=1), False),
    "candidates last, sum": (lambda W, s: (W * s).sum(axis=1), True),
    "candidates last, einsum": (lambda W, s: jnp.einsum("ijc,jc->ic", W, s), True),
    "candidates last, unrolled": (lambda W, s: sum(W[:, j] * s[j] for j in range(len(s))), True),
}


def measure(make, weights, x, repeats):
    """Return the seconds to build and compile, nanoseconds for one candidate's step, and scores."""
    building, score = cpu_seconds(make)
    first, _ = cpu_seconds(lambda: score(weights, x))
    seconds, squares = cpu_seconds(lambda: score(weights, x), repeats)
    return building + first - seconds, 1e9 * seconds / (CANDIDATES * ROWS), squares


def populations():
    rows, random = [], np.random.default_rng(0)
    u, y = random.normal(size=(2, ROWS))
    for n in (2, 5, 20, 100):  # the first only warms both compilers up
        weights = random.normal(size=(n * n + 2 * n, CANDIDATES)) / np.sqrt(4 * n)
        weights[:n], x = random.uniform(1, 2, (n, CANDIDATES)), random.normal(size=(n, CANDIDATES))
        repeats = 7 if n < 100 else 1
        compiling, ours, expected = measure(lambda n=n: by_hopsym(n, u, y), weights, x, repeats)
        peers = {
            name: measure(lambda n=n, a=layout: by_jax(n, u, y, *a), weights, x, repeats)
            for name, layout in JAX_LAYOUTS.items()
        }
        best = min(peers, key=lambda name: peers[name][1])
        numpy_ratio = "-"
        if n < 100:
            peers["numpy"] = measure(lambda n=n: by_lambdify(hs.hopfield(n), u, y), weights, x, 1)
            numpy_ratio = peers["numpy"][1] / ours
        assert all(np.allclose(squares, expected, rtol=1e-9) for *_, squares in peers.values())
        jax_compiling, theirs, _ = peers[best]
        rows.append([n, ours, theirs, best, theirs / ours, numpy_ratio, compiling, jax_compiling])
    header = ["Neurons", "hopsym, ns", "JAX, ns", "Best layout", "JAX / hopsym", "numpy / hopsym"]
    print_table([*header, "Our compiling, s", "JAX's, s"], rows[1:])


def genetic_algorithm():
    """All of a fit, against only the simulations of its 50 networks and 300 broods of 18."""
    log, random = manipulator_log(1), np.random.default_rng(0)
    system = hs.hopfield(5, inputs=["torque"], outputs=["angle"], measured=["angle", "speed"])
    fit = hs.fit  # imported before the clock starts
    ours, result = cpu_seconds(lambda: fit(system, log, method="ga", progress=False))
    score = by_lambdify(system, log["torque"], log["angle"])
    broods = [50] + [18] * (len(result.history) - 1)
    theirs, _ = cpu_seconds(
        lambda: [score(random.uniform(0, 1, (35, count)), np.zeros((5, count))) for count in broods]
    )
    print_table(
        ["Generations", "hopsym, s", "numpy's simulations, s", "Ratio"],
        [[len(broods) - 1, ours, theirs, theirs / ours]],
    )


if __name__ == "__main__":
    genetic_algorithm()
    populations()
