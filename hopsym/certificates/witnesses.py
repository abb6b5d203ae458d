"""Refutations. A failed inequality refutes nothing; a verified equilibrium can."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from flint import arb

from hopsym.certificates.budget import Budget
from hopsym.certificates.checks import MalformedError, numbers
from hopsym.certificates.findings import Evidence
from hopsym.rigour.equilibria import Field, are_disjoint, newton, verify_equilibrium
from hopsym.rigour.lure import Lure
from hopsym.rigour.spectrum import decide_stable, growth_rates

UNSTABLE, SEVERAL, ESCAPE = "unstable equilibrium", "two equilibria", "unstable linear part"

_STARTS = 4  # for each input
_ROUNDS = 4
_MOST_CHECKED = 3  # of each kind, in a round


def find_witness(field: Field, x: np.ndarray, u: np.ndarray, budget: Budget) -> Evidence | None:
    """Search from the state x at the input u, then at inputs that sweep the nonlinearities."""
    for witness in _proposals(field, x, u, budget):
        if budget.allows_products(14, len(x)) and refutes(field, witness, len(x), len(u)):
            return witness
    return None


def refutes(field: Field, witness: Evidence, states: int, inputs: int) -> bool:
    """Prove that, at the witness's input, no equilibrium is globally asymptotically stable."""
    test = witness.get("test")
    if test == ESCAPE:  # the neurons' outputs are bounded, so they cannot hold back a far start
        return isinstance(field, Lure) and decide_stable(field.A.dense, False) == "refuted"
    try:
        u = [arb(value) for value in numbers(witness, "input", inputs).tolist()]
        guesses = numbers(witness, "equilibria", 2 if test == SEVERAL else 1, states)
    except MalformedError:
        return False
    boxes = [box for guess in guesses if (box := verify_equilibrium(field, guess, u))]
    if len(boxes) < len(guesses):
        return False
    if test == SEVERAL:
        return are_disjoint(*boxes)
    jacobian = field.linearisation(boxes[0], u)
    return test == UNSTABLE and decide_stable(jacobian, field.discrete) == "refuted"


def find_equilibria(
    field: Field, x: np.ndarray, u: Sequence[arb], budget: Budget
) -> list[list[arb]]:
    """Return disjoint boxes with an equilibrium each, nearest to x first. There may be more."""
    inputs = np.tile(np.array(u, float), (_batch(len(x), 400), 1))
    starts = np.vstack([x, field.scatter(inputs[1:], np.random.default_rng(0))])
    roots = newton(field, starts, inputs) if _allows_newton(budget, starts) else starts[:0]
    boxes: list[list[arb]] = []
    for root in sorted(_distinct(roots), key=lambda root: np.abs(root - x).sum()):
        box = verify_equilibrium(field, root, u) if budget.allows_products(10, len(x)) else None
        if box and all(are_disjoint(box, other) for other in boxes):
            boxes.append(box)
    return boxes


def _proposals(field: Field, x: np.ndarray, u: np.ndarray, budget: Budget) -> Iterator[Evidence]:
    random, count = np.random.default_rng(0), _batch(len(x), 48)
    inputs = np.tile(u, (min(3 * _STARTS, count), 1))
    starts = np.vstack([x, field.scatter(inputs[1:], random)])
    for round_ in range(_ROUNDS):
        if not _allows_newton(budget, starts):
            break
        roots = newton(field, starts, inputs)
        found = np.isfinite(roots).all(axis=1)
        found[found] = np.isfinite(field.slopes(roots[found], inputs[found])).all(axis=(1, 2))
        roots, inputs = roots[found], inputs[found]
        jacobians = field.slopes(roots, inputs) + field.discrete * np.eye(len(x))
        growth = growth_rates(np.linalg.eigvals(jacobians), field.discrete).max(axis=1)
        order = np.argsort(-growth)
        for k in order[growth[order] > 0][:_MOST_CHECKED]:
            yield {"test": UNSTABLE, "input": inputs[k], "equilibria": roots[k : k + 1]}
        for value, pair in _pairs(roots, inputs)[:_MOST_CHECKED]:
            yield {"test": SEVERAL, "input": value, "equilibria": pair}

        fresh = _trial_inputs(field, u, count, random)
        if round_ and len(order):  # half of them close in on the least stable equilibria so far
            leaders = order[np.arange(0, count, 2) % min(len(order), 12)]
            steps = 10 ** random.uniform(-3, -0.7, (len(leaders), 1))
            fresh[::2] = inputs[leaders] + steps * (fresh[::2] - fresh[::2][::-1])
        inputs = np.repeat(fresh, _STARTS, axis=0)
        starts = field.scatter(inputs, random)
        if round_ and len(order):
            starts[:: 2 * _STARTS] = roots[leaders]
    if isinstance(field, Lure) and np.linalg.eigvals(field.A.floats).real.max() > 0:
        yield {"test": ESCAPE, "input": u}


def _trial_inputs(
    field: Field, u: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """For a network, aim each input at the steep part of some neuron, whatever the units."""
    directions = random.normal(size=(count, len(u)))
    if not isinstance(field, Lure):
        return u + directions * np.where(u, np.abs(u), 1) * 10 ** random.uniform(
            -1.5, 1.5, (count, 1)
        )
    to_arguments = field.C.floats @ field.settling
    gains = to_arguments @ field.F.floats
    directions /= np.abs(gains).max(axis=0, initial=1e-100)
    spread = 1 + np.linalg.norm(to_arguments @ field.B.floats, axis=1)
    resting = field.arguments(field.drive(np.zeros((1, len(spread))), u[None]) @ field.settling.T)[
        0
    ]
    pushes = directions @ gains.T
    neurons = np.argmax(np.abs(pushes) ** 0.25 * random.random(pushes.shape), axis=1)
    push = pushes[np.arange(count), neurons]
    wanted = spread[neurons] * random.normal(size=count) - resting[neurons]
    return u + directions * np.divide(wanted, push, out=np.ones(count), where=push != 0)[:, None]


def _pairs(roots: np.ndarray, inputs: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """List the inputs that have two roots."""
    groups: dict[bytes, list[int]] = {}
    for k, value in enumerate(inputs):
        groups.setdefault(value.tobytes(), []).append(k)
    return [
        (inputs[rows[0]], np.array(pair))
        for rows in groups.values()
        for pair in combinations(_distinct(roots[rows])[:2], 2)
    ]


def _distinct(roots: np.ndarray) -> list[np.ndarray]:
    roots, kept = roots[np.isfinite(roots).all(axis=1)], []
    while len(roots):
        kept.append(first := roots[0])
        roots = roots[np.abs(roots - first).max(axis=1) > 1e-7 * np.abs(first).max() + 1e-12]
    return kept


def _batch(states: int, most: int) -> int:
    return int(np.clip(2e7 / states**3, 2, most))


def _allows_newton(budget: Budget, starts: np.ndarray) -> bool:
    return budget.allows_products(len(starts), starts.shape[1])
