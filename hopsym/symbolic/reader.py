"""Expressions from text, without evaluating any of it.

Python's own parser would reject the name `lambda`, change `µ` into another letter, give `^` the
wrong precedence and overflow on a long sum, so the small grammar is parsed here.
"""

import re
import unicodedata
from collections.abc import Collection
from typing import NoReturn, SupportsFloat

import sympy as sp

from hopsym import limits
from hopsym.errors import InputError, quoted, suggestion
from hopsym.symbolic.functions import FUNCTIONS
from hopsym.symbolic.names import symbol, unknown_call
from hopsym.symbolic.numbers import exact
from hopsym.symbolic.signals import DEAD_TIME, TIME
from hopsym.symbolic.walk import GuardedBuilder, adopt, symbols_in

ExpressionLike = str | SupportsFloat
"""Text, a number or a sympy expression."""

PI = ("pi", "π")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<operator>\*\*|[-+*/^(),])"
    r"|(?P<word>[^-+*/^(),\s]+)"
)
_TYPESET_OPERATORS = str.maketrans("−–×·⋅", "--***")
_MOST_UNDECLARED = 3


def expression(
    given: object, names: Collection[str] = (), learned: Collection[str] = ()
) -> sp.Expr:
    """Read text, a number or a sympy expression that may use the `names` and call the `learned`.

    Examples
    --------
    >>> expression("-lambda^2 + 0.1", ["lambda"])
    1/10 - lambda**2
    """
    if isinstance(given, str):
        limits.check_limit(len(given), limits.EXPRESSION_CHARACTERS, "characters")
        return _Parser(given, names, learned).whole()
    if not isinstance(given, sp.Expr):
        return exact(given)
    adopted = adopt(given, signals=True, learned=learned)
    _refuse_undeclared([s.name for s in symbols_in([adopted]) if s.name not in names], names)
    return adopted


def _refuse_undeclared(undeclared: Collection[str], names: Collection[str]) -> None:
    if undeclared and not names:
        first = next(iter(undeclared))
        raise InputError(f"{quoted(first)} is not declared, and only a number can stand here.")
    if undeclared:
        raise InputError(
            " ".join(
                f"{quoted(name)} is not a declared state, input or parameter. "
                + suggestion(name, list(names))
                for name in list(undeclared)[:_MOST_UNDECLARED]
            )
        )


class _Parser:
    """Recursive descent: a sum of products of signed powers of atoms."""

    def __init__(self, text: str, names: Collection[str], learned: Collection[str]) -> None:
        self.names, self.learned = names, learned
        self.tokens = list(_TOKEN.finditer(text.translate(_TYPESET_OPERATORS)))
        self.position = 0
        self.depth = 0
        self.apply = GuardedBuilder()
        self.undeclared: dict[str, None] = {}

    def whole(self) -> sp.Expr:
        result = self._sum()
        if self.position < len(self.tokens):
            self._fail("an operator", " Write a product with *, as in 2*x.")
        _refuse_undeclared(self.undeclared, self.names)
        return result

    def _sum(self) -> sp.Expr:
        terms = [self._product()]
        while self._comes("+", "-"):
            terms.append(self._product())
        return self.apply("add", *terms) if terms[1:] else terms[0]

    def _product(self) -> sp.Expr:
        # The sign is one more factor, so that -(x + 1)*y keeps its brackets as written.
        factors = [*self._sign(), self._power()]
        while operator := self._take("*", "/"):
            factors += self._sign()
            factor = self._power()
            factors.append(factor if operator == "*" else self.apply("pow", factor, -sp.S.One))
        return self._multiply(factors)

    def _multiply(self, factors: list[sp.Expr]) -> sp.Expr:
        return self.apply("mul", *factors) if factors[1:] else factors[0]

    def _sign(self) -> list[sp.Expr]:
        negative = False
        while operator := self._take("+", "-"):
            negative ^= operator == "-"
        return [sp.S.NegativeOne] if negative else []

    def _power(self) -> sp.Expr:
        if self.depth > limits.NESTING:
            raise InputError(f"it is nested deeper than the limit of {limits.NESTING} levels.")
        self.depth += 1
        result = self._atom()
        if self._take("**", "^"):
            result = self.apply("pow", result, self._multiply([*self._sign(), self._power()]))
        self.depth -= 1
        return result

    def _atom(self) -> sp.Expr:
        if self._take("("):
            inner = self._sum()
            self._close()
            return inner
        if self.position == len(self.tokens) or self.tokens[self.position]["operator"]:
            self._fail("a number, a name or (")
        token = self.tokens[self.position]
        if token["word"] and not token["word"].isidentifier():
            self._fail("a name", " Write a power with ^, as in x^2, and a product with *.")
        self.position += 1
        if token["number"]:
            return exact(token["number"])
        return self._call(token["word"]) if self._take("(") else self._variable(token["word"])

    def _variable(self, name: str) -> sp.Expr:
        if name in self.names:
            return symbol(name)
        if name in PI:
            return sp.pi
        if name in FUNCTIONS or name in self.learned:
            raise InputError(f"{name} is a function. Write {name}(...).")
        # The micro sign and the Greek mu look alike, as do the two ways of storing an accent.
        plain = unicodedata.normalize("NFKC", name)
        twins = [other for other in self.names if unicodedata.normalize("NFKC", other) == plain]
        if len(twins) == 1:
            return symbol(twins[0])
        self.undeclared[name] = None
        if len(self.undeclared) == _MOST_UNDECLARED:
            _refuse_undeclared(self.undeclared, self.names)
        return symbol(name)

    def _call(self, name: str) -> sp.Expr:
        if name not in FUNCTIONS and name not in self.learned:
            raise InputError(f"{quoted(name)} is not a function. {self._instead_of_call(name)}")
        arguments = [self._sum()]
        while self._take(","):
            arguments.append(self._sum())
        self._close()
        if name not in FUNCTIONS:
            return unknown_call(name, arguments)
        if name in ("min", "max"):
            wanted, fits = "two or more arguments", len(arguments) > 1
        elif name == "atan2":
            wanted, fits = "two arguments, y and x", len(arguments) == 2
        else:
            wanted, fits = "one argument", len(arguments) == 1
        if not fits:
            raise InputError(f"{name} takes {wanted}, not {len(arguments)}.")
        return self.apply(name, *arguments)

    def _instead_of_call(self, name: str) -> str:
        if name not in self.names:
            return suggestion(name, [*FUNCTIONS, *self.learned])
        product = f"For a product, write {name}*(...)."
        inside, depth = [], 1
        for token in self.tokens[self.position :]:
            if not (depth := depth + (token[0] == "(") - (token[0] == ")")):
                break
            inside.append(token[0])
        if TIME not in inside:
            return product
        remedy = DEAD_TIME if inside[1:] else f"For its present value, write just {name}."
        return f"{remedy} {product}"

    def _comes(self, *operators: str) -> bool:
        return self.position < len(self.tokens) and self.tokens[self.position][0] in operators

    def _take(self, *operators: str) -> str | None:
        if self._comes(*operators):
            self.position += 1
            return self.tokens[self.position - 1][0]
        return None

    def _close(self) -> None:
        if not self._take(")"):
            self._fail("an operator or )", " Write a product with *, as in 2*x.")

    def _fail(self, expected: str, remedy: str = "") -> NoReturn:
        if self.position == len(self.tokens):
            raise InputError(f"expected {expected}, but the expression ends.")
        token = self.tokens[self.position]
        if token["operator"]:
            remedy = {",": " Write decimals with a point.", "(": remedy}.get(token[0], "")
        raise InputError(
            f"expected {expected} at character {token.start() + 1}, "
            f"but found {quoted(token[0])}.{remedy}"
        )
