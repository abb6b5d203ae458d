"""A system's parameters, and how its signals are scaled."""

from collections.abc import Container
from dataclasses import dataclass
from enum import StrEnum

import sympy as sp

from hopsym.symbolic.names import unused


class Role(StrEnum):
    """What a parameter does, which says what a fit should believe of it beforehand."""

    PHYSICAL = "physical"
    LINEAR = "linear"
    NEURON = "neuron"
    """A weight into, within or out of a neuron."""
    DELAY = "delay"
    OFFSET = "offset"
    SCALE = "scale"


# A linear weight does not bend the model. Offsets trade off against each other, and would drift.
PRIOR_WEIGHTS = {
    Role.PHYSICAL: 0.0,
    Role.LINEAR: 0.01,
    Role.NEURON: 1.0,
    Role.DELAY: 0.0,
    Role.OFFSET: 0.1,
    Role.SCALE: 0.0,
}


@dataclass(frozen=True)
class Parameter:
    """A named constant. A free one is what a fit chooses, and has no `value` until then.

    Attributes
    ----------
    name : str
    symbol : sympy.Symbol
        What stands for it in the equations.
    value : sympy.Expr or None
        An exact number.
    free : bool
    start, min, max : sympy.Expr or None
        Where a fit starts, and the bounds that it keeps.
    role : str
        "physical", "linear", "neuron", "offset" or "scale", which sets its weight in the penalty.
    """

    symbol: sp.Symbol
    value: sp.Expr | None = None
    free: bool = True
    start: sp.Expr | None = None
    min: sp.Expr | None = None
    max: sp.Expr | None = None
    role: Role = Role.PHYSICAL

    @property
    def prior_weight(self) -> float:
        """How much its distance from the expected value counts in a fit's penalty."""
        return PRIOR_WEIGHTS[self.role]

    @property
    def name(self) -> str:
        return self.symbol.name


@dataclass(frozen=True)
class Scaling:
    """Maps a network's dimensionless signal to the log's units: offset + scale * signal.

    The two symbols are among the system's parameters, and do not count as weights.
    """

    signal: str
    offset: sp.Symbol
    scale: sp.Symbol


def delay_name(name: str, taken: Container[str]) -> str:
    return unused(f"{name}_delay", taken)
