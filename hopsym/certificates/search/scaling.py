"""Balancing time, states and neurons, so that a solver sees numbers of one size."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsym.rigour.arrays import balancing, power_of_two


@dataclass(frozen=True)
class Balanced:
    """The loop (A, B, C) with its states, its neurons' signals and its rates in new units.

    The units are powers of two, so a certificate maps back without rounding.
    """

    A: np.ndarray
    B: np.ndarray
    C: np.ndarray
    states: np.ndarray
    neurons: np.ndarray
    rate: float

    @classmethod
    def of(cls, A: np.ndarray, B: np.ndarray, C: np.ndarray) -> Self:
        loop = cls(A, B, C, np.ones(len(A)), np.ones(len(C)), 1.0).with_neurons(np.ones(len(C)))
        speeds = np.abs(np.linalg.eigvals(loop.A))
        speeds = speeds[speeds > 1e-15 * speeds.max()] if speeds.any() else np.ones(1)
        rate = float(power_of_two(np.sqrt(speeds.min()) * np.sqrt(speeds.max())))
        loop = cls(loop.A / rate, loop.B / rate, loop.C, loop.states, loop.neurons, rate)
        # Along the real axis, where a stable loop has no pole to make one neuron stand out.
        sample = np.array([speeds.min(), speeds.max()]) * (-1.01j / rate)
        gains = np.abs(loop.response(sample)).sum(axis=0)
        return loop.with_neurons(balancing(gains + np.eye(len(C))))

    def with_neurons(self, units: np.ndarray) -> Self:
        """Measure the neurons' signals in these units, and balance the states to suit."""
        units = power_of_two(units)
        A, B, C = self.A, self.B * units, self.C / units[:, None]
        links = np.zeros((len(A) + 1,) * 2)
        links[:-1, :-1] = np.abs(A - np.diag(A.diagonal()))
        links[:-1, -1], links[-1, :-1] = np.abs(B).max(axis=1), np.abs(C).max(axis=0)
        scales = balancing(links)
        return self.in_units(scales[:-1] / scales[-1], units)

    def in_units(self, states: np.ndarray, neurons: np.ndarray) -> Self:
        s, units = power_of_two(states), power_of_two(neurons)
        A, B, C = self.A * s / s[:, None], self.B * units / s[:, None], self.C * s / units[:, None]
        return type(self)(A, B, C, self.states * s, self.neurons * units, self.rate)

    @property
    def loop(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.A, self.B, self.C

    def response(self, frequencies: np.ndarray) -> np.ndarray:
        """Return C (jω - A)⁻¹ B for each frequency."""
        shifted = 1j * frequencies[:, None, None] * np.eye(len(self.A)) - self.A
        return self.C @ np.linalg.solve(shifted, self.B[None])

    def restore(
        self, P: np.ndarray, T: np.ndarray, L: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """Return P, and the diagonals of the multipliers, for the loop as it was given."""
        form = (P + P.T) / np.outer(self.states, self.states) / (2 * self.rate)
        numbers = {"P": form, "T": T / self.neurons**2}
        return numbers if L is None else numbers | {"L": L / self.neurons**2 / self.rate}
