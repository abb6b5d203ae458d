"""An unknown function in a plant's equations, as a small network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from hopsym.model.parameters import Parameter, Role
from hopsym.symbolic.functions import apply
from hopsym.symbolic.names import symbol

NEURONS = 4


class Weights(NamedTuple):
    offset: sp.Symbol
    slopes: list[sp.Symbol]
    heights: list[sp.Symbol]
    biases: list[sp.Symbol]
    gains: list[list[sp.Symbol]]
    """A row for each neuron."""


@dataclass(frozen=True)
class LearnedFunction:
    """size (offset + slopes z + Σ height tanh(gains z + bias)), with z from -1 to 1 over `ranges`.

    A fit chooses the ranges and the size so that every weight is of the order of 1. They are
    scales, and the data may reach beyond them.
    """

    name: str
    arity: int
    neurons: int = NEURONS
    ranges: tuple[tuple[sp.Expr, sp.Expr], ...] | None = None
    size: sp.Expr | None = None

    @cached_property
    def weights(self) -> Weights:
        def named(stem: str, count: int) -> list[sp.Symbol]:
            return [symbol(f"{self.name}_{stem}{k + 1}") for k in range(count)]

        gains = [named(f"gain{k + 1}_", self.arity) for k in range(self.neurons)]
        heights, biases = named("height", self.neurons), named("bias", self.neurons)
        offset = symbol(f"{self.name}_offset")
        return Weights(offset, named("slope", self.arity), heights, biases, gains)

    @property
    def parameters(self) -> list[Parameter]:
        """All are penalised alike, so that what a physical constant can explain is left to it."""
        offset, slopes, heights, biases, gains = self.weights
        weights = (offset, *slopes, *heights, *biases, *(gain for row in gains for gain in row))
        return [Parameter(weight, role=Role.NEURON) for weight in weights]

    def __call__(self, arguments: Sequence[sp.Expr]) -> sp.Expr:
        offset, slopes, heights, biases, gains = self.weights
        ranges = self.ranges or [(-sp.S.One, sp.S.One)] * self.arity
        z = [
            (2 * a - (low + high)) / (high - low)
            for a, (low, high) in zip(arguments, ranges, strict=True)
        ]

        def weighted(weights: Sequence[sp.Expr], signals: Sequence[sp.Expr]) -> sp.Expr:
            return sp.Add(*(w * signal for w, signal in zip(weights, signals, strict=True)))

        neurons = [
            apply("tanh", weighted(row, z) + b) for row, b in zip(gains, biases, strict=True)
        ]
        return (self.size or 1) * (offset + weighted(slopes, z) + weighted(heights, neurons))
