"""Interconnected Hopfield networks, one for each measured signal."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import ClassVar

from hopsym.model.lure import LureNetwork, LureSlot
from hopsym.model.network import Group
from hopsym.results.blocks import Label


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
    def parts(self) -> list[range]:
        return [range(*ends) for ends in pairwise(accumulate(self.neurons, initial=0))]

    def slots(self) -> list[LureSlot]:
        parts = self.parts
        own = [part for part in parts for _ in part]
        n = len(own)

        def within(row: int) -> list[int]:
            return self.chains.readable(row, own[row])

        def others(row: int) -> list[int]:
            return [k for k, part in enumerate(parts) if row not in part]

        def coupled(row: int) -> list[int]:
            return [k for k in others(row) if self.chains.readable(row, parts[k][:1])]

        feedback = within if self.feedback == "full" else lambda row: [row]
        first = [part[0] for part in parts]
        return [
            LureSlot("B", (n, n), feedback, True, own.__getitem__, block="A", subtracted=True),
            LureSlot("W", (n, n), within, possible_columns=own.__getitem__, block="B"),
            LureSlot(
                "K", (n, len(parts)), coupled, possible_columns=others, block="A", columns=first
            ),
            LureSlot("Gamma", (n, len(self.inputs)), self._driven_columns, block="F"),
        ]

    def groups(self) -> list[Group]:
        return [
            Group(f"sub-network {k}", "state", [self.states[i].name for i in part])
            for k, part in enumerate(self.parts, start=1)
        ]

    def formula(self) -> list[Label]:
        first = [self.states[part[0]].name for part in self.parts]
        return [
            Label(
                f"x' = -B x + W σ(x) + K z + Gamma u, with z = ({', '.join(first)})",
                r"\dot x = -B x + W \sigma(x) + K z + \Gamma u, \quad z_k = x_{k1}",
            )
        ]
