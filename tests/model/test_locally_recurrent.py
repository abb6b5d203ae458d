import numpy as np
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import hopsym as hs


@settings(max_examples=10)
@given(
    layers=st.lists(st.integers(1, 2), min_size=1, max_size=3),
    order=st.integers(1, 3),
    inputs=st.sampled_from([["u"], ["u", "v"]]),
    outputs=st.sampled_from([["y"], ["y", "z"]]),
    nu=st.sampled_from([1, 0.5]),
)
def test_each_neuron_is_an_iir_filter_and_a_sigmoid(layers, order, inputs, outputs, nu):
    system = hs.locally_recurrent(layers, filter_order=order, inputs=inputs, outputs=outputs, nu=nu)
    random = np.random.default_rng(0)
    system = system.with_values({p.name: random.uniform(-0.6, 0.6) for p in system.parameters})
    expressions = [list(system.dynamics), list(system.outputs.values())]
    step = sp.lambdify([system.states, system.inputs, list(system.values)], expressions, "math")
    u, weights = random.normal(size=(30, len(inputs))), list(map(float, system.values.values()))
    states, readings = [np.zeros(len(system.states))], []
    for sample in u:
        following, reading = step(states[-1], sample, weights)
        states.append(following)
        readings.append(reading)
    by_neuron = iter(np.reshape(states[:-1], (30, -1, order)).transpose(1, 2, 0))

    def matrix(name):
        return np.array(system.matrix(name, valued=True), float)

    signals, powers = u.T, nu ** np.arange(order)
    for layer in range(1, len(layers) + 1):
        rows = (matrix(f"{name}{layer}") for name in ("w", "a", "b", "d", "slope", "bias"))
        neurons = []
        for w, a, b, d, slope, bias in zip(*rows, strict=True):
            denominator = np.r_[1, a * powers]
            for delay, state in enumerate(next(by_neuron)):
                numerator = np.r_[np.zeros(delay + 1), powers[delay]]
                expected = lfilter(numerator, denominator, w @ signals)
                np.testing.assert_allclose(state, expected, atol=1e-12)
            filtered = lfilter(d * denominator + np.r_[0, b * powers], denominator, w @ signals)
            neurons.append(np.tanh(slope * (filtered - bias)))
        signals = np.array(neurons)
    np.testing.assert_allclose(readings, (matrix("C") @ signals).T, atol=1e-12)
