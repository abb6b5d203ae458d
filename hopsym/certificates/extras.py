"""What `stability` adds on request."""

from dataclasses import replace

import numpy as np
from flint import arb

from hopsym.certificates.bounds import Bound, contraction_rate, incremental_gain
from hopsym.certificates.budget import Budget
from hopsym.certificates.linearisation import Equilibrium, split
from hopsym.certificates.multipliers import proposing
from hopsym.certificates.regions import Region, find_region
from hopsym.certificates.report import Stability
from hopsym.certificates.witnesses import find_equilibria
from hopsym.model.system import System
from hopsym.rigour.balls import ball
from hopsym.rigour.equilibria import Field, are_disjoint
from hopsym.rigour.lure import Lure
from hopsym.rigour.spectrum import decide_stable
from hopsym.structure.point import operating_point

_MOST_REGIONS = 8
_NETWORKS_ONLY = "this is computed only for continuous networks"


def with_bounds(
    result: Stability, system: System, field: Field | None, rate: bool, gain: bool, budget: Budget
) -> Stability:
    if isinstance(field, Lure) and result.contracting.verdict == "proved":
        return replace(
            result,
            rate=contraction_rate(field, budget.share(0.5)) if rate else None,
            gain=incremental_gain(system, field, budget) if gain else None,
        )
    proved = result.contracting.verdict == "proved"
    reason = _NETWORKS_ONLY if proved else "it needs a proof of contraction"
    return replace(
        result,
        rate=Bound("contraction rate", None, reason) if rate else None,
        gain=Bound("incremental gain", None, reason) if gain else None,
    )


def with_equilibria(
    result: Stability, system: System, field: Field, region: bool, budget: Budget
) -> Stability:
    boxes: list[list[arb]] = []
    u = [ball(value) for value in system.point_inputs.values()]
    if budget.allows_products(12, len(system.states)):
        point = operating_point(system)
        x = split(system, point)[0]
        with proposing():
            found = find_equilibria(field, np.array(x, float), u, budget.share(0.5))
            boxes = (
                [x, *(box for box in found if are_disjoint(box, x))] if point.verified else found
            )

    names, equilibria = [state.name for state in system.states], []
    regions: list[Region] = []
    wanted = region and isinstance(field, Lure) and result.stable.verdict != "proved"
    for box in boxes:
        if not budget.allows_products(8, len(box)):
            break
        verdict = decide_stable(field.linearisation(box, u), field.discrete)
        equilibria.append(Equilibrium(dict(zip(names, map(float, box), strict=True)), verdict))
        if wanted and verdict == "proved" and len(regions) < _MOST_REGIONS:
            assert isinstance(field, Lure)
            regions += filter(None, [find_region(system, field, box, budget)])

    note = f"none was found{budget.excuse}" if wanted else _NETWORKS_ONLY
    if result.stable.verdict == "proved":
        note = "the whole state space"
    result = replace(result, equilibria=tuple(equilibria))
    return replace(result, regions=tuple(regions), note=note) if region else result
