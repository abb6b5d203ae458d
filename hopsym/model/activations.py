"""The neurons' functions. Each is tanh in other units, which every fast path relies on."""

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from hopsym.symbolic.functions import apply


@dataclass(frozen=True)
class Activation:
    """σ(z) = level + height tanh(sharpness z)."""

    name: str
    title: str
    value: Callable[[sp.Expr], sp.Expr]
    """σ, as people write it."""
    slope: Callable[[sp.Expr], sp.Expr]
    level: float = 0.0
    height: float = 1.0
    sharpness: float = 1.0

    @property
    def sector(self) -> float:
        """The slope lies between 0 and this."""
        return self.height * self.sharpness


def _tanh(z: sp.Expr) -> sp.Expr:
    return apply("tanh", z)


def _tanh_slope(z: sp.Expr) -> sp.Expr:
    return 1 - sp.tanh(z) ** 2


def _logistic(z: sp.Expr) -> sp.Expr:
    return 1 / (1 + sp.exp(-z))


def _logistic_slope(z: sp.Expr) -> sp.Expr:
    return sp.exp(-z) / (1 + sp.exp(-z)) ** 2


TANH = Activation("tanh", "tanh", _tanh, _tanh_slope)
LOGISTIC = Activation(
    "logistic", "the logistic function", _logistic, _logistic_slope, 0.5, 0.5, 0.5
)
ACTIVATIONS = {activation.name: activation for activation in (TANH, LOGISTIC)}
