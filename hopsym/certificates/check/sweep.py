"""Stability for every value of a single input, one range of values at a time.

The other tests allow every neuron any slope from 0 to 1 at once, which one input seldom brings
about. For the inputs in a range, each trajectory ends up in a box, and an equilibrium lies in a
much smaller one. The chords of tanh between the two have a narrower sector of slopes, and the
Popov criterion for that sector proves that the equilibrium attracts everything.
"""

from itertools import pairwise

import numpy as np
from flint import arb, arb_mat

from hopsym.certificates.check import lmis
from hopsym.certificates.check.evidence import (
    MalformedError,
    is_negative,
    lyapunov_form,
    multiplier,
    numbers,
    sector_balls,
)
from hopsym.rigour.equilibria import verify_equilibrium
from hopsym.rigour.lure import LureField
from hopsym.rigour.sectors import PAD, chord_slopes, slope_range, tanh_range
from hopsym.rigour.verdicts import Evidence

SWEEP = "Popov by input range"


def certifies_sweep(lure: LureField, certificate: Evidence) -> bool:
    """Check each sector's inequality, and that the ranges, which fill the line, lie in them."""
    n, count = lure.A.shape[0], len(certificate["edges"])
    try:
        edges = numbers(certificate, "edges", count).tolist()
        rests = numbers(certificate, "equilibria", count - 1, n)
        if not can_sweep(lure) or not all(_passes(lure, s) for s in certificate["sectors"]):
            return False
    except MalformedError:
        return False
    bounds = ChordBounds(lure)
    needed = [bounds.within(*ends, x) for ends, x in zip(pairwise(edges), rests, strict=True)]
    needed += [bounds.beyond(edges[0], -1), bounds.beyond(edges[-1], 1)]
    return all(any(covers(s, sector) for s in certificate["sectors"]) for sector in needed)


class ChordBounds:
    """The least and greatest chord slope of each neuron, in the long run, as two rows."""

    def __init__(self, lure: LureField) -> None:
        self.lure = lure
        settling = (-lure.A.dense).inv(nonstop=True)
        self.by_neurons = settling * lure.B.dense
        self.by_input = lure.C.dense * settling * lure.F.dense + lure.G.dense
        self.constant = lure.C.dense * settling * lure.g.dense + lure.d.dense

    def within(self, low: float, high: float, x: np.ndarray) -> np.ndarray:
        """For inputs from `low` to `high`, where x is a guess at the equilibrium."""
        u = arb(low).union(arb(high))
        reach = self._arguments(u, rounds=8)
        box = verify_equilibrium(self.lure, x, [u])
        rests = self.lure.enclose_arguments(box, [u]) if box else reach  # where all equilibria lie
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


def can_sweep(lure: LureField) -> bool:
    return lure.F.shape[1] == 1 and lure.decays_by_itself


def covers(outer: Evidence, sector: np.ndarray) -> bool:
    return bool((outer["lower"] <= sector[0]).all() and (sector[1] <= outer["upper"]).all())


def _passes(lure: LureField, sector: Evidence) -> bool:
    n, m = lure.B.shape
    loop = sector_balls(lure, *(numbers(sector, k, m) for k in ("lower", "upper")))
    T, L = multiplier(sector, "T", m), multiplier(sector, "L", m, signed=True)
    return is_negative(lmis.popov(*loop, lyapunov_form(sector, n), T, L))
