import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import hopsym as hs

CANCELLING = {"A": [1, 1, 2], "C": [1, 0, 0], "D": [0, 1, -1], "E": [0], "F": [0, 1, 1]}


def plain_order(system):
    """Differentiate in sympy until the input shows at a random point."""
    draw = np.random.default_rng(0).uniform
    field = system.dynamics.xreplace(
        {p.symbol: sp.Rational(draw(0.2, 1)) for p in system.parameters}
    )
    point = {s: sp.Float(draw(0.2, 1), 40) for s in (*system.states, *system.inputs)}
    (y,) = system.outputs.values()
    for order in range(1, len(system.states) + 1):
        y = sp.Add(*(y.diff(x) * f for x, f in zip(system.states, field, strict=True)))
        if abs(y.diff(*system.inputs).xreplace(point)) > 1e-25:
            return order
    return None


@settings(max_examples=60)
@given(st.data(), st.sampled_from(["hopfield", "hidden_layer", "interconnected"]))
def test_explicit_matrices_are_accepted_for_their_true_order_alone(data, kind):
    sizes = {"hopfield": (3,), "hidden_layer": (3, 2), "interconnected": ([1, 2],)}[kind]
    build, entries = getattr(hs, kind), st.sampled_from([1, 0, -1, 0, "*", "a"])
    matrices = {
        name: [[data.draw(entries) if entry else 0 for entry in row] for row in matrix.tolist()]
        for name, matrix in build(*sizes, feedback="full").network.matrices
    }
    matrices["F" if kind == "hidden_layer" else "Gamma"][0] = [0]
    accepted = []
    for order in (1, 2, 3, 4):
        try:
            build(*sizes, matrices=matrices, relative_order=order)
            accepted.append(order)
        except hs.InputError as error:
            assert str(error).startswith("relative_order: ")
    assert accepted == list(filter(None, [plain_order(build(*sizes, matrices=matrices))]))


def test_the_input_may_be_on_the_last_neuron():
    W = [["*", "*", 0, 0], ["*", "*", 0, "*"], ["*"] * 4, ["*"] * 4]
    assert (
        plain_order(hs.hopfield(4, relative_order=3, matrices={"W": W, "Gamma": [0, 0, 0, 1]})) == 3
    )


def test_the_order_after_a_cancellation_is_the_one_accepted():
    assert plain_order(hs.hidden_layer(3, 1, matrices=CANCELLING, relative_order=3)) == 3
    with pytest.raises(
        hs.InputError, match=r"order 3, not 2\. The shortest paths cancel.*D\[1, 3\]"
    ):
        hs.hidden_layer(3, 1, matrices=CANCELLING, relative_order=2)


def test_a_shared_weight_can_cancel_itself():
    matrices = CANCELLING | {"C": ["*", 0, 0], "D": [0, "a", "-a"], "F": [0, "f", "f"]}
    with pytest.raises(hs.InputError, match="order 3, not 2"):
        hs.hidden_layer(3, 1, matrices=matrices, relative_order=2)


@pytest.mark.parametrize(
    ("build", "keys", "words"),
    [
        (hs.hopfield, {"matrices": {"W": [["*"] * 3] * 3}}, "order 2, not 3. The input reaches"),
        (hs.hopfield, {"matrices": {"W": [["*"] * 3] * 3}}, "has 0 at W[1, 3]."),
        (hs.hopfield, {"matrices": {"Gamma": [1, 1, 1]}}, "0 at Gamma[1, 1] and Gamma[2, 1]."),
        (hs.hopfield, {"values": {"w23": 0}}, "no input reaches y"),
        (hs.hopfield, {"parameters": {"w23": 0}}, "needs a weight at W[2, 3]."),
        (hs.hopfield, {"matrices": {"Gamma": [0, 0, 0]}}, "needs a weight at Gamma[3, 1]."),
        (lambda n, **k: hs.interconnected([1, 2], **k), {"values": {"k12": 0}}, "at K[1, 2]."),
        (lambda n, **k: hs.hidden_layer(n, 2, **k), {"values": {"c12": 0}}, "C[1, k] and D[k, 2]"),
    ],
)
def test_the_entries_at_fault_are_named(build, keys, words):
    with pytest.raises(hs.InputError) as caught:
        build(3, relative_order=3, **keys)
    assert words in str(caught.value)


def test_each_output_is_checked():
    keys = {"outputs": ["p", "q"], "relative_order": [2, 1], "matrices": {"Gamma": [1, 0]}}
    with pytest.raises(hs.InputError, match=r"p has order 1, not 2.*\n.*q has order 2, not 1"):
        hs.hopfield(2, **keys)


def test_usual_designs_are_settled_by_the_graph_alone():
    code = """
import sys, hopsym as hs
hs.hopfield(3, relative_order=3, matrices={"W": [[1, 0.5, 0], [1, 1, "a"], ["a", 1, 1]]})
hs.hidden_layer(3, 6, relative_order=3, matrices={"A": [1, 1, 1]})
sys.exit(any(name in sys.modules for name in ("networkx", "hopsym.structure.order.relative_order")))
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("orders", [[1], [2], [3], [2, 2]])
def test_a_lure_network_with_diagonal_feedback_has_its_order_or_is_refused(orders):
    names = {"inputs": ["u", "v"][: len(orders)], "outputs": ["y", "z"][: len(orders)]}
    keys, links = {"feedback": "diagonal", "relative_order": orders}, sum(orders) - len(orders)
    for neurons in range(links):
        with pytest.raises(hs.InputError, match=f"this takes {links} neuron"):
            hs.lure(4, neurons, **names, **keys)
    for neurons in (links, links + 2):
        found = hs.relative_order(hs.lure(4, neurons, **names, **keys))
        assert list(found.orders) == orders and found.rank.value == len(orders)
