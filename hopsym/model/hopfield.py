"""The simple Hopfield network."""

from dataclasses import dataclass
from typing import ClassVar

from hopsym.model.lure import LureNetwork, LureSlot
from hopsym.results.blocks import Label


@dataclass(frozen=True, kw_only=True)
class Hopfield(LureNetwork):
    """x' = -B x + W σ(x) + Γ u, whose leading neurons are measured by default."""

    kind: ClassVar[str] = "hopfield"
    title: ClassVar[str] = "Hopfield network"

    neurons: int
    measured_neurons: tuple[int, ...] | None = None
    """The neuron behind each measured signal, counted from 1, if they are not the leading ones."""

    @property
    def measured_parts(self) -> list[int]:
        if self.measured_neurons is None:
            return super().measured_parts
        return [neuron - 1 for neuron in self.measured_neurons]

    def state_names(self) -> list[str]:
        return [f"x{i + 1}" for i in range(self.neurons)]

    def slots(self) -> list[LureSlot]:
        n = self.neurons

        def readable(row: int) -> list[int]:
            return self.chains.readable(row, range(n))

        feedback = readable if self.feedback == "full" else lambda row: [row]
        return [
            LureSlot("B", (n, n), feedback, diagonal=True, block="A", subtracted=True),
            LureSlot("W", (n, n), readable, block="B"),
            LureSlot("Gamma", (n, len(self.inputs)), self._driven_columns, block="F"),
        ]

    def formula(self) -> list[Label]:
        return [Label("x' = -B x + W σ(x) + Gamma u", r"\dot x = -B x + W \sigma(x) + \Gamma u")]
