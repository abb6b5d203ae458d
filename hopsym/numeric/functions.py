"""A system as lambdified numpy functions: the reference for everything numeric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike
from sympy.printing.numpy import NumPyPrinter

from hopsym.errors import InputError, listing
from hopsym.model.system import System
from hopsym.numeric.domains import guarded
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.functions import operation
from hopsym.symbolic.numbers import as_float
from hopsym.symbolic.walk import fold, symbols_in

Symbols = tuple[sp.Symbol, ...]
ArrayFunction = Callable[..., np.ndarray]

_LONGEST_SUM = 64  # Python's compiler overflows its stack on a few thousand terms


def to_numpy(system: System) -> "NumpyFunctions":
    """Return the system's equations as functions of arrays.

    Examples
    --------
    >>> import hopsym as hs
    >>> tank = hs.to_numpy(hs.equations({"level": "u - 2*sqrt(level)"}))
    >>> tank.dynamics([[1.0], [4.0]], [3.0]).tolist()
    [[1.0], [-1.0]]
    """
    return NumpyFunctions(system)


@dataclass(frozen=True)
class NumpyFunctions:
    """Functions of the states `x` and inputs `u`, whose last axis runs over the names.

    Other axes broadcast. `parameters` holds all of `system.parameters`, in order, and defaults
    to their values.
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
        states, inputs, parameters = self._symbols
        read = set(symbols_in(expressions))  # an output reads few of a network's weights
        used = [k for k, parameter in enumerate(parameters) if parameter in read]
        groups = (states, inputs, tuple(parameters[k] for k in used))
        function = lambdify(groups, guarded(self.system, expressions))
        return lambda x, u, values: function(x, u, values[..., used])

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


class _Statements(NumPyPrinter):
    """Operands are atoms, so they need no sorting and no test of their sign."""

    def _print_Add(self, node: sp.Expr, order: None = None) -> str:
        return " + ".join(f"({self._print(operand)})" for operand in node.args)

    def _print_Mul(self, node: sp.Expr) -> str:
        return " * ".join(f"({self._print(operand)})" for operand in node.args)


@lru_cache(maxsize=64)
def lambdify(groups: tuple[Symbols, ...], expressions: tuple[sp.Expr, ...]) -> ArrayFunction:
    """Return a function that takes an array for each group of symbols, and stacks its results.

    The generated code has one statement for each distinct operation and none of the user's names.
    """
    fresh = (sp.Symbol(f"v{index}") for index in count())
    renamed = {name: next(fresh) for group in groups for name in group}
    statements = []

    def assign(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
        while len(arguments) > _LONGEST_SUM:
            arguments = [assign(node, arguments[:_LONGEST_SUM]), *arguments[_LONGEST_SUM:]]
        build = sp.Pow if operation(node) == "pow" else node.func
        statements.append((next(fresh), build(*arguments, evaluate=False)))
        return statements[-1][0]

    results = fold(expressions, lambda leaf: renamed.get(leaf, leaf), assign)
    function = sp.lambdify(
        [renamed[name] for group in groups for name in group],
        results,
        modules="numpy",
        printer=_Statements({"fully_qualified_modules": False}),
        cse=lambda _: (statements, results),
        docstring_limit=0,
    )

    def on_arrays(*arrays: np.ndarray) -> np.ndarray:
        batch = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
        stacked = np.empty((len(expressions), *batch))
        columns = (column for array in arrays for column in np.moveaxis(array, -1, 0))
        for row, result in enumerate(function(*columns)):
            stacked[row] = result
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
