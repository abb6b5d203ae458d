"""The jobs of bench_all that read a log."""

import math
from functools import partial
from pathlib import Path

import control
import numpy as np
from scipy.integrate import solve_ivp

import hopsym as hs
from analysis import bench_sysid
from analysis.jobs import SEED, Job, dense_loop, logged, saved, spring_log
from analysis.timing import cpu_seconds
from hopsym.export.plots import save_plot

STEP = 0.1
RAMP = 25  # rows between the corners of the input


def read_log(large):
    rows = 1_000_000 if large else 1_000
    logged(STEP, *np.random.default_rng(SEED).normal(size=(2, rows)).round(6))

    def peers(log):
        seconds, table = cpu_seconds(lambda: np.loadtxt("log.csv", delimiter=",", skiprows=1))
        assert np.array_equal(table[:, 1:], log.values)
        return {"numpy.loadtxt": seconds}

    return Job(f"{rows:,} rows", partial(hs.read_log, "log.csv"), peers=peers)


def ramp_by_ramp(solve, time, u, start, **keys):
    """Return the first state. Starting afresh at each corner suits an adaptive solver best."""
    states = [start]
    for first in range(0, len(time) - 1, RAMP):
        rows = slice(first, first + RAMP + 1)
        states.extend(solve(time[rows], u[rows], states[-1], keys).T[1:])
    return np.array(states)[:, 0]


def solvers(loop):
    decay = loop.A.diagonal()

    def rates(x, u):
        return decay * x + loop.B @ np.tanh(x) + loop.F * u

    def by_scipy(time, u, start, keys):
        def field(t, x):
            return rates(x, np.interp(t, time, u))

        return solve_ivp(field, time[[0, -1]], start, t_eval=time, **keys).y

    def by_control(time, u, start, keys):
        return control.input_output_response(plant, time, u, start, solve_ivp_kwargs=keys).states

    plant = control.nlsys(lambda t, x, u, _: rates(x, u[0]), states=len(decay), inputs=1)
    return by_scipy, by_control


def simulate(large):
    """The peers get the loosest tolerance that matches our error, and the quickest method.

    The input is made of ramps, since python-control interpolates it.
    """
    n, rows = (50, 5_000) if large else (5, 1_000)
    loop, time, start = dense_loop(n), STEP * np.arange(rows + 1), np.zeros(n)
    corners = np.random.default_rng(SEED).uniform(-2, 2, rows // RAMP + 1)
    u, (by_scipy, by_control) = np.interp(time, time[::RAMP], corners), solvers(loop)

    def timed(solve, method, tolerance, **keys):
        keys |= {"method": method, "rtol": tolerance, "atol": tolerance}
        return cpu_seconds(lambda: ramp_by_ramp(solve, time, u, start, **keys))

    def matching(method, error):
        for tolerance in 10.0 ** np.arange(math.ceil(math.log10(error)) + 1, -14, -1):
            seconds, y = timed(by_scipy, method, tolerance)
            if abs(y - exact).max() <= error:
                return min(seconds, timed(by_scipy, method, tolerance)[0]), method, tolerance
        return np.inf, method, None

    def peers(run):
        # Ours is at the limit of the reference, which no peer should be asked to beat.
        error = max(abs(run["y"] - exact).max(), 1e-12)
        seconds, *choice = min(matching(method, error) for method in ("RK45", "DOP853", "LSODA"))
        return {
            f"at an error of {error:.0e}, solve_ivp": seconds,
            "python-control": timed(by_control, *choice)[0],
        }

    exact = timed(by_scipy, "DOP853", 1e-13, max_step=STEP / 2)[1]
    system, log = saved(loop.system(hold="linear")), logged(STEP, u, exact)
    run = partial(hs.simulate, system, log, initial_state=start)
    return Job(f"{n} neurons, {rows:,} rows", run, "simulate spec.toml log.csv", peers)


def fitting(system, rows, method):
    system, log = saved(system), spring_log(rows)
    size = f"{len(system.free_parameters)} weights, {rows:,} rows"
    run = partial(hs.fit, system, log, method=method, progress=False, jobs=1)
    return Job(size, run, f"fit spec.toml log.csv -o model.toml --method {method} --jobs 1")


def fit_lm(large, sysid=None):
    """Both fits are scored on a second log."""
    system = hs.hidden_layer(*((3, 8) if large else (2, 3)), feedback="full")

    def peers(result):
        train, test = hs.read_log("log.csv"), spring_log(1000, "test.csv", SEED + 1)
        seconds, rmse = bench_sysid.by_peer(sysid, system, train, test, 50, 0)
        ratio = rmse / hs.simulate(result.system, test).rmse["y"]
        return {f"at {ratio:.2f} times our test error, jax-sysid": seconds}

    job = fitting(system, 4000 if large else 400, "lm")
    return job._replace(peers=peers) if sysid else job


def fit_ga(large):
    """The peer does only the simulations, timed on one generation and multiplied up."""
    n, rows = (8, 2000) if large else (3, 400)

    def peers(result):
        from analysis.bench_kernel import by_lambdify  # it loads JAX, which a fork would upset

        log, random = hs.read_log("log.csv"), np.random.default_rng(SEED)
        score = by_lambdify(hs.hopfield(n), log["u"], log["y"])
        brood = random.uniform(0, 1, (n * n + 2 * n, 18)), np.zeros((n, 18))
        return {"lambdified numpy": len(result.history) * cpu_seconds(lambda: score(*brood), 3)[0]}

    return fitting(hs.hopfield(n), rows, "ga")._replace(peers=peers)


def fit_spsa(large):
    return fitting(
        hs.locally_recurrent([10, 5] if large else [3, 2]), 2000 if large else 400, "spsa"
    )


def compare(large):
    rows, sizes = (2000, (2, 3, 4)) if large else (400, (2, 3))
    systems = {f"{n}.toml": saved(hs.hopfield(n), f"{n}.toml") for n in sizes}
    run = partial(hs.compare, systems, spring_log(rows), jobs=1, progress=False)
    command = f"compare {' '.join(systems)} --data log.csv --jobs 1"
    return Job(f"{len(sizes)} networks, {rows:,} rows", run, command)


def plot(large):
    rows = 200_000 if large else 500
    log = logged(STEP, *np.random.default_rng(SEED).normal(size=(2, rows)).round(6))
    run = partial(save_plot, hs.simulate(saved(dense_loop(4).system()), log), Path("run.png"))
    return Job(f"{rows:,} rows of noise", run, "simulate spec.toml log.csv --plot run.png")


FEATURES = {
    "read_log": read_log,
    "simulate": simulate,
    "fit-lm": fit_lm,
    "fit-ga": fit_ga,
    "fit-spsa": fit_spsa,
    "compare": compare,
    "plot": plot,
}
