"""Whether the gain stays away from 0 where a model is used. Fits and controllers both ask here."""

from dataclasses import dataclass

import numpy as np
import sympy as sp
from flint import arb

from hopsym.errors import listing
from hopsym.model.records import Span
from hopsym.model.system import System
from hopsym.numeric.functions import NumpyFunctions
from hopsym.operating_point.point import Values
from hopsym.rigour.verdicts import PROVED, UNKNOWN, Finding
from hopsym.structure.order.relative_order import RelativeOrder
from hopsym.symbolic.walk import symbols_in

VANISHED = 1e-6  # of the gain at the point
_SAMPLES, _ROUNDS = 1024, 8
_CLAIM = "nonzero gain"


@dataclass(frozen=True)
class VanishingGain:
    share: float
    """The determinant of the gains there, over that at the point."""
    place: dict[sp.Symbol, float]

    def __str__(self) -> str:
        falls = f"falls to {self.share:.1g} of its value at the point"
        where = listing(f"{variable} = {value:.4g}" for variable, value in self.place.items())
        return f"it {'changes sign' if self.share < 0 else falls}, near {where}"


def vanishing_gain(order: RelativeOrder) -> VanishingGain | None:
    """Search the ranges that the states and inputs had in training, in floating point."""
    system, gains = order.system, order.decoupling
    if gains is None or not (spans := _spans_read(system, gains)):
        return None
    share, place = _weakest(system, gains, order.point.values, spans)
    return None if share > VANISHED else VanishingGain(share, {v: place[v] for v in spans})


def nonzero_gain(order: RelativeOrder) -> Finding:
    """Prove that the gains are regular in those ranges or, without data, everywhere."""
    system, gains = order.system, order.decoupling
    if gains is None:
        return Finding(UNKNOWN, _CLAIM, "it is too long to search")
    if not system.training:
        if order.singular == ():
            return Finding(PROVED, _CLAIM, "everywhere")
        return Finding(UNKNOWN, _CLAIM, "the law fails where it is 0; no data say where to look")
    spans = _spans_read(system, gains)
    box = dict(order.point.box) | {v: arb(span.min).union(span.max) for v, span in spans.items()}
    is_covered = set(symbols_in(system.valued(gains))) <= set(spans)
    is_proved = is_covered and (order.singular == () or order.evidence.is_regular_on(box))
    return Finding(PROVED if is_proved else UNKNOWN, _CLAIM, "in the range of the data")


def _spans_read(system: System, gains: sp.ImmutableMatrix) -> dict[sp.Symbol, Span]:
    read = set(symbols_in(gains))
    return {variable: span for variable, span in system.spans.items() if variable in read}


def _weakest(
    system: System, gains: sp.ImmutableMatrix, point: Values, spans: dict[sp.Symbol, Span]
) -> tuple[float, dict[sp.Symbol, float]]:
    """Return the least determinant found, as a share of that at the point, and its place."""
    variables, n = (*system.states, *system.inputs), len(system.states)
    function = NumpyFunctions(system).function_of(list(gains))

    def determinants(places: np.ndarray) -> np.ndarray:
        return np.linalg.det(function(places[:, :n], places[:, n:]).reshape(-1, *gains.shape))

    centre = np.array([point[v] for v in variables], float)
    ranges = [(spans[v].min, spans[v].max) if v in spans else [point[v]] * 2 for v in variables]
    low, high = np.array(ranges, float).T
    best, random = (low + high) / 2, np.random.default_rng(0)
    with np.errstate(all="ignore"):
        for reach in 0.7 * 0.2 ** np.arange(_ROUNDS):  # closing in finds a zero that only touches
            steps = reach * (high - low) * random.uniform(-1, 1, (_SAMPLES, len(best)))
            places = np.vstack([best, np.clip(best + steps, low, high)])
            shares = np.nan_to_num(determinants(places) / determinants(centre[None]), nan=np.inf)
            best = places[shares.argmin()]
    return float(shares.min()), dict(zip(variables, best.tolist(), strict=True))
