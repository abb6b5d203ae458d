"""Deriving and proving a Hopfield form beside plain sympy, and checking a design."""

import sympy as sp
from sympy.core.cache import clear_cache

import hopsym as hs
from analysis.timing import cpu_seconds, print_table
from hopsym.structure.design import check_design


def by_hopsym(system):
    return hs.hopfield_form(system).prove().verdict == "proved"


def difference_in_sympy(system):
    A, C, D, E, F = map(system.matrix, "ACDEF")
    (n, m), x, u = C.shape, sp.Matrix(system.states), sp.Matrix(system.inputs)
    stack = sp.eye(n).col_join(D)
    B, W = stack * A.row_join(sp.zeros(n, m)), stack * sp.zeros(n).row_join(C)
    z = stack * x + sp.zeros(n, 1).col_join(E)
    return stack * system.dynamics + B * z - W * z.applyfunc(sp.tanh) - stack * F * u


def from_cold(job, states, hidden):
    """Time a job on a new network, without the results that sympy has cached."""
    clear_cache()
    system = hs.hidden_layer(states, hidden)
    return cpu_seconds(lambda: job(system))


def proof_row(states, hidden):
    ours, proved = from_cold(by_hopsym, states, hidden)
    deriving, difference = from_cold(difference_in_sympy, states, hidden)
    expanding, agreed = cpu_seconds(lambda: difference.expand().is_zero_matrix)
    assert proved and agreed
    return f"{states}, {hidden}", ours, deriving, expanding, expanding / ours


def design_row(neurons):
    W = [["*" if abs(i - j) < 2 else 0 for j in range(neurons)] for i in range(neurons)]
    matrices = {"W": W, "Gamma": [0] * (neurons - 1) + ["*"]}
    building, system = cpu_seconds(
        lambda: hs.hopfield(neurons, relative_order=neurons, matrices=matrices)
    )
    return neurons, building, cpu_seconds(lambda: check_design(system), repeats=3)[0]


if __name__ == "__main__":
    by_hopsym(hs.hidden_layer(1, 1))  # imports
    print_table(
        [
            "States, hidden",
            "hopsym: derive and prove (s)",
            "sympy: derive (s)",
            "sympy: expand (s)",
            "Expand / hopsym",
        ],
        [proof_row(*size) for size in [(2, 3), (5, 20), (10, 50)]],
    )
    print_table(
        ["Tridiagonal neurons", "Build and check (s)", "Check alone (s)"],
        [design_row(neurons) for neurons in (100, 1000)],
    )
