"""How the time and memory of a fit with its report, and of a simulation, grow with the log."""

import resource

import numpy as np
from threadpoolctl import threadpool_limits

import hopsym as hs
from analysis.timing import cpu_seconds, in_new_process, print_table, reported_fit


def measure(rows):
    """A hardening spring under a random force, with noise on its position."""
    random = np.random.default_rng(0)
    plant = hs.equations({"y": "v", "v": "u - y - 0.4*v - 0.5*y^3"}, outputs={"y": "y"})
    log = {"t": np.arange(rows) / 4, "u": np.repeat(random.normal(0, 0.5, rows // 4), 4)}
    log["y"] = hs.simulate(plant, log)["y"] + random.normal(0, 0.01, rows)
    fitting, result = reported_fit(hs.hidden_layer(2, 6, feedback="full"), log)
    with threadpool_limits(1):
        simulating, run = cpu_seconds(lambda: hs.simulate(result.system, log))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return [f"{rows:,}", fitting, simulating, megabytes, run.rmse["y"]]


if __name__ == "__main__":
    header = ["Rows", "Fit and report, s", "Simulation, s", "Peak memory, MB"]
    print_table(
        [*header, "Training RMSE (the noise is 0.01)"],
        (in_new_process(measure, rows) for rows in (10_000, 100_000, 1_000_000)),
    )
