"""Stability: proved, refuted or unknown, and never guessed."""

from dataclasses import replace

import numpy as np

from hopsym.certificates.budget import DEFAULT_SECONDS, Budget
from hopsym.certificates.extras import with_bounds, with_equilibria
from hopsym.certificates.filters import filter_stability
from hopsym.certificates.findings import Claim, Evidence, Finding
from hopsym.certificates.ladder import climb
from hopsym.certificates.linearisation import (
    local_stability,
    rests_by_default,
    split,
    values_text,
)
from hopsym.certificates.multipliers import proposing
from hopsym.certificates.plants import ROUTH, judge_by_jacobian
from hopsym.certificates.report import Stability
from hopsym.certificates.sweep import certifies_sweep, propose_sweep
from hopsym.certificates.witnesses import ESCAPE, SEVERAL, find_witness
from hopsym.errors import InputError, listing, quoted
from hopsym.model.locally_recurrent import LocallyRecurrent
from hopsym.model.system import System
from hopsym.rigour.equilibria import Field
from hopsym.rigour.lure import Lure
from hopsym.structure.fields import Expressions, field_of, missing_values
from hopsym.structure.point import operating_point

_CLAIMS: tuple[Claim, ...] = ("locally stable", "stable", "contracting")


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
    own numbers. What the tests leave open, or cannot reach in about `seconds`, is "unknown".

    On request it adds the contraction `rate`, a bound on the incremental `gain`, the `equilibria`
    at the point's input, and a `region` of attraction about each stable one.

    Examples
    --------
    >>> import hopsym as hs
    >>> spiral = {"B": [1, 1], "W": [[0, 6], [-6, 0]], "Gamma": [[1], [0]]}
    >>> stability(hs.hopfield(2, matrices=spiral))
    Stability
      locally stable: proved (the slowest eigenvalue at the point is -1 ± 6j)
      stable: proved (by diagonal stability)
      contracting: unknown (no certificate was found)
    """
    budget = Budget.of(seconds)
    field = None if missing_values(system) else field_of(system)
    inputs = {u.name: float(value) for u, value in system.point_inputs.items()}
    if isinstance(system.network, LocallyRecurrent):
        findings = [filter_stability(system, claim) for claim in _CLAIMS]
    elif field is None:
        findings = [needs_values(system, claim) for claim in _CLAIMS]
    else:
        findings = _findings(system, field, budget)
    result = Stability(findings[0], findings[1], findings[2], inputs)

    if rate or gain:
        result = with_bounds(result, system, field, rate, gain, budget)
    if (equilibria or region) and field is not None:
        result = with_equilibria(result, system, field, region, budget)
    return result


def prove(system: System, claim: Claim, seconds: float = DEFAULT_SECONDS) -> Finding:
    """Seek a certificate of "stable" or "contracting", with no search for a witness.

    Examples
    --------
    >>> import hopsym as hs
    >>> prove(hs.hopfield(1, matrices={"B": [1], "W": [[0.9]], "Gamma": [[1]]}), "contracting")
    contracting: proved (by the M-matrix test)
    """
    if claim not in _CLAIMS[1:]:
        raise InputError(f"The claim must be 'stable' or 'contracting', not {quoted(claim)}.")
    if isinstance(system.network, LocallyRecurrent):
        return filter_stability(system, claim)
    if missing_values(system):
        return needs_values(system, claim)
    return certify(field_of(system), claim, Budget.of(seconds))


def certify(field: Field, claim: Claim, budget: Budget) -> Finding:
    if isinstance(field, Lure):
        return climb(field, claim, budget)
    assert isinstance(field, Expressions)
    return judge_by_jacobian(field, claim, budget)


def refute(
    system: System, field: Field, x: np.ndarray, budget: Budget, other_inputs: bool = True
) -> Finding:
    """Search for a witness against "stable", starting from the state x at the point's inputs."""
    witness = None
    with proposing():
        witness = find_witness(field, x, _point_inputs(system), other_inputs, budget)
    if witness is None:
        reason = f"neither a certificate nor a witness was found{budget.excuse}"
        return Finding("unknown", "stable", reason)
    names = [u.name for u in system.inputs] if other_inputs else []
    return Finding("refuted", "stable", _explain(witness, names), witness=witness)


def needs_values(system: System, claim: Claim) -> Finding:
    names = listing(missing_values(system), most=5)
    return Finding(
        "unknown", claim, f"it needs a value for {names}: fit the system, or give numbers"
    )


def _findings(system: System, field: Field, budget: Budget) -> list[Finding]:
    contracting = certify(field, "contracting", budget.share(0.6))
    stable = replace(contracting, claim="stable")
    if stable.verdict == "unknown" and isinstance(field, Lure):
        stable = climb(field, "stable", budget.share(0.7), tried_contraction=True)

    local = Finding("unknown", "locally stable", "it was not reached within the time budget")
    start, is_equilibrium = np.zeros(len(system.states)), rests_by_default(system)
    if budget.allows_products(12, len(start)):
        point = operating_point(system)
        local = local_stability(system, field, point)
        is_equilibrium |= point.verified
        start = np.array(split(system, point.box)[0], float)
    marginal = stable.witness is not None and stable.witness["test"] == ROUTH
    if local.verdict == "unknown" and is_equilibrium and (stable.verdict == "proved" or marginal):
        local = replace(stable, claim="locally stable")

    if stable.verdict == "unknown" and local.verdict == "refuted":
        stable = replace(local, claim="stable", reason="it is not even locally stable")
    elif stable.verdict == "unknown":
        stable = refute(system, field, start, budget)
    if stable.verdict == "unknown" and isinstance(field, Lure):
        with proposing():  # last, since it takes a hundred times as long as the ladder
            sweep = propose_sweep(field, _point_inputs(system), budget.share(0.5))
            if sweep and certifies_sweep(field, sweep):
                reason = "by the Popov criterion, on one range of the input at a time"
                stable = Finding("proved", "stable", reason, sweep)
    if stable.verdict == "refuted":
        contracting = replace(stable, claim="contracting", reason="it is not stable")
    return [local, stable, contracting]


def _explain(witness: Evidence, inputs: list[str]) -> str:
    if witness["test"] == ESCAPE:
        return "the linear part is unstable, so starts far enough out diverge"
    found = "are two equilibria" if witness["test"] == SEVERAL else "is an unstable equilibrium"
    at = values_text(dict(zip(inputs, witness["input"], strict=False)))
    return f"at {at} there {found}" if inputs else f"there {found}"


def _point_inputs(system: System) -> np.ndarray:
    return np.array(list(system.point_inputs.values()), float)
