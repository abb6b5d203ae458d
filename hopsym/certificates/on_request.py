"""What `stability` adds on request."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from flint import arb

from hopsym.certificates.check.bounds import Bound
from hopsym.certificates.check.linearisation import Equilibrium
from hopsym.certificates.report import Stability
from hopsym.certificates.search.bounds import contraction_rate, incremental_gain
from hopsym.certificates.search.budget import Budget
from hopsym.certificates.search.multipliers import proposing
from hopsym.certificates.search.regions import find_region
from hopsym.certificates.search.witnesses import find_equilibria
from hopsym.model.system import System
from hopsym.operating_point.point import operating_point, split
from hopsym.rigour.equilibria import Field, are_disjoint
from hopsym.rigour.lure import LureField
from hopsym.rigour.spectrum import decide_stable
from hopsym.rigour.verdicts import Verdict

_MOST_REGIONS = 8
_NETWORKS_ONLY = "this is computed only for continuous networks with a value for every weight"


def with_bounds(
    result: Stability, system: System, rate: bool, gain: bool, budget: Budget
) -> Stability:
    proved = result.contracting.verdict == "proved"
    if proved and not system.unvalued and (lure := LureField.of(system)):
        return replace(
            result,
            rate=contraction_rate(lure, budget.share(0.5)) if rate else None,
            gain=incremental_gain(system, lure, budget) if gain else None,
        )
    reason = _NETWORKS_ONLY if proved else "it needs a proof of contraction"
    return replace(
        result,
        rate=Bound("contraction rate", None, reason) if rate else None,
        gain=Bound("incremental gain", None, reason) if gain else None,
    )


def with_equilibria(
    result: Stability, system: System, field: Field, region: bool, budget: Budget
) -> Stability:
    judged = list(_judged_equilibria(system, field, result.locally_stable.verdict, budget))
    names = [state.name for state in system.states]
    equilibria = (Equilibrium(dict(zip(names, map(float, x), strict=True)), v) for x, v in judged)
    result = replace(result, equilibria=tuple(equilibria), cut_short=budget.if_spent)
    if not region:
        return result
    if result.stable.verdict == "proved":
        return replace(result, regions=(), note="the whole state space")
    if not isinstance(field, LureField):
        return replace(result, regions=(), note=_NETWORKS_ONLY)
    found = (find_region(system, field, box, budget) for box, v in judged if v == "proved")
    regions = tuple(islice(filter(None, found), _MOST_REGIONS))
    return replace(result, regions=regions, note=f"none was found{budget.if_spent}")


def _judged_equilibria(
    system: System, field: Field, at_point: Verdict, budget: Budget
) -> Iterator[tuple[list[arb], Verdict]]:
    """Yield boxes with their local verdicts. The point's comes first, and is known already."""
    if not budget.allows_products(12, len(system.states)):
        return
    point = operating_point(system)
    x, u = split(system, point.box)
    if point.verified:
        yield x, at_point
    boxes = []
    with proposing():
        boxes = find_equilibria(field, np.array(x, float), u, budget.share(0.5))
    for box in boxes:
        if (not point.verified or are_disjoint(box, x)) and budget.allows_products(8, len(box)):
            yield box, decide_stable(field.linearisation(box, u), field.discrete)
