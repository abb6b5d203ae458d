"""The simple Hopfield network."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import sympy as sp

from hopsym.model.chains import Chains, plan_chains
from hopsym.model.lure import LureForm, LureNetwork, identity
from hopsym.model.slots import Slot


@dataclass(frozen=True, kw_only=True)
class Hopfield(LureNetwork):
    """x' = -B x + W σ(x) + Γ u, whose leading neurons are measured by default."""

    kind: ClassVar[str] = "hopfield"
    title: ClassVar[str] = "Hopfield network"

    neurons: int
    measured_neurons: tuple[int, ...] | None = None
    """The neuron behind each measured signal, counted from 1, if they are not the leading ones."""

    @property
    def measured_states(self) -> list[int]:
        if self.measured_neurons is None:
            return super().measured_states
        return [neuron - 1 for neuron in self.measured_neurons]

    @cached_property
    def chains(self) -> Chains:
        heads = [self.measured_states[position] for position in self.output_positions]
        return plan_chains(self.blocks, heads, self.relative_order, len(self.inputs))

    def state_names(self) -> list[str]:
        return [f"x{i + 1}" for i in range(self.neurons)]

    def slots(self) -> list[Slot]:
        n = self.neurons

        def readable(row: int) -> list[int]:
            return self.chains.readable(row, range(n))

        return [
            Slot(
                "B", (n, n), readable if self.feedback == "full" else lambda i: [i], diagonal=True
            ),
            Slot("W", (n, n), readable),
            Slot("Gamma", (n, len(self.inputs)), self._driven_columns),
        ]

    def formula(self) -> list[tuple[str, str]]:
        return [("x' = -B x + W σ(x) + Gamma u", r"\dot x = -B x + W \sigma(x) + \Gamma u")]

    @cached_property
    def lure(self) -> LureForm:
        B, W, Gamma = map(self.matrix, ("B", "W", "Gamma"))
        n = self.neurons
        return LureForm(-B, W, identity(n), sp.ImmutableMatrix.zeros(n, 1), Gamma)
