"""A system as a person would write it down."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Self, TypeVar

import sympy as sp

from hopsym.errors import counted, is_command_line, listing
from hopsym.model.equations import Equations
from hopsym.model.forms import FilterForm
from hopsym.model.learned import LearnedFunction
from hopsym.model.network import Network
from hopsym.model.parameters import Parameter, Role
from hopsym.model.plant import Plant
from hopsym.results.blocks import (
    MOST_ROWS,
    Block,
    Definitions,
    Formula,
    Heading,
    Label,
    Matrices,
    Text,
    labelled,
    sections,
)
from hopsym.results.phrases import DIGITS
from hopsym.symbolic.names import symbol, unknown_call
from hopsym.symbolic.printer import LatexPrinter, TextPrinter
from hopsym.symbolic.walk import substitute, substitute_matrix

_MOST_ENTRIES = 200  # in the matrices of a network whose equations are written out one by one

Printer = TypeVar("Printer", bound=TextPrinter)


@dataclass(frozen=True)
class Display:
    definition: Equations | Plant | Network
    parameters: tuple[Parameter, ...]
    is_fitted: bool = False
    dead_times: tuple[tuple[sp.Symbol, sp.Symbol], ...] = ()

    @property
    def headline(self) -> str:
        definition, network = self.definition, self._network
        noun = f"{'fitted' if self.is_fitted else 'free'} {'weight' if network else 'parameter'}"
        parts = [
            counted(len(definition.states), "state"),
            counted(sum(u != definition.clock for u in definition.inputs), "input"),
            counted(sum(parameter.free for parameter in self.parameters), noun),
        ]
        if definition.dt:
            parts.append(f"dt = {TextPrinter(digits=DIGITS)(definition.dt)}")
        return f"{network.title if network else 'System'} with {', '.join(parts)}"

    def printer(
        self,
        style: type[Printer],
        *,
        digits: int | None = DIGITS,
        valued: bool = True,
        order: Sequence[sp.Symbol] | None = None,
    ) -> Printer:
        """Return a printer that orders terms as the system orders its states."""
        states, inputs = self.definition.states, self.definition.inputs
        hides_pi = any(s.name == "pi" for s in (*states, *inputs, *self.parameters))
        values = self._values if valued else {}
        return style(order or states, inputs, values, digits, hides_pi=hides_pi)

    def summary_printer(self, style: type[Printer]) -> Printer:
        """Write a network's weights as numbers, and a plant's parameters by their names."""
        return self.printer(style, valued=self._network is not None)

    def blocks(self) -> Iterator[Block]:
        """List the equations, then a network's matrices or a plant's parameters."""
        untied, network = self._untied, self._untied._network
        inner, dynamics, signals = untied._equations(valued=network is not None)
        yield from sections(
            [Heading(self.headline)], [inner], [dynamics], [signals], self._inputs()
        )
        if network is None:
            weights = {p.symbol for function in self._learned for p in function.parameters}
            yield self._declarations(p for p in self.parameters if p.symbol not in weights)
            yield from self._learned_functions()
            return
        yield from sections(self.formula(), [Matrices(_filled(network), signals.printing)])
        if isinstance(network.form, FilterForm) and network.form.nu != 1:
            yield from sections([Definitions([(Label.of("nu"), network.form.nu)], self.printer)])
        yield from sections(
            [self._declarations([*filter(_is_bounded, self.parameters)][:MOST_ROWS])]
        )
        if not dynamics.rows:
            listed = "--json" if is_command_line.get() else "to_dict()"
            yield Text(f"It is too large to write out here; {listed} lists every equation.")

    def page(self) -> list[Block]:
        return [Heading(self.headline), *self.mathematics(matrices=True), *self._disturbances()]

    def mathematics(self, *, matrices: bool) -> Iterator[Block]:
        """List the equations alone, optionally followed by the numbers in them."""
        untied, network = self._untied, self._untied._network
        inner, dynamics, signals = untied._equations(valued=network is not None or not matrices)
        yield from (inner, dynamics)
        if network and not dynamics.rows:
            yield Formula([*network.formula(), *self.scaled_inputs()])
        yield signals
        yield from (Formula(self._late_inputs()), *self._learned_functions())
        if matrices and network:
            yield Matrices(_filled(network), signals.printing)
        elif matrices:
            constants = (p for p in self.parameters if p.role != Role.NEURON or not self._learned)
            rows = [(Label.of(p.name), p.value) for p in constants if p.value is not None]
            yield Definitions(rows, signals.printing)

    def formula(self, network: Network | None = None) -> list[Block]:
        """State a network's equations in matrices, and what its letters mean."""
        network = network or self._network
        assert network is not None
        notes = [f"σ is {network.activation.title}", *(u.text for u in self.scaled_inputs())]
        return [Text(f"In matrices, where {' and '.join(notes)}:"), Formula(network.formula())]

    def scaled_inputs(self) -> list[Label]:
        """Say what the u of a scaled network's matrix form stands for."""
        network = self._network
        if not (network and network.scaling and network.inputs):
            return []

        def listed(show: TextPrinter) -> str:
            inputs = ", ".join(show(network.dimensionless(u.name, u)) for u in network.inputs)
            return show.group(inputs) if network.inputs[1:] else inputs

        text, latex = (listed(self.printer(style)) for style in (TextPrinter, LatexPrinter))
        return [Label(f"u stands for {text}", rf"\text{{scaled }} u = {latex}")]

    def delay_notes(self) -> list[Block]:
        """Say that a result about the equations leaves the dead time out."""
        late = [
            f"{self.printer(TextPrinter)(delay)} in {u}"
            for u, delay in self.dead_times
            if self._values.get(delay) != 0
        ]
        return [Text(f"This is apart from the dead time, of {listing(late)}.")] if late else []

    def _inputs(self) -> Iterator[Block]:
        if self.dead_times:
            yield from (Text("With dead time:"), Formula(self._late_inputs()))
        yield from self._disturbances()

    def _disturbances(self) -> Iterator[Block]:
        definition = self.definition
        if disturbances := [u for u in definition.disturbances if u != definition.clock]:
            yield Text(f"Measured but not set: {listing(disturbances)}")

    def _learned_functions(self) -> Iterator[Block]:
        """Write each out once it has values."""
        for function in self._learned:
            assert isinstance(self.definition, Plant)
            names = self.definition.argument_names(function)
            call = unknown_call(function.name, names)
            label = Label(TextPrinter()(call), LatexPrinter()(call))
            if all(p.symbol in self._values for p in function.parameters):
                (value,) = substitute([function(names)], self._values)
                yield Definitions([(label, value)], partial(self.printer, order=names))
            else:
                words = Label.words(f"to be learned, with {counted(function.neurons, 'neuron')}")
                yield Definitions([(label, words)], self.printer)

    @property
    def _learned(self) -> tuple[LearnedFunction, ...]:
        return self.definition.learned if isinstance(self.definition, Plant) else ()

    def _late_inputs(self) -> list[Label]:
        text, latex = self.printer(TextPrinter), self.printer(LatexPrinter)
        return [
            Label(
                f"{u} stands for {u}(t - {text(delay)})",
                rf"{latex(u)} = \text{{the logged }} {latex(u)}(t - {latex(delay)})",
            )
            for u, delay in self.dead_times
        ]

    @property
    def _network(self) -> Network | None:
        return self.definition if isinstance(self.definition, Network) else None

    @cached_property
    def _values(self) -> dict[sp.Symbol, sp.Expr]:
        return {p.symbol: p.value for p in self.parameters if p.value is not None}

    @cached_property
    def _untied(self) -> Self:
        """Work out tied entries, which would otherwise print as 0.3*0.5 + 0.2*0.1."""
        network = self._network
        if not (network and self._values and any(entry.args for entry in network.entries)):
            return self
        matrices = tuple(
            (name, substitute_matrix(m, self._values) if any(e.args for e in m.values()) else m)
            for name, m in network.matrices
        )
        return replace(self, definition=replace(network, matrices=matrices))

    def _equations(self, *, valued: bool) -> tuple[Definitions, Definitions, Definitions]:
        """Return the inner signals, the dynamics and the outputs.

        A large network has no rows in the first two, and shows its matrix form instead.
        """
        definition, network = self.definition, self._network
        is_large = network is not None and len(network.entries) > _MOST_ENTRIES
        inner: list[tuple[sp.Symbol, sp.Expr]] = []
        if network and not (is_large and network.form.measured_states):
            inner, definition = network.named_equations()
        elif isinstance(definition, Plant):
            inner, definition = list(definition.definitions), definition.written
        signals = dict(definition.outputs) | dict(definition.measured)
        if not network:  # an output that is read is shown once, among the definitions
            signals = {y: s for y, s in signals.items() if (symbol(y), s) not in inner}
        elif inner:  # multiplied out, since a scale times a weight would print as 2.5*2.0167
            signals = dict(zip(signals, substitute([*signals.values()], self._values), strict=True))

        states, names = definition.states, [name for name, _ in inner]
        leads = network is not None and isinstance(network.form, FilterForm)  # a filter's input
        order = [*names, *states] if leads else [*states, *names]
        printing = cache(partial(self.printer, valued=valued, order=order))
        rates = []
        if isinstance(definition, Equations) and not is_large:
            labels = (Label.rate(x, discrete=bool(definition.dt)) for x in states)
            rates = list(zip(labels, definition.dynamics, strict=True))
        # Leave out angle = angle.
        shown = [(name, s) for name, s in signals.items() if getattr(s, "name", None) != name]
        return (
            Definitions([] if is_large else labelled(inner), printing),
            Definitions(rates, printing),
            Definitions(labelled(shown), printing),
        )

    def _declarations(self, parameters: Iterable[Parameter]) -> Definitions:
        show = self.printer(TextPrinter, valued=False)
        rows = [(Label.of(p.name), Label.words(_describe(p, show))) for p in parameters]
        return Definitions(rows, self.printer)


def _filled(network: Network) -> list[tuple[str, sp.ImmutableMatrix]]:
    """Leave out the matrices of neurons where there are none."""
    return [(name, m) for name, m in network.matrices if all(m.shape) or network.form.sigmoids]


def _is_bounded(parameter: Parameter) -> bool:
    """Say whether a weight has a start or bounds that its matrix does not show."""
    limits = (parameter.start, parameter.min, parameter.max)
    return parameter.value is None and any(limit is not None for limit in limits)


def _describe(parameter: Parameter, show: TextPrinter) -> str:
    if parameter.value is not None:
        return show(parameter.value) + (" (fitted)" if parameter.free else "")
    details = {"starts at": parameter.start, "at least": parameter.min, "at most": parameter.max}
    return ", ".join(["free", *(f"{k} {show(v)}" for k, v in details.items() if v is not None)])
