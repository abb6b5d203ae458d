"""The exact stability test for locally recurrent networks.

Each layer is a bank of linear filters, driven by bounded, Lipschitz signals from the layers
before it. So the network is stable, locally stable and contracting if every filter is Schur
stable, and none of these otherwise. Weights, slopes and biases play no part.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp
from flint import arb, fmpq, fmpq_poly

from hopsym.certificates.findings import Claim, Finding
from hopsym.errors import InputError, listing
from hopsym.model.display import roots_text
from hopsym.model.locally_recurrent import LocallyRecurrent
from hopsym.model.system import System
from hopsym.rigour.balls import ball
from hopsym.rigour.context import working_precision
from hopsym.symbolic.numbers import exact

_BITS = 1024  # for denominators such as -1.8*cos(0.3), which are not rational
_LONG = 10
_MOST_NAMED = 3
_TEST = "Schur-Cohn"


@dataclass(frozen=True)
class _Filter:
    layer: int
    neuron: int
    coefficients: list[fmpq | arb] | None
    """Those of its monic polynomial, after the first; None while one has no value."""

    def __str__(self) -> str:
        return f"neuron {self.neuron} of layer {self.layer}"


def is_schur_stable(denominator: Sequence[Any], nu: Any = 1) -> bool:
    """Say whether z^r + a_1 z^(r-1) + a_2 nu z^(r-2) + ... has all its roots in |z| < 1.

    The test is exact, and a float means its shortest decimal, as it does in a saved model.

    Examples
    --------
    >>> is_schur_stable([-1.5, 0.5625]), is_schur_stable([-1.9, 0.9])
    (True, False)
    >>> is_schur_stable([0, 1.5]), is_schur_stable([0, 1.5], nu=0.5)
    (False, True)
    """
    return bool(_schur_cohn(_coefficients([*map(exact, denominator)], exact(nu))))


def filter_stability(system: System, claim: Claim = "stable") -> Finding:
    """Judge a locally recurrent network by its denominators. The verdict holds for every claim.

    Examples
    --------
    >>> import hopsym as hs
    >>> network = hs.locally_recurrent([1, 1], matrices={"a1": [[-1.9, 0.9]], "a2": [[0, 0]]})
    >>> print(filter_stability(network).reason)
    neuron 1 of layer 1 has poles 1 and 0.9, which are not all inside the unit circle
    """
    with working_precision(_BITS):
        filters = list(_filters(system))
        verdicts = [_schur_cohn(f.coefficients) if f.coefficients else None for f in filters]
    unstable = [f for f, verdict in zip(filters, verdicts, strict=True) if verdict is False]
    if unstable:
        return _refutation(unstable, claim)
    if unvalued := [f for f in filters if f.coefficients is None]:
        reason = f"the denominator has free weights in {listing(unvalued, _MOST_NAMED)}"
        return Finding("unknown", claim, reason)
    if None in verdicts:
        reason = f"{filters[verdicts.index(None)]} has a pole on the unit circle, or too near it"
        return Finding("unknown", claim, f"{reason} to tell. Decimals are always decided")
    reason = "every filter has its poles inside the unit circle, by the exact Schur-Cohn test"
    return Finding("proved", claim, reason, {"test": _TEST, "filters": len(filters)})


def _filters(system: System) -> Iterator[_Filter]:
    network = system.network
    if not isinstance(network, LocallyRecurrent):
        raise InputError(f"Only a locally recurrent network has filters; this is {system.kind}.")
    matrices = [network.matrix(f"a{k + 1}") for k in range(len(network.layers))]
    for layer, matrix in enumerate(matrices, start=1):
        for neuron, row in enumerate(system.valued_matrix(matrix).tolist(), start=1):
            known = all(entry.is_number for entry in row)
            yield _Filter(layer, neuron, _coefficients(row, network.nu) if known else None)


def _coefficients(denominator: Sequence[sp.Expr], nu: sp.Expr) -> list[fmpq | arb]:
    ratio, *numbers = (fmpq(c.p, c.q) if c.is_Rational else ball(c) for c in (nu, *denominator))
    return [a * ratio**j if j else a for j, a in enumerate(numbers)]


def _schur_cohn(coefficients: Sequence[fmpq | arb]) -> bool | None:
    """Decide stability. Only irrational coefficients can give None."""
    if len(coefficients) > _LONG:  # fractions grow with each step, so try balls first
        with working_precision(_BITS + 4 * len(coefficients)):
            if (verdict := _step_down([arb(c) for c in coefficients])) is not None:
                return verdict
    return _step_down(coefficients)


def _step_down(coefficients: Sequence[fmpq | arb]) -> bool | None:
    """Check that each reflection coefficient is less than 1 in size."""
    c: list[Any] = list(coefficients)
    while c:
        k = c.pop()
        if not abs(k) < 1:
            return False if abs(k) >= 1 else None
        c = [(p - k * q) / (1 - k * k) for p, q in zip(c, reversed(c), strict=True)]
    return True


def _refutation(unstable: Sequence[_Filter], claim: Claim) -> Finding:
    first, *others = unstable
    assert first.coefficients is not None
    poles = _poles(first.coefficients)
    written = roots_text(poles, discrete=True)
    found = f"poles {written}, which are not all" if poles[1:] else f"pole {written}, which is not"
    reason = f"{first} has {found} inside the unit circle"
    if others:
        reason += f"; also unstable: {listing(others, _MOST_NAMED)}"
    witness = {
        "test": _TEST,
        "layer": first.layer,
        "neuron": first.neuron,
        "poles": [[pole.real, pole.imag] for pole in poles],
        "unstable": [[f.layer, f.neuron] for f in unstable],
    }
    return Finding("refuted", claim, reason, witness=witness)


def _poles(coefficients: Sequence[fmpq | arb]) -> list[complex]:
    """List the roots, largest first. They explain the verdict, and play no part in it."""
    rational = [c.mid().fmpq() if isinstance(c, arb) else c for c in coefficients]
    with working_precision(64):
        roots: Any = fmpq_poly([*reversed(rational), 1]).complex_roots()
    poles = [complex(root) for root, count in roots for _ in range(count)]
    return sorted(poles, key=lambda pole: (-math.hypot(pole.real, pole.imag), -pole.real))
