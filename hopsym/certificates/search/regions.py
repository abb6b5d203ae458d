"""The search for a large region of attraction."""

from collections.abc import Iterator, Sequence

import numpy as np
from flint import arb

from hopsym.certificates.check import lmis
from hopsym.certificates.check.regions import RegionOfAttraction, checked_region, chord_sector
from hopsym.certificates.search.budget import Budget
from hopsym.certificates.search.kyp import propose_in_sector
from hopsym.certificates.search.multipliers import proposing
from hopsym.certificates.search.scaling import Balanced
from hopsym.model.system import System
from hopsym.operating_point.point import input_balls
from hopsym.rigour.lure import LureField
from hopsym.rigour.verdicts import Evidence

_FRACTIONS = (0.99, 0.95, 0.88, 0.78, 0.65, 0.5)  # of the largest radius that has a certificate


def find_region(
    system: System, lure: LureField, box: Sequence[arb], budget: Budget
) -> RegionOfAttraction | None:
    """Return the largest ellipsoid found about the equilibrium in `box`."""
    C, arguments = lure.C.floats, lure.enclose_arguments(box, input_balls(system))
    lengths = np.linalg.norm(C, axis=1)
    shape = np.maximum(lengths / (lengths.max() or 1), 1e-6)

    low, high, proposals = 1e-6, 1e3, []
    for _ in range(14):
        radius = (low * high) ** 0.5
        found = list(_proposals(lure, arguments, radius * shape, budget, optimise=False))
        low, high = (radius, high) if found else (low, radius)
        proposals += found
    for fraction in _FRACTIONS if proposals else ():
        proposals += _proposals(lure, arguments, fraction * low * shape, budget, optimise=True)

    for certificate in sorted(proposals, key=lambda found: np.linalg.slogdet(found["P"])[1]):
        if budget.allows_products(5, sum(C.shape)) and (
            region := checked_region(system, lure, box, certificate)
        ):
            return region
    return None


def _proposals(
    lure: LureField, arguments: Sequence[arb], radii: np.ndarray, budget: Budget, optimise: bool
) -> Iterator[Evidence]:
    A, B, C = lure.loop
    if not budget.allows_products(2, sum(B.shape)):
        return
    lower, upper = chord_sector(arguments, radii)
    limits, found = C / radii[:, None], None
    if optimise:
        with proposing():
            system = Balanced.of(*lmis.in_sector(A, B, C, np.diag(lower), np.diag(upper)))
            found = next(_smallest_trace(system, limits, budget), None)
    else:
        found = propose_in_sector(A, B, C, lower, upper, False, budget)
    if found and np.linalg.eigvalsh(found["P"])[0] > 0:
        size = (limits * np.linalg.solve(found["P"], limits.T).T).sum(axis=1).max() * (1 + 1e-6)
        yield {"test": "sector", "radii": radii, "P": found["P"] * size, "T": found["T"] * size}


def _smallest_trace(
    system: Balanced, limits: np.ndarray, budget: Budget
) -> Iterator[dict[str, np.ndarray]]:
    """Enlarge the ellipsoid, while each row of `limits` times a state in it stays within ±1."""
    n, m = system.B.shape
    if not budget.allows_general_solves(len(_FRACTIONS) * (1 + m / 8), n + m):
        return
    import cvxpy as cp

    from hopsym.certificates.search.sdp import at_most, solve

    rows = limits * system.states
    P, T = cp.Variable((n, n), symmetric=True), cp.Variable(m, nonneg=True)
    constraints = [P >> np.outer(row, row) for row in rows / np.abs(rows).max()]
    constraints.append(at_most(lmis.circle(*system.loop, P, cp.diag(T)), -1e-6 * cp.trace(P)))
    if values := solve(cp.Minimize(cp.trace(P)), constraints, P, T):
        yield system.restore(*values)
