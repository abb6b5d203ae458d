"""Refutations. A failed inequality refutes nothing; a verified equilibrium can."""

from flint import arb

from hopsym.certificates.check.evidence import MalformedError, numbers
from hopsym.rigour.equilibria import Field, are_disjoint, verify_equilibrium
from hopsym.rigour.lure import LureField
from hopsym.rigour.spectrum import decide_stable
from hopsym.rigour.verdicts import Evidence

UNSTABLE, SEVERAL, ESCAPE = "unstable equilibrium", "two equilibria", "unstable linear part"


def refutes(field: Field, witness: Evidence, states: int, inputs: int) -> bool:
    """Prove that, at the witness's input, no equilibrium is globally asymptotically stable."""
    test = witness.get("test")
    if test == ESCAPE:  # the neurons' outputs are bounded, so they cannot hold back a far start
        return isinstance(field, LureField) and decide_stable(field.A.dense, False) == "refuted"
    try:
        u = [arb(value) for value in numbers(witness, "input", inputs).tolist()]
        guesses = numbers(witness, "equilibria", 2 if test == SEVERAL else 1, states)
    except MalformedError:
        return False
    boxes = [box for guess in guesses if (box := verify_equilibrium(field, guess, u))]
    if len(boxes) < len(guesses) or not all(field.is_defined(box, u) for box in boxes):
        return False
    if test == SEVERAL:
        return are_disjoint(*boxes)
    jacobian = field.linearisation(boxes[0], u)
    return test == UNSTABLE and decide_stable(jacobian, field.discrete) == "refuted"
