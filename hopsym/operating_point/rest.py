"""Moving the operating point to a rest: where it is none, or with the outputs elsewhere."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from hopsym.errors import InputError
from hopsym.model.system import System
from hopsym.operating_point.fields import field_of, with_outputs_held
from hopsym.operating_point.point import Values, operating_point, rest_near
from hopsym.rigour.equilibria import newton
from hopsym.symbolic.names import symbol
from hopsym.symbolic.numbers import exact
from hopsym.symbolic.walk import substitute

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
        is_as_given = all(start[u] == value for u, value in system.point_inputs.items())
        return system if is_as_given else replace(system, point=tuple(start.items()))
    searches = [rest_near, _with_outputs_held]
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


def _with_outputs_held(system: System, start: Values) -> dict[sp.Symbol, sp.Expr]:
    if len(system.outputs) != len(system.controls):
        return {}
    try:
        held = with_outputs_held(system, start)
    except InputError:  # the start lies outside their domain
        return {}
    return rest_near(held, start)
