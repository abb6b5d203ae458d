"""The whole Lur'e form as an architecture."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, cycle, islice
from typing import ClassVar

from hopsym.model.lure import Feedback, LureNetwork, LureSlot
from hopsym.results.blocks import Label


@dataclass(frozen=True, kw_only=True)
class NeuralStateSpace(LureNetwork):
    """x' = A x + B σ(C x + G u + d) + F u, y = H x + J σ(C x + G u + d) + D u.

    With a designed order, a neuron has the least depth that it reads, where an input's is 0. It
    feeds states up to one deeper, and outputs whose order is no more than its depth.
    """

    kind: ClassVar[str] = "lure"
    title: ClassVar[str] = "Lur'e network"

    state_count: int
    neurons: int
    feedback: Feedback = "full"

    def state_names(self) -> list[str]:
        return [f"x{i + 1}" for i in range(self.state_count)]

    @property
    def measured_parts(self) -> list[int]:
        """Chains start from the leading states, whichever signals are the outputs."""
        outputs = self.output_positions
        ranked = sorted(range(len(self.measured_names)), key=lambda k: (k not in outputs, k))
        return [ranked.index(k) for k in range(len(ranked))]

    def slots(self) -> list[LureSlot]:
        n, m = self.state_count, self.neurons
        inputs, signals = len(self.inputs), len(self.measured_names)
        orders = dict(zip(self.output_positions, self.relative_order or (), strict=False))

        def states_from(depth: int) -> list[int]:
            return [j for j in range(n) if self.depths[j] >= depth]

        def neurons_from(depth: int) -> list[int]:
            return [k for k, own in enumerate(self._neuron_depths) if own >= depth]

        def feedback(row: int) -> list[int]:
            return states_from(self.depths[row] - 1) if self.feedback == "full" else [row]

        return [
            LureSlot("A", (n, n), feedback, diagonal=True, block="A"),
            LureSlot("B", (n, m), lambda i: neurons_from(self.depths[i] - 1), block="B"),
            LureSlot("C", (m, n), lambda k: states_from(self._neuron_depths[k]), block="C"),
            LureSlot(
                "G", (m, inputs), lambda k: self.inputs_from(self._neuron_depths[k]), block="G"
            ),
            LureSlot("d", (m, 1), stem="bias", block="d"),
            LureSlot("F", (n, inputs), self._driven_columns, block="F"),
            # In small letters, H would name the neurons, and D the bias or a disturbance.
            LureSlot(
                "H",
                (signals, n),
                lambda i: states_from(orders.get(i, 0)),
                stem="readout",
                block="H",
            ),
            LureSlot("J", (signals, m), lambda i: neurons_from(orders.get(i, 0)), block="J"),
            LureSlot(
                "D",
                (signals, inputs),
                lambda i: self.inputs_from(orders.get(i, 0)),
                stem="direct",
                block="D",
            ),
        ]

    def formula(self) -> list[Label]:
        if not self.neurons:
            return [Label("x' = A x + F u", r"\dot x = A x + F u"), Label(*["y = H x + D u"] * 2)]
        return [
            Label("h = σ(C x + G u + d)", r"h = \sigma(C x + G u + d)"),
            Label("x' = A x + B h + F u", r"\dot x = A x + B h + F u"),
            Label(*["y = H x + J h + D u"] * 2),
        ]

    @cached_property
    def _neuron_depths(self) -> list[int]:
        """A valve is at depth 0 and a sensor at the order, so those get the first spare neurons."""
        orders = sorted(set(self.relative_order or ()))
        depths = dict.fromkeys([0, *orders, *range(max(orders, default=0))])
        return list(islice(chain(self.links_through(self.neurons), cycle(depths)), self.neurons))
