"""Bounds on tanh, its slope and its chords, which stay tight over wide balls."""

import math

from flint import arb

PAD = 1e-4  # trajectories only approach their range, and the ends of a chord must stay apart


def tanh_range(y: arb) -> arb:
    return y.lower().tanh().union(y.upper().tanh())


def slope_range(y: arb) -> arb:
    return _slope(y.abs_lower()).union(_slope(y.abs_upper()))


def chord_slopes(rest: arb, reach: arb) -> tuple[float, float]:
    """Bound (tanh y - tanh e)/(y - e), for e in `rest` and y in `reach` or just beyond it.

    A chord's slope is the mean of sech² along it. That has a single peak in each end, so it is
    least at a corner. It is greatest from the e nearest 0, where the chord touches tanh.

    Examples
    --------
    >>> [round(bound, 2) for bound in chord_slopes(arb(2), arb(2, 4))]
    [0.01, 0.58]
    """
    if rest < 0:
        return chord_slopes(-rest, -reach)
    reach = reach.union(rest)
    first, last = (reach.lower() - PAD).lower(), (reach.upper() + PAD).upper()
    corners = [_chord(e, y) for e in (rest.lower(), rest.upper()) for y in (first, last)]
    if not all(corner.is_finite() for corner in corners):
        return 0.0, 1.0
    steepest = _steepest_chord(rest.lower(), first) if rest > 0 else arb(1)
    least = min(float(corner.lower()) for corner in corners)
    return max(0.0, math.nextafter(least, -1)), min(1.0, math.nextafter(float(steepest.upper()), 2))


def _steepest_chord(e: arb, first: arb) -> arb:
    """Bound the chords from e > 0 to each y from `first` on."""
    if first >= 0:
        return _chord(e, first)
    touch, start = 0.0, float(e)
    for _ in range(5):
        slope = (math.tanh(start) + math.tanh(touch)) / (start + touch)
        touch = math.acosh(max(slope, 1e-300) ** -0.5) if slope < 1 else 0.0
    y = first if first > -0.995 * touch else arb(-0.995 * touch)
    # Where tanh is steeper than the chord, the peak lies further left, at a flatter part of tanh.
    if not _slope(y) > _chord(e, y):
        return arb(1)
    return _chord(e, y) if y is first else _slope(y)


def _chord(e: arb, y: arb) -> arb:
    return (y.tanh() - e.tanh()) / (y - e)


def _slope(y: arb) -> arb:
    value = y.tanh()
    return 1 - value * value
