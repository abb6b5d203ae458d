"""Whether feedback and a change of coordinates can make the whole state linear."""

import sympy as sp

from hopsym.errors import InputError
from hopsym.model.system import System
from hopsym.rigour.algebra import BUDGET, Algebra, OutOfReach
from hopsym.rigour.ranks import LinearSpan
from hopsym.rigour.verdicts import PROVED, REFUTED, UNKNOWN, Finding, Verdict
from hopsym.structure.graph.dependence import Dependence, Row
from hopsym.structure.lie import bracket
from hopsym.structure.order.relative_order import relative_order
from hopsym.structure.ranks.accessibility import accessibility

_CLAIM = "Linearisable by feedback"


def feedback_linearizability(system: System) -> Finding:
    """Check that each span of g, ad_f g, ..., ad_f^k g is involutive, and that the last is full.

    A discrete system is decided only where its own outputs do the job, or it is not accessible.

    Parameters
    ----------
    system : System

    Returns
    -------
    Finding
        On whether feedback and a change of coordinates can make the whole state linear.

    Examples
    --------
    >>> import hopsym as hs
    >>> plant = hs.equations({"x": "sin(z)", "z": "u - x^2"}, outputs={"y": "z"})
    >>> hs.feedback_linearizability(plant)
    Linearisable by feedback: proved (the spans of g, ad_f g, ... are involutive and reach rank 2)
    """
    order = relative_order(system)
    if system.clock or system.is_delayed:
        return Finding(UNKNOWN, _CLAIM, "the test is for equations without time or dead time")
    graph, states = order.evidence.graph, len(system.states)
    is_regular = order.proved and order.rank.value == len(order.orders)
    if is_regular and order.is_full and not graph.breaks:
        return Finding(PROVED, _CLAIM, "the relative orders add up to the number of states")
    if not system.dt:
        try:
            return _by_brackets(graph)
        except (OutOfReach, InputError):
            return Finding(UNKNOWN, _CLAIM, "the brackets grow too long to decide")
    reach = accessibility(system)
    if reach.proved and reach.rank != states:
        return Finding(REFUTED, _CLAIM, f"the inputs steer only {reach.rank} of {states} states")
    return Finding(UNKNOWN, _CLAIM, "no outputs of full relative order are known")


def _by_brackets(graph: Dependence) -> Finding:
    """Treat the inputs as states with free rates, so that the system need not be affine in them."""
    system = graph.system
    drift = dict(zip(system.states, graph.valued(graph.equations.values()), strict=True))
    span = LinearSpan(Algebra(drift.values(), 3 * BUDGET), graph.region)
    earlier: list[Row] = []
    fields: list[Row] = [{u: sp.S.One} for u in system.controls]
    while latest := list(filter(None, map(span.add, fields))):
        if (rank := len(span.basis) - len(system.controls)) == len(drift):
            reason = f"the spans of g, ad_f g, ... are involutive and reach rank {rank}"
            return _if_proved(span.proved and span.dense, PROVED, reason)
        for field in latest:
            if any(span.add(bracket(other, field)) for other in earlier):
                reason = f"the span of g, ad_f g, ... is not involutive at rank {rank}"
                return _if_proved(span.proved, REFUTED, reason)
            earlier.append(field)
        fields = [bracket(drift, field) for field in latest]
    rank = len(span.basis) - len(system.controls)
    is_proved = span.proved and graph.jumps(drift.values()).isdisjoint(graph.distance)
    return _if_proved(is_proved, REFUTED, f"g, ad_f g, ... reach only rank {rank} of {len(drift)}")


def _if_proved(proved: bool, verdict: Verdict, reason: str) -> Finding:
    if proved:
        return Finding(verdict, _CLAIM, reason)
    return Finding(UNKNOWN, _CLAIM, f"it seems that {reason}, but that is not proved everywhere")
