"""The functions that equations may use, and constructors that cannot hang.

sympy's own abs, sign, min and max differentiate to DiracDelta, Heaviside, re and im, and its
atan2 rewrites itself in such terms. These stand in for them, under the same class names, so that
sympy's printers still know them.
"""

import math
from collections.abc import Callable, Sequence

import sympy as sp

from hopsym import limits
from hopsym.errors import InputError

_FEW = 20


class _Piecewise(sp.Function):
    is_real = True

    @classmethod
    def eval(cls, *arguments: sp.Expr) -> sp.Expr | None:
        if all(argument.is_number for argument in arguments):
            return getattr(sp, cls.__name__)(*arguments)
        return None


class Abs(_Piecewise):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sign(self.args[0])


class sign(_Piecewise):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.S.Zero


class Max(_Piecewise):
    """The larger of two. Where they are equal, each has half of the slope."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return (1 + sign(self.args[argindex - 1] - self.args[2 - argindex])) / 2


class Min(_Piecewise):
    """The smaller of two. Where they are equal, each has half of the slope."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return (1 - sign(self.args[argindex - 1] - self.args[2 - argindex])) / 2


class atan2(sp.Function):
    """The angle of the point (x, y), from the arguments y and x.

    It jumps by 2 pi on the cut y = 0, x <= 0. There it is pi, but 0 at the origin. Its slopes do
    not show the cut.
    """

    is_real = True

    @classmethod
    def eval(cls, y: sp.Expr, x: sp.Expr) -> sp.Expr | None:
        if not (y.is_number and x.is_number):
            return None
        if x.is_zero:
            return sign(y) * sp.pi / 2
        # Where it cannot tell the quadrant, sympy answers with a complex logarithm.
        is_placed = x.is_positive or (x.is_negative and (y.is_negative or y.is_nonnegative))
        return sp.atan2(y, x) if is_placed else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        y, x = self.args
        return (x if argindex == 1 else -y) / self._divisor(x**2 + y**2)

    def _divisor(self, square: sp.Expr) -> sp.Expr:
        return square


class Atan2(atan2):
    """For floating point: its slopes at the origin are 0, where 0/0 would spoil a whole run."""

    def _divisor(self, square: sp.Expr) -> sp.Expr:
        return Max(square, 1 - sign(square))


class Power(sp.Function):
    """A power left as written, since sympy never finishes simplifying 12**0.5123456789."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        base, exponent = self.args
        return exponent * Power(base, exponent - 1) if argindex == 1 else self * sp.log(base)

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return sp.Pow(*(argument._evalf(prec) for argument in self.args))


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """Return base**exponent, as a `Power` where sympy would factorise a large number for it."""
    root = exponent.as_coeff_Add()[0].q
    coefficient = base.as_coeff_Mul()[0]
    has_number = abs(coefficient) != 1 or any(f.is_number for f in base.args if base.is_Mul)
    is_slow = (
        root > 1 and (has_number or base.is_number) and (root > 12 or _bits(coefficient) > 200)
    )
    if is_slow or (root > limits.EXPONENT and not base.is_Symbol):
        return Power(base, exponent)
    if base is sp.S.Zero and not exponent.is_number:  # sympy writes 0**-x with an infinity
        return Power(base, exponent)
    result = sp.Pow(base, exponent)
    if root == 1:
        return result
    # sympy makes its own abs of sqrt(x**2).
    parts = (factor.as_base_exp() for factor in sp.Mul.make_args(result))
    return result.xreplace({part: Abs(*part.args) for part, _ in parts if type(part) is sp.Abs})


def _checked_power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    _check_exponent(exponent)
    for factor in sp.Mul.make_args(base):  # sympy multiplies the exponents of a power of a power
        if factor.is_Pow:
            _check_exponent(factor.exp * exponent)
        elif isinstance(factor, sp.exp):
            _exp(factor.exp * exponent)
    return power(base, exponent)


def _exp(argument: sp.Expr) -> sp.Expr:
    # sympy turns exp(c*log(b)) into b**c, so that goes through the checks on powers.
    factors, others = [], []
    for term in sp.Add.make_args(argument):
        coefficient, rest = term.as_coeff_Mul()
        if isinstance(rest, sp.log):
            factors.append(_checked_power(rest.args[0], coefficient))
            continue
        if rest.is_number and rest.has(sp.log):
            _check_exponent(coefficient)
        others.append(term)
    return sp.Mul(*factors, sp.exp(sp.Add(*others)))


def _tan(argument: sp.Expr) -> sp.Expr:
    # sympy turns tan(x + pi/2) into -cot(x), which is not one of our functions.
    result = sp.tan(argument)
    unit, rest = result.as_coeff_Mul()
    return unit * sp.cos(*rest.args) / sp.sin(*rest.args) if isinstance(rest, sp.cot) else result


def _check_exponent(exponent: sp.Expr) -> None:
    constant = exponent if exponent.is_number else exponent.as_coeff_Add()[0]
    if abs(float(constant)) > limits.EXPONENT:
        raise InputError(f"an exponent is beyond the limit of {limits.EXPONENT:,}.")


FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    "sin": sp.sin,
    "cos": sp.cos,
    "tan": _tan,
    "asin": sp.asin,
    "acos": sp.acos,
    "atan": sp.atan,
    "atan2": atan2,
    "sinh": sp.sinh,
    "cosh": sp.cosh,
    "tanh": sp.tanh,
    "exp": _exp,
    "log": sp.log,
    "sqrt": lambda argument: power(argument, sp.S.Half),
    "abs": Abs,
    "sign": sign,
    "min": Min,
    "max": Max,
}
_CONSTRUCTORS = FUNCTIONS | {"add": sp.Add, "mul": sp.Mul, "pow": _checked_power}
_HYPERBOLIC = (sp.tanh, sp.sinh, sp.cosh)
_PARITY = {  # f(-x)/f(x), or 0 where that is not constant
    **dict.fromkeys(["sin", "tan", "asin", "atan", "sinh", "tanh"], -1),
    **dict.fromkeys(["cos", "cosh"], 1),
    "log": 0,
}


def operation(node: sp.Expr) -> str:
    """Name what a node does to its arguments: "add", "mul", "pow", or a function of FUNCTIONS.

    A square root is a "pow".
    """
    return "pow" if isinstance(node, Power) else type(node).__name__.lower()


def apply(name: str, *arguments: sp.Expr) -> sp.Expr:
    """Build the operation `name`, refusing a result that is not real, finite and of sane size."""
    if name not in _CONSTRUCTORS:
        raise InputError(f"{name} is not among the functions: {', '.join(FUNCTIONS)}.")
    if name in ("min", "max") and len(arguments) > 2:
        half = len(arguments) // 2
        halves = (arguments[:half], arguments[half:])
        arguments = tuple(apply(name, *part) if part[1:] else part[0] for part in halves)
    if len(arguments) > _FEW:
        _check_coefficients(name, arguments)
    if name in _PARITY and not arguments[0].is_number and arguments[0].has(*_HYPERBOLIC):
        return _as_written(name, *arguments)
    result = _CONSTRUCTORS[name](*arguments)
    for factor in sp.Mul.make_args(result):
        if factor.is_number:
            _check_constant(factor)
        elif factor.is_Pow:
            _check_exponent(factor.exp)
    return result


def _as_written(name: str, argument: sp.Expr) -> sp.Expr:
    """Call a function, and do no more than take out a minus sign as sympy would.

    sympy would ask whether the argument is 0. For that it expands each hyperbolic function
    inside into real and imaginary parts, in a time exponential in their nesting.
    """
    if _PARITY[name] and argument.could_extract_minus_sign():
        return _PARITY[name] * getattr(sp, name)(-argument, evaluate=False)
    return getattr(sp, name)(argument, evaluate=False)


def _check_coefficients(name: str, arguments: Sequence[sp.Expr]) -> None:
    """Stop a long sum or product as soon as a number in it outgrows the limit."""
    totals: dict[sp.Expr | None, sp.Expr] = {}
    for coefficient, rest in (argument.as_coeff_Mul() for argument in arguments):
        key = rest if name == "add" else None
        if key in totals:
            coefficient = _CONSTRUCTORS[name](totals[key], coefficient)
            _check_digits(coefficient)
        totals[key] = coefficient


def _bits(number: sp.Rational) -> int:
    return max(abs(number.p), number.q).bit_length()


def _check_digits(number: sp.Expr) -> None:
    if number.is_Rational and _bits(number) > limits.DIGITS * math.log2(10):
        raise InputError(f"a number has more than the limit of {limits.DIGITS:,} digits.")


def _check_constant(constant: sp.Expr) -> None:
    _check_digits(constant)
    if constant in (sp.zoo, sp.nan):
        raise InputError("it divides by zero, or takes the logarithm of zero.")
    try:
        finite = math.isfinite(float(constant))
    except OverflowError:
        finite = False
    except TypeError:
        raise InputError("it is not real. Check the signs under roots and logarithms.") from None
    if not finite:
        raise InputError("a number is too large. Numbers must stay below 1e308.")
