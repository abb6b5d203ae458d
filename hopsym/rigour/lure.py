"""A continuous network's own numbers, in the one form that the stability tests take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import sympy as sp
from flint import arb, arb_mat, fmpq

from hopsym.model.activations import TANH
from hopsym.model.system import System
from hopsym.rigour.arrays import SparseBalls
from hopsym.rigour.balls import enclose
from hopsym.rigour.equilibria import Field
from hopsym.rigour.sectors import slope_range


@dataclass(frozen=True)
class LureField(Field):
    """x' = A x + B tanh(C x + G u + d) + F u + g, with u in the log's units.

    The balls hold the model's exact decimals, not their nearest floats. Another activation is
    written in tanh, and the inputs' scaling goes into F, G, d and g. A linear
    system gets one idle neuron.
    """

    A: SparseBalls
    B: SparseBalls
    C: SparseBalls
    d: SparseBalls
    F: SparseBalls
    G: SparseBalls
    g: SparseBalls

    @classmethod
    def of(cls, system: System) -> Self | None:
        """Enclose a network that has all its values, if its form fits."""
        form, network = system.lure, system.network
        if not (network and form) or form.dt:
            return None
        known, activation = system.values, form.activation
        values = dict(zip(known, enclose(list(known.values()), {}), strict=True))
        matrices = (form.A, form.B, form.C, form.d, form.F, form.G)
        A, B, C, d, F, G = (_enclosed(matrix, values) for matrix in matrices)

        constant: dict[tuple[int, int], arb] = {}
        if activation != TANH:
            for (i, _), weight in B.items():
                constant[i, 0] = constant.get((i, 0), 0) + weight * activation.level
            factors = (activation.height, *[activation.sharpness] * 3)
            for entries, factor in zip((B, C, d, G), factors, strict=True):
                entries.update({place: entry * factor for place, entry in entries.items()})
        scalings = {scaling.signal: scaling for scaling in network.scaling}
        for gains, constants in ((F, constant), (G, d)):
            for i, j in gains:
                if scaling := scalings.get(network.inputs[j].name):
                    gains[i, j] /= values[scaling.scale]
                    constants[i, 0] = (
                        constants.get((i, 0), 0) - gains[i, j] * values[scaling.offset]
                    )

        n, m, inputs = form.A.rows, max(form.C.rows, 1), form.F.cols
        shapes = [(n, n), (n, m), (m, n), (m, 1), (n, inputs), (m, inputs), (n, 1)]
        return cls(*map(SparseBalls, shapes, (A, B, C, d, F, G, constant)))

    @property
    def loop(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A, B and C in floating point, which are all that the global tests read."""
        return self.A.floats, self.B.floats, self.C.floats

    @cached_property
    def decays_by_itself(self) -> bool:
        """Whether A is diagonal and negative."""
        return self.A.is_diagonal and all(entry < 0 for entry in self.A.entries.values())

    @cached_property
    def is_simple(self) -> bool:
        """Whether each neuron reads one state of its own, which decays by itself."""
        own = self.C.is_diagonal and all(entry != 0 for entry in self.C.entries.values())
        return own and self.decays_by_itself

    @cached_property
    def settling(self) -> np.ndarray:
        """-A⁻¹, which takes a constant drive to the state at which it settles."""
        A = self.A.floats
        sizes = np.abs(A).max(axis=1, initial=np.finfo(float).tiny ** 0.5)
        if np.linalg.slogdet(A).sign:
            return -np.linalg.inv(A / sizes[:, None]) / sizes
        return -np.linalg.pinv(A)

    def arguments(self, x: np.ndarray, u: np.ndarray) -> np.ndarray:
        return x @ self.C.floats.T + u @ self.G.floats.T + self.d.floats.T

    def drive(self, neurons: np.ndarray, u: np.ndarray) -> np.ndarray:
        return neurons @ self.B.floats.T + u @ self.F.floats.T + self.g.floats.T

    def rates(self, x: np.ndarray, u: np.ndarray) -> np.ndarray:
        return x @ self.A.floats.T + self.drive(np.tanh(self.arguments(x, u)), u)

    def slopes(self, x: np.ndarray, u: np.ndarray) -> np.ndarray:
        A, B, C = self.loop
        return A + (B * (1 - np.tanh(self.arguments(x, u)) ** 2)[:, None, :]) @ C

    def scatter(self, u: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """At an equilibrium the neurons' outputs, which lie in [-1, 1], fix the state."""
        neurons = np.tanh(random.normal(size=(len(u), self.B.shape[1])) * 1.5)
        return self.drive(neurons, u) @ self.settling.T

    def enclose_arguments(self, x: Sequence[arb], u: Sequence[arb]) -> list[arb]:
        return _sum_of_products((self.C, x), (self.G, u), (self.d, [arb(1)]))

    def enclose_rates(self, x: Sequence[arb], u: Sequence[arb]) -> list[arb]:
        neurons = [argument.tanh() for argument in self.enclose_arguments(x, u)]
        return _sum_of_products((self.A, x), (self.B, neurons), (self.F, u), (self.g, [arb(1)]))

    def enclose_slopes(self, x: Sequence[arb], u: Sequence[arb]) -> arb_mat:
        return self.A.dense + self._through_neurons(self.C, x, u)

    def enclose_gains(self, x: Sequence[arb], u: Sequence[arb]) -> arb_mat:
        """Enclose the slopes of the rates by the inputs."""
        return (
            self.F.dense + self._through_neurons(self.G, x, u) if self.G.entries else self.F.dense
        )

    def _through_neurons(self, inner: SparseBalls, x: Sequence[arb], u: Sequence[arb]) -> arb_mat:
        slopes = list(map(slope_range, self.enclose_arguments(x, u)))
        sloped = {(k, j): slopes[k] * weight for (k, j), weight in inner.entries.items()}
        return self.B.dense * SparseBalls(inner.shape, sloped).dense


def _enclosed(
    matrix: sp.ImmutableMatrix, values: dict[sp.Symbol, arb]
) -> dict[tuple[int, int], arb]:
    entries = matrix.todok()
    symbolic = [entry for entry in entries.values() if not entry.is_Rational]
    enclosed = iter(enclose(symbolic, values))
    balls = (arb(fmpq(e.p, e.q)) if e.is_Rational else next(enclosed) for e in entries.values())
    return {place: ball for place, ball in zip(entries, balls, strict=True) if not ball.is_zero()}


def _sum_of_products(*pairs: tuple[SparseBalls, Sequence[arb]]) -> list[arb]:
    totals = [arb(0)] * pairs[0][0].shape[0]
    for matrix, vector in pairs:
        for (i, j), weight in matrix.entries.items():
            totals[i] = totals[i] + weight * vector[j]
    return totals
