"""How large each architecture is: in weights, and in the work of one evaluation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, SupportsIndex, TypeAlias

import sympy as sp

from hopsym.errors import InputError, counted, quoted
from hopsym.model.system import System, check_system
from hopsym.results.blocks import Block, Definitions, Label, Text
from hopsym.results.result import Result
from hopsym.symbolic.names import symbol
from hopsym.symbolic.printer import TextPrinter

SizeLike: TypeAlias = SupportsIndex | str | sp.Expr


@dataclass(frozen=True, repr=False)
class ParameterCounts(Result):
    """The weights of the simple, the hidden-layer and the interconnected network. It unpacks.

    Attributes
    ----------
    V_S, V_L, V_M : sympy.Expr
        The three counts, in that order.
    """

    V_S: sp.Expr
    V_L: sp.Expr
    V_M: sp.Expr

    def __iter__(self) -> Iterator[sp.Expr]:
        return iter((self.V_S, self.V_L, self.V_M))

    def blocks(self) -> Iterator[Block]:
        rows = [(Label(name, name), count) for name, count in vars(self).items()]
        yield Definitions(rows, lambda style: style())

    def to_dict(self) -> dict[str, Any]:
        return {name: TextPrinter()(count) for name, count in vars(self).items()}


def parameter_counts(
    neurons: SizeLike = "N", states: SizeLike = "n", inputs: SizeLike = 1
) -> ParameterCounts:
    """Count the weights of the three networks of N `neurons`, for a plant of n `states`.

    The hidden layer has N - n neurons, and each of the n sub-networks has N/n. Feedback is
    diagonal.

    Parameters
    ----------
    neurons : int, str or sympy.Expr, default 'N'
        N, as a number, a name or an expression.
    states : int, str or sympy.Expr, default 'n'
    inputs : int, str or sympy.Expr, default 1

    Returns
    -------
    ParameterCounts

    Examples
    --------
    >>> import hopsym as hs
    >>> V_S, V_L, V_M = hs.parameter_counts()
    >>> V_S, V_L, V_M
    (N**2 + 2*N, 2*N*n + N - 2*n**2 + n, N**2/n + N*n + N)
    >>> tuple(hs.parameter_counts(36, 9))
    (1368, 531, 504)
    """
    N, n, p = _size("neurons", neurons, 1), _size("states", states, 1), _size("inputs", inputs, 0)
    if (N - n).is_negative:
        raise InputError(f"{N} neurons are too few for {n} states, which take one each.")
    simple = N + N * N + N * p
    hidden_layer = n + (2 * n + 1) * (N - n) + n * p
    interconnected = N + N * N / n + N * (n - 1) + N * p
    return ParameterCounts(*map(sp.expand, (simple, hidden_layer, interconnected)))


def _size(name: str, given: Any, least: int) -> sp.Expr:
    if isinstance(given, str) and given.isidentifier():
        return symbol(given)
    if isinstance(given, sp.Expr) and not given.is_number:
        return given
    if not hasattr(given, "__index__") or given < least:
        found = quoted(repr(given) if isinstance(given, System) else given)
        raise InputError(f"{name}: expected a name or a whole number from {least} up, not {found}.")
    return sp.Integer(int(given))


@dataclass(frozen=True, repr=False)
class NetworkCounts(Result):
    """What a built network has, and what one evaluation of its matrix form costs.

    Attributes
    ----------
    weights : int
        The free ones. A shared weight counts once.
    sigmoids : int
    multiplications : int
        One for each factor other than 0, 1 and -1. The scaling of signals is left out.
    """

    weights: int
    sigmoids: int
    multiplications: int

    def blocks(self) -> Iterator[Block]:
        sigmoids = counted(self.sigmoids, "sigmoid")
        products = counted(self.multiplications, "multiplication")
        yield Text(
            f"{counted(self.weights, 'weight')}; one evaluation takes {sigmoids} and {products}."
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def network_counts(system: System) -> NetworkCounts:
    """Count a network's free weights, and the sigmoids and multiplications of one evaluation.

    Parameters
    ----------
    system : System
        A network of any kind.

    Returns
    -------
    NetworkCounts

    Examples
    --------
    >>> import hopsym as hs
    >>> hs.network_counts(hs.hidden_layer(2, 3))
    19 weights; one evaluation takes 3 sigmoids and 16 multiplications.
    """
    check_system(system)
    if system.network is None:
        raise InputError("Only a network has these counts, and this system is given by equations.")
    form = system.network.form
    multiplications = sum(f is not sp.S.One and f is not sp.S.NegativeOne for f in form.factors)
    return NetworkCounts(len(system.free_parameters), form.sigmoids, multiplications)
