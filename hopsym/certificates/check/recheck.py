"""Checking saved evidence again, with no search and no solver."""

import numpy as np
from flint import arb_mat

from hopsym.certificates.check.bounded_jacobian import (
    BOUNDED,
    ROUTH,
    jacobian_everywhere,
    judge_by_jacobian,
)
from hopsym.certificates.check.bounds import checked_gain, checked_rate
from hopsym.certificates.check.evidence import (
    CLAIMS,
    CONTRACTING,
    LOCALLY_STABLE,
    STABLE,
    MalformedError,
    numbers,
)
from hopsym.certificates.check.filters import filter_stability
from hopsym.certificates.check.global_tests import judge_certificate
from hopsym.certificates.check.linearisation import LINEARISATION
from hopsym.certificates.check.regions import attracts
from hopsym.certificates.check.witnesses import refutes
from hopsym.model.system import System, check_system
from hopsym.operating_point.fields import ExpressionField, field_of, missing_values
from hopsym.operating_point.point import input_balls, operating_point, rests_by_default, split
from hopsym.results.result import Result
from hopsym.rigour.equilibria import Field, verify_equilibrium
from hopsym.rigour.lure import LureField
from hopsym.rigour.spectrum import decide_stable, is_lyapunov_matrix
from hopsym.rigour.verdicts import PROVED, Evidence

_KEYS = {claim.replace(" ", "_"): claim for claim in CLAIMS}


def recheck(system: System, record: Evidence | Result) -> bool:
    """Say whether the evidence in `record` proves its verdicts, rate, gain and regions.

    Nothing is searched for. "Unknown" claims nothing, so it passes.

    Parameters
    ----------
    system : System
    record : Stability, Check, Finding or dict
        A result or its `to_dict()`. Of a `Check`, only the stability is checked again.

    Returns
    -------
    bool
        False also for a record that is malformed.

    Examples
    --------
    >>> import hopsym as hs
    >>> network = hs.hopfield(1, matrices={"B": [1], "W": [["w"]], "Gamma": [[1]]})
    >>> record = hs.stability(network.with_values({"w": 0.9})).to_dict()
    >>> [hs.recheck(network.with_values({"w": w}), record) for w in (0.9, 1.1)]
    [True, False]
    """
    check_system(system)
    field = None if missing_values(system) else field_of(system)
    record = record.to_dict() if isinstance(record, Result) else record
    try:
        record = dict(record.get("stability", record))
        if "claim" in record:
            return _finding_holds(system, field, record["claim"], record["verdict"], record)
        return _extras_hold(system, field, record) and all(
            _finding_holds(system, field, claim, record[key], record["evidence"][key])
            for key, claim in _KEYS.items()
        )
    except (MalformedError, KeyError, TypeError, AttributeError):
        return False


def _finding_holds(
    system: System, field: Field | None, claim: str, verdict: str, finding: Evidence
) -> bool:
    if verdict == "unknown":
        return True
    if not system.states:
        return verdict == PROVED
    if system.clock and (claim, verdict) != (CONTRACTING, PROVED):
        return False
    if system.filters:
        return filter_stability(system).verdict == verdict
    evidence = finding[{"proved": "certificate", "refuted": "witness"}[verdict]]
    if field is None or claim not in CLAIMS:
        return False
    test, local = evidence["test"], claim == LOCALLY_STABLE

    if test == LINEARISATION:
        point = operating_point(system)
        if not point.verified or not (local or verdict == "refuted"):
            return False
        return (
            _spectrum_verdict(field.linearisation(*split(system, point.box)), field, evidence)
            == verdict
        )
    if local and not (rests_by_default(system) or operating_point(system).verified):
        return False
    if test in (BOUNDED, ROUTH):
        if (
            not isinstance(field, ExpressionField)
            or (jacobian := jacobian_everywhere(field)) is None
        ):
            return False
        if test == BOUNDED:
            return _spectrum_verdict(jacobian, field, evidence) == verdict
        return judge_by_jacobian(field, STABLE).verdict == verdict
    if verdict == "refuted":
        return not local and refutes(field, evidence, len(system.states), len(system.inputs))
    return (
        isinstance(field, LureField) and judge_certificate(field, claim, evidence).verdict == PROVED
    )


def _spectrum_verdict(jacobian: arb_mat, field: Field, evidence: Evidence) -> str:
    if "P" not in evidence:
        return decide_stable(jacobian, field.discrete)
    P = numbers(evidence, "P", jacobian.nrows(), jacobian.nrows())
    return "proved" if is_lyapunov_matrix(P, jacobian, field.discrete) else "unknown"


def _extras_hold(system: System, field: Field | None, record: Evidence) -> bool:
    rate, gain = (record.get(key, {"value": None}) for key in ("rate", "gain"))
    regions = record.get("regions", [])
    if field is None or (field := LureField.of(system)) is None:
        return rate["value"] is None and gain["value"] is None and not regions
    if rate["value"] is not None:
        claimed = rate["certificate"] | {"test": "circle", "rate": rate["value"]}
        if not checked_rate(field, claimed):
            return False
    if gain["value"] is not None:
        claimed = gain["certificate"] | {"gain": gain["value"]}
        if not checked_gain(system, field, claimed):
            return False
    return all(_region_holds(system, field, region) for region in regions)


def _region_holds(system: System, lure: LureField, region: Evidence) -> bool:
    centre = np.array([numbers(region["centre"], state.name) for state in system.states])
    box = verify_equilibrium(lure, centre, u := input_balls(system))
    if box is None or not attracts(lure, box, u, region["certificate"]):
        return False
    # The claim is about the true equilibrium, so the stated centre must be that to rounding.
    offset = np.array(box, float) - centre
    return bool(offset @ np.array(region["certificate"]["P"]) @ offset < 1e-14)
