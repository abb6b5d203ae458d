"""A fast path may know more than the path for plain equations, but never something else."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import sympy as sp

import hopsym as hs
from hopsym.model.activations import ACTIVATIONS, Activation
from hopsym.model.hidden_layer import HiddenLayer
from hopsym.model.hopfield import Hopfield
from hopsym.model.lure import LureSlot
from hopsym.model.parameters import Role
from hopsym.operating_point.point import operating_point
from hopsym.specs import schema
from hopsym.specs.networks import system_of
from hopsym.symbolic.names import symbol


class DiscreteHopfield(Hopfield):
    dt = sp.S.One


class InputInNeurons(HiddenLayer):
    def slots(self):
        return [*super().slots(), LureSlot("G", (self.hidden, len(self.inputs)), block="G")]


class OutputMap(HiddenLayer):
    def slots(self):
        widths = {"H": self.state_count, "J": self.hidden}
        return [*super().slots(), *(LureSlot(M, (1, n), block=M) for M, n in widths.items())]


@dataclass(frozen=True, kw_only=True)
class Everything(InputInNeurons, OutputMap):
    period: sp.Expr = sp.S.Half

    def slots(self):
        return [*super().slots(), LureSlot("Through", (1, len(self.inputs)), block="D")]


def custom(architecture, matrices=None, activation="tanh", **sizes):
    signals = {"inputs": (symbol("u"),), "output_names": ("y",), "measured_names": ("y",)}
    empty = architecture(**signals, activation=ACTIVATIONS[activation], **sizes)
    return system_of(empty, matrices)


TWO_BY_TWO = {"inputs": ["u", "v"], "outputs": ["p", "q"]}
DESIGNS = {
    "hopfield": lambda **k: hs.hopfield(2, **k),
    "hopfield chain": lambda **k: hs.hopfield(3, relative_order=2, **k),
    "hopfield, square": lambda **k: hs.hopfield(3, **TWO_BY_TWO, **k),
    "hidden-layer": lambda **k: hs.hidden_layer(2, 2, **k),
    "hidden-layer chain": lambda **k: hs.hidden_layer(3, 2, relative_order=2, feedback="full", **k),
    "interconnected": lambda **k: hs.interconnected([2, 1], measured=["p", "q"], **k),
    "lure": lambda **k: hs.lure(2, 2, **k),
    "lure chain": lambda **k: hs.lure(3, 3, relative_order=2, **k),
    "linear": lambda **k: hs.lure(2, 0, relative_order=1, **k),
    "disturbed": lambda **k: hs.lure(2, 2, inputs=["d", "u"], disturbances=["d"], **k),
    "locally-recurrent": lambda **k: hs.locally_recurrent([1, 1], filter_order=1, **k),
    "discrete": lambda **k: custom(DiscreteHopfield, neurons=2, **k),
    "input in neurons": lambda **k: custom(InputInNeurons, state_count=2, hidden=2, **k),
    "output map": lambda **k: custom(OutputMap, state_count=2, hidden=2, **k),
    "everything": lambda **k: custom(Everything, state_count=2, hidden=2, **k),
}
# The activation, the size of the weights, and whether the signals are scaled.
DRAWS = [("tanh", 0.3, False), ("tanh", 1.5, True), ("logistic", 0.4, True), ("logistic", 3, False)]


def drawn(design, activation, size, scaled):
    system, random = DESIGNS[design](activation=activation), np.random.default_rng(len(design))
    values = {p.name: round(size * random.normal(), 2) or 0.1 for p in system.free_parameters}
    if system.lure and not system.dt:
        for sign, weight in (entry.as_coeff_Mul() for entry in system.lure.A.diagonal()):
            values[weight.name] = -sign * round(random.uniform(0.5, 1.5), 2)
    system = system.with_values(values)
    return system.with_scaling(dict.fromkeys(system.logged_names, (0.5, 2))) if scaled else system


def plain(system):
    """A network's default point is its equilibrium, so the equations are told where that is."""
    point = tuple(operating_point(system).values.items())
    return hs.System(system.equations, system.parameters, point)


def agree(ours, theirs, unknown="unknown"):
    return ours == theirs or unknown in (ours, theirs)


@pytest.fixture(params=DESIGNS)
def design(request):
    return request.param


@pytest.fixture(params=DRAWS, ids=str)
def pair(request, design):
    system = drawn(design, *request.param)
    return system, plain(system)


def test_every_kind_of_network_is_tried():
    assert {build().kind for build in DESIGNS.values()} == set(schema.SPECS) - {
        "equations",
        "controller",
    }


def test_every_check_agrees_with_that_of_the_plain_equations(pair):
    ours, theirs = (hs.check(system, ranks=True, normal_form=True) for system in pair)
    orders, zeros = (
        [getattr(c, part) for c in (ours, theirs)] for part in ("relative_order", "zero_dynamics")
    )
    assert all(order.proved for order in orders)
    assert orders[0].orders == orders[1].orders and orders[0].rank == orders[1].rank
    assert agree(*(order.defined_at_point for order in orders), unknown=None)
    at = orders[0].point.values | pair[0].values
    gains = [np.array(order.decoupling.xreplace(at), float) for order in orders]
    assert gains[0] == pytest.approx(gains[1])

    assert zeros[0].dimension == zeros[1].dimension
    assert zeros[0].eigenvalues == pytest.approx(zeros[1].eigenvalues, abs=1e-9)
    assert agree(zeros[0].minimum_phase, zeros[1].minimum_phase)
    assert agree(ours.globally_minimum_phase.verdict, theirs.globally_minimum_phase.verdict)

    for claim, finding in ours.stability.findings.items():
        assert agree(finding.verdict, theirs.stability.findings[claim].verdict)
    assert ours.stability.locally_stable.verdict != "unknown"
    assert hs.recheck(pair[0], json.loads(json.dumps(ours.stability.to_dict())))

    for name in ("accessibility", "observability"):
        assert agree(
            *(r.rank if r.proved else "unknown" for r in (ours.extras[name], theirs.extras[name]))
        )
    assert agree(*(c.extras["feedback_linearizability"].verdict for c in (ours, theirs)))
    assert len({len(c.extras["normal_form"].internal) for c in (ours, theirs)}) == 1


def test_runs_and_graphs_agree_with_those_of_the_plain_equations(pair):
    system, step = pair[0], float(pair[0].dt) or 0.3
    log = {u.name: np.cos(np.arange(9) + k) for k, u in enumerate(system.inputs)}
    start = np.linspace(0.1, 0.4, len(system.states))
    ours, theirs = (
        hs.simulate(s, log | {"t": step * np.arange(9)}, initial_state=start) for s in pair
    )
    assert ours.response.values == pytest.approx(theirs.response.values, abs=1e-8)
    if system.lure:  # filters are drawn as neurons, and not as their states
        nodes = {*system.names, *system.measured}
        reached = [
            {v: nx.descendants(g, v) & nodes for v in nodes & set(g)}
            for g in map(hs.connectivity, pair)
        ]
        assert reached[0] == reached[1]


def test_a_hopfield_form_is_proved_or_refused(pair):
    system = pair[0]
    if system.continuous_lure:
        assert hs.hopfield_form(system).prove().verdict == "proved"
    else:
        with pytest.raises(hs.InputError, match="Hopfield form"):
            hs.hopfield_form(system)


def test_controllers_agree_with_those_of_the_plain_equations(design):
    system, laws = drawn(design, *DRAWS[0]), []
    for model in (system, plain(system)):
        try:
            laws.append(hs.linearizing_controller(model, poles=0.5 if model.dt else -2).law)
        except hs.NotReachedError as refusal:
            laws.append(refusal.verdict)
    assert laws[0] == laws[1]


def test_a_discrete_hopfield_network_is_judged_in_discrete_time():
    matrices = {"B": [2], "W": [[0.1]], "Gamma": [[1]]}
    system = custom(DiscreteHopfield, matrices, neurons=1)
    run = hs.simulate(system, {"t": range(12), "u": np.zeros(12)}, initial_state=[1])
    assert run.states[1, 0] == pytest.approx(-2 + 0.1 * np.tanh(1)) and abs(run.states[-1]) > 1000
    assert hs.stability(system).stable.verdict == "refuted"
    in_continuous_time = hs.stability(hs.hopfield(1, matrices=matrices))
    assert in_continuous_time.stable.verdict == "proved"
    assert not hs.recheck(system, in_continuous_time.to_dict())


def test_an_input_inside_a_neuron_shortens_the_relative_order():
    system = custom(InputInNeurons, {"C": ["*", 0], "F": [0, "*"]}, state_count=2, hidden=1)
    order = hs.relative_order(system)
    assert (order.orders, order.proved) == ((1,), True)
    assert hs.relative_order(system.with_values({"g1": 0})).orders == (2,)
    with pytest.raises(hs.InputError, match=r"order 1, not 2.*u -> h1 -> x1.*G\[1, 1\]"):
        custom(InputInNeurons, state_count=2, hidden=1, relative_order=(2,))


@pytest.mark.parametrize("design", ["discrete", "input in neurons", "output map"])
def test_a_form_beyond_the_papers_is_trained(design):
    truth, random = drawn(design, *DRAWS[0]), np.random.default_rng(0)
    log = {"t": np.arange(150.0), "u": np.repeat(random.normal(size=30), 5)}
    log["y"] = hs.simulate(truth, log)["y"]
    assert hs.fit(DESIGNS[design](), log, restarts=3, jobs=1).runs[0].nmse < 1e-3


@pytest.mark.parametrize("name", ["form", "equations", "outputs", "_evaluate"])
def test_an_architecture_cannot_have_equations_that_differ_from_its_form(name):
    with pytest.raises(TypeError, match="must follow from the form"):
        type("Other", (Hopfield,), {name: None})


def test_a_form_that_misstates_itself_is_refused():
    form = hs.hopfield(2).lure
    with pytest.raises(ValueError, match="shape"):
        replace(form, G=sp.ImmutableMatrix.zeros(3, 1))
    with pytest.raises(ValueError, match="hidden layer"):
        replace(form, G=sp.ImmutableMatrix.ones(2, 1))

    class Other(Hopfield):
        def build_form(self):
            return replace(super().build_form(), dt=sp.S.One)

    with pytest.raises(TypeError, match="agree on dt"):
        hs.stability(custom(Other, neurons=1))


@pytest.mark.parametrize("activation", ACTIVATIONS.values(), ids=ACTIVATIONS)
def test_an_activation_is_the_tanh_that_it_claims_to_be(activation):
    z = symbol("z")
    claimed = activation.level + activation.height * sp.tanh(activation.sharpness * z)
    for at in (-3, 0, 0.7):
        assert float(activation.value(z).subs(z, at)) == pytest.approx(float(claimed.subs(z, at)))
        assert float(activation.slope(z).subs(z, at)) == pytest.approx(
            float(claimed.diff(z).subs(z, at))
        )


def test_an_activation_that_is_no_tanh_is_refused():
    sine = Activation("sin", "sin", sp.sin, sp.cos)
    system = hs.hopfield(1, matrices={"B": [1], "W": [[-8]], "Gamma": [1]})
    with pytest.raises(TypeError, match="tanh in other units"):
        hs.stability(replace(system, definition=replace(system.network, activation=sine)))


def test_an_architecture_without_a_kind_is_not_saved_as_another(tmp_path):
    system = custom(DiscreteHopfield, {"B": [2], "W": [[0.1]], "Gamma": [1]}, neurons=1)
    for network in (system.network, replace(hs.hopfield(1).network, period=sp.S.One)):
        with pytest.raises(hs.InputError, match="load as another model"):
            hs.save(replace(system, definition=network), tmp_path / "model.toml")
    hs.save(hs.System(system.equations, system.parameters), tmp_path / "model.toml")
    assert hs.stability(hs.load(tmp_path / "model.toml")).stable.verdict == "refuted"


def test_mistakes_in_an_architecture_are_reported():
    class Clashing(HiddenLayer):
        def slots(self):
            return [*super().slots(), LureSlot("d", (self.hidden, 1), block="d")]

    with pytest.raises(TypeError, match="share their weights"):
        custom(Clashing, state_count=1, hidden=1)
    with pytest.raises(hs.InputError, match=r"matrices\.W"):
        custom(Hopfield, {"W": [[1, 2]]}, neurons=1)


def test_a_free_weight_of_the_readout_does_not_stop_a_proof():
    known = {"A": [-1], "B": [0.5], "C": [1], "G": [0], "d": [0], "F": [1]}
    result = hs.stability(hs.lure(1, 1, matrices=known), gain=True)
    assert result.stable.verdict != "refuted" and result.locally_stable.verdict == "proved"
    assert "a value for every weight" in result.gain.reason


def test_each_parameter_knows_its_role():
    shared = {"B": ["a", "b"], "W": [["a", 0], [0, "w"]], "Gamma": [0, 1]}
    network = hs.hopfield(2, matrices=shared).with_scaling({"u": (0, 1)})
    roles = [Role.NEURON, Role.LINEAR, Role.NEURON, Role.OFFSET, Role.SCALE]
    assert [parameter.role for parameter in network.parameters] == roles
    (mass,) = hs.equations({"v": "u/m"}, parameters={"m": "*"}).parameters
    assert (mass.role, mass.prior_weight) == (Role.PHYSICAL, 0)


def test_no_verdict_has_a_truth_value():
    result = hs.check(
        hs.equations({"x": "x + u", "z": "z + x"}, outputs={"y": "x"}),
        ranks=True,
        equilibria=True,
        require="stable",
    )
    zeros = result.zero_dynamics
    holders = [result, result.stability, result.stability.stable, result.relative_order, zeros]
    holders += result.stability.equilibria
    for holder in (*holders, zeros.minimum_phase, result.verdict, *result.extras.values()):
        with pytest.raises(TypeError, match="compare"):
            bool(holder)


def test_only_the_trusted_code_can_say_proved():
    root, trusted = Path(hs.__file__).parent, ("rigour/", "certificates/check/", "structure/")
    says_so = re.compile(r"\bPROVED\b|\bVerdict[(\[]")
    files = [
        p.relative_to(root) for p in root.rglob("*.py") if says_so.search(p.read_text("utf-8"))
    ]
    assert files and all(file.as_posix().startswith(trusted) for file in files)


def test_a_check_without_requirements_has_no_verdict():
    system = hs.equations({"y": "y + u"})
    result = hs.check(system, require=None)
    assert result.verdict is None
    assert all(hs.recheck(system, r) for r in (result, result.to_dict(), result.stability))
    assert not hs.recheck(hs.equations({"y": "u - y"}), result)
    with pytest.raises(hs.InputError, match="seconds, not None"):
        hs.check(system, seconds=None)
