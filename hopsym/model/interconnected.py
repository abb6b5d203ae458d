"""Interconnected Hopfield networks, one for each measured signal."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import ClassVar

import sympy as sp

from hopsym.model.lure import LureForm, LureNetwork, identity
from hopsym.model.slots import Slot


@dataclass(frozen=True, kw_only=True)
class Interconnected(LureNetwork):
    """x' = -B x + W σ(x) + K z + Γ u, where z holds the first neuron of each sub-network.

    The states of all sub-networks are stacked. B and W act within a sub-network, and K between
    them: its column l carries the first neuron of sub-network l to the neurons of the others.
    """

    kind: ClassVar[str] = "interconnected"
    title: ClassVar[str] = "Interconnected network"

    neurons: tuple[int, ...]

    def state_names(self) -> list[str]:
        separator = "" if max(len(self.neurons), *self.neurons) < 10 else "_"
        sizes = enumerate(self.neurons, start=1)
        return [f"x{k}{separator}{i + 1}" for k, size in sizes for i in range(size)]

    @property
    def blocks(self) -> list[range]:
        return [range(*ends) for ends in pairwise(accumulate(self.neurons, initial=0))]

    def slots(self) -> list[Slot]:
        blocks = self.blocks
        own = [block for block in blocks for _ in block]
        n = len(own)

        def within(row: int) -> list[int]:
            return self.chains.readable(row, own[row])

        def others(row: int) -> list[int]:
            return [k for k, block in enumerate(blocks) if row not in block]

        def coupled(row: int) -> list[int]:
            return [k for k in others(row) if self.chains.readable(row, blocks[k][:1])]

        feedback = within if self.feedback == "full" else lambda row: [row]
        return [
            Slot("B", (n, n), feedback, diagonal=True, possible_columns=own.__getitem__),
            Slot("W", (n, n), within, possible_columns=own.__getitem__),
            Slot("K", (n, len(blocks)), coupled, possible_columns=others),
            Slot("Gamma", (n, len(self.inputs)), self._driven_columns),
        ]

    def formula(self) -> list[tuple[str, str]]:
        first = [self.states[block[0]].name for block in self.blocks]
        return [
            (
                f"x' = -B x + W σ(x) + K z + Gamma u, with z = ({', '.join(first)})",
                r"\dot x = -B x + W \sigma(x) + K z + \Gamma u, \quad z_k = x_{k1}",
            )
        ]

    @cached_property
    def lure(self) -> LureForm:
        B, W, K, Gamma = map(self.matrix, ("B", "W", "K", "Gamma"))
        n, blocks = len(self.states), self.blocks
        coupling = {(i, blocks[k][0]): weight for (i, k), weight in K.todok().items()}
        linear = sp.ImmutableMatrix.from_dok(n, n, coupling) - B
        return LureForm(linear, W, identity(n), sp.ImmutableMatrix.zeros(n, 1), Gamma)
