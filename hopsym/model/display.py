"""A system as a person would write it down, in plain text and in LaTeX."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

import sympy as sp

from hopsym.errors import counted
from hopsym.model.parameters import Parameter
from hopsym.symbolic.latex import latex_name
from hopsym.symbolic.printer import LatexPrinter, TextPrinter

if TYPE_CHECKING:
    from hopsym.model.system import System

DIGITS = 5
_LARGEST_MATRIX = 16  # rows or columns; beyond that the equations say the same more briefly

Printer = TypeVar("Printer", bound=TextPrinter)


def printer_for(
    system: "System", style: type[Printer], *, digits: int | None = DIGITS, valued: bool = True
) -> Printer:
    """Return a printer that orders terms as the system orders its states."""
    values = system.values if valued else {}
    return style(system.states, system.inputs, values, digits, hides_pi="pi" in system.names)


def headline(system: "System") -> str:
    title = system.network.title if system.network else "System"
    weights = counted(len(system.free_parameters), "weight" if system.network else "parameter")
    count, noun = weights.split()
    parts = [
        counted(len(system.states), "state"),
        counted(len(system.inputs), "input"),
        f"{count} {'fitted' if system.training else 'free'} {noun}",
    ]
    if system.dt:
        parts.append(f"dt = {TextPrinter(digits=DIGITS)(system.dt)}")
    return f"{title} with {', '.join(parts)}"


def system_text(system: "System") -> str:
    """List the equations, then a network's matrices or a plant's parameters."""
    network = system.network
    show = printer_for(system, TextPrinter, valued=network is not None)
    rate = "{}(k+1)" if system.dt else "{}'"
    rows = zip(system.states, system.equations.dynamics, strict=True)
    sections = [
        headline(system),
        aligned([(rate.format(state), show(rhs)) for state, rhs in rows]),
        aligned([(name, show(signal)) for name, signal in _nontrivial_signals(system)]),
    ]
    if network is None:
        sections.append(aligned([(p.name, _describe(p, show)) for p in system.parameters]))
    else:
        notes = [f"σ is {'tanh' if network.activation == 'tanh' else 'the logistic function'}"]
        notes += ["u is scaled as above"] * bool(network.scaling)
        formula = [text for text, _ in network.formula()]
        sections.append("\n  ".join([f"In matrices, where {' and '.join(notes)}:", *formula]))
        sections += [matrix_text(name, matrix, show) for name, matrix in network.matrices]
    return "\n\n".join(filter(None, sections))


def system_latex(system: "System", *, matrices: bool = False) -> str:
    """Return the equations as an `aligned` block, optionally followed by the numbers in them."""
    return aligned_latex(latex_rows(system, matrices=matrices))


def latex_rows(system: "System", *, matrices: bool) -> list[tuple[str, str]]:
    """Return the left and right side of each equation."""
    network = system.network
    show = printer_for(system, LatexPrinter, valued=network is not None or not matrices)
    rows = [
        (_rate_latex(state.name, discrete=bool(system.dt)), show(rhs))
        for state, rhs in zip(system.states, system.equations.dynamics, strict=True)
    ]
    rows += [(latex_name(name), show(signal)) for name, signal in _nontrivial_signals(system)]
    if matrices and network:
        rows += [(latex_name(name), matrix_latex(m, show)) for name, m in network.matrices]
    elif matrices:
        rows += [(latex_name(p.name), show(value)) for p, value in system.values.items()]
    return rows


def aligned(rows: Sequence[tuple[str, str]]) -> str:
    """Write equations one below the other, with their equals signs in line."""
    width = max((len(left) for left, _ in rows), default=0)
    return "\n".join(f"  {left:>{width}} = {right}" for left, right in rows)


def aligned_latex(rows: Sequence[tuple[str, str]]) -> str:
    body = " \\\\\n".join(f"  {left} &= {right}" for left, right in rows)
    return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"


def matrix_text(name: str, matrix: sp.ImmutableMatrix, show: TextPrinter) -> str:
    if not 0 < min(matrix.shape) <= max(matrix.shape) <= _LARGEST_MATRIX:
        return f"  {name} is {_outline(matrix)}"
    if _is_diagonal(matrix):
        return f"  {name} = diag({', '.join(map(show, matrix.diagonal()))})"
    cells = [[show(entry) for entry in row] for row in matrix.tolist()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [f"[ {'  '.join(map(str.rjust, row, widths))} ]" for row in cells]
    return f"  {name} = " + ("\n" + " " * (len(name) + 5)).join(lines)


def matrix_latex(matrix: sp.ImmutableMatrix, show: LatexPrinter) -> str:
    if not 0 < min(matrix.shape) <= max(matrix.shape) <= _LARGEST_MATRIX:
        return rf"\text{{{_outline(matrix)}}}"
    if _is_diagonal(matrix):
        return r"\operatorname{diag}" + show.group(", ".join(map(show, matrix.diagonal())))
    # An array, because bmatrix stops at ten columns.
    body = r" \\ ".join(" & ".join(map(show, row)) for row in matrix.tolist())
    return rf"\left[\begin{{array}}{{{'r' * matrix.cols}}} {body} \end{{array}}\right]"


def _outline(matrix: sp.ImmutableMatrix) -> str:
    return f"{matrix.rows} by {matrix.cols}, with {len(matrix.todok()):,} entries other than 0"


def _is_diagonal(matrix: sp.ImmutableMatrix) -> bool:
    return matrix.rows == matrix.cols > 1 and all(i == j for i, j in matrix.todok())


def _nontrivial_signals(system: "System") -> list[tuple[str, sp.Expr]]:
    """Leave out angle = angle."""
    signals = system.signals.items()
    return [(name, value) for name, value in signals if getattr(value, "name", None) != name]


def _rate_latex(state: str, *, discrete: bool) -> str:
    name = latex_name(state)
    if discrete:
        return f"{name}(k+1)"
    if name.startswith(r"\mathrm"):
        return rf"\tfrac{{d}}{{dt}}\,{name}"
    letter, underscore, subscript = name.partition("_")
    return rf"\dot{{{letter}}}{underscore}{subscript}"


def _describe(parameter: Parameter, show: TextPrinter) -> str:
    if parameter.value is not None:
        return show(parameter.value) + " (fitted)" * parameter.free
    details = {"starts at": parameter.start, "at least": parameter.min, "at most": parameter.max}
    return ", ".join(["free", *(f"{k} {show(v)}" for k, v in details.items() if v is not None)])
