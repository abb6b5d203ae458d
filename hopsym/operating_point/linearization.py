"""The one linearisation in floating point."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sympy as sp

from hopsym.errors import InputError
from hopsym.model.system import System
from hopsym.numeric.functions import NumpyFunctions
from hopsym.operating_point.point import Values
from hopsym.rigour.eigenvalues import eigenvalues


class StateSpace(NamedTuple):
    A: np.ndarray
    B: np.ndarray
    C: np.ndarray
    D: np.ndarray

    @property
    def poles(self) -> np.ndarray:
        return eigenvalues(self.A)

    def from_controls(self, system: System) -> "StateSpace":
        """Leave out the disturbances' columns."""
        kept = [system.inputs.index(u) for u in system.controls]
        return self._replace(B=self.B[:, kept], D=self.D[:, kept])

    def response(self, places: Iterable[complex]) -> np.ndarray:
        """Return C (zI - A)⁻¹ B for each z, which leaves out D."""
        A, B, C, _ = self
        return np.array([C @ np.linalg.solve(z * np.eye(len(A)) - A, B) for z in places])


def linearize(
    system: System, point: Values, signals: Iterable[sp.Expr] | None = None
) -> StateSpace:
    """Return the slopes at a point, with a row of C and D for each signal or else each output."""
    if signals is not None:
        outputs = tuple((str(k), signal) for k, signal in enumerate(signals))
        system = System(replace(system.equations, outputs=outputs), system.parameters)
    x, u = ([float(point[v]) for v in group] for group in (system.states, system.inputs))
    with np.errstate(all="ignore"):
        matrices = NumpyFunctions(system.without_delays()).linearize(x, u)
    if not all(np.isfinite(matrix).all() for matrix in matrices):
        raise InputError("The equations have no finite slope at the point. Choose another point.")
    return StateSpace(*matrices)
