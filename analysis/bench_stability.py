"""How far the stability tests reach, how often they give no verdict, and how fast they are.

python -m analysis.bench_stability [reach] [unknown] [speed] [slowest] [size]
"""

import sys
from collections import Counter
from itertools import product

import numpy as np

import hopsym as hs
from analysis.stability_networks import KINDS, Loop, abscissa, random_loop
from analysis.timing import cpu_seconds, print_table
from hopsym.certificates.check import lmis
from hopsym.certificates.check.global_tests import certifies
from hopsym.certificates.search.budget import Budget
from hopsym.certificates.search.scaling import Balanced
from hopsym.certificates.search.sdp import propose_with_most_margin
from hopsym.certificates.stability import prove
from hopsym.rigour.lure import LureField


def largest_scale(holds, high, steps=10):
    """Bisect between 0 and `high`, and return the last scale at which `holds`."""
    low = 0.0
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def first_unstable_scale(loop, slopes):
    """Return the first scale of B at which A + B S C is unstable for some row of `slopes`."""
    terms = (loop.B * slopes[:, None, :]) @ loop.C

    def is_stable(scale):
        return abscissa(loop.A + scale * terms).max() < 0

    high = next((s for s in 0.02 * 1.5 ** np.arange(30) if not is_stable(s)), np.inf)
    return largest_scale(is_stable, high, 14) if np.isfinite(high) else high


def vertex_bound(loop, random):
    """No test that holds for all slopes reaches beyond this.

    Above 10 neurons the vertices are searched greedily. Missing the worst understates the reach.
    """
    m = len(loop.C)
    if m <= 10:
        return first_unstable_scale(loop, np.array(list(product((0.0, 1.0), repeat=m))))
    bound = first_unstable_scale(loop, np.vstack([np.ones(m), random.random((40, m)) < 0.6]))
    for slopes in (np.ones(m), *(random.random((12, m)) < 0.6)):
        for _ in range(m):
            neighbours = np.vstack([slopes, np.abs(slopes - np.eye(m))])
            best = abscissa(loop.A + bound * (loop.B * neighbours[:, None, :]) @ loop.C).argmax()
            slopes = neighbours[best]
            if not best:
                break
        bound = min(bound, first_unstable_scale(loop, slopes[None]))
    return bound


def reach_of(loop, claim, bound):
    def is_proved(fraction):
        return prove(loop.times(fraction * bound).system(), claim).verdict == "proved"

    return largest_scale(is_proved, 1.0)


def cvxpy_proves(loop, popov):
    """Try the circle or Popov criterion with the general solver alone."""
    lure, test = LureField.of(loop.system()), {"test": "Popov" if popov else "circle"}
    proposals = propose_with_most_margin(Balanced.of(*lure.loop), popov, Budget())
    return any(certifies(lure, test | proposal) for proposal in proposals)


def reach():
    """The last column counts the networks that cvxpy proves contracting 0.003 beyond our reach."""
    rows = []
    for kind, (n, count) in product(KINDS, [(5, 30), (10, 15), (20, 10)]):
        random, reaches, beaten = np.random.default_rng(n), [], 0
        while len(reaches) < count:
            loop = random_loop(kind, n, random)
            if np.isfinite(bound := vertex_bound(loop, random)):
                reaches.append([reach_of(loop, c, bound) for c in ("contracting", "stable")])
                beaten += cvxpy_proves(loop.times((reaches[-1][0] + 0.003) * bound), popov=False)
        rows.append((kind, n, count, *np.mean(reaches, axis=0), np.min(reaches, axis=0)[1], beaten))
    header = ["Kind", "Neurons", "Count", "Contracting", "Stable", "Stable, worst", "Beaten"]
    print_table(header, rows)


def unknown():
    rows, total, scales = [], Counter(), (0.5, 1, 1.5, 2.5)
    for n in (5, 10):
        random, cells = np.random.default_rng(n), []
        for scale in scales:
            systems = (random_loop("hopfield", n, random).times(scale).system() for _ in range(50))
            tally = Counter(hs.stability(system).stable.verdict for system in systems)
            cells.append(" / ".join(str(tally[v]) for v in ("proved", "refuted", "unknown")))
            total += tally
        rows.append((n, *cells))
    print_table(["Neurons", *(f"Scale {scale}" for scale in scales)], rows)
    print(f"Proved / refuted / unknown. In all, {total['unknown'] / total.total():.1%} unknown.\n")


def by_cvxpy(loop, solver):
    """Pose the circle inequality with unit margins, which is cvxpy's quickest form."""
    import cvxpy as cp

    n = len(loop.A)
    P, T = cp.Variable((n, n), symmetric=True), cp.Variable(n, nonneg=True)
    inequality = lmis.circle(loop.A, loop.B, loop.C, P, cp.diag(T))
    cp.Problem(cp.Minimize(0), [inequality << -np.eye(2 * n), P >> np.eye(n)]).solve(solver=solver)
    return {"test": "circle", "P": P.value, "T": T.value}


def speed():
    """Networks at 0.95 of the largest scale that is proved contracting, with the check included."""
    by_cvxpy(Loop("hopfield", -np.eye(2), np.eye(2) / 2, np.eye(2), np.ones(2)), "SCS")
    rows = []
    for kind, n in [*(("hopfield", n) for n in (5, 20, 50)), *((kind, 100) for kind in KINDS[:2])]:
        loop = random_loop(kind, n, np.random.default_rng(n))
        bound = first_unstable_scale(loop, np.ones((1, n)))
        loop = loop.times(0.95 * bound * reach_of(loop, "contracting", bound))
        system = loop.system()
        ours, finding = cpu_seconds(lambda system=system: prove(system, "contracting"), repeats=3)
        assert finding.certificate["test"] == "circle"
        solvers = ("SCS", "CLARABEL") if n <= 20 else ("SCS",)  # Clarabel takes 36 s at 50
        runs = [cpu_seconds(lambda loop=loop, s=s: by_cvxpy(loop, s)) for s in solvers]
        theirs, proposal = min(runs, key=lambda run: run[0])
        valid = certifies(LureField.of(system), proposal)
        rows.append((kind, n, ours, theirs, theirs / ours, "yes" if valid else "no"))
    header = ["Kind", "Neurons", "Proof and check, s", "cvxpy, s", "Ratio", "cvxpy's answer valid"]
    print_table(header, rows)


def slowest():
    """All three claims, about the edge of stability, where every test and search has to run."""
    rows = []
    for n in (5, 10, 20, 30, 100):
        random, times = np.random.default_rng(n), []
        for kind in KINDS * 10:
            loop = random_loop(kind, n, random)
            edge = first_unstable_scale(loop, np.vstack([np.ones(n), random.random((3, n)) < 0.6]))
            system = loop.times(min(edge, 50) * random.uniform(0.8, 1.3)).system()
            times.append(cpu_seconds(lambda system=system: hs.stability(system))[0])
        rows.append((n, np.median(times), max(times)))
    print_table(["Neurons", "Median, s", "Slowest of 30, s"], rows)


def size():
    """All three claims, with the default budget."""
    rows = []
    for kind, n, scale in [("hopfield", 500, 0.65), ("hopfield", 500, 1.5), (KINDS[1], 500, 0.2)]:
        system = random_loop(kind, n, np.random.default_rng(n)).times(scale).system()
        seconds, result = cpu_seconds(lambda system=system: hs.stability(system))
        rows.append((kind, n, scale, str(result.stable), result.contracting.verdict, seconds))
    print_table(["Kind", "Neurons", "Scale", "Stable", "Contracting", "Seconds"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reach, unknown, speed, slowest, size)}
    for name in sys.argv[1:] or parts:
        parts[name]()
