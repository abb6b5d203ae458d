"""The paper on Hopfield structures: its counts, tables, portraits and claim about noise.

python -m analysis.paper_hopfield
"""

import time

import numpy as np
from scipy.integrate import solve_ivp

import hopsym as hs
from analysis.paper_pictures import panels, save
from analysis.plants import manipulator_log
from analysis.timing import print_table

SIGNALS = {"inputs": ["torque"], "outputs": ["angle"], "measured": ["angle", "speed"]}
PLANT = hs.equations(
    {"angle": "speed", "speed": "-9.8*sin(angle) - 3*speed + 0.5*torque"}, inputs=["torque"]
)
NETWORKS = {
    "T1, simple": hs.hopfield(5, **SIGNALS),
    "T2, hidden layer": hs.hidden_layer(2, 3, **SIGNALS),
    "T3, interconnected": hs.interconnected([2, 2], **SIGNALS),
}
TRAINERS = {
    "GA, free run": {"method": "ga"},
    "GA, one step": {"method": "ga", "horizon": "one-step"},
    "Default": {},
}
# For each of the paper's seeds, its training and test NMSE in T1, in T2 and in T3.
PUBLISHED = {
    4534: [(2.435e-4, 1.625e-3), (7.016e-5, 4.062e-4), (1.67e-5, 1.22e-4)],
    456: [(1.591e-4, 3.465e-3), (3.179e-5, 6.462e-2), (1.47e-5, 1.02e-4)],
    1514: [(3.994e-4, 2.058e-3), (2.680e-5, 9.659e-4), (2.03e-5, 1.40e-4)],
    1534: [(4.231e-5, 6.959e-3), (4.770e-5, 6.611e-4), (3.86e-5, 2.90e-4)],
    4210: [(9.162e-4, 9.884e-3), (7.588e-5, 1.910e-3), (1.47e-5, 1.08e-4)],
    53: [(1.059e-3, 7.134e-3), (5.707e-4, 3.750e-3), (2.81e-5, 2.30e-4)],
    2731: [(1.877e-4, 7.421e-4), (3.718e-5, 6.734e-3), (2.54e-5, 1.94e-4)],
    1102: [(1.054e-4, 3.125e-3), (6.692e-4, 8.315e-3), (2.22e-5, 1.59e-4)],
    273: [(2.633e-3, 1.165e-2), (4.215e-5, 1.256e-2), (3.99e-5, 2.46e-4)],
    666: [(1.681e-3, 9.343e-3), (5.007e-5, 6.255e-3), (3.46e-5, 1.98e-4)],
}
NOISE_LEVELS = (0, 0.01, 0.03, 0.1, 0.3)
SENSOR_NOISE = 0.05  # of each state's deviation


def draw_counts():
    """Figures 3 and 4. The points are the sizes at which equal sub-networks exist."""
    left, right = panels(1, 2)[0]
    for axes, varied, sizes in (
        (left, 0, [(N, 2) for N in range(4, 37, 2)]),
        (right, 1, [(36, n) for n in (1, 2, 3, 4, 6, 9, 12, 18)]),
    ):
        counts = np.array([list(hs.parameter_counts(*size)) for size in sizes], dtype=int)
        axes.plot([size[varied] for size in sizes], counts, marker=".")
    left.set(title="Figure 3: a plant of 2 states", xlabel="neurons, N", ylabel="weights")
    right.set(title="Figure 4: 36 neurons", xlabel="states of the plant, n", xticks=range(0, 19, 3))
    left.legend(["simple", "hidden layer", "interconnected"])
    return left.figure


def train(network, log, test, seeds, **options):
    return [
        hs.fit(network, log, test=test, seed=seed, jobs=1, progress=False, **options)
        for seed in seeds
    ]


def one_step_nmse(runs):
    """Score free runs on one log again, with the measured states reset at every sample.

    The extra neurons run on, as they do in training. The models share an architecture, so they
    are integrated side by side.
    """
    first, measured = runs[0], SIGNALS["measured"]
    functions, truth = hs.to_numpy(first.system), first.log.select(measured)
    weights = np.array([hs.to_numpy(run.system).values for run in runs])
    x = np.array([run.states[0] for run in runs])

    def read(states):
        return functions.measured(states, [0], weights)

    def rates(_, flat, torque):
        return functions.dynamics(flat.reshape(x.shape), [torque], weights).ravel()

    # A signal is an offset plus a multiple of one state.
    slopes = np.stack([read(unit) - read(0 * unit) for unit in np.eye(x.shape[1])], axis=-1)
    to_states, errors = np.linalg.pinv(slopes), []
    for y, torque in zip(truth, first.log["torque"], strict=True):
        errors.append(y - read(x))
        x = x + np.einsum("mij,mj->mi", to_states, errors[-1])
        step = (0, first.time[1] - first.time[0])
        solved = solve_ivp(rates, step, x.ravel(), "DOP853", args=[torque], rtol=1e-9, atol=1e-11)
        x = solved.y[:, -1].reshape(x.shape)
    scored = slice(first.warmup, None)
    return np.mean((np.array(errors)[scored] / np.ptp(truth[scored], axis=0)) ** 2, axis=(0, 2))


def errors_of(fits):
    """Return the NMSE in training, then in test at each horizon, then on the wider log."""
    return np.array(
        [
            [fit.trained_nmse for fit in fits],
            one_step_nmse([fit.tests[0] for fit in fits]),
            [fit.tests[0].nmse for fit in fits],
            [fit.tests[1].nmse for fit in fits],
        ]
    )


def print_tables(fits, seeds):
    """T1 to T3 with each trainer tested at its own horizon, and then their summary."""
    summary = []
    for table, (name, by_trainer) in enumerate(fits.items()):
        published = np.array([PUBLISHED[seed][table] for seed in seeds]).T
        columns = list(published)
        summary.append([name, "Published", *_cells(published.mean(axis=1)), "", "", ""])
        for trainer, trained in by_trainer.items():
            training, one_step, free_run, wider = errors_of(trained)
            test = one_step if trained[0].options.horizon == "one-step" else free_run
            columns += [training, test]
            means = np.mean([training, test, one_step, free_run, wider], axis=1)
            summary.append(["", trainer, *_cells(means)])
        print(f"{name}: NMSE\n")
        rows = [*zip(seeds, np.transpose(columns), strict=True), ("mean", np.mean(columns, axis=1))]
        print_table(
            [
                "Seed",
                *(f"{by}: {on}" for by in ["Published", *by_trainer] for on in ("train", "test")),
            ],
            [[label, *_cells(errors)] for label, errors in rows],
        )
    print("Mean NMSE\n")
    print_table(
        [
            "Network",
            "Trainer",
            "Train",
            "Test",
            "Test, one step",
            "Test, free run",
            "Twice the torque",
        ],
        summary,
    )


def draw_portraits(fits, trainer):
    """Figures 6 to 8, of each set's best network in training. The top row is a detail."""
    grid = panels(2, len(fits), height=3.8)
    for (name, by_trainer), (inside, outside) in zip(fits.items(), grid.T, strict=True):
        best = min(by_trainer[trainer], key=lambda fit: fit.trained_nmse)
        for axes in (inside, outside):
            hs.plot(best, axes, plant=PLANT)
        angle, speed = (best.logs[0][signal] for signal in SIGNALS["measured"])
        inside.set(xlim=(angle.min(), angle.max()), ylim=(speed.min(), speed.max()))
        inside.get_legend().remove()
        inside.set_title(name)
    grid[0, 0].figure.suptitle(f"{trainer}: inside the training region, and beyond it")
    return grid[0, 0].figure


def noise_errors(log, test, seeds, **options):
    """Train the interconnected network, and return three test errors for each seed.

    They are: as it is; with each state started one deviation off, at random; and after training
    on noisy measurements instead. All are scored against the plant's true response.
    """
    network, random = NETWORKS["T3, interconnected"], np.random.default_rng(0)
    noisy = log | {
        name: log[name] + SENSOR_NOISE * log[name].std() * random.normal(size=len(log[name]))
        for name in SIGNALS["measured"]
    }
    clean, from_noisy = (
        [fit.tests[0] for fit in train(network, data, test, seeds, **options)]
        for data in (log, noisy)
    )
    disturbed = []
    for run in clean:
        kick = run.states.std(axis=0) * random.choice([-1, 1], run.states.shape[1])
        disturbed.append(hs.simulate(run.system, test, initial_state=run.states[0] + kick))
    return np.array([[run.nmse for run in runs] for runs in (clean, disturbed, from_noisy)])


def print_noise(log, test, seeds, levels=NOISE_LEVELS, **options):
    print("The interconnected network: free-run test NMSE, median / worst\n")
    ways = {f"Apart, noise {noise}": {"separately": True, "noise": noise} for noise in levels}
    rows = []
    for name, way in (ways | {"Together": {}}).items():
        errors = noise_errors(log, test, seeds, **way, **options)
        rows.append([name, *(" / ".join(_cells([np.median(e), e.max()])) for e in errors)])
    print_table(["Sub-networks", "Clean", "Disturbed start", "Noisy training log"], rows)


def _cells(errors):
    return [f"{error:.1e}".replace("e-0", "e-") for error in errors]


def main():
    save(draw_counts(), "hopfield-counts")
    log, tests = manipulator_log(1), [manipulator_log(2), manipulator_log(3, torque=20)]
    seeds = list(PUBLISHED)
    fits = {
        name: {by: train(network, log, tests, seeds, **options) for by, options in TRAINERS.items()}
        for name, network in NETWORKS.items()
    }
    print_tables(fits, seeds)
    save(draw_portraits(fits, "GA, free run"), "hopfield-portraits-ga")
    save(draw_portraits(fits, "Default"), "hopfield-portraits-default")
    print_noise(log, tests[0], seeds)
    print(f"{time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
