import numpy as np
import pytest

import hopsym as hs


def test_a_jacobian_with_constant_entries_broadcasts():
    pendulum = hs.equations({"a": "w", "w": "-2*sin(a) - w + 3*u"}, outputs={"y": "a + u"})
    x = np.random.default_rng(0).normal(size=(4, 5, 2))
    A, B, C, D = hs.to_numpy(pendulum).linearize(x, [1.0])
    assert A[..., 1, 0] == pytest.approx(-2 * np.cos(x[..., 0]))
    assert (A[..., 0, :] == [0, 1]).all() and (B == [[0], [3]]).all()
    assert (C.shape, D.shape) == ((4, 5, 1, 2), (4, 5, 1, 1))


def test_names_cannot_shadow_the_generated_code():
    names = {"sin": 2, "numpy": 3, "lambda": 5, "v0": 7}
    system = hs.equations({"tanh": "sin(tanh)*sin + numpy*lambda + v0"}, parameters=names)
    assert hs.to_numpy(system).dynamics([1.0]) == pytest.approx([2 * np.sin(1) + 22])


def test_a_sum_of_thousands_of_terms_evaluates():
    system = hs.equations({"x": " + ".join(f"sin({k}*x)" for k in range(1, 4001))})
    assert hs.to_numpy(system).dynamics([0.3]) == pytest.approx(np.sin(0.3 * np.arange(4001)).sum())


def test_a_transposed_array_and_a_missing_value_are_named():
    with pytest.raises(hs.InputError, match=r"last axis must have 2 entries: x1 and x2"):
        hs.to_numpy(hs.hopfield(2)).dynamics(np.zeros((2, 9)), [0], np.ones(8))
    with pytest.raises(hs.InputError, match="needs a value for b1"):
        hs.to_numpy(hs.hopfield(2)).dynamics([0, 0], [0])
