"""What every architecture has: matrices, the form that they fill, and named, scaled signals."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

import sympy as sp

from hopsym.errors import listing
from hopsym.model.activations import ACTIVATIONS, TANH, Activation
from hopsym.model.equations import Equations, NamedSignals
from hopsym.model.forms import FilterForm, LureForm, Naming
from hopsym.model.parameters import Scaling
from hopsym.model.slots import Slot
from hopsym.results.blocks import Label
from hopsym.symbolic.names import symbol, unused
from hopsym.symbolic.walk import symbols_in

_DERIVED = {"form", "equations", "named_equations", "outputs", "measured", "_evaluate"}

LinkKind = Literal["linear", "sigmoid", "input", "nonlinear"]


class Link(NamedTuple):
    """One entry of a matrix, as the edge that it weighs."""

    source: str
    target: str
    kind: LinkKind
    entry: sp.Expr
    matrix: str = ""
    """Empty where a measured signal simply is a state."""
    row: int = 0
    column: int = 0
    factor: sp.Expr = sp.S.One
    """What the architecture multiplies the entry by."""
    delay: int | None = None

    @property
    def place(self) -> str:
        return f"{self.matrix}[{self.row + 1}, {self.column + 1}]"


class Group(NamedTuple):
    """A layer or a sub-network."""

    name: str
    role: Literal["state", "neuron"]
    members: list[str]


@dataclass(frozen=True, kw_only=True)
class Network(ABC):
    """An architecture with its matrices, which give its `form`, which gives its equations.

    The matrices are kept because they cannot be recovered from expressions: sympy rewrites
    tanh(1 - x) and merges terms. The equations are built on first use, since most analyses of a
    large network need only the form.
    """

    kind: ClassVar[str]
    title: ClassVar[str]
    clock: ClassVar[None] = None

    inputs: tuple[sp.Symbol, ...]
    output_names: tuple[str, ...]
    measured_names: tuple[str, ...]
    disturbances: tuple[sp.Symbol, ...] = ()
    activation: Activation = TANH
    period: sp.Expr | None = sp.S.Zero
    """The time between steps: 0 in continuous time, and None until a fit takes it from a log."""
    relative_order: tuple[int, ...] | None = None
    """The order that the spec asks of each output."""
    matrices: tuple[tuple[str, sp.ImmutableMatrix], ...] = ()
    scalable: bool = True
    """Whether a fit may add `scaling`."""
    scaling: tuple[Scaling, ...] = ()
    reserved: frozenset[str] = frozenset()
    """The user's own names, which the names of states and weights avoid."""

    def __init_subclass__(cls) -> None:
        if overridden := _DERIVED & vars(cls).keys():
            raise TypeError(f"{listing(overridden)} must follow from the form, which proofs read.")

    @abstractmethod
    def state_names(self) -> list[str]: ...

    @abstractmethod
    def slots(self) -> Sequence[Slot]:
        """Describe the matrices, and which entries are free unless the spec says otherwise."""

    @abstractmethod
    def formula(self) -> list[Label]:
        """State the equations in the architecture's letters."""

    @abstractmethod
    def groups(self) -> list[Group]: ...

    @abstractmethod
    def links(self) -> Iterator[Link]: ...

    @abstractmethod
    def build_form(self) -> LureForm | FilterForm: ...

    @cached_property
    def form(self) -> LureForm | FilterForm:
        form = self.build_form()
        if (form.dt, form.activation) != (self.dt, self.activation):
            raise TypeError("A network and its form must agree on dt and on the activation.")
        if self.activation not in ACTIVATIONS.values():
            raise TypeError("Proofs hold only for ACTIVATIONS, which are tanh in other units.")
        return form

    @property
    def leading_states(self) -> list[int]:
        """The state that each leading signal is or, under a readout, starts out as in a fit."""
        return []

    @property
    def depths(self) -> tuple[int, ...]:
        """The integrations from the inputs to each state on an output's chain; 0 off the chains."""
        return (0,) * len(self.states)

    @property
    def dt(self) -> sp.Expr:
        return sp.S.One if self.period is None else self.period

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

    @property
    def entries(self) -> list[sp.Expr]:
        return [entry for _, matrix in self.matrices for entry in matrix.todok().values()]

    def own_names(self, names: Iterable[str]) -> list[str]:
        """Name inner signals, changing a name where the user has taken it."""
        return [unused(name, self._taken) for name in names]

    @cached_property
    def signal_nodes(self) -> list[str]:
        """The measured signals' names in `links`, where no other node may share them."""
        taken = {*map(str, self.inputs), *(m for group in self.groups() for m in group.members)}
        nodes = []
        for name in self.measured_names:
            taken.add(node := unused(name, taken))
            nodes.append(node)
        return nodes

    def dimensionless(self, signal: str, value: sp.Expr) -> sp.Expr:
        """Convert a value of a signal from the log's units."""
        scaling = self._scaling.get(signal)
        return (value - scaling.offset) / scaling.scale if scaling else value

    def in_log_units(self, signal: str, value: sp.Expr) -> sp.Expr:
        scaling = self._scaling.get(signal)
        return scaling.offset + scaling.scale * value if scaling else value

    @property
    def outputs(self) -> NamedSignals:
        return self._signals[0]

    @property
    def measured(self) -> NamedSignals:
        return self._signals[1]

    @cached_property
    def equations(self) -> Equations:
        """The equations in the log's units, so that no consumer can forget the scaling."""
        return self._evaluate(lambda _, values: values)

    def named_equations(self) -> tuple[list[tuple[sp.Symbol, sp.Expr]], Equations]:
        """Return the inner signals, each defined once, and the equations in terms of them."""
        definitions: list[tuple[sp.Symbol, sp.Expr]] = []

        def define(names: Sequence[str], values: list[sp.Expr]) -> list[sp.Expr]:
            symbols = list(map(symbol, self.own_names(names)))
            definitions.extend(zip(symbols, values, strict=True))
            return symbols

        return definitions, self._evaluate(define)

    def _evaluate(self, naming: Naming) -> Equations:
        inputs = [self.dimensionless(u.name, u) for u in self.inputs]
        dynamics, readings = self.form.evaluate(self.states, inputs, naming)
        signals = self._signals_of(readings)
        return Equations(
            self.states, self.inputs, tuple(dynamics), *signals, self.dt, self.disturbances
        )

    @cached_property
    def _signals(self) -> tuple[NamedSignals, NamedSignals]:
        if (states := self.form.measured_states) is None:
            return self.equations.outputs, self.equations.measured
        return self._signals_of([self.states[i] for i in states])

    def _signals_of(self, readings: Sequence[sp.Expr]) -> tuple[NamedSignals, NamedSignals]:
        """Name the outputs and the measured signals, in the log's units."""
        measured = list(map(self.in_log_units, self.measured_names, readings))
        outputs = (measured[position] for position in self.output_positions)
        return (
            tuple(zip(self.output_names, outputs, strict=True)),
            tuple(zip(self.measured_names, measured, strict=True)),
        )

    @cached_property
    def _scaling(self) -> Mapping[str, Scaling]:
        return {scaling.signal: scaling for scaling in self.scaling}

    @cached_property
    def _taken(self) -> set[str]:
        weights = (weight.name for weight in symbols_in(self.entries))
        return {*weights, *self.reserved, *self.measured_names, *self.output_names}
