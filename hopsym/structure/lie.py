"""Lie derivatives and brackets, and the chain of an output's derivatives down to the input."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from hopsym.errors import InputError, counted, quoted, suggestion
from hopsym.model.display import aligned
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.rigour.tidying import length
from hopsym.structure.dependence import dependence
from hopsym.structure.order_text import fits, readable, summary_printer, written
from hopsym.structure.orders import output_order
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.functions import operation
from hopsym.symbolic.latex import latex_name
from hopsym.symbolic.names import symbol
from hopsym.symbolic.numbers import exact
from hopsym.symbolic.printer import LatexPrinter, TextPrinter
from hopsym.symbolic.walk import adopt, fold, substitute, symbols_in

Field = Mapping[sp.Symbol, sp.Expr]

_LONGEST = 300_000  # nodes of a derivative, which grow exponentially with its order
_SYMPY_KINKS = {"abs": sp.Abs, "sign": sp.sign, "min": sp.Min, "max": sp.Max}


def lie_derivative(
    h: Any, field: Iterable[Any], states: Iterable[sp.Symbol | str], times: int = 1
) -> sp.Expr:
    """Return L_f h = (dh/dx) f, the rate of `h` along `field`, repeated `times` times.

    Symbols are matched by name and taken as real, and the answer is in your own symbols.

    Examples
    --------
    >>> angle, speed = sp.symbols("angle speed")
    >>> lie_derivative(angle, [speed, -sp.sin(angle)], [angle, speed], times=2)
    -sin(angle)
    """
    (f,), restore = _adopted([field], states, times, also=h)
    result = adopt(_expression(h))
    for _ in range(times):
        result = rate(result, f)
    return restore(result)


def lie_bracket(
    f: Iterable[Any], g: Iterable[Any], states: Iterable[sp.Symbol | str], times: int = 1
) -> sp.ImmutableMatrix:
    """Return [f, g] = (dg/dx) f - (df/dx) g or, with `times` = k, ad_f^k g = [f, ad_f^(k-1) g].

    Examples
    --------
    >>> angle, speed = sp.symbols("angle speed")
    >>> lie_bracket([speed, -sp.sin(angle)], [0, 1], [angle, speed], times=2).T
    Matrix([[0, -cos(angle)]])
    """
    (along, result), restore = _adopted([f, g], states, times)
    for _ in range(times):
        result = bracket(along, result)
    return sp.ImmutableMatrix([restore(result[x]) for x in along])


def rate(h: sp.Expr, field: Field) -> sp.Expr:
    """The Lie derivative, in our own symbols. Components that `field` leaves out are 0."""
    return _checked(sp.Add(*(slope * field[x] for x, slope in gradient(h, field).items())))


def bracket(f: Field, g: Field) -> dict[sp.Symbol, sp.Expr]:
    zero = sp.S.Zero
    return {x: rate(g.get(x, zero), f) - rate(f.get(x, zero), g) for x in {**f, **g}}


def advanced(h: sp.Expr, dynamics: Field, *, discrete: bool) -> sp.Expr:
    """Return the rate of `h` or, in discrete time, its next value."""
    return _checked(substitute([h], dynamics)[0]) if discrete else rate(h, dynamics)


@dataclass(frozen=True, repr=False)
class OutputChain(Result):
    """y, y', ..., y^(r), or y(k), ..., y(k+r). Only the last depends on an input."""

    system: System
    output: str
    expressions: tuple[sp.Expr, ...]
    """In the system's states, inputs and parameters."""

    def __str__(self) -> str:
        show = summary_printer(self.system, TextPrinter)
        texts = (
            show(readable(self.system, y)) if fits(y, factor=30) else "(too long to show)"
            for y in self.expressions
        )
        return aligned([(self._label(k), text) for k, text in enumerate(texts)])

    def to_dict(self) -> dict[str, Any]:
        texts = written(self.system, self.expressions)
        return {self._label(k): text for k, text in enumerate(texts)}

    def latex_rows(self) -> list[tuple[str, str]]:
        show = summary_printer(self.system, LatexPrinter)
        pattern = "{}(k+{})" if self.system.dt else "{{{}}}^{{({})}}"
        name = latex_name(self.output)
        return [
            (pattern.format(name, k) if k else name, show(y))
            for k, y in enumerate(self.expressions)
            if fits(y, factor=30)
        ]

    def _label(self, k: int) -> str:
        if self.system.dt:
            return f"{self.output}(k+{k})" if k else f"{self.output}(k)"
        return self.output + ("'" * k if k < 4 else f"^({k})")


def output_chain(system: System, output: str | None = None) -> OutputChain:
    """Differentiate or shift an output, by default the first, until an input appears.

    Where an input stands in an earlier link only to cancel, its value at the point replaces it.

    Examples
    --------
    >>> import hopsym as hs
    >>> output_chain(hs.equations({"x": "v", "v": "u - sin(x)"}, outputs={"y": "x"}))
        y = x
       y' = v
      y'' = -sin(x) + u
    """
    graph = dependence(system)
    name = next(iter(graph.outputs)) if output is None else output
    if name not in graph.outputs:
        raise InputError(f"{quoted(name)} is not an output. {suggestion(name, [*graph.outputs])}")
    order = output_order(graph, name).order
    if order is None:
        raise InputError(f"No input reaches {name}, so its chain of derivatives has no end.")
    dynamics = dict(zip(system.states, graph.pruned(graph.equations.values()), strict=True))
    chain = graph.pruned([graph.outputs[name]])
    for _ in range(order):
        chain[-1:] = substitute(chain[-1:], system.point_inputs)
        chain.append(advanced(chain[-1], dynamics, discrete=bool(system.dt)))
    return OutputChain(system, name, tuple(chain))


def _checked(expression: sp.Expr) -> sp.Expr:
    if length(expression) > _LONGEST:
        raise InputError(
            f"A derivative has grown beyond {_LONGEST:,} terms and factors. "
            "relative_order finds the order and the gain without forming it."
        )
    return expression


def _expression(given: Any) -> sp.Expr:
    if isinstance(given, sp.MatrixBase) and len(given) == 1:
        return given[0]
    if isinstance(given, str):
        raise InputError(f"{quoted(given)} is text. Pass sympy expressions or numbers.")
    return given if isinstance(given, sp.Expr) else exact(given)


def _adopted(
    fields: Sequence[Iterable[Any]], states: Iterable[sp.Symbol | str], times: int, also: Any = 0
) -> tuple[list[Field], Callable[[sp.Expr], sp.Expr]]:
    """Return the fields in our own symbols, and a function that gives the user's symbols back."""
    if not isinstance(times, int | sp.Integer) or times < 0:
        raise InputError(f"times must be a whole number, 0 or more, not {quoted(times)}.")
    states = list(states)
    if wrong := [x for x in states if not isinstance(x, str | sp.Symbol)]:
        raise InputError(f"A state must be a symbol or a name, not {quoted(wrong[0])}.")
    ours = [symbol(x if isinstance(x, str) else x.name) for x in states]
    if len(set(ours)) < len(ours):
        raise InputError("Two states have the same name.")
    given = [list(map(_expression, field)) for field in fields]
    for field in given:
        if len(field) != len(ours):
            sizes = f"{counted(len(field), 'component')} for {counted(len(ours), 'state')}"
            raise InputError(f"A vector field has {sizes}.")
    used = symbols_in([_expression(also), *(entry for field in given for entry in field)])
    theirs = {symbol(s.name): s for s in reversed(used)}

    def rebuild(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
        return _SYMPY_KINKS.get(operation(node), node.func)(*arguments)

    def restore(expression: sp.Expr) -> sp.Expr:
        return fold([expression], lambda leaf: theirs.get(leaf, leaf), rebuild)[0]

    return [dict(zip(ours, map(adopt, field), strict=True)) for field in given], restore
