"""Roots and points in a line of text."""

import math
from collections.abc import Iterable, Mapping

from hopsym.errors import listing

DIGITS = 5
_MOST_SHOWN = 6


def roots_text(roots: Iterable[complex], *, discrete: bool = False) -> str:
    """List the roots of a real polynomial, least stable first, and each conjugate pair once.

    A `discrete` root gets enough digits to show on which side of the unit circle it lies.

    Examples
    --------
    >>> roots_text([-1 + 6j, -1 - 6j, -1 / 3]), roots_text([1.00000012345], discrete=True)
    ('-0.33333 and -1 ± 6j', '1.000000123')
    """
    upper = [root for root in roots if root.imag >= 0]
    upper.sort(key=lambda root: -abs(root) if discrete else -root.real)
    return listing(_root_text(root, discrete) for root in upper) or "none"


def _root_text(root: complex, discrete: bool) -> str:
    size, digits = math.hypot(root.real, root.imag), DIGITS
    if discrete and abs(size - 1) < 1e-4:
        digits = 3 - math.floor(math.log10(max(abs(size - 1), 1e-12)))
    real = f"{0 if abs(root.real) <= 1e-15 * abs(root.imag) else root.real:.{digits}g}"
    return f"{real} ± {root.imag:.{digits}g}j" if root.imag else real


def values_text(values: Mapping[str, float]) -> str:
    """Write "x = 1, z = 2", with what rounding has left of a zero as 0."""
    noise = max(1e-14 * max(map(abs, values.values()), default=0), 1e-100)
    pairs = [f"{name} = {value if abs(value) > noise else 0:.6g}" for name, value in values.items()]
    if len(pairs) > _MOST_SHOWN:
        pairs[_MOST_SHOWN:] = ["..."]
    return ", ".join(pairs)
