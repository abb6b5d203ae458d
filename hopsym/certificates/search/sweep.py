"""The search for ranges of the input, and a certified sector for each."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from hopsym.certificates.check.sweep import SWEEP, ChordBounds, can_sweep, covers
from hopsym.certificates.search.budget import Budget
from hopsym.certificates.search.kyp import propose_in_sector
from hopsym.certificates.search.sampling import roots_at
from hopsym.rigour.lure import LureField
from hopsym.rigour.verdicts import Evidence

_LARGEST = 60  # states and neurons together
_MOST_RANGES = 600


def propose_sweep(lure: LureField, budget: Budget, u: np.ndarray) -> Iterator[Evidence]:
    """Halve ranges of the input, outwards from u, until a certified sector holds each."""
    if not can_sweep(lure) or sum(lure.B.shape) > _LARGEST:
        return
    bounds, sectors, centre = ChordBounds(lure), _Sectors(lure, budget), float(u[0])
    x = _rest(lure, np.zeros(lure.A.shape[0]), centre, budget)
    if not sectors.cover(bounds.within(centre, centre, x)):
        return
    ends = [next(_ends(bounds, sectors, centre, side), None) for side in (-1, 1)]
    if ends[0] is None or ends[1] is None:
        return

    pending = deque([(ends[0], ends[1], x)])
    settled: list[tuple[float, np.ndarray]] = []
    while pending:
        if len(pending) + len(settled) > _MOST_RANGES or not budget.allows():
            return
        low, high, x = pending.popleft()
        x = _rest(lure, x, middle := (low + high) / 2, budget)
        if sectors.cover(bounds.within(low, high, x)):
            settled.append((low, x))
        elif sectors.cover(bounds.within(middle, middle, x)):
            pending += [(low, middle, x), (middle, high, x)]
        else:
            return
    settled.sort(key=lambda piece: piece[0])
    edges, rests = np.array([*(low for low, _ in settled), ends[1]]), [x for _, x in settled]
    yield {"test": SWEEP, "edges": edges, "equilibria": np.array(rests), "sectors": sectors.found}


class _Sectors:
    """The sectors for which a solver has proposed a certificate so far."""

    def __init__(self, lure: LureField, budget: Budget) -> None:
        self.lure, self.budget = lure, budget
        self.found: list[Evidence] = []

    def cover(self, sector: np.ndarray) -> bool:
        """If need be add one, as much wider as it can be, so that it serves the next ranges."""
        if any(covers(found, sector) for found in reversed(self.found)):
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


def _ends(bounds: ChordBounds, sectors: _Sectors, centre: float, side: int) -> Iterator[float]:
    unit = 1 / (max(abs(float(push)) for push in bounds.by_input.entries()) or 1)
    edges = (centre + side * unit * 4.0**k for k in range(1, 9))
    return (edge for edge in edges if sectors.cover(bounds.beyond(edge, side)))


def _rest(lure: LureField, start: np.ndarray, u: float, budget: Budget) -> np.ndarray:
    roots = roots_at(lure, start, np.array([u]), 3, budget)
    return roots[0] if len(roots) else start
