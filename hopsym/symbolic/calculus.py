"""Sparse derivatives, in time proportional to an expression's size.

sympy's `jacobian` walks each row once for each variable, which stalls on a network's weights.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

import sympy as sp

from hopsym.symbolic.functions import power, sign
from hopsym.symbolic.walk import nodes


def gradient(
    expression: sp.Expr, variables: Collection[sp.Symbol], *, evaluate: bool = True
) -> dict[sp.Symbol, sp.Expr]:
    """Return the derivatives by those `variables` that `expression` reads, by reverse accumulation.

    Pass the variables as a set or a dict when they are many. Without `evaluate`, sums and
    products are not flattened, so that the derivatives share their common factors.

    Examples
    --------
    >>> x, y, z = sp.symbols("x y z", real=True)
    >>> derivatives = gradient(x * sp.tanh(y), {x, y, z})
    >>> derivatives[y], z in derivatives
    (x*(1 - tanh(y)**2), False)
    """
    varying: dict[sp.Expr, None] = {}
    for node in nodes([expression]):
        if node in variables or any(argument in varying for argument in node.args):
            varying[node] = None

    contributions = defaultdict(list, {expression: [sp.S.One]})
    derivatives = {}
    for node in reversed(varying):
        weight = sp.Add(*contributions[node], evaluate=evaluate)
        if weight is sp.S.Zero:
            continue
        if node.is_Symbol:
            derivatives[node] = weight
        for index, argument in enumerate(node.args):
            if argument in varying and sp.S.Zero not in (factors := _partial(node, index)):
                contributions[argument].append(sp.Mul(weight, *factors, evaluate=evaluate))
    return derivatives


def jacobian(expressions: Sequence[sp.Expr], variables: Sequence[sp.Symbol]) -> sp.ImmutableMatrix:
    column = {variable: j for j, variable in enumerate(variables)}
    entries = {
        (i, column[variable]): derivative
        for i, expression in enumerate(expressions)
        for variable, derivative in gradient(expression, column).items()
    }
    return sp.ImmutableMatrix.from_dok(len(expressions), len(variables), entries)


def _partial(node: sp.Expr, index: int) -> tuple[sp.Expr, ...]:
    """Return the factors of the derivative of `node` by one of its arguments."""
    if node.is_Add:
        return ()
    if node.is_Mul:
        return (*node.args[:index], *node.args[index + 1 :])
    if node.is_Pow:
        base, exponent = node.args
        return (node, sp.log(base)) if index else (exponent, power(base, exponent - 1))
    if isinstance(node, sp.Abs):  # sympy makes one of sqrt(x**2)
        return (sign(node.args[0]),)
    if isinstance(node, sp.tanh):  # sympy would build it again, asking whether its argument is 0
        return (1 - node**2,)
    return (node.fdiff(index + 1),)
