"""Local stability, by the Jacobian at a verified equilibrium."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb_mat

from hopsym.certificates.check.evidence import LOCALLY_STABLE
from hopsym.errors import option
from hopsym.model.system import System
from hopsym.operating_point.point import OperatingPoint, split
from hopsym.results.blocks import Block, Text
from hopsym.results.phrases import roots_text, values_text
from hopsym.results.result import plain
from hopsym.rigour.arrays import midpoints
from hopsym.rigour.eigenvalues import eigenvalues, jolted_eigenvalues
from hopsym.rigour.equilibria import Field
from hopsym.rigour.spectrum import decide_stable, growth_rates, lyapunov_matrix
from hopsym.rigour.verdicts import PROVED, UNKNOWN, Evidence, Finding, Judgement, Verdict

LINEARISATION = "linearisation"

_KINK = 1e-6  # an uncertainty in the slope that rounding does not explain
_SHOWN, _NEAR_ZERO = 1e-5, 1e-12  # errors that a printout hides: of the slowest and the fastest
_WORDS = {"proved": "locally stable", "refuted": "unstable", "unknown": "stability unknown"}
_AT_KINK = {"proved": "are stable", "refuted": "are unstable", "unknown": "do not decide"}
_BY_EIGENVALUE = {
    "proved": "the slowest eigenvalue at the point is {}",
    "refuted": "the equilibrium at the point has the eigenvalue {}",
    "unknown": "the linearisation, with the eigenvalue {}, is too near the boundary to decide",
}
_WITHOUT_EIGENVALUE = {
    "proved": "the linearisation at the point is stable",
    "refuted": "the linearisation at the point is unstable",
    "unknown": "the eigenvalues at the point are too sensitive to rounding to decide",
}


@dataclass(frozen=True, repr=False)
class Equilibrium(Judgement):
    """A state within rounding of a true equilibrium."""

    state: dict[str, float]
    locally_stable: Verdict

    def blocks(self) -> Iterator[Block]:
        yield Text(f"{values_text(self.state)}: {_WORDS[self.locally_stable]}")

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))


def judge(jacobian: arb_mat, discrete: bool, test: str) -> tuple[Verdict, Evidence]:
    """Decide a ball of Jacobians.

    The evidence has the eigenvalues and a Lyapunov matrix, each where floats can hold them.
    """
    middle = midpoints(jacobian)
    if not np.isfinite(middle).all():
        return UNKNOWN, {"test": test}
    roots = eigenvalues(middle)
    roots = roots[np.lexsort((-roots.imag, -growth_rates(roots, discrete)))]
    evidence: dict[str, Any] = {"test": test}
    if _is_reliable(roots, jolted_eigenvalues(middle), discrete):
        evidence["eigenvalues"] = np.column_stack([roots.real, roots.imag])
    looks_stable = growth_rates(roots, discrete)[0] < 0
    if looks_stable and (P := lyapunov_matrix(jacobian, discrete)) is not None:
        return PROVED, evidence | {"P": P}
    return decide_stable(jacobian, discrete), evidence


def _is_reliable(roots: np.ndarray, jolted: np.ndarray, discrete: bool) -> bool:
    """Whether the first root stays in its place, and the slowest."""
    moved = np.abs(jolted - roots[0]).min()
    overtaken = growth_rates(jolted, discrete).max() - growth_rates(roots, discrete)[0]
    return bool(max(moved, overtaken) <= _SHOWN * abs(roots[0]) + _NEAR_ZERO * abs(roots).max())


def local_stability(system: System, field: Field, point: OperatingPoint) -> Finding:
    if not point.verified:
        listed = option("equilibria", True)
        reason = f"the point is no equilibrium; give one in [point], as listed by {listed}"
        if point.is_equilibrium:
            reason = "the point is an equilibrium only to rounding, and no exact one was verified"
        return Finding(UNKNOWN, LOCALLY_STABLE, reason)
    x, u = split(system, point.box)
    jacobian = field.linearisation(x, u)
    if not np.isfinite(midpoints(jacobian)).all():
        return Finding(UNKNOWN, LOCALLY_STABLE, "the dynamics have no Jacobian at the point")
    verdict, evidence = judge(jacobian, field.discrete, LINEARISATION)
    as_typed = (field.linearisation(*split(system, box)) for box in point.readings[1:])
    if verdict != "unknown" and any(decide_stable(J, field.discrete) != verdict for J in as_typed):
        return Finding(UNKNOWN, LOCALLY_STABLE, "it turns on how the point is rounded")
    evidence = {**evidence, "input": np.array(u, float), "equilibria": np.array([x], float)}
    if any(entry.rad() > _KINK * (1 + abs(entry.mid())) for entry in jacobian.entries()):
        reason = f"the point lies on a kink, and the slopes on its two sides {_AT_KINK[verdict]}"
    elif "eigenvalues" not in evidence:
        reason = _WITHOUT_EIGENVALUE[verdict]
    else:
        slowest = complex(*evidence["eigenvalues"][0])
        reason = _BY_EIGENVALUE[verdict].format(roots_text([slowest], discrete=field.discrete))
    return Finding.of(verdict, LOCALLY_STABLE, reason, evidence)
