"""Exact arithmetic on expressions, as quotients of polynomials, within a budget.

Each symbol and each call such as tanh(x) is a generator. What is zero as a polynomial is zero
wherever the expression is defined. The converse fails, so nothing here proves a value nonzero.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from hopsym.symbolic.functions import apply, operation
from hopsym.symbolic.walk import nodes

BUDGET = 3_000_000  # products of two terms: about a second
_OVERHEAD = 10  # of any operation, in the same unit
_WRITING = 300  # a term costs sympy that much more than it costs flint
_FACTORED_TERMS, _FACTORED_DEGREE = 400, 24  # flint's time to factor has no useful bound


class OutOfReach(Exception):
    """The budget is spent, or the expression is not defined anywhere."""


class Factored(NamedTuple):
    """A coefficient times whole powers of polynomials, which an `Algebra` knows by number."""

    coefficient: fmpq
    powers: dict[int, int]

    def __bool__(self) -> bool:
        return self.coefficient != 0

    def times(self, *others: "Factored") -> "Factored":
        coefficient, powers = self.coefficient, dict(self.powers)
        for other in others:
            coefficient *= other.coefficient
            for index, exponent in other.powers.items():
                powers[index] = powers.get(index, 0) + exponent
        return Factored(coefficient, {i: e for i, e in powers.items() if e and coefficient})

    def power(self, exponent: int) -> "Factored":
        if exponent < 0 and not self:
            raise OutOfReach
        powers = {index: e * exponent for index, e in self.powers.items() if exponent}
        return Factored(self.coefficient**exponent, powers)

    def scaled(self, numerator: int | fmpq, denominator: int = 1) -> "Factored":
        return self.times(Factored(fmpq(numerator) / denominator, {}))


ZERO, ONE = Factored(fmpq(0), {}), Factored(fmpq(1), {})


def common_factor(values: Sequence[Factored]) -> Factored:
    """Return the greatest factor that leaves each value a polynomial."""
    denominators = [i for value in values for i, e in value.powers.items() if e < 0]
    indices = dict.fromkeys([*values[0].powers, *denominators])
    least = {i: min(value.powers.get(i, 0) for value in values) for i in indices}
    return Factored(fmpq(1), {i: e for i, e in least.items() if e})


class Algebra:
    """Reads `expressions` and their derivatives. It knows sin² + cos² = 1 and what a root is.

    Examples
    --------
    >>> x = sp.Symbol("x", real=True)
    >>> quotient = (x**2 - sp.sin(x) ** 2 - sp.cos(x) ** 2) / (x + 1)
    >>> algebra = Algebra([quotient])
    >>> algebra.write(algebra.factorise(algebra.read(quotient)))
    x - 1
    """

    def __init__(self, expressions: Iterable[sp.Expr], budget: int = BUDGET, room: int = 1) -> None:
        """`room` multiplies the number of generators, for those that substitution will bring."""
        size = 4 + room * sum(map(self._generators_for, nodes(expressions)))
        self._ring = fmpq_mpoly_ctx.get(("g", size), "lex")
        self._width = 1 + size // 100  # every term stores an exponent for every generator
        self._budget = budget
        self._generators: dict[Hashable, Factored] = {}
        self._meanings: dict[int, sp.Expr] = {}
        self._relations: list[tuple[int, int, fmpq_mpoly]] = []
        self._polynomials: list[fmpq_mpoly] = []
        self._numbers: dict[str, int] = {}
        self._known: dict[sp.Expr, Factored] = {}
        self._forms: dict[int, sp.Expr] = {}

    def read(self, expression: sp.Expr) -> Factored:
        if expression not in self._known:
            for node in nodes([expression]):
                if node not in self._known:
                    self._known[node] = self._read(node, [self._known[a] for a in node.args])
        return self._known[expression]

    def write(self, value: Factored) -> sp.Expr:
        for index in value.powers.keys() - self._forms.keys():
            self._forms[index] = self._written(self._polynomials[index])
        factors = [self._forms[index] ** exponent for index, exponent in value.powers.items()]
        return sp.Mul(_rational(value.coefficient), *factors)

    def add(self, *terms: Factored) -> Factored:
        """Add without expanding what the terms have in common."""
        terms = tuple(filter(None, terms))
        if len(terms) < 2:
            return terms[0] if terms else ZERO
        common = common_factor(terms)
        inverse = common.power(-1)
        total = _sum([self._expanded(term.times(inverse)) for term in terms])
        return common.times(self._entered(self._reduced(total)))

    def factorise(self, value: Factored) -> Factored:
        """Split the polynomials that are small enough, so that common factors show and cancel."""
        parts = [Factored(value.coefficient, {})]
        for index, exponent in value.powers.items():
            polynomial = self._polynomials[index]
            if len(polynomial) > _FACTORED_TERMS or not (
                1 < polynomial.total_degree() <= _FACTORED_DEGREE
            ):
                parts.append(Factored(fmpq(1), {index: exponent}))
                continue
            self._spend(50 * len(polynomial))
            content, factors = polynomial.factor()
            parts.append(Factored(content**exponent, {}))
            parts += [self._entered(factor).power(k * exponent) for factor, k in factors]
        return ONE.times(*parts)

    def size(self, value: Factored) -> int:
        return sum(len(self._polynomials[index]) for index in value.powers)

    def _generators_for(self, node: sp.Expr) -> int:
        if node.is_Add or node.is_Mul or node.is_Rational or (node.is_Pow and node.exp.is_Integer):
            return 0
        return 3 if node.args else 1  # a derivative may bring two more

    def _read(self, node: sp.Expr, arguments: list[Factored]) -> Factored:
        if node.is_Rational:
            return Factored(fmpq(node.p, node.q), {})
        if not arguments:
            return self._generator(node, node)
        if node.is_Add:
            return self.add(*arguments)
        if node.is_Mul:
            return ONE.times(*arguments)
        if operation(node) == "pow":
            return self._power(node, *arguments)
        return self._call(node, arguments)

    def _call(self, node: sp.Expr, arguments: list[Factored]) -> Factored:
        name, key = operation(node), tuple(map(self._key, arguments))
        if name in ("sin", "cos", "tan", "sinh", "tanh", "asin", "atan") and not arguments[0]:
            return ONE if name == "cos" else ZERO
        if name not in ("sin", "cos"):
            return self._generator((name, key), node)
        sine = self._generator(("sin", key), sp.sin(node.args[0]))
        if name == "sin":
            return sine
        square = self.add(ONE, sine.power(2).scaled(-1))
        return self._generator(("cos", key), node, root=(2, square))

    def _power(self, node: sp.Expr, base: Factored, exponent: Factored) -> Factored:
        if exponent.powers:
            return self._generator(("pow", self._key(base), self._key(exponent)), node)
        top, degree = int(exponent.coefficient.p), int(exponent.coefficient.q)
        if degree == 1 or not base:
            self._spend(abs(top) * base.coefficient.height_bits())
            return base.power(top)
        # With the denominator taken out, a power of the generator is a polynomial.
        below = Factored(fmpq(1), {i: -e for i, e in base.powers.items() if e < 0})
        key = ("root", degree, self._key(base))
        if key not in self._generators:
            meaning = self._root_meaning(node.args[0], degree, below)
            self._generator(key, meaning, root=(degree, base.times(below.power(degree))))
        return self._generators[key].times(below.power(-1)).power(top)

    def _root_meaning(self, base: sp.Expr, degree: int, below: Factored) -> sp.Expr:
        return apply("pow", base, sp.Rational(1, degree)) * self.write(below)

    def _generator(
        self, key: Hashable, meaning: sp.Expr, root: tuple[int, Factored] | None = None
    ) -> Factored:
        """Return the generator for `key`. With `root` = (k, p), its k-th power is p."""
        if key not in self._generators:
            # Later generators lead in the ring's order, so that division by a relation lowers them.
            place = self._ring.nvars() - 1 - len(self._generators)
            if place < 0:
                raise OutOfReach
            generator = self._ring.gen(place)
            self._meanings[place] = meaning
            self._generators[key] = Factored(fmpq(1), {self._number(generator): 1})
            if root:
                degree, value = root
                self._relations.append((place, degree, generator**degree - self._expanded(value)))
        return self._generators[key]

    def _key(self, value: Factored) -> Hashable:
        numerator, denominator = self._fraction(value)
        return str(numerator), denominator

    def _fraction(self, value: Factored) -> tuple[fmpq_mpoly, Hashable]:
        """Return the expanded numerator, and a key for the denominator."""
        above = Factored(value.coefficient, {i: e for i, e in value.powers.items() if e > 0})
        below = tuple(sorted((i, e) for i, e in value.powers.items() if e < 0))
        return self._reduced(self._expanded(above)), below

    def _expanded(self, value: Factored) -> fmpq_mpoly:
        product = self._ring.constant(value.coefficient)
        for index, exponent in value.powers.items():
            factor = self._polynomials[index]
            if exponent > 1:
                self._spend(_terms_in_power(len(factor), exponent) * len(factor))
                factor = factor**exponent
            self._spend(len(product) * len(factor))
            product *= factor
        return product

    def _reduced(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        degrees = polynomial.degrees() if self._relations else ()
        for place, degree, relation in reversed(self._relations):
            if degrees[place] >= degree:
                steps = int(degrees[place]) // degree
                self._spend(len(polynomial) * _terms_in_power(len(relation), steps))
                polynomial %= relation
                degrees = polynomial.degrees()
        return polynomial

    def _entered(self, polynomial: fmpq_mpoly) -> Factored:
        """Take out the content and the common generators, and number what is left."""
        if polynomial.is_zero():
            return ZERO
        self._spend(5 * len(polynomial))
        monomial, leading = polynomial.term_content(), polynomial.leading_coefficient()
        powers = {}
        if not monomial.is_one():
            exponents = enumerate(monomial.degrees())
            powers = {self._number(self._ring.gen(place)): int(e) for place, e in exponents if e}
            polynomial /= monomial
        if len(polynomial) > 1:
            powers[self._number(polynomial / leading)] = 1
        return Factored(leading, powers)

    def _number(self, polynomial: fmpq_mpoly) -> int:
        number = self._numbers.setdefault(str(polynomial), len(self._polynomials))
        if number == len(self._polynomials):
            self._polynomials.append(polynomial)
        return number

    def _written(self, polynomial: fmpq_mpoly) -> sp.Expr:
        self._spend(_WRITING * len(polynomial) // self._width)
        terms = (
            sp.Mul(_rational(c), *(self._meanings[i] ** int(e) for i, e in enumerate(powers) if e))
            for powers, c in polynomial.terms()
        )
        return sp.Add(*terms)

    def _spend(self, work: int) -> None:
        self._budget -= _OVERHEAD + work * self._width
        if self._budget < 0:
            raise OutOfReach


def _sum(polynomials: Sequence[fmpq_mpoly]) -> fmpq_mpoly:
    """Add in halves, since each addition copies all of the terms so far."""
    half = len(polynomials) // 2
    return _sum(polynomials[:half]) + _sum(polynomials[half:]) if half else polynomials[0]


def _terms_in_power(terms: int, exponent: int) -> int:
    if terms > 1 and min(terms, exponent) > 40:
        raise OutOfReach
    return math.comb(exponent + terms - 1, terms - 1)


def _rational(number: fmpq) -> sp.Rational:
    return sp.Rational(int(number.p), int(number.q))
