"""The zeros of systems that are not square."""

from functools import reduce
from itertools import combinations

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.polys.matrices import DomainMatrix

import hopsym as hs
from hopsym.structure.zeros.transmission import transmission_matrix

s = sp.Symbol("s")
LAG = {"a": "b", "b": "u - 6*a - 5*b"}


def invariant_zeros(M, states):
    """The greatest common divisor of the largest minors of Rosenbrock's matrix that are not 0."""
    ring = sp.QQ[s]
    pencil = sp.Matrix(M) - sp.diag(s * sp.eye(states), sp.zeros(*np.subtract(M.shape, states)))
    pencil = DomainMatrix.from_Matrix(pencil).convert_to(ring)
    for size in range(min(M.shape), 0, -1):
        rows, columns = (list(combinations(range(count), size)) for count in M.shape)
        minors = [pencil.extract(list(i), list(j)).det() for i in rows for j in columns]
        if any(minors):
            return sp.Poly(ring.to_sympy(reduce(ring.gcd, minors).monic()), s)


@settings(max_examples=120)
@given(st.integers(0, 2**32))
def test_the_zeros_are_where_rosenbrocks_matrix_loses_rank(seed):
    # Only special systems have any, so many entries are 0 and signals are repeated.
    random = np.random.default_rng(seed)
    n, m, p = random.integers(1, [5, 4, 4]).tolist()
    M = random.integers(-3, 4, (n + p, n + m))
    M *= random.random(M.shape) < random.choice([0.3, 0.6, 1])
    M[n:, n:] *= random.integers(2)
    if p > 1 and random.integers(2):
        M[-1] = 2 * M[-2]
    if m > 1 and random.integers(2):
        M[:, -1] = -M[:, -2]
    x, u = sp.symbols(f"x:{n}"), sp.symbols(f"u:{m}")
    rows = sp.Matrix(M) * sp.Matrix([*x, *u])
    outputs = {f"y{k}": row for k, row in enumerate(rows[n:])}
    system = hs.equations(dict(zip(x, rows, strict=False)), inputs=u, outputs=outputs)
    matrix, is_linear = transmission_matrix(system, {})
    assert is_linear
    assert matrix.charpoly(s).all_coeffs() == invariant_zeros(M, n).all_coeffs()


@pytest.mark.parametrize(
    ("outputs", "keys", "zeros", "verdict"),
    [
        (["b - a", "2*b - 2*a"], {}, [1], "refuted"),
        (["b + a", "2*b + 2*a"], {}, [-1], "unknown"),
        (["b + 2*a", "2*b + 4*a"], {"dt": 1}, [-2], "refuted"),
        (["b - a/2", "2*b - a"], {"dt": 1}, [0.5], "unknown"),
        # The slightest change removes such a zero, and so may a term of higher order.
        (["b - a", "b - (1 + 1e-30)*a"], {}, [], "unknown"),
        (["b - a", "b - a + a^3"], {}, [1], "unknown"),
    ],
)
def test_only_a_linear_systems_unstable_zero_refutes_minimum_phase(outputs, keys, zeros, verdict):
    system = hs.equations(LAG, outputs=dict(zip("yz", outputs, strict=True)), **keys)
    result = hs.zero_dynamics(system)
    assert (result.eigenvalues, result.minimum_phase) == (pytest.approx(zeros), verdict)


def test_they_are_stated_apart_from_the_dead_time():
    system = hs.equations(LAG, outputs={"y": "b - a", "z": "a - b"}, delay=1.25)
    assert "apart from the dead time, of 1.25" in str(hs.zero_dynamics(system))
