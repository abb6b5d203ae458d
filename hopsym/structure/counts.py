"""How large each architecture is: in weights, and in the work of one evaluation."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import sympy as sp

from hopsym.errors import InputError, counted, quoted
from hopsym.model.locally_recurrent import LocallyRecurrent
from hopsym.model.lure import LureNetwork
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.model.typesetting import aligned
from hopsym.symbolic.names import symbol
from hopsym.symbolic.printer import LatexPrinter, TextPrinter


@dataclass(frozen=True, repr=False)
class ParameterCounts(Result):
    """The weights of the simple, the hidden-layer and the interconnected network. It unpacks."""

    V_S: sp.Expr
    V_L: sp.Expr
    V_M: sp.Expr

    def __iter__(self) -> Iterator[sp.Expr]:
        return iter((self.V_S, self.V_L, self.V_M))

    def __str__(self) -> str:
        return aligned(list(self.to_dict().items()))

    def to_dict(self) -> dict[str, Any]:
        return {name: TextPrinter()(count) for name, count in vars(self).items()}

    def latex_rows(self) -> list[tuple[str, str]]:
        return [(name, LatexPrinter()(count)) for name, count in vars(self).items()]


def parameter_counts(neurons: Any = "N", states: Any = "n", inputs: Any = 1) -> ParameterCounts:
    """Count the weights of the three networks of N `neurons`, for a plant of n `states`.

    The hidden layer has N - n neurons, and each of the n sub-networks has N/n. Feedback is
    diagonal. Each size is a whole number, a name or a sympy expression.

    Examples
    --------
    >>> V_S, V_L, V_M = parameter_counts()
    >>> V_S, V_L, V_M
    (N**2 + 2*N, 2*N*n + N - 2*n**2 + n, N**2/n + N*n + N)
    >>> tuple(parameter_counts(36, 9))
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
    """What a built network has, and what one evaluation of its matrix form costs."""

    weights: int
    """The free ones. A shared weight counts once."""
    sigmoids: int
    multiplications: int
    """One for each factor other than 0, 1 and -1. The scaling of signals is left out."""

    def __str__(self) -> str:
        sigmoids = counted(self.sigmoids, "sigmoid")
        products = counted(self.multiplications, "multiplication")
        return f"{counted(self.weights, 'weight')}; one evaluation takes {sigmoids} and {products}."

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def network_counts(system: System) -> NetworkCounts:
    """Count a network's free weights, and the sigmoids and multiplications of one evaluation.

    Examples
    --------
    >>> import hopsym as hs
    >>> network_counts(hs.hidden_layer(2, 3))
    19 weights; one evaluation takes 3 sigmoids and 16 multiplications.
    """
    network = system.network
    if isinstance(network, LureNetwork):
        linear, from_neurons, to_neurons, _, from_inputs = network.lure
        used = {neuron for _, neuron in from_neurons.todok()}
        factors = [entry for (neuron, _), entry in to_neurons.todok().items() if neuron in used]
        factors += [e for m in (linear, from_neurons, from_inputs) for e in m.todok().values()]
        sigmoids = len(used)
    elif isinstance(network, LocallyRecurrent):
        matrices = (matrix for name, matrix in network.matrices if not name.startswith("bias"))
        sigmoids = sum(network.layers)
        factors = [entry for matrix in matrices for entry in matrix.todok().values()]
        factors += [network.nu] * (sigmoids * (network.filter_order - 1))
    else:
        raise InputError("Only a network has these counts, and this system is given by equations.")
    multiplications = sum(f is not sp.S.One and f is not sp.S.NegativeOne for f in factors)
    return NetworkCounts(len(system.free_parameters), sigmoids, multiplications)
