"""Inequalities with no structure to exploit, posed to cvxpy. Importing it takes half a second."""

from collections.abc import Iterator, Sequence

import cvxpy as cp
import numpy as np

from hopsym.certificates.check import lmis
from hopsym.certificates.search.budget import Budget
from hopsym.certificates.search.scaling import Balanced


def solve(
    objective: cp.Minimize | cp.Maximize, constraints: Sequence[cp.Constraint], *wanted: cp.Variable
) -> list[np.ndarray] | None:
    """Return the values of the `wanted` variables. The status is ignored: it proves nothing."""
    problem = cp.Problem(objective, list(constraints))
    with np.errstate(all="ignore"):
        try:  # the steps of `problem.solve`, without its warnings about the status
            data, chain, inverse = problem.get_problem_data(cp.CLARABEL, solver_opts={})
            problem.unpack(chain.invert(chain.solve_via_data(problem, data), inverse))
        except (cp.SolverError, ValueError):  # the second, for an overflow or no solution
            return None
    if any(variable.value is None for variable in wanted):
        return None
    return [np.asarray(variable.value) for variable in wanted]


def at_most(matrix: cp.Expression, bound: cp.Expression | float) -> cp.Constraint:
    """Bound the eigenvalues of a symmetric matrix."""
    return matrix << bound * np.eye(matrix.shape[0])


def propose_with_most_margin(
    system: Balanced, popov: bool, budget: Budget
) -> Iterator[dict[str, np.ndarray]]:
    """Maximise the margin of the circle or Popov inequality. A small fixed margin misleads."""
    n, m = system.B.shape
    if not budget.allows_general_solves(1, n + m):
        return
    P, margin = cp.Variable((n, n), symmetric=True), cp.Variable()
    T, L = cp.Variable(m, nonneg=True), cp.Variable(m)
    inequality = lmis.popov(*system.loop, P, cp.diag(T), cp.diag(L) * float(popov))
    total = cp.trace(P) + cp.sum(T) == n + m
    constraints = [at_most(inequality, -margin), at_most(-P, -margin), total]
    if values := solve(cp.Maximize(margin), constraints, *((P, T, L) if popov else (P, T))):
        yield system.restore(*values)
