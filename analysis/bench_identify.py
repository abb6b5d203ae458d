"""`identify` with no option: on measured logs, or on simulated plants whose structure is known.

Usage: python -m analysis.bench_identify DATA_FOLDER [NAME ...]
       python -m analysis.bench_identify drawn
"""

import sys
from pathlib import Path

import numpy as np

import hopsym as hs
from analysis.plants import drawn_plant
from analysis.timing import cpu_seconds, print_table

SEEDS = range(3)
PLANTS = range(1000, 1030)  # the search was developed on others
LOGS = ["tanks", "hairdryer", "emps", "house", "office", "cdarm", "dryer", "steam", "ballbeam"]
LOGS += ["silverbox", "boucwen", "wh"]
_WARMUPS, _HORIZONS = {"emps": 20}, {"ballbeam": 20}


def identified(log, **keys):
    """Return the CPU time with the report, and the result."""

    def run():
        result = hs.identify(log, jobs=1, progress=False, **keys)
        str(result)
        return result

    return cpu_seconds(run)


def measured_row(folder, name):
    train, test = (Path(folder) / f"{name}_{part}.csv" for part in ("train", "test"))
    headings, warmup = hs.read_log(train).names, _WARMUPS.get(name, 50)
    inputs, outputs = ([h for h in headings if h.startswith(letter)] for letter in "uy")
    keys = {"inputs": inputs, "outputs": outputs, "test": test, "warmup": warmup}
    seconds, results = zip(*(identified(train, seed=seed, **keys) for seed in SEEDS), strict=True)
    errors = np.array([list(result.tests[0].rmse.values()) for result in results])
    said = [" / ".join(f"{e:.3g}" for e in f(errors, axis=0)) for f in (np.median, np.max)]
    if horizon := _HORIZONS.get(name):
        runs = [hs.simulate(result.system, test, horizon=horizon) for result in results]
        percent = np.median([run.scores.fit_percent["y"] for run in runs])
        said[0] += f"; {percent:.0f}% at {horizon} rows"
    sizes = ", ".join(f"{r.chosen.states} × {r.chosen.neurons}" for r in results)
    return [name, sizes, *said, float(np.median(seconds))]


def drawn_row(seed):
    plant = drawn_plant(seed)
    seconds, result = identified(plant.log, inputs="u", outputs="y")
    (order,), (plausible,) = result.chosen.orders, result.plausible_orders
    delay = result.system.delays.get("u", 0.0)
    is_right = order == plant.order and abs(delay - plant.dead_time) <= 0.5
    truth = [plant.kind, plant.order, plant.dead_time]
    return [seed, *truth, order, delay, is_right, plant.order in plausible, seconds]


if __name__ == "__main__":
    folder, *names = sys.argv[1:]
    if folder == "drawn":
        header = ["Plant", "Kind", "Order", "Dead time", "Found", "Found", "Right", "Plausible"]
        print_table([*header, "CPU, s"], map(drawn_row, PLANTS))
    else:
        header = ["Log", "States × neurons", "Median", "Worst seed", "CPU, s"]
        print_table(header, (measured_row(folder, name) for name in names or LOGS))
