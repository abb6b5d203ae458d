"""How the time and memory of a default fit, and of a simulation, grow with the log."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import hopsym as hs
from analysis.timing import cpu_seconds, print_table


def measure(rows):
    """A hardening spring under a random force, with noise on its position."""
    random = np.random.default_rng(0)
    plant = hs.equations({"y": "v", "v": "u - y - 0.4*v - 0.5*y^3"}, outputs={"y": "y"})
    log = {"t": np.arange(rows) / 4, "u": np.repeat(random.normal(0, 0.5, rows // 4), 4)}
    log["y"] = hs.simulate(plant, log)["y"] + random.normal(0, 0.01, rows)
    design, fit = hs.hidden_layer(2, 6, feedback="full"), hs.fit
    fitting, result = cpu_seconds(lambda: fit(design, log, jobs=1))
    simulating, run = cpu_seconds(lambda: hs.simulate(result.system, log))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return [f"{rows:,}", fitting, simulating, megabytes, run.rmse["y"]]


if __name__ == "__main__":
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        print_table(
            ["Rows", "Fit, s", "Simulation, s", "Peak memory, MB", "RMSE (the noise is 0.01)"],
            fresh.map(measure, (10_000, 100_000, 1_000_000)),
        )
