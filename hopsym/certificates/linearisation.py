"""Local stability, by the Jacobian at a verified equilibrium."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, arb_mat

from hopsym.certificates.findings import Evidence, Finding, plain
from hopsym.model.display import roots_text
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.rigour.arrays import midpoints
from hopsym.rigour.equilibria import Field
from hopsym.rigour.spectrum import decide_stable, growth_rates, lyapunov_matrix
from hopsym.rigour.verdicts import Verdict
from hopsym.structure.point import OperatingPoint

LINEARISATION = "linearisation"

_KINK = 1e-6  # an uncertainty in the slope that rounding does not explain
_MOST_SHOWN = 6
_WORDS = {"proved": "locally stable", "refuted": "unstable", "unknown": "stability unknown"}
_AT_KINK = {"proved": "are stable", "refuted": "are unstable", "unknown": "do not decide"}
_BY_EIGENVALUE = {
    "proved": "the slowest eigenvalue at the point is {}",
    "refuted": "the equilibrium at the point has the eigenvalue {}",
    "unknown": "the linearisation, with the eigenvalue {}, is too near the boundary to decide",
}


@dataclass(frozen=True, repr=False)
class Equilibrium(Result):
    """A state within rounding of a true equilibrium."""

    state: dict[str, float]
    locally_stable: Verdict

    def __str__(self) -> str:
        return f"{values_text(self.state)}: {_WORDS[self.locally_stable]}"

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))


def judge(jacobian: arb_mat, discrete: bool, test: str) -> tuple[Verdict, Evidence]:
    """Decide a ball of Jacobians. The evidence has a Lyapunov matrix, where floats can hold one."""
    middle = midpoints(jacobian)
    if not np.isfinite(middle).all():
        return "unknown", {"test": test}
    eigenvalues = np.linalg.eigvals(middle)
    eigenvalues = eigenvalues[np.lexsort((-eigenvalues.imag, -growth_rates(eigenvalues, discrete)))]
    evidence = {"test": test, "eigenvalues": np.column_stack([eigenvalues.real, eigenvalues.imag])}
    looks_stable = growth_rates(eigenvalues, discrete)[0] < 0
    if looks_stable and (P := lyapunov_matrix(jacobian, discrete)) is not None:
        return "proved", evidence | {"P": P}
    return decide_stable(jacobian, discrete), evidence


def local_stability(system: System, field: Field, point: OperatingPoint) -> Finding:
    if not point.verified:
        reason = "the point is no equilibrium; give one in [point], as listed by --equilibria"
        if point.is_equilibrium:
            reason = "the point is an equilibrium only to rounding, and no exact one was verified"
        return Finding("unknown", "locally stable", reason)
    x, u = split(system, point.box)
    jacobian = field.linearisation(x, u)
    verdict, evidence = judge(jacobian, field.discrete, LINEARISATION)
    if "eigenvalues" not in evidence:
        return Finding("unknown", "locally stable", "the dynamics have no Jacobian at the point")
    as_typed = (field.linearisation(*split(system, box)) for box in point.readings[1:])
    if verdict != "unknown" and any(decide_stable(J, field.discrete) != verdict for J in as_typed):
        return Finding("unknown", "locally stable", "it turns on how the point is rounded")
    evidence = {**evidence, "input": np.array(u, float), "equilibria": np.array([x], float)}
    if any(entry.rad() > _KINK * (1 + abs(entry.mid())) for entry in jacobian.entries()):
        reason = f"the point lies on a kink, and the slopes on its two sides {_AT_KINK[verdict]}"
    else:
        slowest = complex(*evidence["eigenvalues"][0])
        reason = _BY_EIGENVALUE[verdict].format(roots_text([slowest], discrete=field.discrete))
    return Finding.of(verdict, "locally stable", reason, evidence)


def rests_by_default(system: System) -> bool:
    """Say whether the point is an equilibrium by definition: a network's, with no states given."""
    return bool(system.network) and set(dict(system.point)) <= set(system.inputs)


def split(system: System, box: Mapping[sp.Symbol, arb]) -> tuple[list[arb], list[arb]]:
    """Return the balls of the states, and those of the inputs."""
    return [box[x] for x in system.states], [box[u] for u in system.inputs]


def values_text(values: dict[str, float]) -> str:
    """Write "x = 1, z = 2", with what rounding has left of a zero as 0."""
    noise = max(1e-14 * max(map(abs, values.values()), default=0), 1e-100)
    pairs = [f"{name} = {value if abs(value) > noise else 0:.6g}" for name, value in values.items()]
    return ", ".join(pairs[:_MOST_SHOWN] + ["..."] * (len(pairs) > _MOST_SHOWN))
