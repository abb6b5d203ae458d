"""A system's dynamics as a `Field`, in floats and in balls."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import sympy as sp
from flint import arb, arb_mat

from hopsym.model.equations import Equations
from hopsym.model.system import System
from hopsym.numeric.functions import ArrayFunction, lambdify, lambdify_jacobian
from hopsym.rigour.arrays import SparseBalls
from hopsym.rigour.balls import enclose
from hopsym.rigour.equilibria import Field
from hopsym.rigour.filters import FilterField
from hopsym.rigour.lure import LureField
from hopsym.rigour.smoothness import may_jump
from hopsym.symbolic.calculus import jacobian
from hopsym.symbolic.walk import substitute, symbols_in


def missing_values(system: System) -> list[str]:
    """Name the parameters that the dynamics read and that have no value."""
    missing = system.unvalued
    if missing and not system.classical:
        read = set(symbols_in(system.equations.dynamics))
        missing = [parameter for parameter in missing if parameter.symbol in read]
    return [parameter.name for parameter in missing]


def field_of(system: System) -> Field:
    """Return the field of a system that has no `missing_values`."""
    if has_filter_field(system):
        return FilterField(system)
    # A linear system has exact tests.
    fits = system.lure and system.lure.C.rows and not system.unvalued
    return (LureField.of(system) if fits else None) or ExpressionField(system)


def has_filter_field(system: System) -> bool:
    """Say whether this is a network of filters with a value for every weight."""
    return system.filters is not None and not system.unvalued


def residuals(system: System) -> list[sp.Expr]:
    """Return what vanishes at an equilibrium, with the known values written in."""
    dynamics = system.valued(system.equations.dynamics)
    return [f - x for f, x in zip(dynamics, system.states, strict=True)] if system.dt else dynamics


def with_outputs_held(system: System, point: Mapping[sp.Symbol, sp.Expr]) -> System:
    """Make the controls states, so that an equilibrium is a rest with the outputs as at `point`."""
    outputs = system.valued(system.outputs.values())
    errors = [h - y for h, y in zip(outputs, substitute(outputs, point), strict=True)]
    unknowns = (*system.states, *system.controls)
    equations = Equations(unknowns, system.disturbances, (*residuals(system), *errors), (), ())
    return System(equations, system.parameters, tuple(point.items()))


class ExpressionField(Field):
    """The field of any system, evaluated from its equations."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.discrete = bool(system.dt)

    @cached_property
    def residuals(self) -> list[sp.Expr]:
        return residuals(self.system)

    @cached_property
    def derivatives(self) -> dict[tuple[int, int], sp.Expr]:
        return jacobian(self.residuals, self.system.states).todok()

    @cached_property
    def _functions(self) -> tuple[ArrayFunction, ArrayFunction]:
        variables, rows = (self.system.states, self.system.inputs), tuple(self.residuals)
        return lambdify(variables, rows), lambdify_jacobian(variables, rows, self.system.states)

    def rates(self, x: np.ndarray, u: np.ndarray) -> np.ndarray:
        return self._functions[0](x, u)

    def slopes(self, x: np.ndarray, u: np.ndarray) -> np.ndarray:
        return self._functions[1](x, u)

    def scatter(self, u: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Spread starts about the spec's point, over several orders of magnitude."""
        given = dict(self.system.point)
        centre = np.array([given.get(x, 0) for x in self.system.states], float)
        sizes = np.where(centre, np.abs(centre), 1) * 10 ** random.uniform(-1.5, 1.2, (len(u), 1))
        return centre + sizes * random.normal(size=sizes.shape)

    def enclose_rates(self, x: Sequence[arb], u: Sequence[arb]) -> list[arb]:
        return enclose(self.residuals, self._point(x, u))

    def enclose_slopes(self, x: Sequence[arb], u: Sequence[arb]) -> arb_mat:
        point, size = self._point(x, u), len(x)
        defined = all(rate.is_finite() for rate in self.enclose_rates(x, u))
        if not defined or may_jump(self.residuals, self.system.states, point):
            return arb_mat(size, size, [arb.nan()] * size**2)
        slopes = enclose(list(self.derivatives.values()), point)
        return SparseBalls((size, size), dict(zip(self.derivatives, slopes, strict=True))).dense

    def is_defined(self, x: Sequence[arb], u: Sequence[arb]) -> bool:
        system = self.system
        point = self._point(x, u) | dict(
            zip(system.values, enclose([*system.values.values()], {}), strict=True)
        )
        parts = [*system.equations.dynamics, *system.signals.values()]
        known = [part for part in parts if point.keys() >= set(symbols_in([part]))]
        return all(value.is_finite() for value in enclose(known, point))

    def _point(self, x: Sequence[arb], u: Sequence[arb]) -> dict[sp.Symbol, arb]:
        variables = (*self.system.states, *self.system.inputs)
        return dict(zip(variables, map(arb, (*x, *u)), strict=True))
