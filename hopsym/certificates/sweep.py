"""Stability for every value of a single input, one range of values at a time.

The other tests allow every neuron any slope from 0 to 1 at once, which one input seldom brings
about. For the inputs in a range, each trajectory ends up in a box, and an equilibrium lies in a
much smaller one. The chords of tanh between the two have a narrower sector of slopes, and the
Popov criterion for that sector proves that the equilibrium attracts everything.
"""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from flint import arb, arb_mat

from hopsym.certificates import checks, lmis
from hopsym.certificates.budget import Budget
from hopsym.certificates.findings import Evidence
from hopsym.certificates.frequencies import propose_in_sector
from hopsym.certificates.sampling import roots_at
from hopsym.rigour.equilibria import verify_equilibrium
from hopsym.rigour.lure import Lure
from hopsym.rigour.sectors import PAD, chord_slopes, slope_range, tanh_range

SWEEP = "Popov by input range"

_LARGEST = 60  # states and neurons together
_MOST_RANGES = 600


def propose_sweep(lure: Lure, u: np.ndarray, budget: Budget) -> Evidence | None:
    """Halve ranges of the input, outwards from u, until a certified sector holds each."""
    if not _applies(lure) or sum(lure.B.shape) > _LARGEST:
        return None
    bounds, sectors, centre = _Bounds(lure), _Sectors(lure, budget), float(u[0])
    x = _rest(lure, np.zeros(lure.A.shape[0]), centre, budget)
    if not sectors.cover(bounds.within(centre, centre, x)):
        return None
    ends = [next(_ends(bounds, sectors, centre, side), None) for side in (-1, 1)]
    if ends[0] is None or ends[1] is None:
        return None

    pending = deque([(ends[0], ends[1], x)])
    settled: list[tuple[float, np.ndarray]] = []
    while pending:
        if len(pending) + len(settled) > _MOST_RANGES or not budget.allows():
            return None
        low, high, x = pending.popleft()
        x = _rest(lure, x, middle := (low + high) / 2, budget)
        if sectors.cover(bounds.within(low, high, x)):
            settled.append((low, x))
        elif sectors.cover(bounds.within(middle, middle, x)):
            pending += [(low, middle, x), (middle, high, x)]
        else:
            return None
    settled.sort(key=lambda piece: piece[0])
    edges, rests = np.array([*(low for low, _ in settled), ends[1]]), [x for _, x in settled]
    return {"test": SWEEP, "edges": edges, "equilibria": np.array(rests), "sectors": sectors.found}


def certifies_sweep(lure: Lure, certificate: Evidence) -> bool:
    """Check each sector's inequality, and that the ranges, which fill the line, lie in them."""
    n, count = lure.A.shape[0], len(certificate["edges"])
    try:
        edges = checks.numbers(certificate, "edges", count).tolist()
        rests = checks.numbers(certificate, "equilibria", count - 1, n)
        if not _applies(lure) or not all(_passes(lure, s) for s in certificate["sectors"]):
            return False
    except checks.MalformedError:
        return False
    bounds = _Bounds(lure)
    needed = [bounds.within(*ends, x) for ends, x in zip(pairwise(edges), rests, strict=True)]
    needed += [bounds.beyond(edges[0], -1), bounds.beyond(edges[-1], 1)]
    return all(any(_holds(s, sector) for s in certificate["sectors"]) for sector in needed)


class _Bounds:
    """The least and greatest chord slope of each neuron, in the long run, as two rows."""

    def __init__(self, lure: Lure) -> None:
        self.lure = lure
        settling = (-lure.A.dense).inv(nonstop=True)
        self.by_neurons = settling * lure.B.dense
        self.by_input = lure.C.dense * settling * lure.F.dense
        self.constant = lure.C.dense * settling * lure.g.dense + lure.d.dense

    def within(self, low: float, high: float, x: np.ndarray) -> np.ndarray:
        """For inputs from `low` to `high`, where x is a guess at the equilibrium."""
        u = arb(low).union(arb(high))
        reach = self._arguments(u, rounds=8)
        box = verify_equilibrium(self.lure, x, [u])
        rests = self.lure.enclose_arguments(box) if box else reach  # where all equilibria lie
        return np.array(list(map(chord_slopes, rests, reach))).T

    def beyond(self, edge: float, side: int) -> np.ndarray:
        """For all inputs on one side of `edge`. A neuron that they push outwards stays flat."""
        reach = [y + arb(0, PAD) for y in self._arguments(arb(edge), rounds=1)]
        pairs = zip(reach, self.by_input.entries(), strict=True)
        slopes = [slope_range(y) if y * push * side > 0 else arb(1) for y, push in pairs]
        upper = np.nextafter([float(slope.upper()) for slope in slopes], 2)
        return np.array([np.zeros(len(slopes)), np.minimum(upper, 1)])

    def _arguments(self, u: arb, rounds: int) -> list[arb]:
        """Each state lags its drive, so bounds on the neurons' outputs give bounds on it."""
        outputs, arguments = [arb(0, 1)] * self.lure.B.shape[1], []
        for _ in range(rounds):
            lagging = self.by_neurons * arb_mat(len(outputs), 1, outputs)
            arguments = (self.lure.C.dense * lagging + self.by_input * u + self.constant).entries()
            outputs = list(map(tanh_range, arguments))
        return arguments


class _Sectors:
    """The sectors for which a solver has proposed a certificate so far."""

    def __init__(self, lure: Lure, budget: Budget) -> None:
        self.lure, self.budget = lure, budget
        self.found: list[Evidence] = []

    def cover(self, sector: np.ndarray) -> bool:
        """If need be add one, as much wider as it can be, so that it serves the next ranges."""
        if any(_holds(found, sector) for found in reversed(self.found)):
            return True
        widest = None
        for widening in (1e-3, 0.1, 0.35):
            lower, upper = sector + widening * (np.array([[0], [1]]) - sector)
            numbers = propose_in_sector(*self.lure.loop, lower, upper, True, self.budget)
            if numbers is None:
                break
            widest = {"lower": lower, "upper": upper, **numbers}
        self.found += [widest] if widest else []
        return widest is not None


def _applies(lure: Lure) -> bool:
    return lure.F.shape[1] == 1 and lure.decays_by_itself


def _ends(bounds: _Bounds, sectors: _Sectors, centre: float, side: int) -> Iterator[float]:
    unit = 1 / (max(abs(float(push)) for push in bounds.by_input.entries()) or 1)
    edges = (centre + side * unit * 4.0**k for k in range(1, 9))
    return (edge for edge in edges if sectors.cover(bounds.beyond(edge, side)))


def _rest(lure: Lure, start: np.ndarray, u: float, budget: Budget) -> np.ndarray:
    roots = roots_at(lure, start, np.array([u]), 3, budget)
    return roots[0] if len(roots) else start


def _holds(outer: Evidence, sector: np.ndarray) -> bool:
    return bool((outer["lower"] <= sector[0]).all() and (sector[1] <= outer["upper"]).all())


def _passes(lure: Lure, sector: Evidence) -> bool:
    n, m = lure.B.shape
    loop = checks.sector_balls(lure, *(checks.numbers(sector, k, m) for k in ("lower", "upper")))
    T, L = checks.multiplier(sector, "T", m), checks.multiplier(sector, "L", m, signed=True)
    return checks.is_negative(lmis.popov(*loop, checks.form(sector, n), T, L))
