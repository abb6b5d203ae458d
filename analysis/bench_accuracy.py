"""Fits of measured plants with default options: test RMSE and time over ten seeds.

Usage: python -m analysis.bench_accuracy DATA_FOLDER [PART OF A NAME ...]

Each fit has a process of its own, so its time includes compiling. It includes the report too.
"""

import sys
from typing import NamedTuple

import numpy as np

from analysis.datasets import CASES, EVERYDAY, SEEDS
from analysis.timing import in_new_process, print_table, reported_fit


class Trial(NamedTuple):
    seconds: float
    errors: list[float]
    linear_errors: list[float]
    proved_stable: bool


def trial(case, folder, seed):
    def errors(runs):
        return [case.factor * error for run in runs for error in run.rmse.values()]

    train, *tests = (case.log(folder, part) for part in ("train", *case.tests))
    seconds, fit = reported_fit(case.system, train, test=tests, warmup=case.warmup, seed=seed)
    proved = fit.stability.stable.verdict == "proved"
    return Trial(seconds, errors(fit.tests), errors(fit.linear[1:]), proved)


def joined(numbers):
    return " / ".join(f"{number:.3g}" for number in numbers)


def model(keys):
    """Give a network's size, and the keys of its spec that are not defaults."""
    if keys["kind"] == "equations":
        return "equations"
    chosen = [f"{keys[key]} {key}" for key in ("feedback", "hold") if key in keys]
    return ", ".join([f"{keys['states']} × {keys.get('hidden', keys.get('neurons'))}", *chosen])


def row(name, case, folder):
    trials = [in_new_process(trial, case, folder, seed) for seed in SEEDS]
    seconds, errors, linear_errors, proved = zip(*trials, strict=True)
    return [
        name,
        model(case.keys),
        joined(np.median(errors, axis=0)),
        joined(np.max(errors, axis=0)),
        joined(linear_errors[0]),
        case.published,
        f"{sum(proved)} of {len(trials)}",
        float(np.median(seconds)),
    ]


if __name__ == "__main__":
    folder, *wanted = sys.argv[1:]
    chosen = {
        n: case for n, case in (CASES | EVERYDAY).items() if any(w in n for w in wanted or [""])
    }
    scores = ["Median", "Worst seed", "Our linear model", "Published linear"]
    print_table(
        ["Plant", "Model", *scores, "Proved stable", "CPU, s"],
        (row(name, case, folder) for name, case in chosen.items()),
    )
