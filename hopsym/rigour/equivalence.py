"""The proof that a Hopfield network moves with another network, under a map of states."""

import random
from collections.abc import Sequence

import sympy as sp
from flint import arb

from hopsym.model.forms import LureForm, products
from hopsym.model.network import Network
from hopsym.model.system import System
from hopsym.rigour.balls import enclose
from hopsym.rigour.context import working_precision
from hopsym.rigour.identities import proves_zero
from hopsym.rigour.polynomials import Polynomial, Ring, dot
from hopsym.rigour.verdicts import PROVED, REFUTED, UNKNOWN, Finding
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.walk import symbols_in

_CLAIM = "equivalence"


def prove_by_chain_rule(original: System, network: Network, z: Sequence[sp.Expr]) -> Finding:
    """Check that (dz/dx) F(x, u) is the network's rate at z, and that both measure the same.

    F is read from the original's equations, and not from the matrices that the form came from.
    An input that the network has under another name is the rate of the dimensionless input.
    """
    form = network.form
    assert isinstance(form, LureForm) and original.network is not None
    if original.dt or form.dt:
        return Finding(UNKNOWN, _CLAIM, "the chain rule is for continuous time")
    dynamics = dict(zip(original.states, original.equations.dynamics, strict=True))
    for u, rate in zip(original.inputs, network.inputs, strict=True):
        if rate != u:
            dynamics[u] = rate / gradient(original.network.dimensionless(u.name, u), {u})[u]
        elif u in symbols_in(z):
            return Finding(UNKNOWN, _CLAIM, f"the map of states reads {u}, whose rate is not given")
    ring, states = Ring(), set(dynamics)
    rates = dict(zip(dynamics, ring.polynomials(list(dynamics.values())), strict=True))
    pairs: list[list[tuple[Polynomial, Polynomial]]] = []
    for image in z:
        slopes = gradient(image, states)
        factors = ring.polynomials(list(slopes.values()))
        pairs.append([(slope, rates[x]) for slope, x in zip(factors, slopes, strict=True)])

    inputs = [network.dimensionless(u.name, u) for u in network.inputs]
    neurons = list(map(form.activation.value, form.arguments(z, inputs)))
    for matrix, signals in ((form.A, z), (form.B, neurons), (form.F, inputs)):
        entries, columns = matrix.todok(), ring.polynomials([-signal for signal in signals])
        for (i, j), entry in zip(entries, ring.polynomials(list(entries.values())), strict=True):
            pairs[i].append((entry, columns[j]))

    residuals = {f"row {i + 1}": dot(row) for i, row in enumerate(pairs)}
    differences = {place: ring.expression(rest) for place, rest in residuals.items() if rest}
    readings = products((form.H, z), (form.J, neurons), (form.D, inputs))
    for (name, signal), reading in zip(original.measured.items(), readings, strict=True):
        differences[f"the signal {name}"] = signal - network.in_log_units(name, reading)

    remaining = dict(zip(differences, original.valued(differences.values()), strict=True))
    for place, difference in remaining.items():
        if _is_nonzero_somewhere(difference):
            return Finding(REFUTED, _CLAIM, f"{place} differs from what the original gives")
    for place, difference in remaining.items():
        if not proves_zero(difference):
            return Finding(UNKNOWN, _CLAIM, f"{place} could not be reduced to an identity")
    return Finding(PROVED, _CLAIM, "by the chain rule, the two agree at every state and input")


def _is_nonzero_somewhere(difference: sp.Expr) -> bool:
    draw = random.Random(0).uniform
    with working_precision(256):
        point = {variable: arb(draw(0.1, 1)) for variable in symbols_in([difference])}
        return abs(enclose([difference], point)[0]) > 0
