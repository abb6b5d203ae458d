"""The mathematics of a network, as one value. Its equations derive from this, once.

Signals here are dimensionless. A fast path asks the form for what it assumes, and otherwise
leaves the work to the path for plain equations.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import sympy as sp

from hopsym.model.activations import Activation

Expressions = Sequence[sp.Expr]
Naming = Callable[[Sequence[str], list[sp.Expr]], list[sp.Expr]]
"""Is told the names and values of inner signals, and returns what is to stand for them."""


@dataclass(frozen=True, kw_only=True)
class LureForm:
    """A linear system in feedback with neurons:

        x' = A x + B h + F u,    h = σ(C x + G u + d),    y = H x + J h + D u.

    If `dt` is positive, x' is the next state.
    """

    A: sp.ImmutableMatrix
    B: sp.ImmutableMatrix
    C: sp.ImmutableMatrix
    d: sp.ImmutableMatrix
    F: sp.ImmutableMatrix
    G: sp.ImmutableMatrix
    H: sp.ImmutableMatrix
    J: sp.ImmutableMatrix
    D: sp.ImmutableMatrix
    dt: sp.Expr
    activation: Activation
    has_hidden_layer: bool
    """If not, each neuron's argument is a state of its own."""

    def __post_init__(self) -> None:
        sizes = {"x": self.A.rows, "h": self.C.rows, "u": self.F.cols, "y": self.H.rows, "1": 1}
        for letter, (target, source) in LURE_BLOCKS.items():
            if getattr(self, letter).shape != (shape := (sizes[target], sizes[source])):
                raise ValueError(f"{letter} of this Lur'e form must have the shape {shape}.")
        if not self.has_hidden_layer and (
            self.d.todok() or self.G.todok() or _selected(self.C) != list(range(self.A.rows))
        ):
            raise ValueError("Without a hidden layer, C is the identity, and G and d are 0.")

    @cached_property
    def measured_states(self) -> list[int] | None:
        """The state that each measured signal is, if each is one."""
        return None if self.J.todok() or self.D.todok() else _selected(self.H)

    @property
    def is_classical(self) -> bool:
        """Whether it is x' = A x + B σ(C x + d) + F u with measured states, as in the papers."""
        return not (self.dt or self.G.todok()) and self.measured_states is not None

    @property
    def neuron_names(self) -> list[str]:
        return [f"h{k + 1}" for k in range(self.C.rows)] if self.has_hidden_layer else []

    @property
    def sigmoids(self) -> int:
        return len(self._used_neurons)

    @property
    def factors(self) -> list[sp.Expr]:
        """All that one evaluation multiplies by."""
        used = self._used_neurons
        inner = [e for m in (self.C, self.G) for (k, _), e in m.todok().items() if k in used]
        outer = (self.A, self.B, self.F, self.H, self.J, self.D)
        return inner + [entry for matrix in outer for entry in matrix.todok().values()]

    def arguments(self, x: Expressions, u: Expressions) -> list[sp.Expr]:
        return products((self.C, x), (self.G, u), (self.d, [sp.S.One]))

    def evaluate(
        self, x: Expressions, u: Expressions, naming: Naming
    ) -> tuple[list[sp.Expr], list[sp.Expr]]:
        """Return the dynamics and the measured signals."""
        h = list(map(self.activation.value, self.arguments(x, u)))
        if self.has_hidden_layer:
            h = naming(self.neuron_names, h)
        dynamics = products((self.A, x), (self.B, h), (self.F, u))
        return dynamics, products((self.H, x), (self.J, h), (self.D, u))

    @property
    def _used_neurons(self) -> set[int]:
        return {neuron for matrix in (self.B, self.J) for _, neuron in matrix.todok()}


LURE_BLOCKS = {
    "A": ("x", "x"), "B": ("x", "h"), "F": ("x", "u"),
    "C": ("h", "x"), "d": ("h", "1"), "G": ("h", "u"),
    "H": ("y", "x"), "J": ("y", "h"), "D": ("y", "u"),
}  # fmt: skip
"""What each matrix has a row for, and what it has a column for."""


class FilterLayer(NamedTuple):
    """Each matrix has a row for each neuron."""

    w: sp.ImmutableMatrix
    a: sp.ImmutableMatrix
    b: sp.ImmutableMatrix
    d: sp.ImmutableMatrix
    slope: sp.ImmutableMatrix
    bias: sp.ImmutableMatrix


@dataclass(frozen=True, kw_only=True)
class FilterForm:
    """Layers of neurons that each hold an IIR filter. With v the layer before, neuron i is

        x_1(k+1) = w_i v - a_i x,    x_j(k+1) = nu x_(j-1) for j > 1,
        output   = σ(slope_i (b_i x + d_i w_i v - bias_i)),

    and the measured signals are C times the last layer's outputs.
    """

    layers: tuple[FilterLayer, ...]
    C: sp.ImmutableMatrix
    nu: sp.Expr
    dt: sp.Expr
    activation: Activation

    measured_states: ClassVar[None] = None

    def __post_init__(self) -> None:
        if not self.dt:
            raise ValueError("Filters run in discrete time.")

    @property
    def order(self) -> int:
        return self.layers[0].a.cols

    @property
    def sigmoids(self) -> int:
        return sum(layer.a.rows for layer in self.layers)

    @property
    def factors(self) -> list[sp.Expr]:
        """All that one evaluation multiplies by."""
        matrices = [
            *(m for w, a, b, d, slope, _ in self.layers for m in (w, a, b, d, slope)),
            self.C,
        ]
        entries = [entry for matrix in matrices for entry in matrix.todok().values()]
        return entries + [self.nu] * (self.sigmoids * (self.order - 1))

    def evaluate(
        self, x: Expressions, u: Expressions, naming: Naming
    ) -> tuple[list[sp.Expr], list[sp.Expr]]:
        """Return the next states and the measured signals."""
        dynamics: list[sp.Expr] = []
        signals = list(u)
        for layer, (w, a, b, d, slope, bias) in enumerate(self.layers, start=1):
            outputs = []
            for i, summed in enumerate(
                naming(layer_names("s", layer, a.rows), products((w, signals)))
            ):
                own = x[len(dynamics) : len(dynamics) + self.order]
                dynamics += [summed - a.row(i).dot(own), *(self.nu * state for state in own[:-1])]
                filtered = b.row(i).dot(own) + d[i] * summed
                outputs.append(self.activation.value(slope[i] * (filtered - bias[i])))
            signals = naming(layer_names("h", layer, a.rows), outputs)
        return dynamics, products((self.C, signals))


def products(*pairs: tuple[sp.ImmutableMatrix, Sequence[sp.Expr]]) -> list[sp.Expr]:
    """Return the sum of matrix-vector products, in time proportional to their nonzero entries."""
    rows: list[list[sp.Expr]] = [[] for _ in range(pairs[0][0].rows)]
    for matrix, vector in pairs:
        for (i, j), weight in matrix.todok().items():
            rows[i].append(weight * vector[j])
    return [sp.Add(*terms) for terms in rows]


def layer_names(letter: str, layer: int, size: int) -> list[str]:
    return [f"{letter}{layer}_{i + 1}" for i in range(size)]


def selection(columns: Sequence[int], width: int) -> sp.ImmutableMatrix:
    """Return the matrix that picks these entries of a vector."""
    return sp.ImmutableMatrix.from_dok(
        len(columns), width, dict.fromkeys(enumerate(columns), sp.S.One)
    )


def _selected(matrix: sp.ImmutableMatrix) -> list[int] | None:
    entries = matrix.todok()
    places = sorted(place for place, entry in entries.items() if entry == 1)
    if len(places) == len(entries) and [i for i, _ in places] == list(range(matrix.rows)):
        return [j for _, j in places]
    return None
