import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import hopsym as hs
from hopsym.structure.hopfield.counts import network_counts
from hopsym.symbolic.walk import nodes


@pytest.mark.parametrize(
    ("name", "weights", "sigmoids"),
    [("hopfield", 35, 5), ("hidden-layer", 19, 3), ("interconnected", 20, 4)],
)
def test_the_published_networks_have_the_published_counts(examples, name, weights, sigmoids):
    counts = network_counts(hs.load(examples / f"manipulator/{name}.toml"))
    assert (counts.weights, counts.sigmoids) == (weights, sigmoids)


@given(st.integers(1, 4), st.integers(2, 4), st.integers(0, 3))
def test_the_closed_forms_count_built_systems(n, each, p):
    N, inputs = n * each, [f"u{k}" for k in range(p)]
    built = [
        hs.hopfield(N, inputs=inputs),
        hs.hidden_layer(n, N - n, inputs=inputs),
        hs.interconnected([each] * n, inputs=inputs),
    ]
    counted = [len(system.free_parameters) for system in built]
    assert list(hs.parameter_counts(N, n, p)) == counted
    sizes = sp.symbols("N n p")
    values = dict(zip(sizes, (N, n, p), strict=True))
    assert [count.subs(values) for count in hs.parameter_counts(*sizes)] == counted


def test_the_interconnected_form_is_smaller_only_in_a_band():
    counts = {n: hs.parameter_counts(36, n) for n in (2, 3, 4, 6, 9, 12, 18)}
    assert [n for n, count in counts.items() if count.V_M < count.V_L] == [9, 12]


@pytest.mark.parametrize(
    "build",
    [
        lambda: hs.hopfield(3, relative_order=2, matrices={"B": [1, "*", 0]}),
        lambda: hs.hopfield(2, matrices={"W": [["*", 0], ["*", 0]]}),
        lambda: hs.hidden_layer(2, 3, matrices={"C": [["*", 0, 1], ["*", 0, "*"]]}),
        lambda: hs.interconnected([2, 3], feedback="full"),
        lambda: hs.locally_recurrent([3, 2], filter_order=3, nu=0.5),
    ],
)
def test_the_work_is_what_the_equations_contain(build):
    system = build()
    parts = nodes([*system.dynamics, *system.measured.values()])
    products = [set(part.args) - {sp.S.NegativeOne} for part in parts if part.is_Mul]
    if system.dt:  # sympy flattens d*(w*u), whose second product the filter's state has made
        products = [
            factors - {system.inputs[0]} if len(factors) > 2 else factors for factors in products
        ]
    counts = network_counts(system)
    assert counts.sigmoids == sum(isinstance(part, sp.tanh) for part in parts)
    assert counts.multiplications == sum(len(factors) - 1 for factors in products)


@pytest.mark.parametrize("sizes", [(0, 1), (2.5, 1), (3, 4), ("2N", 1)])
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(hs.InputError, match="neurons"):
        hs.parameter_counts(*sizes)
