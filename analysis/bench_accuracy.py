"""Default fits of measured plants: test RMSE over five seeds.

Usage: python -m analysis.bench_accuracy DATA_FOLDER [PART OF A NAME ...]
"""

import sys
from functools import partial

import numpy as np

import hopsym as hs
from analysis.datasets import CASES
from analysis.timing import cpu_seconds, print_table

SEEDS = range(5)


def errors(runs, factor):
    return [factor * error for run in runs for error in run.rmse.values()]


def joined(numbers):
    return " / ".join(f"{number:.3g}" for number in numbers)


def row(name, case, folder):
    tests = [case.log(folder, part) for part in case.tests]
    fit = partial(hs.fit, case.system, case.log(folder, "train"), test=tests, warmup=case.warmup)
    seconds, fits = zip(*(cpu_seconds(partial(fit, seed=s, jobs=1)) for s in SEEDS), strict=True)
    found = np.array([errors(fit.tests, case.factor) for fit in fits])
    proved = sum(fit.stability.stable.verdict == "proved" for fit in fits)
    return [
        name,
        joined(np.median(found, axis=0)),
        joined(found.max(axis=0)),
        joined(errors(fits[0].linear[1:], case.factor)),
        f"{proved} of {len(fits)}",
        float(np.median(seconds)),
    ]


if __name__ == "__main__":
    folder, *wanted = sys.argv[1:]
    chosen = {n: case for n, case in CASES.items() if any(w in n for w in wanted or [""])}
    print_table(
        ["Plant", "Median", "Worst seed", "Linear model", "Proved stable", "CPU, s"],
        (row(name, case, folder) for name, case in chosen.items()),
    )
