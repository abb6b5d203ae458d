"""A system's parameters, and how its signals are scaled."""

from dataclasses import dataclass

import sympy as sp


@dataclass(frozen=True)
class Parameter:
    """A named constant. A free one is what a fit chooses, and has no `value` until then."""

    symbol: sp.Symbol
    value: sp.Expr | None = None
    free: bool = True
    start: sp.Expr | None = None
    min: sp.Expr | None = None
    max: sp.Expr | None = None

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
