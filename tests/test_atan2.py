"""atan2 in each arithmetic, against math, mpmath and finite differences."""

import math
from itertools import product

import mpmath
import numpy as np
import pytest
import sympy as sp
from flint import arb, arb_series

import hopsym as hs
from hopsym.numeric.kernel import runner
from hopsym.numeric.program import program_for
from hopsym.numeric.sampled_log import sample_log
from hopsym.rigour.balls import enclose, enclose_smooth
from hopsym.rigour.series import NotAnalytic, expand, truncation
from hopsym.rigour.smoothness import breaks, is_smooth, jumps, may_jump
from hopsym.rigour.witness import SearchSpace
from hopsym.symbolic.names import symbol
from hopsym.symbolic.printer import LatexPrinter
from hopsym.symbolic.reader import expression

x, y = symbol("x"), symbol("y")
ANGLE = expression("atan2(y, x)", "xy")
GRID = list(product((-2, 0, 3), (-1, 0, 5)))
ON_CUT = [(0, -1), (0, 0)]
OFF_CUT = [point for point in GRID if point not in ON_CUT]


@pytest.mark.parametrize(("a", "b"), GRID)
def test_a_constant_angle_is_exact(a, b):
    value = expression(f"atan2({a}, {b})")
    assert float(value) == pytest.approx(math.atan2(a, b)) and not value.atoms(sp.Float)


def test_a_constant_whose_side_is_in_doubt_gets_a_ball_with_both():
    (value,) = enclose([expression("atan2(sin(1)^2 + cos(1)^2 - 1, -1)")], {})
    assert value.contains(3.14) and value.contains(-3.14)


def test_it_is_read_printed_and_saved_as_written(tmp_path):
    a, b = sp.symbols("y x")
    system = hs.equations({"x": sp.atan2(a, b), "y": "atan2(0, x)^2 - atan2(-y, 2)"})
    assert system.dynamics[0] == ANGLE
    assert LatexPrinter()(ANGLE) == r"\operatorname{atan2}\left(y, x\right)"
    hs.save(system, path := tmp_path / "angle.toml")
    assert "atan2(0, x)**2" in path.read_text() and hs.load(path).dynamics == system.dynamics


@pytest.mark.parametrize("text", ["atan2(x)", "atan2(x, y, 1)"])
def test_it_takes_two_arguments(text):
    with pytest.raises(hs.InputError, match="two arguments, y and x"):
        expression(text, "xy")


@pytest.mark.parametrize("width", [2, 4, 8])
def test_floats_agree_with_math_whatever_the_sign_of_zero(compiled, monkeypatch, width):
    monkeypatch.setattr(runner, "native_width", lambda: width)
    system = hs.equations({"y": "atan2(y, x)", "x": "atan2(-y, -x)"}, dt=1)
    points = np.array(GRID, float)
    expected = np.array([[math.atan2(a, b), math.atan2(-a, -b)] for a, b in GRID])
    assert hs.to_numpy(system).dynamics(points) == pytest.approx(expected)

    log = sample_log(np.arange(2.0), np.empty((2, 0)), [], np.zeros((2, 2)), np.ones(2))
    run = runner.Kernel(program_for(system)).run(np.empty((0, 9)), points.T, log, 1, "states")
    assert pytest.approx(expected) == run.recorded[1].T

    call, following = compiled(system), np.empty(2)
    for point, angles in zip(points, expected, strict=True):
        call("dynamics", point, np.empty(0), following)
        assert following == pytest.approx(angles)
        run = hs.simulate(system, {"t": [0, 1]}, initial_state=point)
        assert run.states[1] == pytest.approx(angles)


def test_sensitivities_match_finite_differences():
    system = hs.equations({"x": "atan2(a*u + x, b*x - u)"}, parameters={"a": "*", "b": "*"})
    inputs = np.array([[3.0], [-4], [5], [-3], [0]])
    log = sample_log(np.arange(5) / 10, inputs, ["zero-order"], np.zeros((5, 1)), np.ones(1))
    kernel = runner.Kernel(program_for(system, [p.symbol for p in system.parameters]))
    weights, start = np.array([[0.7], [0.4]]), np.full((1, 2), 0.2)
    rows, _ = kernel.differentiate(weights[:, 0], np.array([[0, 0, 1, 0.2]]), log, 2)
    ahead, behind = (
        kernel.run(weights + nudge * np.eye(2), start, log, 2, "residuals").recorded
        for nudge in (1e-6, -1e-6)
    )
    assert rows[:, :2] == pytest.approx((ahead - behind).reshape(-1, 2) / 2e-6, abs=1e-8)


@pytest.mark.parametrize(("a", "b"), GRID)
def test_a_ball_holds_every_angle_in_its_box(a, b):
    for down, across in product((0, 0.25), repeat=2):
        box = {y: arb(a, down), x: arb(b, across)}
        value = enclose([ANGLE], box)[0] + arb(0, 1e-15)
        for i, j in product((-1, -1e-9, 0, 1), repeat=2):
            assert value.contains(math.atan2(a + i * down + 0.0, b + j * across + 0.0))
        is_clear = (a, b) in OFF_CUT
        assert enclose_smooth([ANGLE], box)[0].is_finite() == is_clear
        assert is_smooth([ANGLE], {x, y}, box, times=1) == is_clear
        assert may_jump([ANGLE], {y}, box) != is_clear


@pytest.mark.parametrize(("a", "b"), OFF_CUT)
def test_its_series_is_taylors(a, b):
    with truncation(6):
        (series,) = expand([ANGLE], {y: arb_series([a, 1, 2]), x: arb_series([b, -3])}, {})
    with mpmath.workdps(40):
        expected = mpmath.taylor(lambda t: mpmath.atan2(a + t + 2 * t**2, b - 3 * t), 0, 5)
    assert [float(series[k]) for k in range(6)] == pytest.approx(list(map(float, expected)))


@pytest.mark.parametrize(("a", "b"), ON_CUT)
def test_no_series_starts_on_the_cut(a, b):
    with truncation(3), pytest.raises(NotAnalytic):
        expand([ANGLE], {y: arb_series([a, 1]), x: arb_series([b])}, {})


@pytest.mark.parametrize(
    ("text", "may_jump"),
    [
        ("atan2(y, x)", True),
        ("atan2(0, x)", True),
        ("atan2(1/y, 1)", True),
        ("atan2(y, 10)", False),
        ("atan2(y, 1 + x^2)", False),
        ("atan2(-exp(y), x)", False),
    ],
)
def test_it_jumps_unless_its_form_keeps_it_off_the_cut(text, may_jump):
    angle = [expression(text, "xy")]
    assert bool(breaks(angle, {x, y})) == bool(jumps(angle, {x, y})) == may_jump


def test_a_witness_is_sought_beyond_a_distant_cut():
    step = expression("atan2(y - 1e6, -1) + atan(y - 1e6) + pi", "y")
    assert SearchSpace().shows_nonzero(step, thorough=True)


def test_an_input_that_acts_only_through_the_cut_is_not_proved_idle():
    assert not hs.relative_order(hs.equations({"x": "atan2(u, -1) + atan(u) - x"})).proved


@pytest.mark.parametrize(
    ("angle", "point", "is_defined"),
    [
        ("atan2(u, 10 + v)", {}, True),
        ("atan2(v, 10 + u)", {"v": 1, "u": 1}, True),
        ("atan2(v, 10 + u)", {}, False),  # its slope by u is 0 where v is
    ],
)
def test_off_the_cut_it_costs_no_proof(angle, point, is_defined):
    plant = hs.equations({"b": f"{angle} - b", "v": "u - v"}, outputs={"y": "b"}, point=point)
    order = hs.relative_order(plant)
    assert (order.orders, order.proved, order.defined_at_point) == ((1,), True, is_defined)
