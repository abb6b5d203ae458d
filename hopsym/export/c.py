"""A system as one self-contained C99 file."""

import re
from collections.abc import Sequence
from numbers import Integral

import sympy as sp

from hopsym.errors import InputError, quoted
from hopsym.export.c_expressions import assignments, helpers
from hopsym.export.c_steps import continuous_step, discrete_step, idle_step
from hopsym.feedback.controller import Controller
from hopsym.files import FilePath, write_text
from hopsym.model.display import headline
from hopsym.model.system import System
from hopsym.numeric.domains import guarded
from hopsym.structure.point import operating_point
from hopsym.symbolic.walk import symbols_in

_MOST_SUBSTEPS = 2**15 - 1  # the largest int that C promises


def to_c(
    system: System,
    path: FilePath | None = None,
    *,
    name: str | None = None,
    substeps: int | None = None,
) -> str:
    """Return C99 for a model or a controller, and write it to `path` if that is given.

    The functions are `name`_init, _dynamics, _outputs and _step. They work in the log's units,
    allocate nothing and keep no state. A continuous system takes `substeps` Runge-Kutta steps in
    each call or, by default, as many as accuracy needs. Your own names appear only in comments.

    Examples
    --------
    >>> import hopsym as hs
    >>> code = to_c(hs.equations({"y": "u - y"}), name="lag")
    >>> "int lag_step(double x[], const double u[], double dt)" in code
    True
    """
    system.require_values("C code")
    name = ("controller" if isinstance(system, Controller) else "model") if name is None else name
    _check_options(name, substeps)
    dynamics = guarded(system, system.equations.dynamics)
    signals = guarded(system, system.signals.values())
    expressions = [*dynamics, *signals]
    present = set(symbols_in(expressions))
    values = {p: value for p, value in system.values.items() if p in present}
    arrays = {"x": system.states, "u": system.inputs, f"{name}_p": tuple(values)}
    places = {s: f"{array}[{i}]" for array, held in arrays.items() for i, s in enumerate(held)}

    def function(comment: str, head: str, result: str, expressions: Sequence[sp.Expr]) -> str:
        body = assignments(
            [f"{result}[{i}]" for i in range(len(expressions))], expressions, places, name
        )
        unread = [a for a in re.findall(r"(\w+)\[\]", head) if f"{a}[" not in body]
        lines = filter(None, [*(f"    (void){array};" for array in unread), body])
        return "\n".join([f"/* {comment} */", f"void {name}_{head}", "{", *lines, "}"])

    if isinstance(system, Controller):
        start = list(system.start)
        comment = "Set x for a start without a bump, from the first measurements in u."
        init = function(comment, "init(double x[], const double u[])", "x", start)
    else:
        point = operating_point(system).values
        start = [point[state].evalf(20) for state in system.states]
        init = function("Set x to the operating point.", "init(double x[])", "x", start)
    result = "next" if system.dt else "rate"
    given = "const double x[], const double u[]"
    sections = [
        _header(system, name),
        _table(values, name),
        helpers([*expressions, *start], name),
        init,
        function(
            f"Write the {'next state' if system.dt else 'rate of each state'}, apart from x.",
            f"dynamics({given}, double {result}[])",
            result,
            dynamics,
        ),
        function(
            "Write the outputs. Call this before the step that leaves x.",
            f"outputs({given}, double y[])",
            "y",
            signals,
        ),
        _step(system, name, substeps or 0),
    ]
    code = "\n\n".join(filter(None, sections)) + "\n"
    if path is not None:
        write_text(path, code)
    return code


def _check_options(name: str, substeps: int | None) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise InputError(
            f"name: {quoted(name)} cannot start a name in C. "
            "Use ASCII letters, digits and _, and start with a letter."
        )
    if not (
        substeps is None or (isinstance(substeps, Integral) and 0 < substeps <= _MOST_SUBSTEPS)
    ):
        raise InputError(
            f"substeps must be a whole number from 1 to {_MOST_SUBSTEPS}, not {quoted(substeps)}."
        )


def _header(system: System, name: str) -> str:
    arrays = {
        "STATES": ("x", [state.name for state in system.states]),
        "INPUTS": ("u", [u.name for u in system.inputs]),
        "OUTPUTS": ("y", list(system.signals)),
    }
    layout = [f"     {a}[{i}]  {n}" for a, names in arrays.values() for i, n in enumerate(names)]
    sizes = ", ".join(f"{name.upper()}_{key} = {len(names)}" for key, (_, names) in arrays.items())
    title = system.caption().splitlines()[0] if isinstance(system, Controller) else headline(system)
    return "\n".join(
        [
            f"/* {title}. Written by hopsym, in C99.",
            "   Inputs, outputs and time are in the log's units. The caller owns every array:",
            "",
            *layout,
            "*/",
            "",
            "#include <math.h>",
            "",
            f"enum {{ {sizes} }};",
        ]
    )


def _table(values: dict[sp.Symbol, sp.Expr], name: str) -> str:
    rows = [f"    {float(v)!r}, /* {i}: {p} */" for i, (p, v) in enumerate(values.items())]
    return "\n".join([f"static const double {name}_p[] = {{", *rows, "};"]) if rows else ""


def _step(system: System, name: str, substeps: int) -> str:
    if not system.states:
        return idle_step(name, discrete=bool(system.dt))
    if system.dt:
        return discrete_step(name, float(system.dt))
    return continuous_step(name, system.sampling.hold if system.inputs else "zero-order", substeps)
