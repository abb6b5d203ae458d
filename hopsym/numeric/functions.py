"""A system as lambdified numpy functions: the reference for everything numeric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from hopsym.errors import InputError, listing
from hopsym.model.system import System, check_system
from hopsym.numeric.domains import guarded
from hopsym.numeric.portable.statements import NAMESPACE, Statements
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.numbers import as_float

Symbols = tuple[sp.Symbol, ...]
ArrayFunction = Callable[..., np.ndarray]


def to_numpy(system: System) -> "NumpyFunctions":
    """Return the system's equations as functions of arrays.

    Parameters
    ----------
    system : System

    Returns
    -------
    NumpyFunctions
        With `dynamics(x, u)`, `outputs(x, u)`, `measured(x, u)` and `linearize(x, u)`.

    Examples
    --------
    >>> import hopsym as hs
    >>> tank = hs.to_numpy(hs.equations({"level": "u - 2*sqrt(level)"}))
    >>> tank.dynamics([[1.0], [4.0]], [3.0]).tolist()
    [[1.0], [-1.0]]
    """
    check_system(system)
    if system.is_delayed:
        raise InputError(
            "Functions of the present input cannot hold a dead time. Pass system.without_delays(), "
            "and give them the input as it was system.delays earlier."
        )
    return NumpyFunctions(system)


@dataclass(frozen=True)
class NumpyFunctions:
    """Functions of the states `x` and inputs `u`, whose last axis runs over the names.

    Other axes broadcast. `parameters` holds all of `system.parameters`, in order, and defaults
    to their values.

    Attributes
    ----------
    system : System
    """

    system: System

    def dynamics(
        self, x: ArrayLike, u: ArrayLike = (), parameters: ArrayLike | None = None
    ) -> np.ndarray:
        """Return the rates or, for a discrete system, the next states."""
        return self._dynamics(*self._arguments(x, u, parameters))

    def outputs(
        self, x: ArrayLike, u: ArrayLike = (), parameters: ArrayLike | None = None
    ) -> np.ndarray:
        return self._outputs(*self._arguments(x, u, parameters))

    def measured(
        self, x: ArrayLike, u: ArrayLike = (), parameters: ArrayLike | None = None
    ) -> np.ndarray:
        return self._measured(*self._arguments(x, u, parameters))

    def linearize(
        self, x: ArrayLike, u: ArrayLike = (), parameters: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return A, B, C and D: the Jacobians of the dynamics and outputs by states and inputs."""
        jacobian, n = self._jacobian(*self._arguments(x, u, parameters)), len(self.system.states)
        above, below = jacobian[..., :n, :], jacobian[..., n:, :]
        return above[..., :n], above[..., n:], below[..., :n], below[..., n:]

    def function_of(self, expressions: Sequence[sp.Expr]) -> ArrayFunction:
        """Return a function of (x, u) for any other expressions in the system's symbols."""
        function = self._lambdify(expressions)
        return lambda x, u=(), parameters=None: function(*self._arguments(x, u, parameters))

    @cached_property
    def values(self) -> np.ndarray:
        self.system.require_values("Evaluating the equations")
        return np.array([as_float(parameter.value) for parameter in self.system.parameters])

    @cached_property
    def _symbols(self) -> tuple[Symbols, ...]:
        return (
            self.system.states,
            self.system.inputs,
            tuple(p.symbol for p in self.system.parameters),
        )

    @cached_property
    def _dynamics(self) -> ArrayFunction:
        return self._lambdify(self.system.equations.dynamics)

    @cached_property
    def _outputs(self) -> ArrayFunction:
        return self._lambdify(list(self.system.outputs.values()))

    @cached_property
    def _measured(self) -> ArrayFunction:
        return self._lambdify(list(self.system.measured.values()))

    @cached_property
    def _jacobian(self) -> ArrayFunction:
        system = self.system
        rows = guarded(system, [*system.equations.dynamics, *system.outputs.values()])
        return lambdify_jacobian(self._symbols, rows, (*system.states, *system.inputs))

    def _lambdify(self, expressions: Sequence[sp.Expr]) -> ArrayFunction:
        return lambdify(self._symbols, guarded(self.system, expressions))

    def _arguments(
        self, x: ArrayLike, u: ArrayLike, parameters: ArrayLike | None
    ) -> list[np.ndarray]:
        given = (x, u, self.values if parameters is None else parameters)
        arrays = [np.atleast_1d(np.asarray(array, dtype=float)) for array in given]
        for what, array, names in zip(("x", "u", "parameters"), arrays, self._symbols, strict=True):
            if array.shape[-1] != len(names):
                raise InputError(
                    f"{what} has shape {array.shape}, but its last axis must have "
                    f"{len(names)} entries: {listing(names) or 'none'}."
                )
        return arrays


@lru_cache(maxsize=64)
def lambdify(groups: tuple[Symbols, ...], expressions: tuple[sp.Expr, ...]) -> ArrayFunction:
    """Return a function that takes an array for each group of symbols, and stacks its results.

    sympy's `lambdify` takes many times as long. The code holds none of the user's names.
    """
    body = Statements(
        {v: f"v[{k}][{i}]" for k, group in enumerate(groups) for i, v in enumerate(group)}
    )
    body.assign([f"out[{row}]" for row in range(len(expressions))], expressions)
    defined = NAMESPACE | {"sign": np.sign, "minimum": np.minimum, "maximum": np.maximum}
    exec(body.function("evaluate(v, out)"), defined)

    def on_arrays(*arrays: np.ndarray) -> np.ndarray:
        batch = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
        stacked = np.empty((len(expressions), *batch))
        defined["evaluate"]([np.moveaxis(array, -1, 0) for array in arrays], stacked)
        return np.moveaxis(stacked, 0, -1)

    return on_arrays


@lru_cache(maxsize=64)
def lambdify_jacobian(
    groups: tuple[Symbols, ...], expressions: tuple[sp.Expr, ...], variables: Symbols
) -> ArrayFunction:
    """Return a function like `lambdify`'s, whose result is (..., expressions, variables)."""
    column = {variable: j for j, variable in enumerate(variables)}
    entries = {
        (i, column[variable]): derivative
        for i, expression in enumerate(expressions)
        for variable, derivative in gradient(expression, column, evaluate=False).items()
    }
    rows, columns = np.array(list(entries), dtype=int).reshape(-1, 2).T
    function = lambdify(groups, tuple(entries.values()))

    def on_arrays(*arrays: np.ndarray) -> np.ndarray:
        nonzero = function(*arrays)
        jacobian = np.zeros((*nonzero.shape[:-1], len(expressions), len(variables)))
        jacobian[..., rows, columns] = nonzero
        return jacobian

    return on_arrays
