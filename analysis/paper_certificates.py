"""The second paper's stability tests on random networks: what they cost, and how often they err."""

from collections import Counter

import cvxpy as cp
import numpy as np
from scipy.linalg import block_diag, null_space

import hopsym as hs
from analysis.timing import cpu_seconds, print_table

# Table 2: seconds and iterations for LMI (34), then for LMI (40).
PUBLISHED = {
    (7, 4): ("0.0845, 4", "0.0172, 1"),
    (15, 7): ("0.545, 3", "0.189, 1"),
    (25, 10): ("6.5, 4", "1.7, 1"),
}
# The norm test can pass only if nu < 1, and the poles and the weights between layers are small.
FAMILIES = {"ν = 1": {}, "ν = 0.5, small": {"nu": 0.5, "radius": 0.3, "link": 0.03}}
COLUMNS = {
    "(13), any norm": ["norm_1", "norm_2", "norm_inf"],
    "Theorem 9": ["theorem_9"],
    "LMI (34)": ["lmi_34"],
    "LMI (40), ker 𝒲": ["lmi_40_ker_W"],
    "LMI (40), ker 𝒲ᵀ": ["lmi_40_ker_WT"],
}


def planted_network(layers, random, unstable_layer=None, nu=1, radius=0.95, link=1):
    """Place each filter's poles within `radius`, except for one filter in `unstable_layer`."""
    matrices = {
        "b1": random.normal(size=(layers[0], 2)),
        "slope1": random.normal(size=(layers[0], 1)),
        "w2": link * random.normal(size=layers[::-1]),
    }
    for layer, size in enumerate(layers, start=1):
        radii = random.uniform(0, radius, size)
        if layer == unstable_layer:
            radii[0] = random.uniform(1.01, 1.5)
        pair = radii * np.exp(1j * random.uniform(0, np.pi, size))
        real = radii * random.choice([-1, 1], size), radii * random.uniform(-1, 1, size)
        p, q = np.where(random.random(size) < 0.5, (pair, pair.conj()), real)
        matrices[f"a{layer}"] = np.column_stack([-(p + q), p * q / nu]).real
    return hs.locally_recurrent(list(layers), nu=nu, matrices=matrices)


def passes(layers, count, unstable_layer, **family):
    """Count the networks that each test calls stable."""
    random, passed = np.random.default_rng(unstable_layer or 0), Counter()
    for _ in range(count):
        result = hs.published_tests(planted_network(layers, random, unstable_layer, **family))
        for column, names in COLUMNS.items():
            passed[column] += any(result.tests[name].passes for name in names)
        passed["Exact"] += result.exact.verdict == "proved"
    return passed


def print_rates(layers=(7, 4), count=40):
    print(f"Wrong answers, in percent of {count} networks\n")
    rows = []
    for name, family in FAMILIES.items():
        for layer in (None, 1, 2):
            passed = passes(layers, count, layer, **family)
            wrong = [n if layer else count - n for n in passed.values()]
            fault = f"False: layer {layer} is unstable" if layer else "Missed: it is stable"
            rows.append([name, fault, *(f"{100 * n / count:.0f}" for n in wrong)])
    print_table(["Networks", "Certificate", *COLUMNS, "Exact"], rows)


def reduced_matrices(system):
    """Form (11) as printed, for nu = 1. `published_tests` would go on to solve all three LMIs."""
    a1, b1, slope, a2, w2 = (
        np.array(system.matrix(name, valued=True), dtype=float)
        for name in ("a1", "b1", "slope1", "a2", "w2")
    )
    A1, A2 = (block_diag(*([-row, [1, 0]] for row in a)) for a in (a1, a2))
    Psi = slope * block_diag(*b1)
    A = block_diag(Psi @ A1 @ np.linalg.pinv(Psi), A2)
    W = np.zeros_like(A)
    W[len(a1) :: 2, : len(a1)] = w2
    return A, W


def solve_lmi(M, basis):
    """Return the iterations that Clarabel takes to find Q. A margin of 1 loses nothing."""
    Q, N = cp.Variable(M.shape, symmetric=True), block_diag(basis, np.eye(len(M)))
    block = N.T @ cp.bmat([[Q, -M @ Q], [-Q @ M.T, Q]]) @ N
    problem = cp.Problem(cp.Minimize(0), [block >> np.eye(N.shape[1])])
    problem.solve(solver=cp.CLARABEL)
    assert np.linalg.eigvalsh(block.value)[0] > 0
    return problem.solver_stats.num_iters


def timed_lmis(layers):
    """Time (34), (40) and the exact test on a stable network that (34) accepts."""
    random = np.random.default_rng(0)
    while True:
        system = planted_network(layers, random)
        A, W = reduced_matrices(system)
        if abs(np.linalg.eigvals(A + W)).max() < 1:
            break
    lmis = (lambda: solve_lmi(A + W, np.eye(len(A))), lambda: solve_lmi(A, null_space(W)))
    seconds, verdicts = cpu_seconds(
        lambda: {hs.stability(system).stable.verdict for _ in range(50)}
    )
    assert verdicts == {"proved"}
    return [*("{:.2g}, {}".format(*cpu_seconds(lmi)) for lmi in lmis), f"{seconds / 50:.1g}"]


def print_table_2(sizes=tuple(PUBLISHED)):
    print("Table 2: seconds, iterations\n")
    print_table(
        ["Layers", "Published (34)", "Published (40)", "LMI (34)", "LMI (40)", "`hs.stability`"],
        [["{}-{}".format(*layers), *PUBLISHED[layers], *timed_lmis(layers)] for layers in sizes],
    )
