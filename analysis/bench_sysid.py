"""Default fits beside jax-sysid, on the same network and rows, over five seeds.

Usage: python -m analysis.bench_sysid DATA_FOLDER PYTHON_WITH_JAX_SYSID

Each fit has a process of its own, so compilation counts for both. Imports count for neither.
"""

import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import hopsym as hs
from analysis.datasets import CASES
from analysis.timing import cpu_seconds, print_table
from hopsym.training.signals import describe

# States, feedback and training rows; each has 8 neurons and a held input.
NETWORKS = {
    "Tanks, diagonal feedback, V": (2, "diagonal", None),
    "Silverbox, mV": (2, "diagonal", 8192),
    "Drives, low": (4, "full", None),
    "Drives, high": (4, "full", None),
    "Hair dryer": (3, "full", None),
}


def by_hopsym(system, train, test, warmup, seed):
    fit = hs.fit
    seconds, result = cpu_seconds(
        lambda: fit(system, train, test=test, warmup=warmup, seed=seed, jobs=1)
    )
    return seconds, result.tests[0].rmse["y"]


def by_peer(python, system, train, test, warmup, seed):
    network, signals = system.network, describe(system, [train])
    job = {"states": network.state_count, "hidden": network.hidden, "seed": seed}
    job |= {"full": network.feedback == "full", "warmup": warmup}
    job |= {"train": train.values.T.tolist(), "test": test.values.T.tolist()}
    job["rate"] = signals.rate * signals.step  # the peer gets our time scale too
    command = [python, Path(__file__).with_name("sysid_peer.py")]
    run = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True, check=True)
    return json.loads(run.stdout.splitlines()[-1])


def row(name, folder, python):
    (states, feedback, rows), case = NETWORKS[name], CASES[name]
    system = hs.hidden_layer(states, 8, feedback=feedback)
    train, test = (hs.read_log(case.log(folder, part), system) for part in ("train", "test"))
    train = hs.Log(train.names, train.time[:rows], train.values[:rows])
    jobs = [(system, train, test, case.warmup, seed) for seed in range(5)]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        ours = np.median([fresh.submit(by_hopsym, *job).result() for job in jobs], axis=0)
    theirs = np.median(np.nan_to_num([by_peer(python, *job) for job in jobs], nan=np.inf), axis=0)
    errors = case.factor * ours[1], case.factor * theirs[1]
    return [name, *errors, ours[0], theirs[0], theirs[0] / ours[0]]


if __name__ == "__main__":
    print_table(
        ["Plant", "Our RMSE", "jax-sysid's", "Our CPU, s", "jax-sysid's", "Speed ratio"],
        (row(name, *sys.argv[1:]) for name in NETWORKS),
    )
