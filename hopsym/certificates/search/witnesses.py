"""The search for equilibria, and among them for one that refutes stability."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from flint import arb

from hopsym.certificates.check.witnesses import ESCAPE, SEVERAL, UNSTABLE, refutes
from hopsym.certificates.search.budget import Budget
from hopsym.certificates.search.sampling import roots_at, sample_equilibria
from hopsym.rigour.equilibria import Field, are_disjoint, verify_equilibrium
from hopsym.rigour.lure import LureField
from hopsym.rigour.spectrum import growth_rates
from hopsym.rigour.verdicts import Evidence

_MOST_CHECKED = 3  # of each kind, in a round


def find_witness(
    field: Field, x: np.ndarray, u: np.ndarray, other_inputs: bool, budget: Budget
) -> Evidence | None:
    """Search from the state x at the input u, and then perhaps at other inputs."""
    for witness in _proposals(field, sample_equilibria(field, x, u, other_inputs, budget)):
        if budget.allows_products(14, len(x)) and refutes(field, witness, len(x), len(u)):
            return witness
    return None


def find_equilibria(
    field: Field, x: np.ndarray, u: Sequence[arb], budget: Budget
) -> list[list[arb]]:
    """Return disjoint boxes with an equilibrium each, nearest to x first. There may be more."""
    roots = roots_at(field, x, np.array(u, float), 400, budget)
    boxes: list[list[arb]] = []
    for root in sorted(_distinct(roots), key=lambda root: np.abs(root - x).sum()):
        box = verify_equilibrium(field, root, u) if budget.allows_products(10, len(x)) else None
        if box and all(are_disjoint(box, other) for other in boxes):
            boxes.append(box)
    return boxes


def _proposals(
    field: Field, batches: Iterator[tuple[np.ndarray, np.ndarray]]
) -> Iterator[Evidence]:
    for roots, inputs in batches:
        jacobians = field.slopes(roots, inputs)
        if field.discrete:
            jacobians = jacobians + np.eye(roots.shape[1])
        smooth = np.isfinite(jacobians).all(axis=(1, 2))
        eigenvalues = np.linalg.eigvals(np.where(smooth[:, None, None], jacobians, 0))
        growth = growth_rates(eigenvalues, field.discrete).max(axis=1)
        order = np.argsort(-growth)
        for k in order[growth[order] > 0][:_MOST_CHECKED]:
            yield {"test": UNSTABLE, "input": inputs[k], "equilibria": roots[k : k + 1]}
        for value, pair in _pairs(roots, inputs)[:_MOST_CHECKED]:
            yield {"test": SEVERAL, "input": value, "equilibria": pair}
    if isinstance(field, LureField) and np.linalg.eigvals(field.A.floats).real.max() > 0:
        yield {"test": ESCAPE}


def _pairs(roots: np.ndarray, inputs: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """List the inputs that have two roots."""
    groups: dict[bytes, list[int]] = {}
    for k, value in enumerate(inputs):
        groups.setdefault(value.tobytes(), []).append(k)
    return [
        (inputs[rows[0]], np.array(pair))
        for rows in groups.values()
        for pair in combinations(_distinct(roots[rows])[:3], 2)
    ]


def _distinct(roots: np.ndarray) -> list[np.ndarray]:
    kept = []
    while len(roots):
        kept.append(first := roots[0])
        roots = roots[np.abs(roots - first).max(axis=1) > 1e-7 * np.abs(first).max() + 1e-12]
    return kept
