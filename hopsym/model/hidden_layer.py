"""The Hopfield network with a hidden layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, cycle, islice
from typing import ClassVar

import sympy as sp

from hopsym.errors import InputError, counted
from hopsym.model.lure import LureForm, LureNetwork
from hopsym.model.network import products
from hopsym.model.neurons import NamedEquations, inner_symbols
from hopsym.model.slots import Slot


@dataclass(frozen=True, kw_only=True)
class HiddenLayer(LureNetwork):
    """x' = -A x + C σ(D x + E) + F u, whose leading states are measured."""

    kind: ClassVar[str] = "hidden-layer"
    title: ClassVar[str] = "Hidden-layer network"

    state_count: int
    hidden: int

    def state_names(self) -> list[str]:
        return [f"x{i + 1}" for i in range(self.state_count)]

    @cached_property
    def neuron_outputs(self) -> list[sp.Symbol]:
        return inner_symbols(self, (f"h{k + 1}" for k in range(self.hidden)))

    def slots(self) -> list[Slot]:
        n, m = self.state_count, self.hidden

        def feedback(row: int) -> list[int]:
            return self.chains.readable(row, range(n)) if self.feedback == "full" else [row]

        def feeding(row: int) -> list[int]:
            return [k for k in range(m) if self._neuron_depths[k] >= self.chains.depths[row] - 1]

        def read_by(neuron: int) -> list[int]:
            return [j for j in range(n) if self.chains.depths[j] >= self._neuron_depths[neuron]]

        return [
            Slot("A", (n, n), feedback, diagonal=True),
            Slot("C", (n, m), feeding),
            Slot("D", (m, n), read_by),
            Slot("E", (m, 1)),
            Slot("F", (n, len(self.inputs)), self._driven_columns),
        ]

    @cached_property
    def _neuron_depths(self) -> list[int]:
        """The least depth that each neuron reads. It may feed states up to one deeper."""
        depths = self.chains.depths
        if self.feedback == "full":  # the links can be linear, so neurons need not be spread out
            return list(islice(cycle(sorted({min(d, 1) for d in depths})[::-1]), self.hidden))
        links = self.chains.links
        if self.hidden < len(links):
            raise InputError(
                f"with diagonal feedback each link of a chain passes through a hidden neuron, so "
                f'this takes {counted(len(links), "neuron")}. Add some, or set feedback = "full".'
            )
        spare = sorted({*links, min(depths)})
        return list(islice(chain(links, cycle(spare)), self.hidden))

    def formula(self) -> list[tuple[str, str]]:
        return [("x' = -A x + C σ(D x + E) + F u", r"\dot x = -A x + C \sigma(D x + E) + F u")]

    @cached_property
    def lure(self) -> LureForm:
        A, C, D, E, F = map(self.matrix, "ACDEF")
        return LureForm(-A, C, D, E, F)

    def named_equations(self, inputs: Sequence[sp.Expr]) -> NamedEquations:
        form, x, h = self.lure, self.states, self.neuron_outputs
        neurons = map(self.activate, products((form.to_neurons, x), (form.bias, [sp.S.One])))
        dynamics = products((form.linear, x), (form.from_neurons, h), (form.from_inputs, inputs))
        readings = [x[i] for i in self.measured_states]
        return NamedEquations(list(zip(h, neurons, strict=True)), dynamics, readings)
