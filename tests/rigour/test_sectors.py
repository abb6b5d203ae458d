import numpy as np
from flint import arb
from hypothesis import given, settings
from hypothesis.strategies import floats

from hopsym.rigour.sectors import chord_slopes, slope_range, tanh_range


@settings(max_examples=300)
@given(floats(-6, 6), floats(0, 0.5), floats(-6, 6), floats(0.01, 8))
def test_the_bounds_on_chords_hold_and_are_tight(rest, doubt, middle, radius):
    lower, upper = chord_slopes(arb(rest, doubt), arb(middle, radius))
    e = np.linspace(rest - doubt, rest + doubt, 41)[:, None]
    y = np.linspace(min(middle - radius, e.min()), max(middle + radius, e.max()), 2001)
    chords = np.sinc(1j * (y - e) / np.pi).real / np.cosh(y) / np.cosh(e)
    assert lower <= chords.min() < lower + 0.01
    assert upper - 0.01 < chords.max() <= upper + 1e-15


@given(floats(-20, 20), floats(0, 20))
def test_wide_balls_keep_their_values_and_slopes(middle, radius):
    ball = arb(middle, radius)
    for y in np.linspace(middle - radius, middle + radius, 9)[1:-1].tolist():
        assert tanh_range(ball).overlaps(arb(y).tanh())
        assert slope_range(ball).overlaps(arb(y).sech() ** 2)
