"""What the four architectures have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import sympy as sp

from hopsym.model.equations import Equations
from hopsym.model.parameters import Scaling
from hopsym.model.slots import Slot
from hopsym.symbolic.functions import apply
from hopsym.symbolic.names import symbol, unused

Activation = Literal["tanh", "logistic"]
Feedback = Literal["diagonal", "full"]


@dataclass(frozen=True, kw_only=True)
class Network(ABC):
    """An architecture with its matrices, from which its equations follow.

    The matrices are kept because they cannot be recovered from expressions: sympy rewrites
    tanh(1 - x) and merges terms. The equations are built on first use, since most analyses of a
    large network need only the matrices.
    """

    kind: ClassVar[str]
    title: ClassVar[str]

    inputs: tuple[sp.Symbol, ...]
    output_names: tuple[str, ...]
    measured_names: tuple[str, ...]
    activation: Activation = "tanh"
    matrices: tuple[tuple[str, sp.ImmutableMatrix], ...] = ()
    scalable: bool = True
    """Whether a fit may add `scaling`."""
    scaling: tuple[Scaling, ...] = ()
    reserved: frozenset[str] = frozenset()
    """The user's own names, which the names of states and weights avoid."""

    @abstractmethod
    def state_names(self) -> list[str]: ...

    @abstractmethod
    def slots(self) -> list[Slot]:
        """Describe the matrices, and which entries are free unless the spec says otherwise."""

    @abstractmethod
    def formula(self) -> list[tuple[str, str]]:
        """State the equations in matrix form, as pairs of text and LaTeX."""

    @abstractmethod
    def _evaluate(self, inputs: Sequence[sp.Expr]) -> tuple[list[sp.Expr], list[sp.Expr]]:
        """Return the dynamics and the measured signals, dimensionless like `inputs`."""

    @property
    def dt(self) -> sp.Expr:
        return sp.S.Zero

    @cached_property
    def states(self) -> tuple[sp.Symbol, ...]:
        return tuple(symbol(unused(name, self.reserved)) for name in self.state_names())

    @property
    def output_positions(self) -> list[int]:
        """Say which measured signal each output is. The default output, y, is the first."""
        measured = self.measured_names
        return [measured.index(name) if name in measured else 0 for name in self.output_names]

    def matrix(self, name: str) -> sp.ImmutableMatrix:
        return dict(self.matrices)[name]

    def activate(self, argument: sp.Expr) -> sp.Expr:
        if self.activation == "logistic":
            return 1 / (1 + sp.exp(-argument))
        return apply("tanh", argument)

    def dimensionless(self, signal: str, value: sp.Expr) -> sp.Expr:
        """Convert a value of a signal from the log's units."""
        scaling = self._scaling.get(signal)
        return (value - scaling.offset) / scaling.scale if scaling else value

    def in_log_units(self, signal: str, value: sp.Expr) -> sp.Expr:
        scaling = self._scaling.get(signal)
        return scaling.offset + scaling.scale * value if scaling else value

    def signals(self, readings: Sequence[sp.Expr]) -> tuple[dict[str, sp.Expr], dict[str, sp.Expr]]:
        """Name the outputs and the measured signals, in the log's units."""
        measured = list(map(self.in_log_units, self.measured_names, readings))
        outputs = (measured[position] for position in self.output_positions)
        return (
            dict(zip(self.output_names, outputs, strict=True)),
            dict(zip(self.measured_names, measured, strict=True)),
        )

    @property
    def outputs(self) -> tuple[tuple[str, sp.Expr], ...]:
        return tuple(self._signals[0].items())

    @property
    def measured(self) -> tuple[tuple[str, sp.Expr], ...]:
        return tuple(self._signals[1].items())

    @cached_property
    def _signals(self) -> tuple[dict[str, sp.Expr], dict[str, sp.Expr]]:
        return dict(self.equations.outputs), dict(self.equations.measured)

    @cached_property
    def _scaling(self) -> Mapping[str, Scaling]:
        return {scaling.signal: scaling for scaling in self.scaling}

    @cached_property
    def equations(self) -> Equations:
        """The equations in the log's units, so that no consumer can forget the scaling."""
        dynamics, readings = self._evaluate([self.dimensionless(u.name, u) for u in self.inputs])
        outputs, measured = self.signals(readings)
        return Equations(
            states=self.states,
            inputs=self.inputs,
            dynamics=tuple(dynamics),
            outputs=tuple(outputs.items()),
            measured=tuple(measured.items()),
            dt=self.dt,
        )


def products(*pairs: tuple[sp.ImmutableMatrix, Sequence[sp.Expr]]) -> list[sp.Expr]:
    """Return the sum of matrix-vector products, in time proportional to their nonzero entries."""
    rows: list[list[sp.Expr]] = [[] for _ in range(pairs[0][0].rows)]
    for matrix, vector in pairs:
        for (i, j), weight in matrix.todok().items():
            rows[i].append(weight * vector[j])
    return [sp.Add(*terms) for terms in rows]
