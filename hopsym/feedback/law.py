"""The input-output linearising law.

Write D for d/dt or for the shift, and a(D) for the polynomial of an output's poles. The model
gives D^r y = drift + gain u, and the law solves this for the u with which

    a(D) y = a(ρ) target - k s,    where ρ is 0 or, in discrete time, 1.

The integral action is s = q(D) y - integral, with a(D) - a(ρ) = (D - ρ) q(D). The integral sums
a(ρ) (target - y), plus whatever the limits took from D^r y. So on an exact model (D - ρ) s = -k s,
even at a limit: s stays 0, the response has just the chosen poles, and nothing winds up.

Poles beyond the r that this places are lags, through which the target and k s pass first.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from hopsym.errors import InputError
from hopsym.feedback.draft import Draft
from hopsym.feedback.options import Limits, rounded
from hopsym.model.controller import Channel
from hopsym.model.system import System
from hopsym.operating_point.point import Values
from hopsym.structure.lie import rate
from hopsym.symbolic.calculus import jacobian
from hopsym.symbolic.functions import Max, Min
from hopsym.symbolic.names import symbol
from hopsym.symbolic.numbers import exact
from hopsym.symbolic.walk import substitute, symbols_in

_MOST_COUPLED = 6  # inputs; Cramer's rule grows as their factorial
_BRAKING = 10  # how much faster than the poles an input may close in on its limit
_STRIDE = 0.25  # of an input's range in training, in one step of Newton's method

Chain = Sequence[sp.Expr]


@dataclass(frozen=True)
class Inversion:
    """A model without parameters, and y, D y, ..., D^r y for each of its outputs."""

    model: System
    chains: tuple[Chain, ...]

    @cached_property
    def gains(self) -> sp.ImmutableMatrix:
        return jacobian([chain[-1] for chain in self.chains], self.model.controls)

    @property
    def is_affine(self) -> bool:
        return set(self.model.controls).isdisjoint(symbols_in(self.gains))

    @property
    def drives_rates(self) -> bool:
        """Whether the law sets the inputs' rates, in which the next derivative is affine."""
        return not (self.is_affine or self.model.dt)


def write_law(
    draft: Draft,
    inversion: Inversion,
    first: Values,
    channels: Sequence[Channel],
    targets: Sequence[sp.Symbol],
    limits: Limits,
) -> list[sp.Expr]:
    """Define the model's inputs in a draft that has its states. Return what the law divides by."""
    model, inputs = inversion.model, inversion.model.controls
    bounds = [limits.get(u.name, (-math.inf, math.inf)) for u in inputs]
    memory = {} if inversion.is_affine else {u: draft.fresh(f"{u}_held") for u in inputs}
    for u, held in memory.items():  # early, since the start of an integral reads them
        draft.add_state(held, u, first[u])
    chains, base = inversion.chains, memory or dict.fromkeys(inputs, sp.S.Zero)
    if inversion.drives_rates:
        field = dict(zip(model.states, model.equations.dynamics, strict=True))
        chains = tuple([*chain, rate(chain[-1], field)] for chain in chains)

    def name_gain(i: int, j: int) -> sp.Expr:
        name = f"gain{i + 1}_{j + 1}" if inputs[1:] else "gain"
        return draft.define(name, substitute([inversion.gains[i, j]], base)[0])

    gains = sp.ImmutableMatrix(len(inputs), len(inputs), name_gain)
    loops = [
        _Loop(draft, model, channel, substitute(chain, base), target)
        for channel, chain, target in zip(channels, chains, targets, strict=True)
    ]
    changes, divisors = _solved(draft, gains, [loop.demand for loop in loops])
    speed = exact(_BRAKING * max((abs(p) for c in channels for p in c.poles), default=1))
    cuts, spans = [], model.spans
    for u, change, bound in zip(inputs, changes, bounds, strict=True):
        low, high = (exact(side) if math.isfinite(side) else None for side in bound)
        if memory or u.name in limits:
            change = draft.define(f"{u}_{'change' if memory else 'wanted'}", change)
        if inversion.drives_rates:
            room = (None if side is None else speed * (side - base[u]) for side in (low, high))
            draft.updates[base[u]] = applied = _clipped(change, *room)
            draft.definitions[u] = _clipped(base[u], low, high)
        else:
            step = change
            if memory and u in spans:  # Newton's method overshoots on a sigmoid
                stride = rounded(_STRIDE * spans[u].width, 3)
                step = _clipped(change, -stride, stride)
            draft.definitions[u] = _clipped(base[u] + step, low, high)
            applied = u - base[u] if u.name in limits else step
        cuts.append(applied - change)
    for loop, lost in zip(loops, gains * sp.Matrix(cuts), strict=True):
        loop.integrate(lost)
    return divisors


class _Loop:
    """Names one output's derivatives, and the `demand` on gain times input."""

    def __init__(
        self, draft: Draft, model: System, channel: Channel, chain: Chain, target: sp.Symbol
    ) -> None:
        name, order = channel.output, len(chain) - 1
        rho, letter = (1, "n") if model.dt else (0, "d")
        a = [rounded(c, 15) for c in np.atleast_1d(np.poly(channel.poles[:order])).real[::-1]]
        self._draft, self._rho, self._state = draft, rho, None
        labels = [f"{name}_model", *(f"{name}_{letter}{k}" for k in range(1, len(a)))]
        labels[-1] = f"{name}_drift"
        is_measured = name in model.measured
        if is_measured and chain[1:] and not model.dt:
            chain = [symbol(name), *chain[1:]]
        *lower, drift = map(draft.define, labels, chain)
        steady, correction = sum(a) if model.dt else a[0], sp.S.Zero
        if channel.integral is not None:
            q = [sum(a[k + 1 :]) if model.dt else a[k + 1] for k in range(len(lower))]
            self._start = sp.Add(*(c * y for c, y in zip(q, lower, strict=True)))
            self._state = draft.fresh(f"{name}_integral")
            correction = (rho - rounded(channel.integral, 15)) * (self._start - self._state)
        aim = target - correction / steady
        for k, pole in enumerate(channel.poles[order:], start=1):
            if pole.imag:
                raise InputError(f"poles of {name}: all but the first {order} must be real.")
            lagged, kept = draft.fresh(f"{name}_lag{k}"), rounded(pole.real, 15)
            draft.add_state(lagged, kept * lagged + (1 - kept) * aim, [*lower, drift][0])
            aim = lagged
        output = symbol(name) if is_measured else lower[0] if lower else model.outputs[name]
        self._error = steady * (aim - output) + correction
        wanted = steady * aim - sp.Add(*(c * y for c, y in zip(a, lower, strict=False)))
        self.demand = draft.define(f"{name}_wanted", wanted) - drift

    def integrate(self, lost: sp.Expr) -> None:
        if self._state is not None:
            update = self._rho * self._state + self._error + lost
            self._draft.add_state(self._state, update, self._start)


def _solved(
    draft: Draft, gains: sp.ImmutableMatrix, demands: Sequence[sp.Expr]
) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """Return the solution and its divisors. Cramer's rule divides by the determinant alone."""
    if gains.is_diagonal():
        divisors = list(gains.diagonal())
        return [demand / gain for demand, gain in zip(demands, divisors, strict=True)], divisors
    if not gains.free_symbols:
        return list(gains.inv() * sp.Matrix(demands)), []
    if gains.rows > _MOST_COUPLED:
        raise InputError(f"A law is written out for at most {_MOST_COUPLED} coupled inputs.")
    determinant = draft.define("determinant", gains.det(method="laplace"))
    numerators = gains.adjugate(method="laplace") * sp.Matrix(demands)
    return [numerator / determinant for numerator in numerators], [determinant]


def _clipped(value: sp.Expr, low: sp.Expr | None, high: sp.Expr | None) -> sp.Expr:
    value = value if low is None else Max(value, low)
    return value if high is None else Min(value, high)
