"""The locally recurrent network: layers of neurons that each contain an IIR filter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import sympy as sp

from hopsym.model.network import Network, products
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
                "x_1(k+1) = w v - a x,  x_j(k+1) = nu x_(j-1)  in each neuron, fed by v",
                r"x_1^+ = w v - a x, \quad x_j^+ = \nu x_{j-1}",
            ),
            (
                "h = σ(slope (b x + d w v - bias)),  y = C h  from the last layer",
                r"h = \sigma(\mathrm{slope}\,(b x + d\,w v - \mathrm{bias})), \quad y = C h",
            ),
        ]

    def _evaluate(self, inputs: Sequence[sp.Expr]) -> tuple[list[sp.Expr], list[sp.Expr]]:
        dynamics: list[sp.Expr] = []
        signals = list(inputs)
        for layer in range(1, len(self.layers) + 1):
            w, a, b, d, slope, bias = (
                self.matrix(f"{name}{layer}") for name in ("w", "a", "b", "d", "slope", "bias")
            )
            drives, signals = products((w, signals)), []
            for i, drive in enumerate(drives):
                x = self.states[len(dynamics) : len(dynamics) + self.filter_order]
                dynamics += [drive - a.row(i).dot(x), *(self.nu * earlier for earlier in x[:-1])]
                filtered = b.row(i).dot(x) + d[i] * drive
                signals.append(self.activate(slope[i] * (filtered - bias[i])))
        return dynamics, products((self.matrix("C"), signals))
