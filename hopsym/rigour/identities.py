"""Proofs that an expression is zero, by rewriting its functions in exponentials."""

import math
from collections.abc import Hashable
from contextlib import suppress

import sympy as sp
from flint import fmpq, fmpq_mpoly

from hopsym.rigour.algebra import ONE, ZERO, Algebra, Factored, OutOfReach
from hopsym.symbolic.functions import operation
from hopsym.symbolic.walk import nodes

_LARGEST_FACTORED = 10**18


def proves_zero(expression: sp.Expr) -> bool:
    """Try to prove that `expression` is zero wherever it is defined, its kinks aside.

    False means only that no proof was found within the budget.

    Examples
    --------
    >>> x = sp.Symbol("x", real=True)
    >>> proves_zero(sp.tanh(x / 2) - 2 / (1 + sp.exp(-x)) + 1), proves_zero(sp.tanh(x) - x)
    (True, False)
    """
    if expression.is_Atom:
        return expression is sp.S.Zero
    with suppress(OutOfReach):
        if not Algebra([expression]).read(expression):
            return True
    if expression.is_Mul and any(
        factor.is_Add and proves_zero(factor) for factor in expression.args
    ):
        return True
    unit = math.lcm(12, *(node.q for node in nodes([expression]) if node.is_Rational))
    with suppress(OutOfReach):
        return _Exponentials(expression, unit**3).vanishes(expression)
    return False


class _Exponentials(Algebra):
    """Writes exp(a + 2b) as exp(a) exp(b)², and the other functions through exp, i and signs.

    Each generator is the exponential of a monomial over `unit`. Its powers can be vast, which
    sparse polynomials do not mind, so long as nobody factors them or writes them out.
    """

    def __init__(self, expression: sp.Expr, unit: int) -> None:
        super().__init__([expression])
        self._unit = unit
        self._i = self._generator("i", sp.I, root=(2, ONE.scaled(-1)))

    def vanishes(self, expression: sp.Expr) -> bool:
        value = self.read(expression)
        # The product of 1 - sign(x) and 1 + sign(x) is zero, though neither is.
        signs = [place for place, _, _ in self._relations[1:]]
        powers = {
            index: 1
            for index, exponent in value.powers.items()
            if exponent > 0 and any(self._polynomials[index].degrees()[p] for p in signs)
        }
        return self._fraction(Factored(value.coefficient, powers))[0].is_zero()

    def _generators_for(self, node: sp.Expr) -> int:
        return 4 if node.is_Function else 2 if node.is_Atom else 1

    def _root_meaning(self, base: sp.Expr, degree: int, below: Factored) -> sp.Expr:
        return base

    def _read(self, node: sp.Expr, arguments: list[Factored]) -> Factored:
        return self._exp(ONE) if node is sp.E else super()._read(node, arguments)

    def _power(self, node: sp.Expr, base: Factored, exponent: Factored) -> Factored:
        if exponent.powers and (node.args[0].is_Symbol or node.args[0].is_Rational):
            return self._general_power(node.args[0], base, exponent)
        return super()._power(node, base, exponent)

    def _general_power(self, written: sp.Expr, base: Factored, exponent: Factored) -> Factored:
        """Write x**(a - 1) as exp(a log x)/x. For real values of a, x must be positive."""
        numerator, denominator = self._fraction(exponent)
        constant = numerator[(0,) * self._ring.nvars()]
        whole = 0 if denominator or abs(constant) > 1000 else int(constant.floor())
        rest = self.add(exponent, ONE.scaled(-whole))
        if not base or written.is_negative:
            raise OutOfReach
        return base.power(whole).times(self._exp(rest.times(self._log(base))))

    def _call(self, node: sp.Expr, arguments: list[Factored]) -> Factored:
        first, last = arguments[0], arguments[-1]
        match name := operation(node):
            case "exp":
                return self._exp(first)
            case "sin" | "cos" | "tan" | "sinh" | "cosh" | "tanh":
                return self._circular_or_hyperbolic(name, first)
            case "log" if first:
                return self._log(first)
            case "acos":
                return self.read(sp.pi / 2 - sp.asin(node.args[0]))
            case "abs":
                return self._abs(first)
            case "sign" if self._is_rational(first):  # so it is 0 almost nowhere
                return self._sign(first)
            case "min" | "max":
                gap = self._abs(self.add(first, last.scaled(-1)))
                return self.add(first, last, gap.scaled(1 if name == "max" else -1)).scaled(1, 2)
        return super()._call(node, arguments)

    def _circular_or_hyperbolic(self, name: str, argument: Factored) -> Factored:
        circular = not name.endswith("h")
        rising, falling = (self._exp(argument.scaled(s), imaginary=circular) for s in (1, -1))
        even = self.add(rising, falling).scaled(1, 2)
        odd = self.add(rising, falling.scaled(-1)).scaled(1, 2)
        if circular:
            odd = odd.times(self._i).scaled(-1)
        if name.startswith("tan"):
            return odd.times(even.power(-1))
        return odd if name.startswith("sin") else even

    def _exp(self, argument: Factored, *, imaginary: bool = False) -> Factored:
        numerator, denominator = self._fraction(argument)
        self._spend(100 * len(numerator))
        pi = self._expanded(self.read(sp.pi)).monomial(0)
        factors = []
        for monomial, coefficient in numerator.terms():
            if imaginary and monomial == pi and not denominator and 12 % coefficient.q == 0:
                angle = sp.pi * sp.Rational(int(coefficient.p), int(coefficient.q))
                sine, cosine = self.read(sp.sin(angle)), self.read(sp.cos(angle))
                factors.append(self.add(cosine, sine.times(self._i)))
                continue
            count = coefficient * self._unit
            key: Hashable = ("exp", imaginary, monomial, denominator, count.q)
            factors.append(self._generator(key, sp.E).power(int(count.p)))
        return ONE.times(*factors)

    def _log(self, argument: Factored) -> Factored:
        """Return the sum of log |factor|, which is log |argument|."""
        terms = [self._generator(("log", i), sp.E).scaled(e) for i, e in argument.powers.items()]
        for sign, whole in ((1, abs(argument.coefficient.p)), (-1, argument.coefficient.q)):
            for prime, count in whole.factor() if whole < _LARGEST_FACTORED else [(whole, 1)]:
                terms.append(self._generator(("log of", prime), sp.E).scaled(sign * count))
        return self.add(*terms)

    def _abs(self, value: Factored) -> Factored:
        return value.times(self._sign(value))

    def _sign(self, value: Factored) -> Factored:
        """Return 1 where the value is positive, -1 where it is negative, and either at 0."""
        if not value:
            return ZERO
        sign = ONE.scaled(1 if value.coefficient > 0 else -1)
        if not self._is_rational(value):  # its factors need not be real
            key = self._key(value.times(sign))
            return sign.times(self._generator(("sign", key), sp.E, root=(2, ONE)))
        for index, exponent in value.powers.items():
            if exponent % 2 and not _is_sum_of_squares(self._polynomials[index]):
                sign = sign.times(self._generator(("sign", index), sp.E, root=(2, ONE)))
        return sign

    def _is_rational(self, value: Factored) -> bool:
        """Say whether the value is a quotient of polynomials in the symbols alone."""
        symbols = {self._expanded(g).degrees().index(1) for g in self._symbols()}
        used = (enumerate(self._polynomials[index].degrees()) for index in value.powers)
        return all(place in symbols for degrees in used for place, degree in degrees if degree)

    def _symbols(self) -> list[Factored]:
        return [value for key, value in self._generators.items() if isinstance(key, sp.Symbol)]


def _is_sum_of_squares(polynomial: fmpq_mpoly) -> bool:
    terms = polynomial.terms()
    return all(c > fmpq(0) and not any(e % 2 for e in powers) for powers, c in terms)
