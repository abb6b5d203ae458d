"""A system's wiring as plain lists. The drawn graph and the check of a design both start here."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import sympy as sp

from hopsym.model.hidden_layer import HiddenLayer
from hopsym.model.interconnected import Interconnected
from hopsym.model.locally_recurrent import LocallyRecurrent
from hopsym.model.network import Network

LinkKind = Literal["linear", "sigmoid", "input", "nonlinear"]


class Link(NamedTuple):
    """One entry of a network's matrix, as the edge that it weighs."""

    source: str
    target: str
    kind: LinkKind
    entry: sp.Expr
    matrix: str
    row: int
    column: int

    @property
    def place(self) -> str:
        return f"{self.matrix}[{self.row + 1}, {self.column + 1}]"


class Wiring(NamedTuple):
    """What a matrix joins: it has a row for each target and a column for each source."""

    sources: Sequence[str]
    targets: Sequence[str]
    kind: LinkKind
    subtracted: bool = False


def wiring(network: Network) -> dict[str, Wiring]:
    """Describe each matrix that joins one neuron, or an input, to another."""
    u, x = [s.name for s in network.inputs], [s.name for s in network.states]
    if isinstance(network, HiddenLayer):
        h = [s.name for s in network.neuron_outputs]
        return {
            "A": Wiring(x, x, "linear", subtracted=True),
            "C": Wiring(h, x, "sigmoid"),
            "D": Wiring(x, h, "linear"),
            "F": Wiring(u, x, "input"),
        }
    if isinstance(network, LocallyRecurrent):
        layers = [u, *([s.name for s in layer] for layer in network.neuron_outputs)]
        return {
            f"w{k}": Wiring(layers[k - 1], layers[k], "input" if k == 1 else "sigmoid")
            for k in range(1, len(layers))
        }
    matrices = {
        "B": Wiring(x, x, "linear", subtracted=True),
        "W": Wiring(x, x, "sigmoid"),
        "Gamma": Wiring(u, x, "input"),
    }
    if isinstance(network, Interconnected):
        matrices["K"] = Wiring([x[block[0]] for block in network.blocks], x, "linear")
    return matrices


def links(network: Network) -> Iterator[Link]:
    """List the entries other than 0 of the matrices in `wiring`."""
    for name, (sources, targets, kind, _) in wiring(network).items():
        for (i, j), entry in network.matrix(name).todok().items():
            yield Link(sources[j], targets[i], kind, entry, name, i, j)
