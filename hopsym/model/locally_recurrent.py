"""The locally recurrent network: layers of neurons that each contain an IIR filter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import ClassVar

import sympy as sp

from hopsym.model.network import Network, products
from hopsym.model.neurons import NamedEquations, inner_symbols
from hopsym.model.slots import Slot


@dataclass(frozen=True, kw_only=True)
class LocallyRecurrent(Network):
    """A discrete network. With v the outputs of the layer before, neuron i of a layer is

        x_1(k+1) = w_i v - a_i x,    x_j(k+1) = nu x_(j-1) for j > 1,
        output   = σ(slope_i (b_i x + d_i w_i v - bias_i)),

    and the measured signals are C times the last layer's outputs. Each matrix has a row for
    each neuron, and the layer's number in its name.
    """

    kind: ClassVar[str] = "locally-recurrent"
    title: ClassVar[str] = "Locally recurrent network"

    layers: tuple[int, ...]
    filter_order: int = 2
    nu: sp.Expr = sp.S.One
    period: sp.Expr | None = None
    """The time between samples, once the spec or a fit has set it."""

    @property
    def dt(self) -> sp.Expr:
        return sp.S.One if self.period is None else self.period

    def state_names(self) -> list[str]:
        return [
            f"x{layer}_{neuron + 1}_{delay + 1}"
            for layer, size in enumerate(self.layers, start=1)
            for neuron in range(size)
            for delay in range(self.filter_order)
        ]

    @cached_property
    def neuron_outputs(self) -> list[list[sp.Symbol]]:
        """A name for each neuron's output, layer by layer."""
        return self._name_neurons("h")

    def _name_neurons(self, letter: str) -> list[list[sp.Symbol]]:
        sizes = enumerate(self.layers, start=1)
        names = (f"{letter}{layer}_{i + 1}" for layer, size in sizes for i in range(size))
        symbols = iter(inner_symbols(self, names))
        return [list(islice(symbols, size)) for size in self.layers]

    def slots(self) -> list[Slot]:
        slots, r = [], self.filter_order
        sources = (len(self.inputs), *self.layers)
        for layer, size in enumerate(self.layers, start=1):
            columns = {"w": sources[layer - 1], "a": r, "b": r, "d": 1, "slope": 1, "bias": 1}
            slots += [Slot(f"{name}{layer}", (size, width)) for name, width in columns.items()]
        return [*slots, Slot("C", (len(self.measured_names), self.layers[-1]))]

    def formula(self) -> list[tuple[str, str]]:
        return [
            (
                "s = w v, in each neuron, with v the inputs or the h of the layer before",
                r"s = w v, \quad v = u \text{ or the } h \text{ of the layer before}",
            ),
            (
                "x_1(k+1) = s - a x, and x_j(k+1) = nu x_(j-1) for j > 1",
                r"x_1(k+1) = s - a x, \quad x_j(k+1) = \nu x_{j-1}",
            ),
            (
                "h = σ(slope (b x + d s - bias))",
                r"h = \sigma(\mathrm{slope}\,(b x + d\,s - \mathrm{bias}))",
            ),
            ("y = C h, from the last layer", r"y = C h \text{ from the last layer}"),
        ]

    def named_equations(self, inputs: Sequence[sp.Expr]) -> NamedEquations:
        names = {"s": self._name_neurons("s"), "h": self.neuron_outputs}
        definitions: list[tuple[sp.Symbol, sp.Expr]] = []

        def define(letter: str, layer: int, values: list[sp.Expr]) -> list[sp.Expr]:
            definitions.extend(zip(names[letter][layer - 1], values, strict=True))
            return names[letter][layer - 1]

        return NamedEquations(definitions, *self._propagate(inputs, define))

    def _evaluate(self, inputs: Sequence[sp.Expr]) -> tuple[list[sp.Expr], list[sp.Expr]]:
        return self._propagate(inputs, lambda _letter, _layer, values: values)

    def _propagate(
        self, inputs: Sequence[sp.Expr], pass_on: Callable[[str, int, list[sp.Expr]], list[sp.Expr]]
    ) -> tuple[list[sp.Expr], list[sp.Expr]]:
        """Go through the layers. `pass_on` may put names in place of a layer's s or h."""
        dynamics: list[sp.Expr] = []
        signals = list(inputs)
        for layer in range(1, len(self.layers) + 1):
            w, a, b, d, slope, bias = (
                self.matrix(f"{name}{layer}") for name in ("w", "a", "b", "d", "slope", "bias")
            )
            outputs = []
            for i, drive in enumerate(pass_on("s", layer, products((w, signals)))):
                x = self.states[len(dynamics) : len(dynamics) + self.filter_order]
                dynamics += [drive - a.row(i).dot(x), *(self.nu * earlier for earlier in x[:-1])]
                filtered = b.row(i).dot(x) + d[i] * drive
                outputs.append(self.activate(slope[i] * (filtered - bias[i])))
            signals = pass_on("h", layer, outputs)
        return dynamics, products((self.matrix("C"), signals))
