"""Expressions as a person would write them, in spec syntax or in LaTeX.

Values are written in while printing, not substituted first. So a fitted equation keeps the shape
of the symbolic one, and (u - 0.3)/1.7 does not turn into fractions.
"""

import re
from collections.abc import Mapping, Sequence

import sympy as sp
from sympy.core.function import AppliedUndef

from hopsym.symbolic.functions import operation
from hopsym.symbolic.latex import latex_name
from hopsym.symbolic.numbers import as_decimal, number_text
from hopsym.symbolic.walk import nodes

_Contents = tuple[tuple[int, ...], bool]
"""The lowest and highest rank among the variables in a part, and whether it has a function."""


class TextPrinter:
    """Prints spec syntax, which reads back to the same expression unless `digits` rounds it.

    Terms follow the order of the `states`, then of the `inputs`. Other symbols are coefficients,
    and those in `values` are written as numbers.

    Examples
    --------
    >>> x, k = sp.symbols("x k")
    >>> printer = TextPrinter([x], values={k: sp.Rational(-1, 4)})
    >>> printer(sp.sin(x) * k - x / 3 + 2)
    '-x/3 - 0.25*sin(x) + 2'
    """

    times = "*"

    def __init__(
        self,
        states: Sequence[sp.Symbol] = (),
        inputs: Sequence[sp.Symbol] = (),
        values: Mapping[sp.Symbol, sp.Expr] | None = None,
        digits: int | None = None,
        *,
        hides_pi: bool = False,
    ) -> None:
        self._rank = {variable: index for index, variable in enumerate((*states, *inputs))}
        self._state_count = len(states) or 1
        self._values = values or {}
        self._digits = digits
        self._hides_pi = hides_pi
        self._texts: dict[sp.Expr, str] = {}
        self._contents: dict[sp.Expr, _Contents] = {}

    def __call__(self, expression: sp.Expr) -> str:
        if expression not in self._texts:
            # Inner parts first, so that printing a deep expression never recurses far.
            for node in nodes([expression]):
                for part in node.args:
                    if (part.is_Add or node.is_Function or node.is_Pow) and part not in self._texts:
                        self._texts[part] = self._sum(part)
            self._texts[expression] = self._sum(expression)
        return self._texts[expression]

    def _sum(self, expression: sp.Expr) -> str:
        terms = sp.Add.make_args(expression)
        signed = [self._signed(term) for term in terms]
        if len(terms) > 1:
            keys = [(self._position(t), _natural(s[1])) for t, s in zip(terms, signed, strict=True)]
            signed = [signed[i] for i in sorted(range(len(terms)), key=keys.__getitem__)]
            if len(terms) == 2 and signed[0][0] and max(keys)[0][0] and not signed[1][0]:
                signed.reverse()  # 1 - x, not -x + 1
        (is_negative, first), *rest = signed
        text = f"-{first}" if is_negative else first
        return text + "".join(f" {'-' if negative else '+'} {term}" for negative, term in rest)

    def _position(self, expression: sp.Expr) -> tuple[bool, bool, bool, int]:
        """Order parts as linear ones, then those with functions, then inputs, then constants."""
        if expression not in self._contents:
            for node in nodes([expression], known=self._contents):
                self._contents[node] = self._content(node)
        ranks, has_function = self._contents[expression]
        has_input = max(ranks, default=0) >= self._state_count
        return not ranks, has_input, has_function, min(ranks, default=0)

    def _content(self, node: sp.Expr) -> _Contents:
        if node.is_Symbol:
            rank = self._rank.get(node) if self._rank else 0
            return () if rank is None else (rank,), False
        inner = [self._contents[argument] for argument in node.args]
        ranks = [rank for extremes, _ in inner for rank in extremes]
        has_function = node.is_Function or any(found for _, found in inner)
        return (min(ranks), max(ranks)) if ranks else (), has_function

    def _signed(self, term: sp.Expr) -> tuple[bool, str]:
        """Return whether a product is negative, and the text of its size."""
        negative, above, below = False, [], []
        for factor in sorted(sp.Mul.make_args(term), key=self._factor_order):
            inverted = factor.is_Pow and factor.exp.is_Rational and factor.exp.is_negative
            if inverted:
                factor = sp.Pow(factor.base, -factor.exp, evaluate=factor.exp == -1)
            if (value := self._values.get(factor, factor)).is_Rational:
                negative ^= value.p < 0
                top, bottom = self._split(abs(value))
                above += bottom if inverted else top
                below += top if inverted else bottom
            else:
                (below if inverted else above).append(value)
        return negative, self._quotient(above or [sp.S.One], below)

    def _factor_order(self, factor: sp.Expr) -> tuple[int, ...]:
        constant, *rest = self._position(factor)
        return not factor.is_Rational, not constant, *rest

    def _split(self, size: sp.Rational) -> tuple[list[sp.Expr], list[sp.Expr]]:
        """Return a number's factors above and below the line: decimals stay whole."""
        is_long = self._digits is not None and (size.q > 999 or size.p >= 10**self._digits)
        whole = is_long or as_decimal(size) is not None
        top, bottom = (size, 1) if whole else (size.p, size.q)
        return [] if top == 1 else [sp.S(top)], [] if bottom == 1 else [sp.S(bottom)]

    def _factor(self, factor: sp.Expr) -> str:
        if factor.is_Add or factor.is_Mul:
            return self.group(self(factor))
        if factor.is_Symbol:
            return self.name(factor.name)
        if factor.is_Rational:
            return self.number(number_text(factor, self._digits))
        if factor is sp.pi:
            return self.pi()
        if factor is sp.E:
            return self.call("exp", ["1"])
        if isinstance(factor, AppliedUndef):
            return self.name(factor.name) + self.group(", ".join(map(self, factor.args)))
        if operation(factor) != "pow":
            return self.call(operation(factor), [self(argument) for argument in factor.args])
        base, exponent = factor.args
        if exponent is sp.S.Half:
            return self.call("sqrt", [self(base)])
        return self.power(self._enclosed(base), exponent)

    def _enclosed(self, expression: sp.Expr) -> str:
        """Print the base or the exponent of a power, in brackets unless it is one piece."""
        value = self._values.get(expression, expression)
        text = self(value)
        is_call = value.is_Function and operation(value) != "pow"
        one_piece = value.is_Symbol or is_call or value is sp.pi or re.fullmatch(r"[\d.]+", text)
        return text if one_piece else self.group(text)

    def _product(self, factors: Sequence[sp.Expr]) -> str:
        return self.times.join(self._factor(factor) for factor in factors)

    def _quotient(self, above: Sequence[sp.Expr], below: Sequence[sp.Expr]) -> str:
        if not below:
            return self._product(above)
        if len(below) == 2 and below[0].is_Rational and below[1].is_Add:
            # x/(3*(y + 1)) would read back as x/(3*y + 3).
            return "/".join(map(self._product, (above, below[:1], below[1:])))
        divisor = self.group(self._product(below)) if below[1:] else self._product(below)
        return f"{self._product(above)}/{divisor}"

    def pi(self) -> str:
        return "acos(-1)" if self._hides_pi else "pi"

    def name(self, name: str) -> str:
        return name

    def number(self, text: str) -> str:
        return text

    def group(self, text: str) -> str:
        return f"({text})"

    def call(self, function: str, arguments: Sequence[str]) -> str:
        return f"{function}({', '.join(arguments)})"

    def power(self, base: str, exponent: sp.Expr) -> str:
        return f"{base}**{self._enclosed(exponent)}"


class LatexPrinter(TextPrinter):
    """Prints LaTeX for math mode, with terms in the same order as the text."""

    times = r"\,"

    def _product(self, factors: Sequence[sp.Expr]) -> str:
        first, *rest = (self._factor(factor) for factor in factors)
        return first + "".join((r" \cdot " if t[0].isdigit() else self.times) + t for t in rest)

    def _quotient(self, above: Sequence[sp.Expr], below: Sequence[sp.Expr]) -> str:
        def bare(factors: Sequence[sp.Expr]) -> str:
            return self._product(factors) if factors[1:] else self(factors[0])

        if not below:
            return self._product(above)
        if above[1:] and above[-1].is_Add:  # a weight times a scaled input
            return self._product(above[:-1]) + self.times + self._quotient(above[-1:], below)
        return rf"\frac{{{bare(above)}}}{{{bare(below)}}}"

    def pi(self) -> str:
        return r"\pi"

    def name(self, name: str) -> str:
        return latex_name(name)

    def number(self, text: str) -> str:
        mantissa, _, exponent = text.partition("e")
        return rf"{mantissa} \cdot 10^{{{int(exponent)}}}" if exponent else text

    def group(self, text: str) -> str:
        return rf"\left({text}\right)"

    def call(self, function: str, arguments: Sequence[str]) -> str:
        inner = ", ".join(arguments)
        if function == "sqrt":
            return rf"\sqrt{{{inner}}}"
        if function == "abs":
            return rf"\left|{inner}\right|"
        command = _LATEX_FUNCTIONS.get(function, "\\" + function)
        return command + self.group(inner)

    def power(self, base: str, exponent: sp.Expr) -> str:
        return f"{{{base}}}^{{{self(exponent)}}}"


_LATEX_FUNCTIONS = {
    "asin": r"\arcsin",
    "acos": r"\arccos",
    "atan": r"\arctan",
    "atan2": r"\operatorname{atan2}",
    "sign": r"\operatorname{sign}",
}


def _natural(text: str) -> list[str]:
    """Sort w2 before w10."""
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", text)]
