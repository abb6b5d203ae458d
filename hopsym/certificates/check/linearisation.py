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
from hopsym.rigour.equilibria import Field
from hopsym.rigour.spectrum import decide_stable, growth_rates, lyapunov_matrix
from hopsym.rigour.verdicts import PROVED, UNKNOWN, Evidence, Finding, Judgement, Verdict

LINEARISATION = "linearisation"

_KINK = 1e-6  # an uncertainty in the slope that rounding does not explain
_WORDS = {"proved": "locally stable", "refuted": "unstable", "unknown": "stability unknown"}
_AT_KINK = {"proved": "are stable", "refuted": "are unstable", "unknown": "do not decide"}
_BY_EIGENVALUE = {
    "proved": "the slowest eigenvalue at the point is {}",
    "refuted": "the equilibrium at the point has the eigenvalue {}",
    "unknown": "the linearisation, with the eigenvalue {}, is too near the boundary to decide",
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
    """Decide a ball of Jacobians. The evidence has a Lyapunov matrix, where floats can hold one."""
    middle = midpoints(jacobian)
    if not np.isfinite(middle).all():
        return UNKNOWN, {"test": test}
    eigenvalues = np.linalg.eigvals(middle)
    eigenvalues = eigenvalues[np.lexsort((-eigenvalues.imag, -growth_rates(eigenvalues, discrete)))]
    evidence = {"test": test, "eigenvalues": np.column_stack([eigenvalues.real, eigenvalues.imag])}
    looks_stable = growth_rates(eigenvalues, discrete)[0] < 0
    if looks_stable and (P := lyapunov_matrix(jacobian, discrete)) is not None:
        return PROVED, evidence | {"P": P}
    return decide_stable(jacobian, discrete), evidence


def local_stability(system: System, field: Field, point: OperatingPoint) -> Finding:
    if not point.verified:
        listed = option("equilibria", True)
        reason = f"the point is no equilibrium; give one in [point], as listed by {listed}"
        if point.is_equilibrium:
            reason = "the point is an equilibrium only to rounding, and no exact one was verified"
        return Finding(UNKNOWN, LOCALLY_STABLE, reason)
    x, u = split(system, point.box)
    jacobian = field.linearisation(x, u)
    verdict, evidence = judge(jacobian, field.discrete, LINEARISATION)
    if "eigenvalues" not in evidence:
        return Finding(UNKNOWN, LOCALLY_STABLE, "the dynamics have no Jacobian at the point")
    as_typed = (field.linearisation(*split(system, box)) for box in point.readings[1:])
    if verdict != "unknown" and any(decide_stable(J, field.discrete) != verdict for J in as_typed):
        return Finding(UNKNOWN, LOCALLY_STABLE, "it turns on how the point is rounded")
    evidence = {**evidence, "input": np.array(u, float), "equilibria": np.array([x], float)}
    if any(entry.rad() > _KINK * (1 + abs(entry.mid())) for entry in jacobian.entries()):
        reason = f"the point lies on a kink, and the slopes on its two sides {_AT_KINK[verdict]}"
    else:
        slowest = complex(*evidence["eigenvalues"][0])
        reason = _BY_EIGENVALUE[verdict].format(roots_text([slowest], discrete=field.discrete))
    return Finding.of(verdict, LOCALLY_STABLE, reason, evidence)
