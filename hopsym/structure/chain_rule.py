"""The proof that a Hopfield network moves with another network, under a map of states."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NoReturn

import sympy as sp
from flint import arb

from hopsym.model.hopfield import Hopfield
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.rigour.balls import enclose
from hopsym.rigour.context import working_precision
from hopsym.rigour.identities import proves_zero
from hopsym.rigour.verdicts import Verdict
from hopsym.structure.polynomials import Polynomial, Ring, dot
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.walk import symbols_in


@dataclass(frozen=True, repr=False)
class Proof(Result):
    """Whether two networks are equivalent, and if not, which equation fails."""

    verdict: Verdict
    reason: str

    def __bool__(self) -> NoReturn:
        raise TypeError("A claim can be unknown; compare `.verdict` with 'proved' or 'refuted'.")

    def __str__(self) -> str:
        return f"equivalence: {self.verdict} ({self.reason})"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def prove_by_chain_rule(original: System, network: Hopfield, z: Sequence[sp.Expr]) -> Proof:
    """Check that (dz/dx) F(x, u) = -B z + W σ(z) + Γ u, and that both measure the same.

    F is read from the original's equations, and not from the matrices that the form came from.
    """
    ring, states = Ring(), set(original.states)
    rates = dict(zip(original.states, ring.polynomials(original.equations.dynamics), strict=True))
    pairs: list[list[tuple[Polynomial, Polynomial]]] = []
    for image in z:
        slopes = gradient(image, states)
        factors = ring.polynomials(list(slopes.values()))
        pairs.append([(slope, rates[x]) for slope, x in zip(factors, slopes, strict=True)])

    inputs = [network.dimensionless(u.name, u) for u in network.inputs]
    signals = {"B": z, "W": [-network.activate(v) for v in z], "Gamma": [-u for u in inputs]}
    for name, matrix in network.matrices:
        entries, columns = matrix.todok(), ring.polynomials(signals[name])
        for (i, j), entry in zip(entries, ring.polynomials(list(entries.values())), strict=True):
            pairs[i].append((entry, columns[j]))

    residuals = {f"row {i + 1}": dot(row) for i, row in enumerate(pairs)}
    differences = {place: ring.expression(rest) for place, rest in residuals.items() if rest}
    for (name, signal), neuron in zip(
        original.measured.items(), network.measured_states, strict=True
    ):
        differences[f"the signal {name}"] = signal - network.in_log_units(name, z[neuron])

    remaining = dict(zip(differences, original.valued(differences.values()), strict=True))
    for place, difference in remaining.items():
        if _is_nonzero_somewhere(difference):
            return Proof("refuted", f"{place} differs from what the original gives")
    for place, difference in remaining.items():
        if not proves_zero(difference):
            return Proof("unknown", f"{place} could not be reduced to an identity")
    return Proof("proved", "by the chain rule, the two agree at every state and input")


def _is_nonzero_somewhere(difference: sp.Expr) -> bool:
    draw = random.Random(0).uniform
    with working_precision(256):
        point = {variable: arb(draw(0.1, 1)) for variable in symbols_in([difference])}
        return abs(enclose([difference], point)[0]) > 0
