"""Fits beside those of jax-sysid, on the same rows and with as many states, over ten seeds.

Usage: python -m analysis.bench_sysid DATA_FOLDER PYTHON_WITH_JAX_SYSID

Each fit has a process of its own, so compiling counts for both. Our fits are those of
bench_accuracy, with their reports. The two tools take turns, so that they meet the same load.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import hopsym as hs
from analysis.bench_accuracy import trial
from analysis.datasets import CASES, SEEDS
from analysis.timing import in_new_process, print_table

PLANTS = [
    "Tanks, default keys, V",
    "Silverbox, default keys, 8,192 rows, mV",
    "Drives, low",
    "Drives, high",
    "Hair dryer",
]
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false"}


def peer_trial(python, system, train, test, warmup, seed):
    """Return jax-sysid's seconds, training RMSE and test RMSE. A run that blows up scores inf."""
    job = {"states": len(system.states), "seed": seed, "warmup": warmup}
    job |= {"train": train.values.T.tolist(), "test": test.values.T.tolist()}
    run = subprocess.run(
        [python, Path(__file__).with_name("sysid_peer.py")],
        input=json.dumps(job),
        env=os.environ | ONE_THREAD,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return [np.inf if np.isnan(x) else x for x in json.loads(run.stdout.splitlines()[-1])]


def by_peer(*job):
    """Return the seconds and the test RMSE of `peer_trial`."""
    seconds, _, error = peer_trial(*job)
    return seconds, error


def row(name, folder, python):
    case, ours, theirs = CASES[name], [], []
    logs = [hs.read_log(case.log(folder, part), case.system) for part in ("train", "test")]
    for seed in SEEDS:
        own = in_new_process(trial, case, folder, seed)
        ours.append([own.seconds, *own.errors])
        theirs.append(peer_trial(python, case.system, *logs, case.warmup, seed))
    our_seconds, our_error = np.median(ours, axis=0)
    seconds, trained, tested = np.transpose(theirs)
    errors = case.factor * np.median(tested), case.factor * tested[trained.argmin()]
    scores = [cell for error in errors for cell in (error, error / our_error)]
    spread = f"{case.factor * tested.min():.3g} to {case.factor * tested.max():.3g}"
    return [name, spread, *scores, np.median(seconds), np.median(seconds) / our_seconds]


if __name__ == "__main__":
    scores = ["jax-sysid's RMSE", "Median", "Ratio", "Ten starts", "Ratio"]
    print_table(
        ["Plant", *scores, "CPU, s", "Ratio"],
        (row(name, *sys.argv[1:]) for name in PLANTS),
    )
