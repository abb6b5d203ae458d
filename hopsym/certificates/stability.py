"""Stability: proved, refuted or unknown, and never guessed."""

from functools import partial

import numpy as np

from hopsym.certificates.check.bounded_jacobian import judge_by_jacobian
from hopsym.certificates.check.evidence import CLAIMS, CONTRACTING, LOCALLY_STABLE, STABLE
from hopsym.certificates.check.filters import filter_stability
from hopsym.certificates.check.implications import (
    locally_by_stability,
    refuted_by,
    stable_by_contraction,
    without_states,
)
from hopsym.certificates.check.linearisation import local_stability
from hopsym.certificates.check.witnesses import ESCAPE, SEVERAL
from hopsym.certificates.on_request import with_bounds, with_equilibria
from hopsym.certificates.report import Stability
from hopsym.certificates.search.budget import DEFAULT_SECONDS, Budget
from hopsym.certificates.search.global_tests import first_proved, seek_certificate
from hopsym.certificates.search.multipliers import proposing
from hopsym.certificates.search.sweep import propose_sweep
from hopsym.certificates.search.witnesses import find_witness
from hopsym.errors import InputError, listing, quoted
from hopsym.model.system import System, check_system
from hopsym.operating_point.fields import ExpressionField, field_of, missing_values
from hopsym.operating_point.point import inputs_at_point, operating_point, rests_by_default, split
from hopsym.results.phrases import values_text
from hopsym.rigour.equilibria import Field
from hopsym.rigour.lure import LureField
from hopsym.rigour.verdicts import REFUTED, UNKNOWN, Evidence, Finding


def stability(
    system: System,
    *,
    rate: bool = False,
    gain: bool = False,
    equilibria: bool = False,
    region: bool = False,
    seconds: float = DEFAULT_SECONDS,
) -> Stability:
    """Judge three claims: locally stable at the point, stable, and contracting.

    Contracting implies stable, which implies locally stable; neither converse holds. "Proved" has
    a certificate and "refuted" a witness, each checked in ball arithmetic against the system's
    own numbers. What the tests leave open is "unknown".

    Parameters
    ----------
    system : System
    rate, gain : bool, default False
        Also prove a contraction rate, or a bound on the incremental L2 gain. Both are for
        continuous networks that are proved contracting.
    equilibria : bool, default False
        Also list the equilibria at the point's input.
    region : bool, default False
        List them and, for a continuous network, prove a region of attraction about the stable ones.
    seconds : float, default 60
        The time budget. What it cuts short is unknown. A step that has begun may overrun it.

    Returns
    -------
    Stability

    Examples
    --------
    >>> import hopsym as hs
    >>> spiral = {"B": [1, 1], "W": [[0, 6], [-6, 0]], "Gamma": [[1], [0]]}
    >>> hs.stability(hs.hopfield(2, matrices=spiral))
    Stability
      locally stable: proved (the slowest eigenvalue at the point is -1 ± 6j)
      stable: proved (by diagonal stability)
      contracting: unknown (no certificate was found)
    """
    check_system(system)
    budget = Budget.of(seconds)
    field = None if missing_values(system) else field_of(system)
    inputs = {
        u.name: float(value) for u, value in inputs_at_point(system).items() if u != system.clock
    }
    if not system.states:
        findings = [without_states(claim) for claim in CLAIMS]
    elif system.filters:
        findings = [filter_stability(system, claim) for claim in CLAIMS]
    elif field is None:
        findings = [needs_values(system, claim) for claim in CLAIMS]
    elif system.clock:
        findings = [_in_time(field, claim, budget) for claim in CLAIMS]
    else:
        findings = _findings(system, field, budget)
    result = Stability(findings[0], findings[1], findings[2], inputs)

    if rate or gain:
        result = with_bounds(result, system, rate, gain, budget)
    if (equilibria or region) and field is not None and system.states and not system.clock:
        result = with_equilibria(result, system, field, region, budget)
    return result


def prove(system: System, claim: str, seconds: float = DEFAULT_SECONDS) -> Finding:
    """Seek a certificate of "stable" or "contracting", with no search for a witness.

    Parameters
    ----------
    system : System
    claim : {'stable', 'contracting'}
    seconds : float, default 60
        The time budget. What it cuts short is unknown.

    Returns
    -------
    Finding

    Examples
    --------
    >>> import hopsym as hs
    >>> from hopsym.certificates.stability import prove
    >>> prove(hs.hopfield(1, matrices={"B": [1], "W": [[0.9]], "Gamma": [[1]]}), "contracting")
    contracting: proved (by the M-matrix test)
    """
    check_system(system)
    if claim not in CLAIMS[1:]:
        raise InputError(f"The claim must be 'stable' or 'contracting', not {quoted(claim)}.")
    if not system.states:
        return without_states(claim)
    if system.filters:
        return filter_stability(system, claim)
    if missing_values(system):
        return needs_values(system, claim)
    return (_in_time if system.clock else certify)(field_of(system), claim, Budget.of(seconds))


def certify(field: Field, claim: str, budget: Budget) -> Finding:
    if isinstance(field, LureField):
        return seek_certificate(field, claim, budget)
    assert isinstance(field, ExpressionField)
    if not budget.allows_products(8, len(field.system.states)):
        return Finding(UNKNOWN, claim, f"no test could be run{budget.if_spent}")
    return judge_by_jacobian(field, claim)


def refute(
    system: System, field: Field, x: np.ndarray, budget: Budget, other_inputs: bool = True
) -> Finding:
    """Search for a witness against "stable", starting from the state x at the point's inputs."""
    witness = None
    with proposing():
        witness = find_witness(field, x, _point_inputs(system), other_inputs, budget)
    if witness is None:
        reason = f"neither a certificate nor a witness was found{budget.if_spent}"
        return Finding(UNKNOWN, STABLE, reason)
    names = [u.name for u in system.inputs] if other_inputs else []
    return Finding(REFUTED, STABLE, _explain(witness, names), witness=witness)


def needs_values(system: System, claim: str) -> Finding:
    names = listing(missing_values(system), most=5)
    return Finding(UNKNOWN, claim, f"it needs a value for {names}: fit the system, or give numbers")


def _in_time(field: Field, claim: str, budget: Budget) -> Finding:
    """A proof of contraction holds for any input signal, and so for the time."""
    if claim == CONTRACTING and (finding := certify(field, claim, budget)).verdict != "refuted":
        return finding
    return Finding(UNKNOWN, claim, "the equations depend on time")


def _findings(system: System, field: Field, budget: Budget) -> list[Finding]:
    contracting = certify(field, CONTRACTING, budget.share(0.6))
    stable = stable_by_contraction(contracting)
    if stable.verdict == UNKNOWN and isinstance(field, LureField):
        stable = seek_certificate(field, STABLE, budget.share(0.7), tried_contraction=True)

    local = Finding(UNKNOWN, LOCALLY_STABLE, "it was not reached within the time budget")
    start, is_equilibrium = np.zeros(len(system.states)), rests_by_default(system)
    if budget.allows_products(12, len(start)):
        point = operating_point(system)
        local = local_stability(system, field, point)
        is_equilibrium |= point.verified
        start = np.array(split(system, point.box)[0], float)
    if is_equilibrium:
        local = locally_by_stability(local, stable)

    if stable.verdict == UNKNOWN:
        stable = refuted_by(local, stable, "it is not even locally stable")
    if stable.verdict == UNKNOWN:
        stable = refute(system, field, start, budget)
    if stable.verdict == UNKNOWN and isinstance(field, LureField):
        # Last, since it takes a hundred times as long as the other tests.
        sweep = partial(propose_sweep, u=_point_inputs(system))
        swept = first_proved(field, STABLE, [sweep], budget.share(0.5))
        stable = stable if swept.verdict == UNKNOWN else swept
    return [local, stable, refuted_by(stable, contracting, "it is not stable")]


def _explain(witness: Evidence, inputs: list[str]) -> str:
    if witness["test"] == ESCAPE:
        return "the linear part is unstable, so starts far enough out diverge"
    found = "are two equilibria" if witness["test"] == SEVERAL else "is an unstable equilibrium"
    at = values_text(dict(zip(inputs, witness["input"], strict=False)))
    return f"at {at} there {found}" if inputs else f"there {found}"


def _point_inputs(system: System) -> np.ndarray:
    return np.array(list(inputs_at_point(system).values()), float)
