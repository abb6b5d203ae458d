"""Moving the operating point to a rest: where it is none, or with the outputs elsewhere."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from hopsym.errors import InputError
from hopsym.model.system import System
from hopsym.operating_point.fields import field_of, with_outputs_held
from hopsym.operating_point.point import Values, operating_point
from hopsym.rigour.equilibria import nearest_root, newton
from hopsym.symbolic.names import symbol
from hopsym.symbolic.numbers import exact
from hopsym.symbolic.walk import substitute

_TRACE = 1e-14  # of where the search began
_STAGES = 8


def at_rest(system: System) -> System:
    """Move the point to an equilibrium, if it is none. Fitted equations rest within their data.

    A point that names states but no input keeps its outputs, and any other keeps its inputs.
    """
    point, named = operating_point(system), dict(system.point)
    start = dict(point.values)
    if system.training and not (system.network or named):
        means = {
            span.name: span.mean for span in (*system.training.signals, *system.training.states)
        }
        start = {v: exact(means[v.name]) if v.name in means else start[v] for v in start}
    elif point.is_equilibrium:
        return system
    searches = [_with_inputs_held, _with_outputs_held]
    if named and named.keys().isdisjoint(system.controls):
        searches.reverse()
    for search in searches:
        if root := search(system, start):
            return replace(system, point=tuple({**start, **root}.items()))
    return system


def at_target(system: System, targets: Sequence[float], start: Values) -> System | None:
    """Move the point to a rest with the outputs at the targets, in stages from `start`."""
    held, outputs = with_outputs_held(system, start), len(targets)
    # Each output's distance from its start becomes an input, so the equations are built once.
    shifts = tuple(symbol(f"shift {name}") for name in system.outputs)
    still = {u: start[u] for u in system.disturbances}
    rates = substitute(held.equations.dynamics, still)
    rates[-outputs:] = (
        error - shift for error, shift in zip(rates[-outputs:], shifts, strict=True)
    )
    field = field_of(
        System(replace(held.equations, inputs=shifts, dynamics=tuple(rates)), held.parameters)
    )
    first = np.array(substitute(system.valued(system.outputs.values()), start), float)
    x = np.array([[start[v] for v in held.states]], float)
    for share in np.arange(1, _STAGES + 1) / _STAGES:
        root = newton(field, x, share * (targets - first)[None])
        x = root if np.isfinite(root).all() else x  # a stage may fall on a singular place
    if np.isnan(root).any():
        return None
    return replace(
        system, point=(*zip(held.states, map(exact, root[0].tolist()), strict=True), *still.items())
    )


def _with_inputs_held(system: System, start: Values) -> dict[sp.Symbol, sp.Expr]:
    x, u = (np.array([[start[v] for v in part]], float) for part in (system.states, system.inputs))

    def scatter(u: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Replace each 0, which is a poor start for a level under a square root."""
        return np.where(x, x, 10 ** random.uniform(-2, 2, (len(u), x.size)))

    root = nearest_root(field_of(system), x, u, scatter)
    # Of a state that rests at 0, the search leaves a trace that has no correct digit.
    values = (
        0 if abs(value) < _TRACE * abs(first) else value
        for value, first in zip(root, x[0], strict=False)
    )
    return dict(zip(system.states, map(exact, values), strict=False))


def _with_outputs_held(system: System, start: Values) -> dict[sp.Symbol, sp.Expr]:
    if len(system.outputs) != len(system.controls):
        return {}
    try:
        held = with_outputs_held(system, start)
    except InputError:  # the start lies outside their domain
        return {}
    return _with_inputs_held(held, start)
