"""The locally recurrent network: layers of neurons that each contain an IIR filter."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import sympy as sp

from hopsym.model.forms import FilterForm, FilterLayer, layer_names
from hopsym.model.network import Group, Link, Network
from hopsym.model.slots import Slot
from hopsym.results.blocks import Label


@dataclass(frozen=True, kw_only=True)
class LocallyRecurrent(Network):
    """A `FilterForm`, each of whose matrices has the layer's number in its name."""

    kind: ClassVar[str] = "locally-recurrent"
    title: ClassVar[str] = "Locally recurrent network"

    layers: tuple[int, ...]
    filter_order: int = 2
    nu: sp.Expr = sp.S.One
    period: sp.Expr | None = None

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

    def formula(self) -> list[Label]:
        return [
            Label(
                "s = w v, in each neuron, with v the inputs or the h of the layer before",
                r"s = w v, \quad v = u \text{ or the } h \text{ of the layer before}",
            ),
            Label(
                "x_1(k+1) = s - a x, and x_j(k+1) = nu x_(j-1) for j > 1",
                r"x_1(k+1) = s - a x, \quad x_j(k+1) = \nu x_{j-1}",
            ),
            Label(
                "h = σ(slope (b x + d s - bias))",
                r"h = \sigma(\mathrm{slope}\,(b x + d\,s - \mathrm{bias}))",
            ),
            Label("y = C h, from the last layer", r"y = C h \text{ from the last layer}"),
        ]

    def build_form(self) -> FilterForm:
        layers = tuple(
            FilterLayer(*(self.matrix(f"{letter}{k + 1}") for letter in FilterLayer._fields))
            for k in range(len(self.layers))
        )
        C = self.matrix("C")
        return FilterForm(layers=layers, C=C, nu=self.nu, dt=self.dt, activation=self.activation)

    def groups(self) -> list[Group]:
        return [
            Group(f"layer {k}", "neuron", self.own_names(layer_names("h", k, size)))
            for k, size in enumerate(self.layers, start=1)
        ]

    def links(self) -> Iterator[Link]:
        """A filter is a loop on its neuron for each delay."""
        nodes = [[u.name for u in self.inputs], *(group.members for group in self.groups())]
        for k, (sources, own) in enumerate(pairwise(nodes), start=1):
            for (i, j), entry in self.matrix(f"w{k}").todok().items():
                yield Link(
                    sources[j], own[i], "sigmoid" if k > 1 else "input", entry, f"w{k}", i, j
                )
        for k, own in enumerate(nodes[1:], start=1):
            for (i, j), entry in self.matrix(f"a{k}").todok().items():
                yield Link(own[i], own[i], "linear", entry, f"a{k}", i, j, -(self.nu**j), j + 1)
        for (i, j), entry in self.matrix("C").todok().items():
            yield Link(nodes[-1][j], self.signal_nodes[i], "sigmoid", entry, "C", i, j)
