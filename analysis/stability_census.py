"""Verdicts on random networks whose truth is known by construction.

    python -m analysis.stability_census [COUNT]

Each family has a margin: negative inside its boundary, positive outside. The truth never comes
from the tests under trial. Every record is also written as JSON, read back and rechecked.
"""

import json
import sys
import time
from collections import Counter
from dataclasses import replace

import numpy as np

import hopsym as hs
from analysis.stability_networks import KINDS, Loop, abscissa, random_loop
from analysis.timing import print_table
from hopsym.certificates.check.recheck import recheck

CLAIMS = ("locally_stable", "stable", "contracting")
MARGINS = (1e-1, 1e-3, 1e-5, 1e-7)
NOT_STABLE = {"stable": False, "contracting": False}


def symmetric(random, n, margin):
    """With B = I and W symmetric, everything turns on whether W's top eigenvalue is below 1."""
    basis = np.linalg.qr(random.normal(size=(n, n)))[0]
    W = basis * np.append(random.uniform(-3, 0.8, n - 1), 1 + margin) @ basis.T
    loop = Loop("hopfield", -np.eye(n), W, np.eye(n), random.normal(size=n))
    return loop, dict.fromkeys(CLAIMS, margin < 0)


def cooperative(random, n, margin):
    """With no negative coupling, the steepest slopes are the worst, and the origin has them."""
    loop = random_loop(random.choice(KINDS), n, random)
    decay = np.diag(loop.A.diagonal())
    coupling, B, C = np.abs(loop.A - decay), np.abs(loop.B), np.abs(loop.C)
    factor = (1 + margin) / abscissa(np.linalg.solve(-decay, coupling + B @ C))
    loop = replace(loop, A=decay + factor * coupling, B=factor * B, C=C)
    return loop, dict.fromkeys(CLAIMS, margin < 0)


def spiral(random, n, margin):
    """B - W is a skew matrix plus a symmetric one: definite, or with a planted unstable mode."""
    basis = np.linalg.qr(random.normal(size=(n, n)))[0]
    core = 3 * np.triu(random.normal(size=(n, n)), 1)
    core[0] *= margin < 0
    core += np.diag(np.append(-margin, random.uniform(0.1, 1, n - 1))) - core.T
    decay = np.diag(random.uniform(0.5, 2, n))
    loop = Loop(
        "hopfield", -decay, decay - basis @ core @ basis.T, np.eye(n), random.normal(size=n)
    )
    return loop, {"locally_stable": margin < 0} | ({"stable": True} if margin < 0 else NOT_STABLE)


def planted_certificate(random, n, margin):
    """A hidden layer built from P and T so as to satisfy the circle criterion, only just."""
    m = int(random.integers(2, 11))
    rates, T = 10 ** random.uniform(-2, 2, n), 10 ** random.uniform(-1, 1, m)
    root = np.sqrt(rates)[:, None] * (np.eye(n) + random.normal(size=(n, n)) / (2 * n))
    P = root @ root.T / np.add.outer(rates, rates)
    K, C = random.normal(size=(n, m)), random.normal(size=(m, n)) * np.sqrt(rates / T[:, None])
    K *= (1 - abs(margin)) / np.linalg.norm(K, 2)
    B = np.linalg.solve(P, root @ K * np.sqrt(2 * T) - C.T * T)
    loop = Loop("hidden-layer", -np.diag(rates), B, C, random.normal(size=n), random.normal(size=m))
    return loop, dict.fromkeys(CLAIMS, True)


def hidden_by_bias(random, n, margin):
    """A cooperative hidden layer whose neurons are all steepest only at the input 1."""
    loop = random_loop("hidden-layer", n, random)
    B, C, state = np.abs(loop.B), np.abs(loop.C), random.normal(size=n)
    B *= (1 + margin) / abscissa(np.linalg.solve(-loop.A, B @ C))
    loop = replace(loop, B=B, C=C, d=-C @ state, F=-loop.A @ state)
    return loop, dict.fromkeys(CLAIMS, True) if margin < 0 else NOT_STABLE


def hidden_by_saturation(random, n, margin):
    """The first neuron excites itself, which shows only once the input saturates the others."""
    W = random.normal(size=(n, n)) / (2 * n)
    W[0, 0], W[0, 1], W[1, 0], W[1, 1] = 1 + abs(margin), -2, 2, -1
    state = np.append(0, random.choice([-30, 30], n - 1))
    return Loop("hopfield", -np.eye(n), W, np.eye(n), state - W @ np.tanh(state)), NOT_STABLE


FAMILIES = (
    symmetric,
    cooperative,
    spiral,
    planted_certificate,
    hidden_by_bias,
    hidden_by_saturation,
)


def rescaled(loop, random, family):
    """Scale time, the input and the states by up to 1e±3, and flip signs. The truth stays."""
    n, speed, drive = len(loop.A), *10 ** random.uniform(-3, 3, 2)
    s = 10 ** random.uniform(-3, 3, n) * random.choice([-1, 1], n)
    if family is hidden_by_saturation:  # where the scale of a state decides what saturates
        s = np.sign(s)
    A, B, F = s[:, None] * loop.A / s, s[:, None] * loop.B, s * loop.F * drive
    B, C = (B, loop.C / s) if loop.kind == "hidden-layer" else (B / s, loop.C)
    return replace(loop, A=A * speed, B=B * speed, C=C, F=F * speed)


def census(count, seed=0):
    """Yield each network's family, its margin, and the outcome for each claim of known truth."""
    for index in range(count):
        random, family = np.random.default_rng([seed, index]), FAMILIES[index % len(FAMILIES)]
        size = random.choice(MARGINS)
        margin = size * random.uniform(0.3, 1) * random.choice([-1, 1])
        loop, truth = family(random, int(random.integers(2, 9)), margin)
        system = (rescaled(loop, random, family) if random.random() < 0.5 else loop).system()
        record = json.loads(json.dumps(hs.stability(system).to_dict()))
        outcomes = Counter(_outcome(record[claim], true) for claim, true in truth.items())
        outcomes["failed recheck"] += not recheck(system, record)
        yield family.__name__.replace("_", " "), size, outcomes


def _outcome(verdict, true):
    return (
        verdict if verdict == "unknown" else "right" if true == (verdict == "proved") else "false"
    )


def main(count):
    started, columns = time.process_time(), ("networks", "right", "unknown", "false")
    by_family, by_margin, total = {}, {}, Counter()
    for family, margin, outcomes in census(count):
        for tally in (
            by_family.setdefault(family, Counter()),
            by_margin.setdefault(margin, Counter()),
        ):
            tally.update(outcomes, networks=1)
        total.update(outcomes, networks=1)
    rows = [*by_family.items(), *((f"margin below {m:g}", by_margin[m]) for m in sorted(by_margin))]
    print_table(
        ["Networks", "Count", "Verdicts right", "Unknown", "False"],
        [(name, *(tally[column] for column in columns)) for name, tally in [*rows, ("all", total)]],
    )
    seconds = time.process_time() - started
    print(f"{total['failed recheck']} records failed their recheck. {seconds:.0f} s in all.")
    return bool(total["false"] or total["failed recheck"])


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 5000))
