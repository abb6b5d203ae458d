"""The exact stability test for locally recurrent networks.

Each layer is a bank of linear filters, driven by bounded, Lipschitz signals from the layers
before it. So the network is stable, locally stable and contracting if every filter is Schur
stable, and none of these otherwise. Weights, slopes and biases play no part.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb, fmpq, fmpq_poly

from hopsym.certificates.check.evidence import STABLE
from hopsym.errors import InputError, listing
from hopsym.model.system import System
from hopsym.results.phrases import roots_text
from hopsym.results.result import plain
from hopsym.rigour.context import working_precision
from hopsym.rigour.roots import BITS, filter_polynomial, schur_cohn
from hopsym.rigour.verdicts import PROVED, REFUTED, UNKNOWN, Finding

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


def filter_stability(system: System, claim: str = STABLE) -> Finding:
    """Judge a locally recurrent network by its denominators. The verdict holds for every claim.

    Examples
    --------
    >>> import hopsym as hs
    >>> network = hs.locally_recurrent([1, 1], matrices={"a1": [[-1.9, 0.9]], "a2": [[0, 0]]})
    >>> print(filter_stability(network).reason)
    neuron 1 of layer 1 has poles 1 and 0.9, which are not all inside the unit circle
    """
    with working_precision(BITS):
        filters = list(_filters(system))
        verdicts = [schur_cohn(f.coefficients) if f.coefficients else None for f in filters]
    unstable = [f for f, verdict in zip(filters, verdicts, strict=True) if verdict is False]
    if unstable:
        return _refutation(unstable, claim)
    if unvalued := [f for f in filters if f.coefficients is None]:
        reason = f"the denominator has free weights in {listing(unvalued, _MOST_NAMED)}"
        return Finding(UNKNOWN, claim, reason)
    if None in verdicts:
        reason = f"{filters[verdicts.index(None)]} has a pole on the unit circle, or too near it"
        return Finding(UNKNOWN, claim, f"{reason} to tell. Decimals are always decided")
    reason = "every filter has its poles inside the unit circle, by the exact Schur-Cohn test"
    return Finding(PROVED, claim, reason, {"test": _TEST, "filters": len(filters)})


def _filters(system: System) -> Iterator[_Filter]:
    if (form := system.filters) is None:
        raise InputError(f"Only a locally recurrent network has filters; this is {system.kind}.")
    for layer, (_, matrix, *_) in enumerate(form.layers, start=1):
        for neuron, row in enumerate(system.valued_matrix(matrix).tolist(), start=1):
            known = all(entry.is_number for entry in row)
            yield _Filter(layer, neuron, filter_polynomial(row, form.nu) if known else None)


def _refutation(unstable: Sequence[_Filter], claim: str) -> Finding:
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
        "poles": plain(poles),
        "unstable": [[f.layer, f.neuron] for f in unstable],
    }
    return Finding(REFUTED, claim, reason, witness=witness)


def _poles(coefficients: Sequence[fmpq | arb]) -> list[complex]:
    """List the roots, largest first. They explain the verdict, and play no part in it."""
    rational = [c.mid().fmpq() if isinstance(c, arb) else c for c in coefficients]
    with working_precision(64):
        roots: Any = fmpq_poly([*reversed(rational), 1]).complex_roots()
    poles = [complex(root) for root, count in roots for _ in range(count)]
    return sorted(poles, key=lambda pole: (-math.hypot(pole.real, pole.imag), -pole.real))
