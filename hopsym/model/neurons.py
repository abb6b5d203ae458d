"""Names for the signals inside a network, which its equations otherwise repeat in full."""

from collections.abc import Iterable
from typing import NamedTuple

import sympy as sp

from hopsym.model.network import Network
from hopsym.symbolic.names import symbol, unused
from hopsym.symbolic.walk import symbols_in


class NamedEquations(NamedTuple):
    """A network's dimensionless equations, where each inner signal is defined once."""

    definitions: list[tuple[sp.Symbol, sp.Expr]]
    dynamics: list[sp.Expr]
    readings: list[sp.Expr]
    """The measured signals."""


def inner_symbols(network: Network, names: Iterable[str]) -> list[sp.Symbol]:
    """Return a symbol for each name, changed where the user has taken it."""
    entries = (entry for _, matrix in network.matrices for entry in matrix.todok().values())
    taken = {weight.name for weight in symbols_in(entries)}
    taken |= {*network.reserved, *network.measured_names, *network.output_names}
    return [symbol(unused(name, taken)) for name in names]
