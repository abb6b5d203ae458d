"""The Jacobian of the zero dynamics, in balls. It needs no closed form."""

from collections import ChainMap
from collections.abc import Iterable

import numpy as np
import sympy as sp
from flint import arb, arb_mat

from hopsym.operating_point.fields import has_filter_field, with_outputs_held
from hopsym.operating_point.point import OperatingPoint, operating_point
from hopsym.rigour.arrays import midpoints
from hopsym.rigour.balls import enclose
from hopsym.rigour.eigenvalues import eigenvalues
from hopsym.rigour.filters import FilterField
from hopsym.rigour.lure import LureField
from hopsym.rigour.ranks import Echelon
from hopsym.rigour.smoothness import is_smooth
from hopsym.rigour.witness import Point
from hopsym.structure.graph.dependence import Dependence
from hopsym.structure.order.relative_order import RelativeOrder
from hopsym.structure.order.series import BallRow, row_times
from hopsym.symbolic.calculus import gradient


def held_equilibrium(order: RelativeOrder) -> OperatingPoint:
    """Return the operating point, verified if need be with the outputs held and the inputs free.

    A plant with an integrator has a line of equilibria, from which the outputs pick one.
    """
    point = order.point
    if point.verified or not point.is_equilibrium:
        return point
    held = operating_point(with_outputs_held(order.system, point.values))
    return held if held.verified else point


def zero_jacobian(order: RelativeOrder, box: Point) -> arb_mat | None:
    """Restrict the linearisation to the states and inputs that keep each output at rest.

    Its eigenvalues are the transmission zeros. Returns None where the balls cannot bound it.
    """
    graph, system = order.evidence.graph, order.system
    known = dict(zip(graph.values, enclose(list(graph.values.values()), {}), strict=True))
    point = ChainMap(dict(box), known, {p.symbol: arb.nan() for p in system.parameters})
    slopes = _slopes(graph, point)
    if slopes is None:
        return None
    constraints, resting = [], Echelon[sp.Symbol]()
    for output, count in zip(graph.outputs.values(), order.orders, strict=True):
        row: BallRow | None = _enclosed(gradient(output, graph.variables), point)
        # Reducing each row by the earlier ones avoids the powers of the Jacobian.
        chain = Echelon[sp.Symbol]()
        for _ in range(count or 0):
            row = chain.add({x: value for x, value in (row or {}).items() if x in slopes})
            if row is None or resting.add(row) is None:
                return None
            constraints.append(row)
            row = row_times(row, slopes)
        constraints.append(row or {})

    bound = [*resting.rows, *system.controls]
    free = [x for x in system.states if x not in resting.rows]
    try:
        response = _matrix(constraints, bound).solve(_matrix(constraints, free))
    except ZeroDivisionError:
        return None
    rows = [slopes[x] for x in free]
    jacobian = _matrix(rows, free) - _matrix(rows, bound) * response
    return jacobian if all(entry.is_finite() for entry in jacobian.entries()) else None


def rounded_eigenvalues(jacobian: arb_mat) -> tuple[complex, ...]:
    """Return the eigenvalues in floats, with 0 for those that only rounding keeps from it."""
    floats = midpoints(jacobian)
    floats.flat[[k for k, entry in enumerate(jacobian.entries()) if entry.contains(0)]] = 0
    values = eigenvalues(floats) + 0.0
    tiny = np.abs(values) < len(values) * np.finfo(float).eps * np.abs(floats).max()
    if values[tiny].any() and jacobian.det().contains(0):  # a stiff system has true tiny ones
        values[tiny] = 0
    return tuple(map(complex, np.sort_complex(values)))


def _slopes(graph: Dependence, point: Point) -> dict[sp.Symbol, BallRow] | None:
    system = graph.system
    if has_filter_field(system):
        x, u = ([point[v] for v in part] for part in (system.states, system.inputs))
        rows = zip(system.states, FilterField(system).enclose_jacobian(x, u), strict=True)
        return {state: _nonzero((*system.states, *system.inputs), row) for state, row in rows}
    is_complete = not system.unvalued
    if system.classical and not is_complete:
        return None
    if not (is_complete and (lure := LureField.of(system))):
        # Free parameters are drawn for this test, since they may drop out of the slopes.
        box = {variable: point[variable] for variable in graph.variables}
        if not is_smooth(
            graph.expressions, graph.variables, graph.region.on(box).sample(), times=1
        ):
            return None
        return {x: _enclosed(graph.slopes(x, graph.variables), point) for x in system.states}
    x, u = ([point[v] for v in part] for part in (system.states, system.inputs))
    rows = zip(lure.enclose_slopes(x, u).tolist(), lure.enclose_gains(x, u).tolist(), strict=True)
    variables = (*system.states, *system.inputs)
    return {x: _nonzero(variables, a + b) for x, (a, b) in zip(system.states, rows, strict=True)}


def _nonzero(variables: Iterable[sp.Symbol], row: Iterable[arb]) -> BallRow:
    return {v: slope for v, slope in zip(variables, row, strict=True) if not slope.is_zero()}


def _enclosed(row: dict[sp.Symbol, sp.Expr], point: Point) -> BallRow:
    return dict(zip(row, enclose(list(row.values()), point), strict=True))


def _matrix(rows: list[BallRow], columns: list[sp.Symbol]) -> arb_mat:
    matrix, place = arb_mat(len(rows), len(columns)), {x: j for j, x in enumerate(columns)}
    for i, row in enumerate(rows):
        for x in row.keys() & place.keys():
            matrix[i, place[x]] = row[x]
    return matrix
