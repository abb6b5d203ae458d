"""Inputs that are measured but not set."""

import numpy as np
import pytest

import hopsym as hs

DYNAMICS = {"level": "flow - level + feed", "flow": "valve - 2*flow"}
KEYS = {"inputs": ["feed", "valve"], "outputs": {"level": "level"}, "measured": ["level", "flow"]}
TANK = hs.equations(DYNAMICS, disturbances=["feed"], **KEYS)


def test_the_order_is_that_of_the_inputs_that_are_set():
    assert hs.relative_order(hs.equations(DYNAMICS, **KEYS)).orders == (1,)
    order = hs.relative_order(TANK)
    assert (order.orders, order.decoupling.tolist(), order.proved) == ((2,), [[1]], True)
    unset = hs.equations(DYNAMICS, disturbances=["valve", "feed"], **KEYS)
    assert hs.relative_order(unset).orders == (None,)


def test_a_disturbance_drives_the_zero_dynamics():
    """Holding x at 0 takes u = -z - d, which leaves z' = -3 z - d."""
    system = hs.equations(
        {"x": "u + z + d", "z": "u - 2*z"}, inputs=["d", "u"], disturbances=["d"], measured=["x"]
    )
    zeros, (d, u), z = hs.zero_dynamics(system), system.inputs, system.states[1]
    assert zeros.eigenvalues == (-3,) and zeros.input == {u: -z - d}
    assert zeros.system.dynamics[0] == -3 * z - d


@pytest.mark.parametrize(
    ("build", "sizes"), [(hs.lure, (3, 4)), (hs.hopfield, (3,)), (hs.hidden_layer, (3, 2))]
)
def test_a_designed_order_leaves_a_disturbance_free_to_come_sooner(build, sizes, tmp_path):
    network = build(*sizes, inputs=["d", "u"], disturbances=["d"], relative_order=3)
    assert hs.relative_order(network).orders == (3,)
    assert network.dynamics[0].has(network.inputs[0])
    hs.save(network, tmp_path / "network.toml")
    assert hs.load(tmp_path / "network.toml").to_dict()["disturbances"] == ["d"]


@pytest.mark.parametrize(("build", "sizes"), [(hs.hopfield, (3,)), (hs.hidden_layer, (3, 2))])
def test_a_disturbance_may_enter_a_chain_whose_output_is_held(build, sizes):
    """The whole network, under the holding input, must move as its zero dynamics say."""
    keys = {"inputs": ["d", "u"], "disturbances": ["d"], "point": {"d": 0.7}}
    design, random = build(*sizes, relative_order=2, **keys), np.random.default_rng(0)
    assert hs.zero_dynamics(design).dimension == 1
    values = {p.name: random.uniform(0.2, 0.5) + (p.name[0] in "ab") for p in design.parameters}
    network = design.with_values(values)
    zeros, (_, u), free = hs.zero_dynamics(network), network.inputs, network.states[2]
    at = {**network.values, **zeros.order.point.values, free: 1.5}
    state, held = [float(at[x]) for x in network.states], float(zeros.input[u].subs(at))
    drive = [1] * len(zeros.system.inputs)
    (rate,) = hs.to_numpy(zeros.system).dynamics([1.5], drive)
    assert hs.to_numpy(network).dynamics(state, [0.7, held]) == pytest.approx([0, 0, rate])


def test_a_law_reads_a_disturbance_and_cancels_it():
    law = hs.linearizing_controller(TANK, poles=[-1, -1], integral=False)
    assert list(law.law) == ["valve"]
    resting = {"feed": 3, "level": 0, "flow": -3, "valve": -6}
    plant = hs.equations(DYNAMICS, disturbances=["feed"], point=resting, **KEYS)
    loop = hs.closed_loop(law, plant, target=1)
    assert loop["level"] == pytest.approx(1 - (1 + loop.time) * np.exp(-loop.time), abs=1e-7)


def test_a_law_cannot_set_a_disturbance():
    with pytest.raises(hs.InputError, match="'feed'"):
        hs.linearizing_controller(TANK, limits={"feed": (0, 1)})
    with pytest.raises(hs.InputError, match="'valve'"):
        plant = hs.equations(DYNAMICS, disturbances=["valve"], **KEYS)
        hs.closed_loop(hs.linearizing_controller(TANK), plant)


def test_a_disturbance_is_named_in_print_and_in_the_graph():
    assert "Measured but not set: feed" in str(TANK)
    assert "Measured but not set: feed" in hs.to_latex(TANK)
    assert dict(hs.connectivity(TANK).nodes(data="disturbance"))["feed"]
    assert "shortest path: valve → flow" in hs.draw_connectivity(TANK).axes[0].get_title()


def late_tank(**keys):
    return hs.equations(DYNAMICS, disturbances=["feed"], **KEYS, **{"delay": {"feed": 0.3}} | keys)


@pytest.mark.parametrize("integral", [False, True])
def test_a_law_waits_for_a_late_disturbance(compiled, tmp_path, integral):
    """It does what the law for a prompt one does, three rows later."""
    prompt, law = (hs.linearizing_controller(s, integral=integral) for s in (TANK, late_tank()))
    hs.save(law, tmp_path / "law.toml")
    assert hs.load(tmp_path / "law.toml") == law and law.to_dict()["delays"] == {"feed": 0.3}
    assert "feed is held back by its dead time, of 0.3" in str(law)

    names = [u.name for u in law.inputs]
    rows = np.random.default_rng(0).normal(size=(20, len(names)))
    shifted, j = rows.copy(), names.index("feed")
    shifted[:, j] = np.append([rows[0, j]] * 3, rows[:-3, j])

    def in_c(controller, rows):
        call, x, y = compiled(controller), np.empty(20_000), np.empty((20, 1))
        call("init", x, rows[0])
        first = x[: len(law.states)].copy()
        for row, command in zip(rows, y, strict=True):
            assert min(call("outputs", x, row, command), call("step", x, row, 0.1)) >= 0
        return first, y[:, 0]

    first, expected = in_c(prompt, shifted)
    assert in_c(law, rows)[1] == pytest.approx(expected)
    log = {"t": np.arange(20) / 10, **dict(zip(names, rows.T, strict=True))}
    assert hs.simulate(law, log, initial_state=first)["valve"] == pytest.approx(expected)


def test_a_waiting_law_outlasts_a_lost_measurement(compiled):
    law = hs.linearizing_controller(late_tank())
    call, x, y, row = compiled(law), np.empty(20_000), np.full(1, 7.0), np.ones(len(law.inputs))
    call("init", x, row * np.nan)
    assert call("outputs", x, row * np.nan, y) < 0 and call("step", x, row * np.nan, 0.1) < 0
    assert y == 7
    for _ in range(6):
        assert call("step", x, row, 0.1) > 0 and call("outputs", x, row, y) == 0


def test_a_loop_with_a_late_disturbance_follows_its_poles():
    law = hs.linearizing_controller(late_tank(), poles=[-1, -1], integral=False)
    for plant in (late_tank(point={"feed": 3}), TANK):
        loop = hs.closed_loop(law, plant, target=1, initial_state={"level": 0})
        assert loop.system is None and loop.settling_time is not None
    assert loop["level"] == pytest.approx(1 - (1 + loop.time) * np.exp(-loop.time), abs=0.02)
    with pytest.raises(hs.InputError, match="holds feed back"):
        moving = {**KEYS, "inputs": ["valve"]}
        hs.closed_loop(law, hs.equations(DYNAMICS | {"feed": "level - feed"}, **moving))


def test_only_the_dead_time_of_an_input_that_is_set_is_refused():
    with pytest.raises(hs.NotReachedError, match="a dead time of 2 in valve:"):
        hs.linearizing_controller(late_tank(delay={"feed": 1, "valve": 2}))
