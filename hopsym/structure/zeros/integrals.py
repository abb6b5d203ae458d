"""Candidates for functions of the state that the inputs do not move directly."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice

import sympy as sp

from hopsym.errors import InputError
from hopsym.rigour.tidying import length, tidy
from hopsym.structure.graph.dependence import Dependence
from hopsym.structure.order.decoupling import determinant
from hopsym.structure.zeros.solving import NoClosedForm
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.functions import apply, operation

_MOST_CHOICES = 30
_MOST_INPUTS = 4
_LONGEST = 200  # nodes of an integrand
_ANTIDERIVATIVES = {
    "exp": sp.exp,
    "sin": lambda z: -sp.cos(z),
    "cos": sp.sin,
    "sinh": sp.cosh,
    "cosh": sp.sinh,
    "tanh": lambda z: sp.log(sp.cosh(z)),
}


def first_integrals(graph: Dependence) -> Iterator[sp.Expr]:
    """Propose solutions of L_g η = 0, simplest first. The caller must check each.

    Take as many driven states as there are inputs, as pivots. Along the input's fields, each other
    state x then obeys dx = Σ ratio_p dx_p, which is integrated where its variables separate.
    """
    inputs = graph.system.controls
    fields = {x: graph.slopes(x, set(inputs)) for x in graph.system.states}
    yield from (x for x, row in fields.items() if not row)
    driven = {x: [row.get(u, sp.S.Zero) for u in inputs] for x, row in fields.items() if row}
    if len(inputs) > _MOST_INPUTS:
        return
    simplest = sorted(driven, key=lambda x: (graph.distance.get(x), length(*driven[x])))
    for pivots in islice(combinations(simplest, len(inputs)), _MOST_CHOICES):
        if (whole := tidy(determinant([driven[p] for p in pivots]))) == 0:
            continue
        for x in (x for x in driven if x not in pivots):
            # Cramer's rule
            parts = (determinant([driven[x if q == p else q] for q in pivots]) for p in pivots)
            ratios = {p: tidy(part / whole) for p, part in zip(pivots, parts, strict=True)}
            with suppress(NoClosedForm, InputError):
                yield _separated(x, ratios)


def _separated(x: sp.Symbol, ratios: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    own = next((r.as_independent(x, as_Add=False)[1] for r in ratios.values() if r.has(x)), 1)
    others = (_integral(tidy(ratio / own), pivot) for pivot, ratio in ratios.items())
    return _integral(sp.S.One / own, x) - sp.Add(*others)


def _integral(integrand: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Integrate from a short table. sympy's `integrate` can hang."""
    constant, varying = integrand.as_independent(x, as_Add=False)
    if not varying.has(x):
        return integrand * x
    if length(varying) > _LONGEST:
        raise NoClosedForm
    if varying.is_Add:
        return constant * sp.Add(*(_integral(term, x) for term in varying.args))
    if varying.is_Mul:
        sums = [factor for factor in varying.args if factor.is_Add]
        if not 0 < len(sums) < 4:
            raise NoClosedForm
        terms = (_integral(term * (varying / sums[0]), x) for term in sums[0].args)
        return constant * sp.Add(*terms)

    name = "pow" if varying == x else operation(varying)
    inner, *exponent = varying.args or (x, sp.S.One)
    slope = gradient(inner, {x}).get(x, x)
    if slope.has(x) or sp.Add(*exponent).has(x):
        raise NoClosedForm
    if name == "pow":
        raised = exponent[0] + 1
        primitive = apply("pow", inner, raised) / raised if raised else apply("log", inner)
    elif name in _ANTIDERIVATIVES:
        primitive = _ANTIDERIVATIVES[name](inner)
    else:
        raise NoClosedForm
    return constant * primitive / slope
