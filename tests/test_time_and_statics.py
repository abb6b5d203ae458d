"""Equations that read the time, and systems that have no state."""

import numpy as np
import pytest
import sympy as sp

import hopsym as hs
from hopsym.rigour.algebra import OutOfReach

TIME = 10 + np.cumsum(np.random.default_rng(0).uniform(0.2, 2, 20))
LOG = {"t": TIME, "u": np.ones(20)}
SETTLED = 1 + (np.cos(TIME) + np.sin(TIME)) / 2
"""The lasting motion of the forced lag."""


def forced(**keys):
    return hs.equations({"x": "u + cos(t) - x"}, **keys)


def static():
    return hs.equations({}, outputs={"y": "k*u^2 + u"}, parameters={"k": 3})


@pytest.mark.parametrize("delay", [None, 0.7])
@pytest.mark.parametrize("hold", ["zero-order", "backward", "linear", "cubic"])
def test_time_is_the_logs_and_is_neither_held_nor_late(compiled, hold, delay):
    system = forced(hold=hold, delay=delay)
    run = hs.simulate(system, LOG, initial_state=SETTLED[:1])
    assert run["x"] == pytest.approx(SETTLED, abs=1e-8)

    call, x, inputs = compiled(system), np.empty(20_000), np.c_[LOG["u"], TIME]
    call("init", x)
    x[0], count = SETTLED[0], {"zero-order": 1, "cubic": 4}.get(hold, 2)
    for k, dt in enumerate(np.diff(TIME)):
        call("step", x, *(inputs[k], inputs[k + 1], np.zeros(2), np.zeros(2))[:count], dt)
        assert x[0] == pytest.approx(SETTLED[k + 1], abs=1e-8)


def test_time_has_any_heading_and_starts_at_0_without_one():
    headed = hs.simulate(hs.equations({"x": "2*t"}, time="Zeit"), {"Zeit": TIME}, initial_state=[0])
    assert headed["x"] == pytest.approx(TIME**2 - TIME[0] ** 2)
    counted = hs.equations({"x": "t*u"}, dt=2)
    assert hs.simulate(counted, {"u": [1] * 4}, initial_state=[0])["x"].tolist() == [0, 0, 2, 4]


def test_python_control_gives_its_own_time():
    control = pytest.importorskip("control")
    plant, time = hs.to_control(forced()), np.linspace(TIME[0], TIME[-1], 5)
    assert plant.input_labels == ["u"]
    options = {"solve_ivp_kwargs": {"rtol": 1e-8, "atol": 1e-10}}
    run = control.input_output_response(plant, time, 1, SETTLED[:1], **options)
    assert run.outputs[-1] == pytest.approx(SETTLED[-1], abs=1e-6)


def test_time_is_no_input_of_a_spec(tmp_path):
    hs.save(forced(), tmp_path / "forced.toml")
    assert hs.load(tmp_path / "forced.toml") == forced()
    shown = forced().to_dict()
    assert (shown["inputs"], shown["disturbances"]) == (["u"], [])


def test_a_declared_t_is_an_ordinary_name():
    system = hs.equations({"x": "t"}, parameters={"t": 3})
    run = hs.simulate(system, {"time": TIME}, initial_state=[0])
    assert run["x"] == pytest.approx(3 * (TIME - TIME[0]))


def test_time_leaves_no_equilibrium_to_judge():
    """Frozen at any time this lag is stable, yet it never comes to rest."""
    result = hs.stability(forced())
    assert (result.locally_stable.verdict, result.stable.verdict) == ("unknown", "unknown")
    assert result.contracting.verdict == "proved"
    assert hs.stability(hs.equations({"x": "(t - 1)*x"})).contracting.verdict != "proved"
    assert hs.zero_dynamics(forced()).minimum_phase == "unknown"
    with pytest.raises(hs.NotReachedError, match="depend on time"):
        hs.linearizing_controller(forced())
    with pytest.raises(hs.InputError, match="depend on time"):
        hs.closed_loop(hs.linearizing_controller(hs.equations({"x": "u - x"})), forced())


def test_a_system_without_states_runs_everywhere(compiled, tmp_path):
    u = np.linspace(-2, 2, 20)
    expected, call, y = 3 * u**2 + u, compiled(static()), np.empty((20, 1))
    assert hs.simulate(static(), {"t": TIME, "u": u})["y"] == pytest.approx(expected)
    for k in range(20):
        assert call("outputs", np.empty(1), u[k:], y[k]) == call("step", np.empty(1), u, 1) == 0
    assert y[:, 0] == pytest.approx(expected)
    hs.save(static(), tmp_path / "static.toml")
    assert hs.load(tmp_path / "static.toml") == static()
    pytest.importorskip("control")
    assert hs.to_control(static(), at={"u": 2}).D.tolist() == [[13]]


def test_a_system_without_states_has_order_0_and_is_stable():
    result = hs.check(static(), ranks=True, normal_form=True, require="contracting")
    assert result.relative_order.orders == (0,) and result.verdict == "proved"
    assert "Normal form: not found, since there is no state." in str(result)


def test_a_fit_without_states_is_least_squares():
    random = np.random.default_rng(0)
    u = random.normal(size=20)
    y = 3 * u**2 - u + 0.1 * random.normal(size=20)
    design = hs.equations({}, outputs={"y": "a*u^2 + b*u"}, parameters={"a": "*", "b": "*"})
    found = hs.fit(design, {"t": TIME, "u": u, "y": y}, jobs=1, restarts=2).to_dict()["values"]
    expected = np.linalg.lstsq(np.c_[u**2, u], y, rcond=None)[0]
    assert [found["a"], found["b"]] == pytest.approx(expected, rel=1e-4)


def test_a_system_needs_states_or_outputs():
    with pytest.raises(hs.InputError, match="if there is none, outputs"):
        hs.equations({})


def test_ranks_are_unknown_in_time_and_the_rest_is_answered():
    """Frozen at any time, the input would steer one direction only. In truth it steers both."""
    system = hs.equations({"x": "u*cos(t)", "z": "u*sin(t)"}, outputs={"y": "x"})
    flags = ("chain", "normal_form", "ranks", "rate", "gain", "equilibria", "region")
    result = hs.check(system, **dict.fromkeys(flags, True))
    found = result.to_dict()
    assert found["relative_order"]["orders"] == [1]
    for claim in ("accessibility", "observability"):
        assert (found[claim]["rank"], found[claim]["proved"]) == (None, False)
        assert f"{claim.capitalize()} rank: unknown (the equations depend on time)" in str(result)


def by_definition(system):
    """Return the order and the gain of y in plain sympy."""
    (u, t), y = system.inputs, system.outputs["y"]
    rates = dict(zip(system.states, system.dynamics, strict=True))
    for order in range(1, 5):
        if system.dt:
            y = y.subs(rates | {t: t + system.dt}, simultaneous=True)
        else:
            y = y.diff(t) + sum(y.diff(x) * rate for x, rate in rates.items())
        if (y := sp.simplify(y)).has(u):
            return order, y.diff(u)
    return None, 0


@pytest.mark.parametrize(
    ("dynamics", "output", "dt", "order"),
    [
        ({"a": "u*t", "b": "u"}, "a - t*b", None, 2),
        ({"a": "u*t", "b": "u"}, "a - t*b", 1, 1),
        ({"a": "u*t", "b": "u"}, "a - (t - 1)*b", 1, None),
        ({"a": "t*b", "b": "t^2*u"}, "t*a", 0.5, 2),
        ({"x": "z*cos(t) + w*sin(t)", "z": "u*sin(t)", "w": "-u*cos(t)"}, "x", None, 3),
    ],
)
def test_time_runs_on_as_an_output_is_differentiated_or_shifted(
    monkeypatch, dynamics, output, dt, order
):
    system = hs.equations(dynamics, outputs={"y": output}, dt=dt)
    found, (expected, gain) = hs.relative_order(system), by_definition(system)
    assert found.orders == (order,) == (expected,) and found.proved
    assert sp.simplify(found.decoupling[0] - gain) == 0

    def spent(*_):
        raise OutOfReach

    monkeypatch.setattr("hopsym.structure.order.search.later_gains", spent)
    assert hs.relative_order(system).orders == (order,)  # by power series


def test_time_is_not_blamed_where_no_test_of_contraction_applies():
    timeless, timed = (hs.equations({"x": f"{push} - x^3"}) for push in ("u", "sin(t)"))
    assert hs.stability(timed).contracting == hs.stability(timeless).contracting
