import pytest
import sympy as sp

import hopsym as hs
from hopsym.structure.graph.connectivity import shortest_paths
from hopsym.symbolic.names import symbol


def edges(graph):
    return {(s, t, data["kind"]): data["weight"] for s, t, data in graph.edges(data=True)}


@pytest.mark.parametrize(
    "build",
    [
        lambda **keys: hs.hopfield(4, feedback="full", **keys),
        lambda **keys: hs.hidden_layer(3, 4, **keys),
        lambda **keys: hs.interconnected([2, 3], **keys),
    ],
)
def test_the_edges_add_up_to_the_equations(build):
    system = build(relative_order=3, inputs=["u", "v"], matrices={})
    system = system.with_values({system.parameters[0].name: 0.5, system.parameters[1].name: 0})
    graph = hs.connectivity(system)
    signals = {s.name: s for s in (*system.states, *system.inputs)}

    def incoming(node):
        terms = (
            (data["weight"], signals[source], data["kind"])
            for source, _, data in graph.in_edges(node, data=True)
        )
        return sum(w * (sp.tanh(s) if kind == "sigmoid" else s) for w, s, kind in terms)

    neurons = [node for node, role in graph.nodes(data="role") if role == "neuron"]
    signals |= {h: incoming(h) + system.matrix("E")[k] for k, h in enumerate(neurons)}
    assert [incoming(x.name) for x in system.states] == system.valued(system.dynamics)
    assert 0 not in edges(graph).values()
    assert sum(graph.nodes[node]["role"] == "state" for node in shortest_paths(graph)["y"]) == 3


def test_a_locally_recurrent_network_is_layered_with_a_loop_for_each_delay():
    graph = hs.connectivity(hs.locally_recurrent([2, 1], nu=0.5))
    loops = {edge["delay"]: edge["weight"] for edge in graph["h1_2"]["h1_2"].values()}
    assert loops == {1: -symbol("a1_2_1"), 2: -symbol("a1_2_2") / 2}
    assert {key: weight.name for key, weight in edges(graph).items() if key[0] != key[1]} == {
        ("u", "h1_1", "input"): "w1_1",
        ("u", "h1_2", "input"): "w1_2",
        ("h1_1", "h2_1", "sigmoid"): "w2_1_1",
        ("h1_2", "h2_1", "sigmoid"): "w2_1_2",
        ("h2_1", "y", "sigmoid"): "c1",
    }


def test_terms_of_equations_are_told_apart():
    plant = hs.equations(
        {"p": "q + k*tanh(q) + 1", "q": "-sin(p) + p*u"},
        inputs=["u"],
        outputs={"p": "p", "q": "2*q"},
        parameters={"k": 3},
    )
    p, u = symbol("p"), symbol("u")
    graph = hs.connectivity(plant)
    assert edges(graph) == {
        ("q", "p", "linear"): 1,
        ("q", "p", "sigmoid"): 3,
        ("p", "q", "nonlinear"): u - sp.cos(p),
        ("u", "q", "input"): p,
        ("q", "q_", "linear"): 2,
    }
    assert shortest_paths(graph) == {"p": ["u", "q", "p"], "q": ["u", "q", "q_"]}


def test_an_output_that_no_input_reaches_has_no_path():
    assert shortest_paths(hs.connectivity(hs.hopfield(2, matrices={"Gamma": [0, 0]}))) == {}
    assert shortest_paths(hs.connectivity(hs.hopfield(2, inputs=[]))) == {}
