"""The Hopfield network with a hidden layer."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, cycle, islice
from typing import ClassVar

from hopsym.model.lure import LureNetwork, LureSlot
from hopsym.results.blocks import Label


@dataclass(frozen=True, kw_only=True)
class HiddenLayer(LureNetwork):
    """x' = -A x + C σ(D x + E) + F u, whose leading states are measured."""

    kind: ClassVar[str] = "hidden-layer"
    title: ClassVar[str] = "Hidden-layer network"

    state_count: int
    hidden: int

    def state_names(self) -> list[str]:
        return [f"x{i + 1}" for i in range(self.state_count)]

    def slots(self) -> list[LureSlot]:
        n, m = self.state_count, self.hidden

        def feedback(row: int) -> list[int]:
            return self.chains.readable(row, range(n)) if self.feedback == "full" else [row]

        def feeding(row: int) -> list[int]:
            return [k for k in range(m) if self._neuron_depths[k] >= self.chains.depths[row] - 1]

        def read_by(neuron: int) -> list[int]:
            return [j for j in range(n) if self.chains.depths[j] >= self._neuron_depths[neuron]]

        return [
            LureSlot("A", (n, n), feedback, diagonal=True, block="A", subtracted=True),
            LureSlot("C", (n, m), feeding, block="B"),
            LureSlot("D", (m, n), read_by, block="C"),
            LureSlot("E", (m, 1), block="d"),
            LureSlot("F", (n, len(self.inputs)), self._driven_columns, block="F"),
        ]

    @cached_property
    def _neuron_depths(self) -> list[int]:
        """The least depth that each neuron reads. It may feed states up to one deeper."""
        depths = self.chains.depths
        if self.feedback == "full":  # the links can be linear, so neurons need not be spread out
            return list(islice(cycle(sorted({min(d, 1) for d in depths})[::-1]), self.hidden))
        links = self.links_through(self.hidden)
        spare = sorted({*links, min(depths)})
        return list(islice(chain(links, cycle(spare)), self.hidden))

    def formula(self) -> list[Label]:
        return [Label("x' = -A x + C σ(D x + E) + F u", r"\dot x = -A x + C \sigma(D x + E) + F u")]
