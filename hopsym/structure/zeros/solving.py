"""Closed forms for equations in which an unknown can be isolated. sympy's `solve` can hang."""

import math
from collections.abc import Collection, Sequence

import sympy as sp

from hopsym.errors import InputError
from hopsym.rigour.balls import enclose, excludes_zero
from hopsym.rigour.smoothness import breaks
from hopsym.rigour.tidying import length, tidy
from hopsym.rigour.witness import Point
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.functions import apply, operation
from hopsym.symbolic.walk import fold, nodes, substitute

_LONGEST = 5_000  # nodes of an equation
_MOST_TRIED = 6  # unknowns in one equation


class NoClosedForm(Exception):
    """No unknown of an equation could be isolated."""


class Solver:
    """Eliminates one unknown for each equation, on the branch that passes through a point.

    Examples
    --------
    >>> from flint import arb
    >>> x, y = sp.symbols("x y", real=True)
    >>> solver = Solver({x: arb(3), y: arb(0)})
    >>> solver.solve(sp.sin(x) - y, [x])
    x
    >>> solver.solved, solver.is_global
    ({x: pi - asin(y)}, False)
    """

    def __init__(self, near: Point) -> None:
        self.near = near
        self.solved: dict[sp.Symbol, sp.Expr] = {}
        self._calls: dict[sp.Expr, sp.Expr] = {}  # so that tanh(x) does not become tanh(log(...))
        self.is_global = True
        """Whether no branch had to be chosen."""

    def restricted(self, expression: sp.Expr) -> sp.Expr:
        """Write in what has been solved."""
        if length(expression) > 20 * _LONGEST:
            raise NoClosedForm
        try:
            result = substitute([expression.xreplace(self._calls)], self.solved)[0]
        except InputError:
            raise NoClosedForm from None
        return tidy(result) if length(result) <= _LONGEST else result

    def solve(self, equation: sp.Expr, unknowns: Collection[sp.Symbol]) -> sp.Symbol:
        """Solve `equation` = 0 for the unknown that gives the shortest answer, and return that."""
        equation = self.restricted(equation)
        if length(equation) > _LONGEST:
            raise NoClosedForm
        slopes = gradient(equation, unknowns)
        regular = dict(zip(slopes, enclose(list(slopes.values()), self.near), strict=True))
        answers = []
        for unknown in [x for x in unknowns if x in slopes and excludes_zero(regular[x])]:
            try:
                answers.append((unknown, *self._isolated(equation, unknown, unknowns)))
            except (NoClosedForm, InputError):
                continue
            if len(answers) == _MOST_TRIED:
                break
        if not answers:
            raise NoClosedForm
        unknown, values, is_global = min(answers, key=lambda a: (not a[2], length(a[1][a[0]])))
        value = values.pop(unknown)
        self._calls |= values
        self.assign(unknown, tidy(value), is_global=is_global)
        return unknown

    def solve_all(self, equations: Sequence[sp.Expr], unknowns: Collection[sp.Symbol]) -> None:
        """Put off each equation that cannot be solved until others have been."""
        while equations:
            postponed = []
            for equation in equations:
                try:
                    self.solve(equation, unknowns)
                except NoClosedForm:
                    postponed.append(equation)
            if len(postponed) == len(equations):
                raise NoClosedForm
            equations = postponed

    def assign(self, unknown: sp.Symbol, value: sp.Expr, *, is_global: bool) -> None:
        earlier = substitute(
            [e.xreplace(self._calls) for e in self.solved.values()], {unknown: value}
        )
        self.solved = dict(zip(self.solved, earlier, strict=True)) | {unknown: value}
        self.is_global &= is_global

    def _isolated(
        self, side: sp.Expr, unknown: sp.Symbol, unknowns: Collection[sp.Symbol]
    ) -> tuple[dict[sp.Expr, sp.Expr], bool]:
        """Peel `side` = 0 down to the unknown, and say whether that is the only solution.

        Returns the value of the unknown, and of each call on the way to it.
        """
        value, values, is_global = sp.S.Zero, {}, True
        while side != unknown:
            if side.is_Add or side.is_Mul:
                side, slope, offset = _linear_in_one_part(side, unknown)
                value = (value - offset) / slope
                is_global &= not slope.has(*unknowns)
                continue
            inner = side.args[0]
            if any(argument.has(unknown) for argument in side.args[1:]):
                raise NoClosedForm
            inverse = _inverse(side, value)
            is_global &= inverse is not None
            if inverse is None:
                inverse = _branch(side, value, float(enclose([inner], self.near)[0]))
            values[side] = value
            side, value = inner, inverse
        return values | {unknown: value}, is_global


def _linear_in_one_part(side: sp.Expr, unknown: sp.Symbol) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """Return p, a and b with side = a p + b, where the part p holds every copy of the unknown."""
    parts = nodes([side])
    copies = fold(parts, lambda leaf: int(leaf == unknown), lambda _, counts: sum(counts))
    marker = sp.Dummy(real=True)
    for part in [p for p, count in zip(parts, copies, strict=True) if count][-2::-1][:30]:
        marked = side.xreplace({part: marker})
        # The slope of sign is 0, so the test below would take it for a constant.
        if not marked.has(unknown) and not breaks([marked], {marker}):
            slope = tidy(gradient(marked, {marker}).get(marker, sp.S.Zero))
            if slope != 0 and not slope.has(marker):
                return part, slope, substitute([marked], {marker: sp.S.Zero})[0]
    raise NoClosedForm


def _inverse(call: sp.Expr, value: sp.Expr) -> sp.Expr | None:
    """Invert a function that is one to one, by one that is defined only on its range."""
    name = operation(call)
    for sign in (1, -1):
        if name in ("tanh", "sinh", "atan") and operation(sign * value) == name:
            return sign * (sign * value).args[0]
    match name:
        case "exp":
            return apply("log", value)
        case "log":
            return apply("exp", value)
        case "tanh":
            return apply("log", (1 + value) / (1 - value)) / 2
        case "sinh":
            return apply("log", value + sp.sqrt(value**2 + 1))
        case "pow" if call.args[1] == -1:
            return apply("pow", value, call.args[1])
    return None


def _branch(call: sp.Expr, value: sp.Expr, near: float) -> sp.Expr:
    if not math.isfinite(near):
        raise NoClosedForm
    turns, sign = round(near / math.pi), 1 if near > 0 else -1
    match operation(call):
        case "sin":
            return turns * sp.pi + (-1) ** (turns % 2) * apply("asin", value)
        case "cos":
            turns = round(near / (2 * math.pi))
            side = 1 if near > 2 * math.pi * turns else -1
            return 2 * turns * sp.pi + side * apply("acos", value)
        case "tan":
            return turns * sp.pi + apply("atan", value)
        case "asin" | "acos" | "atan" as name:
            return apply(name[1:], value)
        case "abs":
            return sign * value
        case "pow" if call.args[1].is_Integer:
            return sign * apply("pow", sign ** (call.args[1] % 2) * value, 1 / call.args[1])
        case "pow":
            return apply("pow", value, 1 / call.args[1])
    raise NoClosedForm
