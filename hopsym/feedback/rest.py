"""The equilibrium about which a controller is designed."""

from dataclasses import replace

import numpy as np
import sympy as sp

from hopsym.errors import InputError
from hopsym.model.equations import Equations
from hopsym.model.system import System
from hopsym.rigour.equilibria import newton
from hopsym.structure.fields import field_of, residuals
from hopsym.structure.point import Values, operating_point
from hopsym.symbolic.numbers import exact
from hopsym.symbolic.walk import substitute

_STARTS = 32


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
    for search in searches[:: -1 if named and named.keys().isdisjoint(system.inputs) else 1]:
        if root := search(system, start):
            return replace(system, point=tuple({**start, **root}.items()))
    return system


@np.errstate(all="ignore")
def _with_inputs_held(system: System, start: Values) -> dict[sp.Symbol, sp.Expr]:
    x, u = (np.array([[start[v] for v in part]], float) for part in (system.states, system.inputs))
    field = field_of(system)
    roots = newton(field, x, u)
    # 0 is a poor start for a level under a square root.
    if np.isnan(roots).any():
        shape = np.clip(10**8 // x.size**3, 1, _STARTS), x.size
        spread = 10 ** np.random.default_rng(0).uniform(-2, 2, shape)
        roots = newton(field, np.where(x, x, spread), np.repeat(u, len(spread), axis=0))
    roots = roots[np.isfinite(roots).all(axis=1)]
    if not len(roots):
        return {}
    nearest = min(roots, key=lambda root: abs(root - x).sum())
    return dict(zip(system.states, map(exact, nearest.tolist()), strict=True))


def _with_outputs_held(system: System, start: Values) -> dict[sp.Symbol, sp.Expr]:
    outputs = system.valued(system.outputs.values())
    if len(outputs) != len(system.inputs):
        return {}
    try:
        errors = [h - y for h, y in zip(outputs, substitute(outputs, start), strict=True)]
    except InputError:  # the start lies outside their domain
        return {}
    unknowns = (*system.states, *system.inputs)
    equations = Equations(unknowns, (), (*residuals(system), *errors), (), ())
    return _with_inputs_held(System(equations), start)
