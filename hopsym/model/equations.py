"""A system given directly by its equations."""

from dataclasses import dataclass
from typing import ClassVar

import sympy as sp

NamedSignals = tuple[tuple[str, sp.Expr], ...]


@dataclass(frozen=True)
class Equations:
    """x' = F(x, u), or x(k+1) = F(x, u) when `dt` is positive, and named signals H(x, u)."""

    kind: ClassVar[str] = "equations"

    states: tuple[sp.Symbol, ...]
    inputs: tuple[sp.Symbol, ...]
    dynamics: tuple[sp.Expr, ...]
    outputs: NamedSignals
    measured: NamedSignals
    dt: sp.Expr = sp.S.Zero
    disturbances: tuple[sp.Symbol, ...] = ()
    """Those of the inputs that cannot be set."""
    clock: sp.Symbol | None = None
    """The time, if the equations read it. It is the last of the inputs and of the disturbances."""

    @property
    def expressions(self) -> list[sp.Expr]:
        return [*self.dynamics, *(signal for _, signal in (*self.outputs, *self.measured))]

    @property
    def equations(self) -> "Equations":
        return self
