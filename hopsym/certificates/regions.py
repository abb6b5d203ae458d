"""An ellipsoid of starts that a network's equilibrium is proved to attract.

Within a radius of its value at the equilibrium, each neuron's argument sees a narrower range of
slopes than [0, 1]. The circle criterion for those slopes gives P, and the ellipsoid is the largest
level set that keeps every argument within its radius (after Yin, Seiler and Arcak, 2022).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb

from hopsym.certificates import checks, lmis
from hopsym.certificates.budget import Budget
from hopsym.certificates.findings import Evidence, plain
from hopsym.certificates.frequencies import propose_in_sector
from hopsym.certificates.linearisation import values_text
from hopsym.certificates.multipliers import proposing
from hopsym.certificates.scaling import Balanced
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.rigour.lure import Lure
from hopsym.rigour.sectors import chord_slopes

_FRACTIONS = (0.99, 0.95, 0.88, 0.78, 0.65, 0.5)  # of the largest radius that has a certificate


@dataclass(frozen=True, repr=False)
class Region(Result):
    """Every start x with (x - centre)ᵀ P (x - centre) ≤ 1 stays there and tends to the centre."""

    centre: dict[str, float]
    certificate: Evidence

    @property
    def P(self) -> np.ndarray:
        return self.certificate["P"]

    @property
    def semi_axes(self) -> np.ndarray:
        return np.linalg.eigvalsh(self.P) ** -0.5

    def __str__(self) -> str:
        least, most = (f"{axis:.3g}" for axis in self.semi_axes[[-1, 0]])
        shape = f"an ellipsoid with semi-axes from {least} to {most}"
        return f"about {values_text(self.centre)}: {f'radius {most}' if least == most else shape}"

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self) | {"semi_axes": self.semi_axes})


def find_region(system: System, lure: Lure, box: Sequence[arb], budget: Budget) -> Region | None:
    """Return the largest ellipsoid found about the equilibrium in `box`."""
    C, arguments = lure.C.floats, lure.enclose_arguments(box)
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
        if budget.allows_products(5, sum(C.shape)) and attracts(lure, box, certificate):
            centre = {x.name: float(value) for x, value in zip(system.states, box, strict=True)}
            return Region(centre, certificate)
    return None


def attracts(lure: Lure, box: Sequence[arb], certificate: Evidence) -> bool:
    """Prove that the equilibrium in `box` attracts the certificate's ellipsoid about it."""
    n, m = lure.B.shape
    try:
        P, T = checks.form(certificate, n), checks.multiplier(certificate, "T", m)
        radii = checks.numbers(certificate, "radii", m)
    except checks.MalformedError:
        return False
    C = lure.C.dense
    extents = C * P.matrix.solve(C.transpose(), nonstop=True)  # squared, on the diagonal
    if not all(r > 0 and extents[i, i] < arb(r) * r for i, r in enumerate(radii.tolist())):
        return False
    loop = checks.sector_balls(lure, *_sector(lure.enclose_arguments(box), radii))
    return checks.is_negative(lmis.circle(*loop, P, T))


def _sector(arguments: Sequence[arb], radii: np.ndarray) -> np.ndarray:
    """Return the least and greatest slope of each neuron's chords, as two rows."""
    pairs = zip(arguments, radii.tolist(), strict=True)
    return np.array([chord_slopes(y, y + arb(0, radius)) for y, radius in pairs]).T


def _proposals(
    lure: Lure, arguments: Sequence[arb], radii: np.ndarray, budget: Budget, optimise: bool
) -> Iterator[Evidence]:
    A, B, C = lure.loop
    if not budget.allows_products(2, sum(B.shape)):
        return
    lower, upper = _sector(arguments, radii)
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

    from hopsym.certificates.general import at_most, solve

    rows = limits * system.states
    P, T = cp.Variable((n, n), symmetric=True), cp.Variable(m, nonneg=True)
    constraints = [P >> np.outer(row, row) for row in rows / np.abs(rows).max()]
    constraints.append(at_most(lmis.circle(*system.loop, P, cp.diag(T)), -1e-6 * cp.trace(P)))
    if values := solve(cp.Minimize(cp.trace(P)), constraints, P, T):
        yield system.restore(*values)
