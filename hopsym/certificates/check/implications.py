"""What one finding says of the other claims.

Contracting implies stable, which implies locally stable wherever the point is an equilibrium.
"""

from dataclasses import replace

from hopsym.certificates.check.bounded_jacobian import BOUNDED, ROUTH
from hopsym.certificates.check.evidence import LOCALLY_STABLE, STABLE
from hopsym.rigour.verdicts import PROVED, REFUTED, UNKNOWN, Finding

_EVERYWHERE = (BOUNDED, ROUTH)


def without_states(claim: str) -> Finding:
    return Finding(PROVED, claim, "there is no state", certificate={"test": "no states"})


def stable_by_contraction(contracting: Finding) -> Finding:
    """Only Jacobians that are unstable at every state refute both."""
    witness = contracting.witness
    if witness is not None and witness["test"] not in _EVERYWHERE:
        return Finding(UNKNOWN, STABLE, "it is not contracting")
    return replace(contracting, claim=STABLE)


def locally_by_stability(local: Finding, stable: Finding) -> Finding:
    """Settle an open claim at an equilibrium. A linear system is the same at every scale."""
    is_linear = stable.witness is not None and stable.witness["test"] == ROUTH
    if local.verdict == UNKNOWN and (stable.verdict == PROVED or is_linear):
        return replace(stable, claim=LOCALLY_STABLE)
    return local


def refuted_by(weaker: Finding, stronger: Finding, reason: str) -> Finding:
    if weaker.verdict == REFUTED:
        return replace(weaker, claim=stronger.claim, reason=reason)
    return stronger
