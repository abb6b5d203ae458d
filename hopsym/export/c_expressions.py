"""Expressions as C statements, in which no part is computed twice."""

import re
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence

import sympy as sp

from hopsym.symbolic.functions import operation
from hopsym.symbolic.walk import fold, nodes

# The library's fmin and fmax would hide a NaN, which simulate passes on.
_HELPERS = {
    "sign": "(double a) { return a > 0 ? 1.0 : a < 0 ? -1.0 : a; }",
    "min": "(double a, double b) { return a < b || isnan(a) ? a : b; }",
    "max": "(double a, double b) { return a > b || isnan(a) ? a : b; }",
}
_WIDTH = 100


def helpers(expressions: Sequence[sp.Expr], prefix: str) -> str:
    """Define the functions that these expressions call and C lacks."""
    called = {operation(node) for node in nodes(expressions) if node.args}
    return "\n".join(
        f"static double {prefix}_{name}{code}" for name, code in _HELPERS.items() if name in called
    )


def assignments(
    targets: Sequence[str],
    expressions: Sequence[sp.Expr],
    places: Mapping[sp.Symbol, str],
    prefix: str,
) -> str:
    """Return statements that assign each expression to its target.

    Examples
    --------
    >>> x = sp.Symbol("x")
    >>> print(assignments(["y[0]"], [sp.tanh(x) / 2 - x], {x: "x[0]"}, "model"))
        const double t0 = tanh(x[0]);
        y[0] = 0.5*t0 - x[0];
    """
    uses = Counter(argument for node in nodes(expressions) for argument in node.args)
    uses.update(expressions)
    statements: list[str] = []

    def leaf(node: sp.Expr) -> str:
        return places[node] if node.is_Symbol else repr(float(node))

    def combine(node: sp.Expr, arguments: list[str]) -> str:
        code = _operate(node, arguments, prefix)
        # Sums inside other operations are named too, since C promises few levels of brackets.
        if uses[node] == 1 and (node.is_Mul or (node.is_Add and node in results)):
            return code
        name = f"t{len(statements)}"
        statements.append(f"const double {name} = {code};")
        return name

    results = set(expressions)
    codes = fold(expressions, leaf, combine)
    statements += [f"{target} = {code};" for target, code in zip(targets, codes, strict=True)]
    return "\n".join(map(_wrapped, statements))


def _operate(node: sp.Expr, arguments: list[str], prefix: str) -> str:
    """Each argument is a name, a number or a product."""
    name = operation(node)
    if name == "add":
        return " + ".join(arguments).replace("+ -", "- ")
    if name == "mul":
        return re.sub(r"^-1\.0\*", "-", "*".join(arguments))
    if name == "pow":
        base = f"({arguments[0]})" if node.args[0].is_Mul else arguments[0]
        short = {2: f"{base}*{base}", -1: f"1.0/{base}", sp.S.Half: f"sqrt({arguments[0]})"}
        if node.args[1] in short:
            return short[node.args[1]]
    function = f"{prefix}_{name}" if name in _HELPERS else "fabs" if name == "abs" else name
    return f"{function}({', '.join(arguments)})"


def _wrapped(statement: str) -> str:
    return textwrap.fill(
        statement,
        _WIDTH,
        break_long_words=False,
        break_on_hyphens=False,
        initial_indent=" " * 4,
        subsequent_indent=" " * 8,
    )
