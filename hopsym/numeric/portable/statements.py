"""Expressions as portable statements, in which no part is computed twice."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import sympy as sp
from numpy import copysign

from hopsym.numeric.portable.translator import MATH, portable
from hopsym.symbolic.functions import operation
from hopsym.symbolic.numbers import as_float
from hopsym.symbolic.walk import nodes

_NAME = re.compile(r"\bt\d+\b")
_LONGEST_SUM = 32  # translators and Python's compiler recurse on each term


@portable
def sign(a: float) -> float:
    return copysign(1.0, a) if abs(a) > 0 else a


@portable
def minimum(a: float, b: float) -> float:
    """Unlike fmin, this passes a NaN on."""
    return a if a < b or a != a else b


@portable
def maximum(a: float, b: float) -> float:
    return a if a > b or a != a else b


NAMESPACE = {
    **{name: getattr(np, name) for name in MATH.keys() - {"min", "max"}},
    **{function.__name__: function for function in (sign, minimum, maximum)},
}
"""What statements may call. They hold none of the user's names."""


class Statements:
    """The body of a function. `places` says where each symbol, or other known part, is.

    Examples
    --------
    >>> x = sp.Symbol("x")
    >>> body = Statements({x: "x[0]"})
    >>> body.assign(["y[0]"], [sp.tanh(x) / 2 - x])
    >>> body.lines
    ['t0 = tanh(x[0])', 'y[0] = 0.5*t0 - x[0]']
    """

    def __init__(self, places: Mapping[sp.Expr, str]) -> None:
        self.codes = dict(places)
        """A name, a number or a product, for each part so far."""
        self.lines: list[str] = []

    def assign(self, targets: Sequence[str], expressions: Sequence[sp.Expr]) -> None:
        self.compute(expressions, inline=True)
        self.lines += [f"{t} = {self.codes[e]}" for t, e in zip(targets, expressions, strict=True)]

    def compute(self, expressions: Sequence[sp.Expr], inline: bool = False) -> list[sp.Expr]:
        """Give the expressions their `codes`. Return the parts that this took, innermost first.

        With `inline` an outermost part gets no name, so its code serves only as a whole value.
        """
        parts = nodes(expressions, known=self.codes)
        uses = Counter(argument for node in parts for argument in node.args)
        for node in parts:
            if not node.args:
                self.codes[node] = repr(as_float(node))
                continue
            code = self.operate(node, [self.codes[argument] for argument in node.args])
            is_simple = (node.is_Mul and uses[node] < 2) or (inline and not uses[node])
            self.codes[node] = code if is_simple else self.named(code)
        return parts

    def named(self, code: str) -> str:
        self.lines.append(f"t{len(self.lines)} = {code}")
        return f"t{len(self.lines) - 1}"

    def sum(self, terms: Sequence[str]) -> str:
        while len(terms) > _LONGEST_SUM:
            terms = [self.named(self.sum(terms[:_LONGEST_SUM])), *terms[_LONGEST_SUM:]]
        return " + ".join(terms).replace("+ -", "- ") or "0.0"

    def operate(self, node: sp.Expr, arguments: list[str]) -> str:
        """Apply a node's operation. Each argument is a name, a number or a product."""
        name = operation(node)
        if name == "add":
            return self.sum(arguments)
        if name == "mul":
            while len(arguments) > _LONGEST_SUM:
                head, rest = arguments[:_LONGEST_SUM], arguments[_LONGEST_SUM:]
                arguments = [self.named("*".join(head)), *rest]
            return re.sub(r"^-1\.0\*", "-", "*".join(arguments))
        if name == "pow":
            base = f"({arguments[0]})"
            short = {2: f"{base}*{base}", -1: f"1.0/{base}", sp.S.Half: f"sqrt{base}"}
            if node.args[1] in short:
                return short[node.args[1]]
        if name == "atan2":  # adding 0 turns -0 into 0, which C would put on the other side
            arguments = [f"{argument} + 0.0" for argument in arguments]
        name = {"min": "minimum", "max": "maximum"}.get(name, name)
        return f"{name}({', '.join(arguments)})"

    def function(self, head: str, result: str = "None") -> str:
        """Define a function of the lines, without the values that nothing reads."""
        kept: list[str] = []
        read: set[str] = set()
        for line in reversed(self.lines):
            if (named := _NAME.match(line)) is None or named[0] in read:
                kept.append(line)
                read.update(_NAME.findall(line))
        return "\n    ".join([f"def {head} -> {result}:", *(kept[::-1] or ["return"])]) + "\n"
