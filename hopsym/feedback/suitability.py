"""Whether a model can be inverted, and why not."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hopsym.errors import InputError, NotReachedError, listing, option
from hopsym.model.system import System
from hopsym.results.phrases import roots_text
from hopsym.rigour.spectrum import growth_rates
from hopsym.rigour.verdicts import REFUTED, UNKNOWN, Verdict
from hopsym.structure.order.excitation import unexcited_inputs, unexcited_text
from hopsym.structure.order.nonzero_gain import nonzero_gain, vanishing_gain
from hopsym.structure.order.relative_order import RelativeOrder, relative_order
from hopsym.structure.zeros.zero_dynamics import zero_dynamics


class Refusal(NotReachedError, ValueError):
    """The model lacks, or is not known to have, a property that inverting it needs."""

    def __init__(self, reason: str, verdict: Verdict = REFUTED) -> None:
        super().__init__(reason)
        self.verdict = verdict


def require_excited(model: System) -> None:
    """No law of any kind can rest on a gain that the data did not show."""
    still = unexcited_inputs(model)
    if controls := {u.name: still[u.name] for u in model.controls if u.name in still}:
        raise Refusal(
            f"There is no law, since {unexcited_text(controls)}.\n"
            "Fit again on a log in which it moves. For a step, include rows from before it."
        )


def require_instant(model: System) -> None:
    """A disturbance may be late, since the law can wait for it."""
    delays = {u: model.delays.get(u.name) for u in model.controls}
    if late := [f"{delay:.4g} in {u}" for u, delay in delays.items() if delay]:
        raise Refusal(
            f"There is no linearising law, given a dead time of {listing(late)}: a law that "
            "cancels the dynamics would have to act before it measures."
        )
    if model.clock:
        raise Refusal("There is no linearising law, since the equations depend on time.", UNKNOWN)


def require_order(order: RelativeOrder) -> None:
    obstacle = order.obstacle(square=True)
    if len(order.orders) != len(order.system.controls):
        raise InputError(
            f"There is no linearising law, since {obstacle}. Name one output for each input."
        )
    if obstacle:
        verdict = UNKNOWN if order.defined_at_point is None else REFUTED
        remedy = "\nGive the spec another [point]." if order.rank.value == len(order.orders) else ""
        raise Refusal(f"There is no linearising law, since {obstacle}.\n{order}{remedy}", verdict)


def require_minimum_phase(order: RelativeOrder, hints: Sequence[str]) -> str:
    """Return the finding in words."""
    if order.is_full:
        return "zero dynamics: none"
    zeros = zero_dynamics(order)
    if zeros.minimum_phase == "proved":
        return str(replace(zeros.finding, reason="at the point"))
    if zeros.minimum_phase == "refuted":
        worst = roots_text(zeros.least_stable_first[:1], discrete=bool(order.system.dt))
        reason = (
            f"The model is not minimum phase: it has a zero at {worst}, "
            "so the input would grow without bound while the output is held."
        )
    else:
        reason = f"The model is not known to be minimum phase, since {zeros.reason}."
    refit = f"Fit again with {option('require', 'minimum-phase')}, or control another output."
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


def require_gain(order: RelativeOrder) -> str:
    """Return the finding in words."""
    if lost := vanishing_gain(order):
        raise Refusal(
            f"The gain vanishes in the range of the model's data: {lost}.\n"
            "The law divides by it. Fit again with another seed or fewer neurons, or on a "
            "narrower range."
        )
    finding = nonzero_gain(order)
    if finding.verdict == "unknown" and order.system.training and order.decoupling is not None:
        return f"{finding.claim}: numerical evidence ({finding.reason})"
    return str(finding)
