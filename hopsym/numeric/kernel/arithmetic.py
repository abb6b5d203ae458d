"""Expressions as LLVM instructions, on single doubles or on vectors of them."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import sympy as sp
from llvmlite import ir

from hopsym.symbolic.functions import operation

DOUBLE, INTEGER = ir.DoubleType(), ir.IntType(64)

_FUSE = ("contract",)  # allows fused multiply-add, and no other change of rounding
_INTRINSICS = {"abs": "fabs", "min": "minimum", "max": "maximum"}

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first has 32 bits
# Adding this rounds to a whole number k, and leaves the exponent field of 2**k in the low bits.
_ROUNDER = 1.5 * 2**52 + 1023
# The Padé approximant of degree 6: exp(r) = (even + odd)/(even - odd) to 2e-19 for |r| < 0.35.
_PADE = [math.comb(6, k) / math.perm(12, k) for k in range(7)]


class Arithmetic:
    """Emits operations on values of `width` lanes."""

    def __init__(self, builder: ir.IRBuilder, width: int) -> None:
        self.builder = builder
        self.width = width
        self.type = ir.VectorType(DOUBLE, width) if width > 1 else DOUBLE
        self._bits = ir.VectorType(INTEGER, width) if width > 1 else INTEGER
        self._constants: dict[float, ir.Value] = {}

    def evaluator(self, load: Callable[[sp.Symbol], ir.Value]) -> Callable[[sp.Expr], ir.Value]:
        """Return a function that emits an expression, and emits no shared part twice."""
        emitted: dict[sp.Expr, ir.Value] = {}

        def emit(expression: sp.Expr) -> ir.Value:
            waiting = [expression]
            while waiting:
                node = waiting.pop()
                if node in emitted:
                    continue
                if missing := [argument for argument in node.args if argument not in emitted]:
                    waiting += [node, *reversed(missing)]
                elif node.args:
                    emitted[node] = self._operate(node, emitted.__getitem__)
                else:
                    emitted[node] = load(node) if node.is_Symbol else self.constant(float(node))
            return emitted[expression]

        return emit

    def _operate(self, node: sp.Expr, emit: Callable[[sp.Expr], ir.Value]) -> ir.Value:
        name = operation(node)
        if name in ("add", "mul"):
            # Functions are ready last, so they go last, where they delay the result least.
            ordered = sorted(node.args, key=_is_slow)
            return reduce(self.add if name == "add" else self.multiply, map(emit, ordered))
        if name == "pow":
            return self._power(emit(node.args[0]), node.args[1], emit)
        arguments = [emit(argument) for argument in node.args]
        if name == "atan2":  # adding 0 turns -0 into 0, which C would put on the other side
            arguments = [self.builder.fadd(argument, self.constant(0)) for argument in arguments]
        if inline := {"tanh": self.tanh, "exp": self.exp, "sign": self._sign}.get(name):
            return inline(*arguments)
        return self._intrinsic(_INTRINSICS.get(name, name), *arguments)

    def constant(self, value: float) -> ir.Value:
        if value not in self._constants:
            self._constants[value] = self.type(float(value))
        return self._constants[value]

    def broadcast(self, scalar: ir.Value) -> ir.Value:
        if self.width == 1:
            return scalar
        first = self.builder.insert_element(self.type(ir.Undefined), scalar, INTEGER(0))
        lanes = ir.VectorType(ir.IntType(32), self.width)([0] * self.width)
        return self.builder.shuffle_vector(first, first, lanes)

    def add(self, left: ir.Value, right: ir.Value) -> ir.Value:
        return self.builder.fadd(left, right, flags=_FUSE)

    def subtract(self, left: ir.Value, right: ir.Value) -> ir.Value:
        return self.builder.fsub(left, right, flags=_FUSE)

    def multiply(self, left: ir.Value, right: ir.Value) -> ir.Value:
        return self.builder.fmul(left, right, flags=_FUSE)

    def add_product(self, total: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
        return self.add(self.multiply(left, right), total)

    def polynomial(self, x: ir.Value, coefficients: Sequence[ir.Value]) -> ir.Value:
        """Evaluate by Horner's rule, with the constant term first."""
        return reduce(lambda high, low: self.add_product(low, high, x), reversed(coefficients))

    def tanh(self, x: ir.Value) -> ir.Value:
        """With exp(2x) = 2**k (even + odd)/(even - odd), one division gives tanh x to 4e-16.

        A call to the C library for each lane would undo the gain from vectors.
        """
        x = self._clamp(x, -20, 20)
        k, power = self._nearest_power(x, 2 / math.log(2))
        half = self.add_product(x, k, self.constant(-math.log(2) / 2))
        even, odd = self._pade(half, scale=2)
        below, above = self.subtract(power, self.constant(1)), self.add(power, self.constant(1))
        return self.builder.fdiv(
            self.add_product(self.multiply(above, odd), below, even),
            self.add_product(self.multiply(below, odd), above, even),
        )

    def exp(self, x: ir.Value) -> ir.Value:
        # The square of exp(x/2), so that overflow and underflow happen in a multiplication.
        half = self.multiply(self._clamp(x, -750, 750), self.constant(0.5))
        k, power = self._nearest_power(half, 1 / math.log(2))
        for part in (_LN2_HIGH, _LN2_LOW):
            half = self.add_product(half, k, self.constant(-part))
        even, odd = self._pade(half, scale=1)
        root = self.builder.fdiv(self.add(even, odd), self.subtract(even, odd))
        root = self.multiply(root, power)
        return self.multiply(root, root)

    def flush(self, x: ir.Value) -> ir.Value:
        """Replace what is negligibly small by 0."""
        small = self.builder.fcmp_ordered("<", self._intrinsic("fabs", x), self.constant(1e-120))
        return self.builder.select(small, self.constant(0), x)

    def _nearest_power(self, x: ir.Value, factor: float) -> tuple[ir.Value, ir.Value]:
        """Return the whole number k nearest to factor * x, and 2**k."""
        shifted = self.add_product(self.constant(_ROUNDER), x, self.constant(factor))
        bits = self.builder.shl(self.builder.bitcast(shifted, self._bits), self._bits(52))
        return self.subtract(shifted, self.constant(_ROUNDER)), self.builder.bitcast(
            bits, self.type
        )

    def _pade(self, x: ir.Value, scale: int) -> tuple[ir.Value, ir.Value]:
        """Return the even and the odd part of the numerator for exp(scale * x)."""
        coefficients = [self.constant(c * scale**k) for k, c in enumerate(_PADE)]
        square = self.multiply(x, x)
        odd = self.multiply(x, self.polynomial(square, coefficients[1::2]))
        return self.polynomial(square, coefficients[::2]), odd

    def _clamp(self, x: ir.Value, lowest: float, highest: float) -> ir.Value:
        """NaN stays NaN, so that a failed candidate cannot recover."""
        for comparison, limit in ((">", self.constant(lowest)), ("<", self.constant(highest))):
            x = self.builder.select(self.builder.fcmp_ordered(comparison, limit, x), limit, x)
        return x

    def _sign(self, x: ir.Value) -> ir.Value:
        nonzero = self.builder.fcmp_ordered("!=", x, self.constant(0))
        return self.builder.select(nonzero, self._intrinsic("copysign", self.constant(1), x), x)

    def _power(
        self, base: ir.Value, exponent: sp.Expr, emit: Callable[[sp.Expr], ir.Value]
    ) -> ir.Value:
        if not (exponent.is_Rational and exponent.q <= 2):
            return self._intrinsic("pow", base, emit(exponent))
        if exponent.q == 2:
            base = self._intrinsic("sqrt", base)
        result = base
        for bit in f"{abs(exponent.p):b}"[1:]:
            result = self.multiply(result, result)
            if bit == "1":
                result = self.multiply(result, base)
        return result if exponent.p > 0 else self.builder.fdiv(self.constant(1), result)

    def _intrinsic(self, name: str, *arguments: ir.Value) -> ir.Value:
        name = f"llvm.{name}.v{self.width}f64" if self.width > 1 else f"llvm.{name}.f64"
        module = self.builder.module
        signature = ir.FunctionType(self.type, [self.type] * len(arguments))
        return self.builder.call(
            module.globals.get(name) or ir.Function(module, signature, name), arguments
        )


def _is_slow(node: sp.Expr) -> bool:
    return any(factor.is_Function for factor in sp.Mul.make_args(node))
