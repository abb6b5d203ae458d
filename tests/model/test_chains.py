from itertools import product

import numpy as np
import pytest
import sympy as sp

import hopsym as hs
from hopsym.model.chains import plan_chains

BUILDERS = {
    "hopfield": lambda **keys: hs.hopfield(4, **keys),
    "hidden-layer": lambda **keys: hs.hidden_layer(4, 3, **keys),
    "2+2": lambda **keys: hs.interconnected([2, 2], **keys),
    "1+3": lambda **keys: hs.interconnected([1, 3], **keys),
    "2+1+1": lambda **keys: hs.interconnected([2, 1, 1], **keys),
}


def by_lie_derivatives(system):
    """Return the orders, and the decoupling matrix at random weights and states."""
    draw = np.random.default_rng(0).uniform
    point = {s: sp.Float(draw(0.3, 1)) for s in (*system.states, *system.inputs)}
    field = system.dynamics.xreplace({p.symbol: sp.Float(draw(-1, 1)) for p in system.parameters})
    orders, rows = [], []
    for y in system.outputs.values():
        order = 0
        while not y.has(*system.inputs) and order <= len(system.states):
            last = [y.diff(x) for x in system.states]
            y, order = sp.Add(*(slope * f for slope, f in zip(last, field, strict=True))), order + 1
        orders.append(order)
        gains = sp.Matrix([last]).xreplace(point) * field.jacobian(system.inputs)
        rows.append(np.array(gains, float)[0])
    return orders, np.array(rows)


@pytest.mark.parametrize("feedback", ["diagonal", "full"])
@pytest.mark.parametrize("build", BUILDERS.values(), ids=BUILDERS)
def test_every_order_up_to_the_number_of_states_is_built(build, feedback):
    for order in range(1, 5):
        orders, gains = by_lie_derivatives(build(relative_order=order, feedback=feedback))
        assert orders == [order]
        assert abs(gains.item()) > 1e-9
    with pytest.raises(hs.InputError, match="order 5 is impossible with 4 states"):
        build(relative_order=5, feedback=feedback)


@pytest.mark.parametrize("feedback", ["diagonal", "full"])
@pytest.mark.parametrize("inputs", [["u"], ["u", "v"]], ids=["one input", "two inputs"])
@pytest.mark.parametrize("name", BUILDERS)
def test_two_outputs_get_their_orders_and_full_rank(name, inputs, feedback):
    built = set()
    for asked in product(range(1, 5), repeat=2):
        keys = {"inputs": inputs, "outputs": ["p", "q"], "feedback": feedback}
        try:
            system = BUILDERS[name](relative_order=list(asked), **keys)
        except hs.InputError:
            continue
        built.add(asked)
        if max(asked) < 4:  # order 4 is slow in sympy
            orders, gains = by_lie_derivatives(system)
            assert orders == list(asked)
            unit_rows = gains / np.linalg.norm(gains, axis=1, keepdims=True)
            assert np.linalg.matrix_rank(unit_rows, tol=1e-8) == len(inputs)
    if name in ("hopfield", "hidden-layer"):
        # Full rank takes a state for each order. Without it, the outputs can share one chain.
        pairs = set(product(range(1, 5), repeat=2))
        assert built == ({p for p in pairs if sum(p) <= 4} if inputs[1:] else pairs - {(4, 4)})
    assert len(built) > 2


def test_an_output_need_not_be_the_first_measured_signal():
    keys = {"measured": ["a", "b"], "outputs": ["b"], "relative_order": 3}
    for build in BUILDERS.values():
        assert by_lie_derivatives(build(**keys))[0] == [3]


def test_a_chain_starts_at_the_neuron_that_is_measured():
    system = hs.hopfield(4, measured_neurons=[3], relative_order=3)
    assert (system.outputs["y"].name, by_lie_derivatives(system)[0]) == ("x3", [3])
    for chosen in ([5, 1], [1, 1], [2]):
        with pytest.raises(hs.InputError, match="expected 2 different neurons from 1 to 4"):
            hs.hopfield(4, measured=["p", "q"], measured_neurons=chosen)


def blocks_of(sizes):
    ends = np.cumsum([0, *sizes])
    return [range(*ends[k : k + 2]) for k in range(len(sizes))]


def test_sub_networks_are_shared_out_whenever_that_is_possible():
    for sizes in product([1, 2, 4], repeat=5):
        firsts = {np.dot(sizes, (1, 0, *owned)) for owned in product([0, 1], repeat=3)}
        splits = [(first, sum(sizes) - first) for first in firsts]
        for orders in product(range(1, 9), repeat=2):
            possible = any(orders[0] <= a and orders[1] <= b for a, b in splits)
            try:
                plan_chains(blocks_of(sizes), [0, 1], orders, inputs=2)
            except hs.InputError:
                assert not possible, (sizes, orders)
            else:
                assert possible, (sizes, orders)


def test_a_chain_cannot_join_another_inside_its_sub_network():
    with pytest.raises(hs.InputError, match="cannot be shared out"):
        hs.interconnected([2, 1], outputs=["p", "q"], relative_order=[2, 2])


def test_too_few_hidden_neurons_are_refused_with_the_remedy():
    with pytest.raises(
        hs.InputError, match=r'takes 2 neurons\. Add some, or set feedback = "full"'
    ):
        hs.hidden_layer(3, 1, relative_order=3)
    assert by_lie_derivatives(hs.hidden_layer(3, 1, relative_order=3, feedback="full"))[0] == [3]
