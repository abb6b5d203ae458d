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

from hopsym.certificates.check import lmis
from hopsym.certificates.check.evidence import (
    MalformedError,
    is_negative,
    lyapunov_form,
    multiplier,
    numbers,
    sector_balls,
)
from hopsym.model.system import System
from hopsym.operating_point.point import input_balls
from hopsym.results.blocks import Block, Text
from hopsym.results.phrases import values_text
from hopsym.results.result import Result, plain
from hopsym.rigour.lure import LureField
from hopsym.rigour.sectors import chord_slopes
from hopsym.rigour.verdicts import Evidence


@dataclass(frozen=True, repr=False)
class RegionOfAttraction(Result):
    """Every start x with (x - centre)ᵀ P (x - centre) ≤ 1 stays there and tends to the centre."""

    centre: dict[str, float]
    certificate: Evidence

    @property
    def P(self) -> np.ndarray:
        return self.certificate["P"]

    @property
    def semi_axes(self) -> np.ndarray:
        return np.linalg.eigvalsh(self.P) ** -0.5

    def blocks(self) -> Iterator[Block]:
        least, most = (f"{axis:.3g}" for axis in self.semi_axes[[-1, 0]])
        shape = f"an ellipsoid with semi-axes from {least} to {most}"
        size = f"radius {most}" if least == most else shape
        yield Text(f"about {values_text(self.centre)}: {size}")

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self) | {"semi_axes": self.semi_axes})


def checked_region(
    system: System, lure: LureField, box: Sequence[arb], certificate: Evidence
) -> RegionOfAttraction | None:
    if not attracts(lure, box, input_balls(system), certificate):
        return None
    centre = {x.name: float(value) for x, value in zip(system.states, box, strict=True)}
    return RegionOfAttraction(centre, certificate)


def attracts(lure: LureField, box: Sequence[arb], u: Sequence[arb], certificate: Evidence) -> bool:
    """Prove that the equilibrium in `box` attracts the certificate's ellipsoid about it."""
    n, m = lure.B.shape
    try:
        P, T = lyapunov_form(certificate, n), multiplier(certificate, "T", m)
        radii = numbers(certificate, "radii", m)
    except MalformedError:
        return False
    C = lure.C.dense
    extents = C * P.matrix.solve(C.transpose(), nonstop=True)  # squared, on the diagonal
    if not all(r > 0 and extents[i, i] < arb(r) * r for i, r in enumerate(radii.tolist())):
        return False
    loop = sector_balls(lure, *chord_sector(lure.enclose_arguments(box, u), radii))
    return is_negative(lmis.circle(*loop, P, T))


def chord_sector(arguments: Sequence[arb], radii: np.ndarray) -> np.ndarray:
    """Return the least and greatest slope of each neuron's chords, as two rows."""
    pairs = zip(arguments, radii.tolist(), strict=True)
    return np.array([chord_slopes(y, y + arb(0, radius)) for y, radius in pairs]).T
