"""Whether a model can be inverted, and why not."""

from collections.abc import Sequence

import numpy as np
import sympy as sp
from flint import arb

from hopsym.errors import InputError, NotReachedError, listing
from hopsym.feedback.linear import Point
from hopsym.model.display import roots_text
from hopsym.model.records import Span
from hopsym.model.system import System
from hopsym.numeric.functions import to_numpy
from hopsym.rigour.spectrum import growth_rates
from hopsym.rigour.verdicts import Verdict
from hopsym.structure.relative_order import RelativeOrder, relative_order
from hopsym.structure.zero_dynamics import zero_dynamics
from hopsym.symbolic.walk import symbols_in

VANISHED = 1e-6  # of the gain at the point
_SAMPLES, _ROUNDS = 1024, 8


class Refusal(NotReachedError, ValueError):
    """The model lacks, or is not known to have, a property that inverting it needs."""

    def __init__(self, reason: str, verdict: Verdict = "refuted") -> None:
        super().__init__(reason)
        self.verdict = verdict


def spans_of(system: System) -> dict[sp.Symbol, Span]:
    """Return the range in training of each state and input that has one."""
    if not system.training:
        return {}
    groups = (system.states, system.training.states), (system.inputs, system.training.signals)
    return {
        v: s for variables, spans in groups for v in variables for s in spans if s.name == v.name
    }


def require_order(order: RelativeOrder) -> None:
    obstacle = order.obstacle(square=True)
    if len(order.orders) != len(order.system.inputs):
        raise InputError(
            f"There is no linearising law, since {obstacle}. Name one output for each input."
        )
    if obstacle:
        verdict: Verdict = "unknown" if order.defined_at_point is None else "refuted"
        remedy = "\nGive the spec another [point]." * (order.rank.value == len(order.orders))
        raise Refusal(f"There is no linearising law, since {obstacle}.\n{order}{remedy}", verdict)


def require_minimum_phase(order: RelativeOrder, hints: Sequence[str]) -> str:
    """Return the finding in words."""
    if order.is_full:
        return "zero dynamics: none"
    zeros = zero_dynamics(order)
    if zeros.minimum_phase == "proved":
        return "minimum phase: proved (at the point)"
    if zeros.minimum_phase == "refuted":
        worst = roots_text(zeros.least_stable_first[:1], discrete=bool(order.system.dt))
        reason = (
            f"The model is not minimum phase: it has a zero at {worst}, "
            "so the input would grow without bound while the output is held."
        )
    else:
        reason = f"The model is not known to be minimum phase, since {zeros.reason}."
    refit = "Fit again with --require minimum-phase, or control another output."
    other = "Choose another [point], or control another output."
    lines = [reason, refit if order.system.training else other, *(f"Note: {h}" for h in hints)]
    raise Refusal("\n".join(lines), zeros.minimum_phase)


def fault_at_rest(model: System) -> str:
    """Say why the law cannot hold the outputs at the model's point, if it is known not to."""
    order = relative_order(model)
    if order.defined_at_point is False:
        return "the relative order is not defined at the target"
    zeros = zero_dynamics(order)
    worst = np.array(zeros.least_stable_first[:1])
    if zeros.minimum_phase == "proved" or (growth_rates(worst, bool(model.dt)) < 0).all():
        return ""
    place = roots_text(worst, discrete=bool(model.dt))
    return f"the model is not minimum phase at the target: it has a zero at {place} there"


def require_gain(order: RelativeOrder, gains: sp.ImmutableMatrix) -> str:
    """Search the range of the data for a place where the gains are singular. Return the finding."""
    system = order.system
    read = set(symbols_in(gains))
    if order.singular == () and not system.training:
        return "nonzero gain: proved (everywhere)"
    spans = {variable: span for variable, span in spans_of(system).items() if variable in read}
    if not system.training:
        return "nonzero gain: unknown (the law fails where it is 0; no data say where to look)"
    share, place = _weakest(system, gains, order.point.values, spans)
    if not share > VANISHED:
        where = listing(f"{v} = {place[v]:.4g}" for v in spans)
        how = "changes sign" if share < 0 else f"falls to {share:.1g} of its value at the point"
        raise Refusal(
            f"The gain vanishes in the range of the model's data: it {how}, near {where}.\n"
            "The law divides by it. Fit again with another seed or fewer neurons, or on a "
            "narrower range."
        )
    box = dict(order.point.box) | {v: arb(span.min).union(span.max) for v, span in spans.items()}
    is_proved = read <= set(spans) and (order.singular == () or order.evidence.is_regular_on(box))
    evidence = "proved" if is_proved else "numerical evidence"
    return f"nonzero gain: {evidence} (in the range of the data)"


def _weakest(
    system: System, gains: sp.ImmutableMatrix, point: Point, spans: dict[sp.Symbol, Span]
) -> tuple[float, dict[sp.Symbol, float]]:
    """Return the least determinant found, as a share of that at the point, and its place."""
    variables, n = (*system.states, *system.inputs), len(system.states)
    function = to_numpy(system).function_of(list(gains))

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
