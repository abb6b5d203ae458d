"""A system as a person would write it down, in plain text and in LaTeX."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import sympy as sp

from hopsym.errors import counted, listing
from hopsym.model.hidden_layer import HiddenLayer
from hopsym.model.locally_recurrent import LocallyRecurrent
from hopsym.model.lure import LureNetwork
from hopsym.model.network import Network
from hopsym.model.parameters import Parameter
from hopsym.model.typesetting import MOST_ROWS, aligned, aligned_latex, matrices_text, matrix_latex
from hopsym.model.typesetting import matrix_text as matrix_text
from hopsym.symbolic.latex import latex_name
from hopsym.symbolic.printer import LatexPrinter, TextPrinter

if TYPE_CHECKING:
    from hopsym.model.system import System

DIGITS = 5
_MOST_ENTRIES = 200  # in the matrices of a network whose equations are written out one by one

Printer = TypeVar("Printer", bound=TextPrinter)
Rows = list[tuple[str, sp.Expr]]


def printer_for(
    system: "System", style: type[Printer], *, digits: int | None = DIGITS, valued: bool = True
) -> Printer:
    """Return a printer that orders terms as the system orders its states."""
    values = system.values if valued else {}
    return style(system.states, system.inputs, values, digits, hides_pi="pi" in system.names)


def roots_text(roots: Iterable[complex], *, discrete: bool = False) -> str:
    """List the roots of a real polynomial, least stable first, and each conjugate pair once.

    A `discrete` root gets enough digits to show on which side of the unit circle it lies.

    Examples
    --------
    >>> roots_text([-1 + 6j, -1 - 6j, -1 / 3]), roots_text([1.00000012345], discrete=True)
    ('-0.33333 and -1 ± 6j', '1.000000123')
    """
    upper = [root for root in roots if root.imag >= 0]
    upper.sort(key=lambda root: -abs(root) if discrete else -root.real)
    return listing(_root_text(root, discrete) for root in upper) or "none"


def _root_text(root: complex, discrete: bool) -> str:
    size, digits = math.hypot(root.real, root.imag), DIGITS
    if discrete and abs(size - 1) < 1e-4:
        digits = 3 - math.floor(math.log10(max(abs(size - 1), 1e-12)))
    real = f"{0 if abs(root.real) <= 1e-15 * abs(root.imag) else root.real:.{digits}g}"
    return f"{real} ± {root.imag:.{digits}g}j" if root.imag else real


def headline(system: "System") -> str:
    title = system.network.title if system.network else "System"
    noun = "weight" if system.network else "parameter"
    parts = [
        counted(len(system.states), "state"),
        counted(len(system.inputs), "input"),
        counted(len(system.free_parameters), f"{'fitted' if system.training else 'free'} {noun}"),
    ]
    if system.dt:
        parts.append(f"dt = {TextPrinter(digits=DIGITS)(system.dt)}")
    return f"{title} with {', '.join(parts)}"


def system_text(system: "System") -> str:
    """List the equations, then a network's matrices or a plant's parameters."""
    system = _untied(system)
    network = system.network
    show, definitions, dynamics, signals = _equations(system, TextPrinter, valued=bool(network))
    rate = "{}(k+1)" if system.dt else "{}'"
    sections = [
        headline(system),
        aligned([(name, show(value)) for name, value in definitions]),
        aligned([(rate.format(state), show(rhs)) for state, rhs in dynamics]),
        aligned([(name, show(signal)) for name, signal in signals]),
    ]
    if network is None:
        sections.append(aligned([(p.name, _describe(p, show)) for p in system.parameters]))
        return "\n\n".join(filter(None, sections))
    sections.append(formula_text(system, network))
    sections.append(matrices_text(network.matrices, show))
    if isinstance(network, LocallyRecurrent) and network.nu != 1:
        sections.append(aligned([("nu", show(network.nu))]))
    declared = [p for p in system.parameters if _is_bounded(p)]
    sections.append(aligned([(p.name, _describe(p, show)) for p in declared[:MOST_ROWS]]))
    if not dynamics:
        sections.append("It is too large to write out here; --json lists every equation.")
    return "\n\n".join(filter(None, sections))


def formula_text(system: "System", network: Network) -> str:
    """State a network's equations in matrices, and what its letters mean."""
    notes = [f"σ is {'tanh' if network.activation == 'tanh' else 'the logistic function'}"]
    if network.scaling and (inputs := _scaled_inputs(system, TextPrinter)):
        notes.append(f"u stands for {inputs}")
    formula = [text for text, _ in network.formula()]
    return "\n  ".join([f"In matrices, where {' and '.join(notes)}:", *formula])


def scaled_input_rows(system: "System") -> list[tuple[str, str]]:
    """Say in LaTeX what the u of a scaled network's matrix form stands for."""
    inputs = system.network and system.network.scaling and _scaled_inputs(system, LatexPrinter)
    return [(r"\text{scaled } u", inputs)] if inputs else []


def system_latex(system: "System", *, matrices: bool = False) -> str:
    """Return the equations as an `aligned` block, optionally followed by the numbers in them."""
    return aligned_latex(latex_rows(system, matrices=matrices))


def latex_rows(system: "System", *, matrices: bool) -> list[tuple[str, str]]:
    """Return the left and right side of each equation."""
    system = _untied(system)
    network = system.network
    valued = network is not None or not matrices
    show, definitions, dynamics, signals = _equations(system, LatexPrinter, valued=valued)
    rows = [(latex_name(name), show(value)) for name, value in definitions]
    rows += [(_rate_latex(state, discrete=bool(system.dt)), show(rhs)) for state, rhs in dynamics]
    if network and not dynamics:
        sides = (formula.partition(" = ") for _, formula in network.formula())
        rows += [*((left, right) for left, _, right in sides), *scaled_input_rows(system)]
    rows += [(latex_name(name), show(signal)) for name, signal in signals]
    if matrices and network:
        rows += [(latex_name(name), matrix_latex(m, show)) for name, m in network.matrices]
    elif matrices:
        rows += [(latex_name(p.name), show(value)) for p, value in system.values.items()]
    return rows


def _untied(system: "System") -> "System":
    """Work out tied entries, which would otherwise print as 0.3*0.5 + 0.2*0.1."""
    network = system.network
    if not network or not system.values:
        return system
    matrices = tuple(
        (name, system.valued_matrix(m) if any(entry.args for entry in m.todok().values()) else m)
        for name, m in network.matrices
    )
    return replace(system, definition=replace(network, matrices=matrices))


def _equations(
    system: "System", style: type[Printer], *, valued: bool
) -> tuple[Printer, Rows, Rows, Rows]:
    """Return a printer, then the inner signals, the dynamics and the outputs that are to be shown.

    A large network shows its matrix form in place of the first two.
    """
    network = system.network
    definitions: list[tuple[sp.Symbol, sp.Expr]] = []
    is_large = network and sum(len(m.todok()) for _, m in network.matrices) > _MOST_ENTRIES
    if isinstance(network, HiddenLayer | LocallyRecurrent):
        inputs = [network.dimensionless(u.name, u) for u in network.inputs]
        definitions, dynamics, readings = network.named_equations(inputs)
        signals = _in_log_units(network, readings)
        # Multiplied out, since a scale times a weight would print as 2.5*2.0167.
        signals = dict(zip(signals, system.valued(signals.values()), strict=True))
    elif isinstance(network, LureNetwork) and is_large:
        signals = _in_log_units(network, [network.states[i] for i in network.measured_states])
    else:
        dynamics, signals = list(system.equations.dynamics), system.signals

    variables = [*system.states, *(name for name, _ in definitions)]
    if isinstance(network, LocallyRecurrent):  # a filter's input leads its terms
        variables = [*(name for name, _ in definitions), *system.states]
    values = system.values if valued else {}
    show = style(variables, system.inputs, values, DIGITS, hides_pi="pi" in system.names)
    # Leave out angle = angle.
    shown = [(name, s) for name, s in signals.items() if getattr(s, "name", None) != name]
    if is_large:
        return show, [], [], shown
    rates = [(state.name, rhs) for state, rhs in zip(system.states, dynamics, strict=True)]
    return show, [(name.name, value) for name, value in definitions], rates, shown


def _in_log_units(network: Network, readings: Sequence[sp.Expr]) -> dict[str, sp.Expr]:
    outputs, measured = network.signals(readings)
    return outputs | measured


def _scaled_inputs(system: "System", style: type[TextPrinter]) -> str:
    assert system.network is not None
    show = printer_for(system, style)
    inputs = ", ".join(show(system.network.dimensionless(u.name, u)) for u in system.inputs)
    return show.group(inputs) if system.inputs[1:] else inputs


def _is_bounded(parameter: Parameter) -> bool:
    """Say whether a weight has a start or bounds that its matrix does not show."""
    limits = (parameter.start, parameter.min, parameter.max)
    return parameter.value is None and any(limit is not None for limit in limits)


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
