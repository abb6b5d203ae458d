"""Patan's paper on locally recurrent networks: its examples, Table 2, and its tests' error rates.

python -m analysis.paper_filters
"""

import time

import numpy as np

import hopsym as hs
from analysis.paper_certificates import print_rates, print_table_2
from analysis.paper_pictures import panels, save
from analysis.plants import narendra_log
from analysis.timing import print_table

WARMUP, SCORED = 50, 100
SETTLING = 40  # samples in the pictures of convergence
# With nu = 0.5, a filter's matrix has a Frobenius norm below 1 while both coefficients are within
# this bound. Table 1 starts from such a norm, and its loop never ends once that is lost.
BOUND = 0.6


def experiments(layers=(7, 4)):
    """Return each experiment's network, number of training samples, and options."""
    plain, halved = (hs.locally_recurrent(list(layers), nu=nu) for nu in (1, 0.5))
    denominators = [a.name for name in ("a1", "a2") for a in halved.matrix(name)]
    bounds = {name: {"min": -BOUND, "max": BOUND} for name in denominators}
    bounded = hs.locally_recurrent(list(layers), nu=0.5, parameters=bounds)
    table_1 = {"method": "spsa", "stabilise": True}
    return {
        "Example 7": (plain, 100, {"method": "spsa"}),
        "Example 8, free filters": (halved, 100, table_1),
        "Example 8, bounded filters": (bounded, 100, table_1),
        "Default, 100 samples": (plain, 100, {}),
        "Default, 1,000 samples": (plain, 1000, {}),
    }


def train(network, rows, options, seed):
    """Each seed has its own logs, since the error varies much with the draw of 100 samples."""
    log, test = narendra_log(2 * seed, rows), narendra_log(2 * seed + 1, WARMUP + SCORED)
    return hs.fit(
        network, log, test=test, warmup=WARMUP, seed=seed, jobs=1, progress=False, **options
    )


def sse(run):
    """Return the sum of squared errors for each 100 samples."""
    return SCORED * run.rmse["y"] ** 2


def print_errors(fits):
    print("Sum of squared errors for 100 samples: median (least to most)\n")
    rows = [
        ["Example 7, published", "0.6943", "1.2484", ""],
        ["Example 8, published", "0.7008", "1.2924", ""],
    ]
    for name, trained in fits.items():
        training, test = np.array([[sse(fit.runs[0]), sse(fit.tests[0])] for fit in trained]).T
        proved = sum(fit.stability.stable.verdict == "proved" for fit in trained)
        rows.append([name, _spread(training, 2), _spread(test, 2), f"{proved} of {len(trained)}"])
    print_table(["Experiment", "Train", "Test", "Proved stable"], rows)


def print_published_tests(fits):
    """The norms of Examples 7 and 8, and Example 14, which is LMI (34) on Example 7's network."""
    print("The published tests on the trained networks: median (least to most), and passes\n")
    rows = [
        ["Example 7, published", "4.0399", "6.4021", "4.7221", "no", "yes"],  # it swaps two names
        ["Example 8, published", "0.9822", "", "", "yes", ""],
    ]
    for name, trained in fits.items():
        results = [hs.published_tests(fit.system) for fit in trained]
        sums = (
            [sum(np.linalg.norm(matrix, norm) for matrix in result.reduced) for result in results]
            for norm in (2, 1, np.inf)
        )
        passed = (sum(bool(r.tests[test].passes) for r in results) for test in ("norm_2", "lmi_34"))
        rows.append(
            [name, *(_spread(s, 4) for s in sums), *(f"{n} of {len(results)}" for n in passed)]
        )
    print_table(["Experiment", "2-norms", "1-norms", "∞-norms", "(13) holds", "(34) holds"], rows)


def draw_convergence(fit, title):
    """Figures 1 and 2: the states from a random start, those of (10), and the learning curve."""
    random, system = np.random.default_rng(0), fit.system
    first, order = system.matrix("a1").shape
    constant = {"t": np.arange(SETTLING), "u": np.full(SETTLING, 0.5)}
    start = random.uniform(-1, 1, len(system.states))
    states = hs.simulate(system, constant, initial_state=start).states
    A, W = hs.published_tests(system).reduced
    z = [random.uniform(-1, 1, len(A))]
    for _ in range(SETTLING - 1):
        z.append(A @ z[-1] + W @ np.tanh(z[-1]))

    grid = panels(2, 3, height=2.7)
    for row, name, layers in (
        (grid[0], "States at u = 0.5", np.hsplit(states, [first * order])),
        (grid[1], "Reduced system (10)", np.hsplit(np.array(z), [first])),
    ):
        for number, (axes, layer) in enumerate(zip(row, layers, strict=False), start=1):
            axes.plot(layer, linewidth=1)
            axes.set(title=f"{name}, layer {number}", xlabel="sample")
    hs.plot(fit, grid[0, 2], kind="learning")
    hs.plot(fit.tests[0], grid[1, 2], kind="response")
    grid[0, 0].figure.suptitle(title)
    return grid[0, 0].figure


def _spread(values, digits):
    median, least, most = (f"{of(values):.{digits}f}" for of in (np.median, min, max))
    return f"{median} ({least} to {most})"


def main():
    fits = {
        name: [train(*experiment, seed) for seed in range(10)]
        for name, experiment in experiments().items()
    }
    print_errors(fits)
    print_published_tests({name: fits[name] for name in fits if name.startswith("Example")})
    for number, name in enumerate(["Example 7", "Example 8, bounded filters"], start=1):
        figure = draw_convergence(fits[name][0], f"Figure {number}: {name}, seed 0")
        save(figure, f"filters-figure-{number}")
    print_table_2()
    print_rates()
    print(f"{time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
