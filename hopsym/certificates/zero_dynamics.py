"""Global stability of the zero dynamics."""

import numpy as np

from hopsym.certificates.check.evidence import STABLE
from hopsym.certificates.check.witnesses import ESCAPE
from hopsym.certificates.search.budget import DEFAULT_SECONDS, Budget
from hopsym.certificates.stability import certify, needs_values, refute
from hopsym.model.system import System
from hopsym.operating_point.fields import field_of, missing_values
from hopsym.results.result import plain
from hopsym.rigour.verdicts import REFUTED, UNKNOWN, Finding
from hopsym.structure.zeros.zero_dynamics import ZeroDynamics, zero_dynamics

_MOST_FREE = 300  # a few free weights may drop out of the closed form; many only make it slow


def zero_dynamics_stability(
    system: System | ZeroDynamics, seconds: float = DEFAULT_SECONDS
) -> Finding:
    """Say whether, with the outputs held at the point, every remaining motion settles at one state.

    The zero dynamics of a chain network are a network again, and get the same tests. The evidence
    refers to `zero_dynamics(system).system`.

    Parameters
    ----------
    system : System or ZeroDynamics
        Pass a `ZeroDynamics` that you already have, to save finding it again.
    seconds : float, default 60
        The time budget. What it cuts short is unknown.

    Returns
    -------
    Finding

    Examples
    --------
    >>> import hopsym as hs
    >>> from hopsym.certificates.zero_dynamics import zero_dynamics_stability
    >>> matrices = {"B": [1, 1], "W": [[0, 0.5], [0, 0]], "Gamma": [[1], [1]]}
    >>> zero_dynamics_stability(hs.hopfield(2, matrices=matrices))
    stable: proved (by the M-matrix test)
    """
    zero = system if isinstance(system, ZeroDynamics) else zero_dynamics(system)
    if zero.minimum_phase == "refuted":
        witness = {"test": "transmission zeros", "eigenvalues": plain(zero.eigenvalues)}
        return Finding(REFUTED, STABLE, "they are unstable at the point", witness=witness)
    if zero.dimension is None:
        return Finding(UNKNOWN, STABLE, zero.reason)
    original = zero.order.system
    missing = missing_values(original)
    if zero.dimension and len(missing) > _MOST_FREE:
        return needs_values(original, "stable")
    if obstacle := _obstacle(zero):
        return Finding(UNKNOWN, STABLE, obstacle)
    remaining = zero.system
    assert remaining is not None
    if not zero.dimension:
        return Finding.of(zero.minimum_phase, STABLE, zero.reason, {"test": "no states"})
    if missing_values(remaining):  # free weights, or states that no equilibrium has fixed
        unfixed = Finding(UNKNOWN, STABLE, zero.reason)
        return needs_values(original, "stable") if missing else unfixed

    field, budget = field_of(remaining), Budget.of(seconds)
    finding = certify(field, STABLE, budget.share(0.7))
    # A network's certificates hold for every drive, so a rounded point cannot spoil them.
    any_drive = remaining.network is not None
    if finding.verdict == "unknown":
        point = dict(remaining.point)
        start = np.array([point.get(x, 0) for x in remaining.states], float)
        finding = refute(remaining, field, start, budget, other_inputs=False)
        any_drive = finding.witness is not None and finding.witness["test"] == ESCAPE
    if finding.verdict == "unknown" or any_drive or _is_pinned_exactly(zero):
        return finding
    return Finding(UNKNOWN, STABLE, "the held states are known only to rounding")


def _obstacle(zero: ZeroDynamics) -> str:
    if not zero.order.proved:
        return "the relative order is not proved"
    if zero.system is None:
        return "they have no closed form"
    if not zero.is_global:
        return "their closed form is known to hold only near the point"
    return ""


def _is_pinned_exactly(zero: ZeroDynamics) -> bool:
    """Further down a chain, the closed form takes the states from the point, rounding and all."""
    point = zero.order.point
    return point.is_exact or not point.is_equilibrium or set(zero.order.orders) == {1}
