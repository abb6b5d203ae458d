"""What can be said globally of a system that is given by its equations.

If one ball of matrices holds the Jacobian at every state and input, the ball's spectrum decides.
That covers linear systems, and those with mild bounded terms such as sin and tanh.
"""

import numpy as np
import sympy as sp
from flint import arb, arb_mat, fmpq, fmpq_mat

from hopsym.certificates.check.linearisation import judge
from hopsym.operating_point.fields import ExpressionField
from hopsym.rigour.arrays import SparseBalls, as_balls
from hopsym.rigour.balls import enclose
from hopsym.rigour.roots import is_hurwitz
from hopsym.rigour.verdicts import PROVED, REFUTED, UNKNOWN, Finding
from hopsym.symbolic.functions import operation
from hopsym.symbolic.walk import fold, nodes, symbols_in

BOUNDED, ROUTH = "bounded Jacobian", "Routh-Hurwitz"

_CONTINUOUS_EVERYWHERE = {"add", "mul", "tanh", "sin", "cos", "abs", "min", "max"}
_WITHIN_ONE = {"tanh", "sin", "cos", "sign"}
_LARGEST_EXACT = 30  # states
_IF_LINEAR = {
    "proved": "linear in the state, with stable eigenvalues",
    "refuted": "linear in the state, with a mode that does not decay",
}
_OTHERWISE = {"proved": "one Lyapunov matrix fits all slopes", "refuted": "unstable at every state"}


def judge_by_jacobian(field: ExpressionField, claim: str) -> Finding:
    unknown = Finding(UNKNOWN, claim, "no global test applies to these equations")
    size = len(field.residuals)
    jacobian = jacobian_everywhere(field)
    if jacobian is None:
        return unknown
    linear = not symbols_in(field.derivatives.values())
    verdict, evidence = judge(jacobian, field.discrete, BOUNDED)
    rational = all(entry.is_Rational for entry in field.derivatives.values())
    if verdict == "unknown" and rational and size <= _LARGEST_EXACT:
        verdict, evidence = PROVED if _is_exactly_stable(field) else REFUTED, {"test": ROUTH}
    if verdict == "unknown":
        return unknown
    return Finding.of(verdict, claim, (_IF_LINEAR if linear else _OTHERWISE)[verdict], evidence)


def jacobian_everywhere(field: ExpressionField) -> arb_mat | None:
    """Enclose the Jacobian over all states and inputs, if the dynamics are continuous there."""
    states = set(field.system.states)

    def is_continuous(node: sp.Expr, parts: list[tuple[bool, bool]]) -> tuple[bool, bool]:
        varies = any(varies for varies, _ in parts)
        polynomial = node.is_Pow and node.exp.is_Integer and node.exp > 0
        fine = not varies or polynomial or operation(node) in _CONTINUOUS_EVERYWHERE
        return varies, bool(fine) and all(fine for _, fine in parts)

    found = fold(field.residuals, lambda leaf: (leaf in states, True), is_continuous)
    if not all(fine for _, fine in found):
        return None

    entries, stand_ins = list(field.derivatives.values()), {}
    point = dict.fromkeys((*states, *field.system.inputs), arb.nan())
    for node in nodes(entries):
        squared = node.is_Pow and node.exp == 2 and operation(node.base) in _WITHIN_ONE
        if node.args and (squared or operation(node) in _WITHIN_ONE) and not node.is_number:
            stand_ins[node] = sp.Dummy()
            point[stand_ins[node]] = arb(0.5, 0.5) if squared else arb(0, 1)
    balls = enclose([entry.xreplace(stand_ins) for entry in entries], point)
    if not all(ball.is_finite() for ball in balls):
        return None
    slopes = SparseBalls((len(states),) * 2, dict(zip(field.derivatives, balls, strict=True))).dense
    return slopes + as_balls(np.eye(len(states))) if field.discrete else slopes


def _is_exactly_stable(field: ExpressionField) -> bool:
    """Run Routh's test in rationals, which also settles eigenvalues on the boundary."""
    size = len(field.residuals)
    matrix = fmpq_mat(size, size)
    for place, entry in field.derivatives.items():
        matrix[place] = fmpq(entry.p, entry.q)
    if field.discrete:  # (z - 1)/(z + 1) takes the unit disc to the left half-plane
        plus_one = matrix + fmpq_mat((2 * np.eye(size, dtype=int)).tolist())
        if plus_one.det() == 0:
            return False
        matrix = plus_one.solve(matrix)
    return is_hurwitz(matrix.charpoly().coeffs()[::-1])
