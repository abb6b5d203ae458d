"""The equilibrium about which a controller is designed."""

from dataclasses import replace

import numpy as np
import sympy as sp

from hopsym.errors import InputError
from hopsym.model.system import System
from hopsym.rigour.equilibria import nearest_root
from hopsym.structure.fields import field_of, with_outputs_held
from hopsym.structure.point import Values, operating_point
from hopsym.symbolic.numbers import exact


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


def _with_inputs_held(system: System, start: Values) -> dict[sp.Symbol, sp.Expr]:
    x, u = (np.array([[start[v] for v in part]], float) for part in (system.states, system.inputs))

    def scatter(u: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Replace each 0, which is a poor start for a level under a square root."""
        return np.where(x, x, 10 ** random.uniform(-2, 2, (len(u), x.size)))

    root = nearest_root(field_of(system), x, u, scatter)
    return dict(zip(system.states, map(exact, root), strict=False))


def _with_outputs_held(system: System, start: Values) -> dict[sp.Symbol, sp.Expr]:
    if len(system.outputs) != len(system.inputs):
        return {}
    try:
        held = with_outputs_held(system, start)
    except InputError:  # the start lies outside their domain
        return {}
    return _with_inputs_held(held, start)
