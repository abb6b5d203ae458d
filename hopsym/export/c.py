"""A system as one self-contained C99 file."""

import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import sympy as sp

from hopsym.errors import InputError, quoted
from hopsym.export.c_delays import delay_line, history_sizes
from hopsym.export.c_steps import HOLDS, continuous_step, discrete_step, idle_step, methods
from hopsym.files import FilePath, write_text
from hopsym.model.controller import Controller
from hopsym.model.system import System, check_system
from hopsym.numeric.domains import OVERSHOOT, TINY, edges, guarded
from hopsym.numeric.portable.c import CSource
from hopsym.numeric.portable.statements import NAMESPACE, Statements
from hopsym.numeric.portable.translator import Function, functions_in
from hopsym.numeric.program import program_for
from hopsym.numeric.solver.equations import from_equations
from hopsym.numeric.solver.extrapolation import NEGLIGIBLE
from hopsym.numeric.solver.stepping import advance
from hopsym.numeric.solver.work import OUT_OF_DOMAIN, UNDEFINED, Work
from hopsym.operating_point.point import operating_point
from hopsym.results.text import as_text
from hopsym.symbolic.numbers import as_float
from hopsym.symbolic.walk import symbols_in

_MOST_SUBSTEPS = 2**15 - 1  # the largest int that C promises
_MOST_IMPLICIT = 64  # states. The implicit method keeps two square matrices on the stack.
_OVERSHOOT = f"(sizeof(double) < 8 ? 1e-3 : {OVERSHOOT})"


def to_c(
    system: System,
    path: FilePath | None = None,
    *,
    name: str | None = None,
    substeps: int | None = None,
) -> str:
    """Return one C99 file for a model or a controller, which needs only <math.h>.

    The functions are `name`_init, _dynamics, _outputs and _step. They work in the log's units,
    allocate nothing and keep no state. Your own names appear only in comments.

    Parameters
    ----------
    system : System
        With a value for every parameter.
    path : path, optional
        A file to write the code to.
    name : str, optional
        The prefix of the names in C. By default "model" or "controller".
    substeps : int, optional
        Step a continuous system by this many Runge-Kutta steps, in constant time and with no check
        of the error. By default it is stepped by the solver of `simulate`.

    Returns
    -------
    str

    Examples
    --------
    >>> import hopsym as hs
    >>> code = hs.to_c(hs.equations({"y": "u - y"}), name="lag")
    >>> "int lag_step(double x[], const double u[], double dt)" in code
    True
    """
    check_system(system)
    system.require_values("C code")
    name = ("controller" if isinstance(system, Controller) else "model") if name is None else name
    _check_options(name, substeps)
    code = "\n\n".join(filter(None, _File(system, name).sections(substeps or 0))) + "\n"
    if path is not None:
        write_text(path, code)
    return code


class _File:
    def __init__(self, system: System, name: str) -> None:
        self.system, self.name, self.holds = system, name, isinstance(system, Controller)
        # In capitals, the prefixes Tank and tank would clash.
        self.names = {"name": name, "NAME": name.upper() if name.islower() else name}
        read = set(symbols_in([*system.equations.dynamics, *system.signals.values()]))
        self.values = {p: value for p, value in system.values.items() if p in read}

    def sections(self, substeps: int) -> list[str]:
        system, source = self.system, CSource(Work(), self.name, {})
        dynamics = self._dynamics()
        is_integrated = bool(system.states) and not system.dt
        if is_integrated:
            source = self._solver(dynamics)
        init, outputs = self._init(), self._outputs()
        if system.is_delayed:  # the delay line takes their names, and calls them
            init, outputs = (f._replace(is_public=False) for f in (init, outputs))
        for function in (init, dynamics, outputs):
            source.add(function)
        names, parts = self.names, list(source.texts.values())
        hold = system.sampling.hold if system.inputs else "zero-order"
        if is_integrated:
            source.add(advance)
            order = f"{names['NAME']}_{'ORDER' if system.is_delayed else 'STATES'}"
            solver = list(source.texts.values())[len(parts) :]
            parts += [source.struct("curve"), *solver, methods(names, order, substeps)]
        if system.is_delayed:
            # Time is a ramp, whatever the hold.
            coefficients = max(len(HOLDS[hold].coefficients), 2 if system.clock else 1)
            sizes = history_sizes(system, names, coefficients)
            parts = [sizes, *parts, delay_line(system, names, holds=self.holds)]
        if is_integrated or system.is_delayed:
            step = continuous_step(system, names, hold, holds=self.holds)
        elif system.states:
            step = discrete_step(names, float(system.dt), holds=self.holds)
        else:
            step = idle_step(self.name, discrete=bool(system.dt))
        return [_header(system, names["NAME"]), _table(self.values, self.name), *parts, step]

    def _solver(self, dynamics: Function) -> CSource:
        program = replace(program_for(self.system.without_delays()), parameters=tuple(self.values))
        equations = from_equations(program)
        sizes, functions = equations.sizes, equations.functions()
        if not sizes["JUMPS"]:
            wrapper = "def rates(s: Work, x: Vector, rate: Vector) -> None: dynamics(x, s.u, rate)"
            functions |= functions_in(wrapper, {"dynamics": dynamics})
        work = Work(**sizes, IMPLICIT=sizes["STATES"] if sizes["STATES"] <= _MOST_IMPLICIT else 0)
        return CSource(work, self.name, {"p": f"{self.name}_p", **functions})

    def _init(self) -> Function:
        system, name = self.system, "start" if self.system.is_delayed else "init"
        if isinstance(system, Controller):
            comment = "Set x for a start without a bump, from the first measurements in u."
            return self._function(comment, name, "xu", "x", system.start)
        point = operating_point(system).values
        start = [point[state].evalf(20) for state in system.states]
        return self._function("Set x to the operating point.", name, "x", "x", start)

    def _dynamics(self) -> Function:
        system = self.system
        result, meaning = ("next", "next state") if system.dt else ("rate", "rate of each state")
        return self._function(
            f"Write the {meaning}, apart from x."
            + " Here u has the inputs as they arrive, after their dead times." * system.is_delayed,
            "dynamics",
            ["x", "u", result],
            result,
            system.equations.dynamics,
            is_checked=bool(system.dt),  # a solver must be able to look beyond an edge
        )

    def _outputs(self) -> Function:
        failure = "leaves y as it was" if self.holds else "writes NaN"
        comment = (
            "Write the outputs. Call this before the step that leaves x. "
            f"On failure it {failure}, and returns a negative number as a step does."
        )
        signals = list(self.system.signals.values())
        name = "readout" if self.system.is_delayed else "outputs"
        return self._function(comment, name, "xuy", "y", signals, is_checked=True)

    def _function(
        self,
        comment: str,
        name: str,
        arrays: Sequence[str],
        result: str,
        expressions: Sequence[sp.Expr],
        is_checked: bool = False,
    ) -> Function:
        system, targets = self.system, [f"{result}[{i}]" for i in range(len(expressions))]
        held = {"x": system.states, "u": system.inputs, "p": tuple(self.values)}
        body = Statements({s: f"{a}[{i}]" for a in held for i, s in enumerate(held[a])})
        body.codes[TINY] = "0.0"
        clamped = guarded(system, expressions)
        if is_checked:
            self._check(body, clamped, targets)
        else:
            body.assign(targets, clamped)
        body.lines[:0] = [f'"{comment}"']
        head = f"{name}({', '.join(f'{array}: Vector' for array in arrays)})"
        constants = {"p": f"{self.name}_p", "OVERSHOOT": _OVERSHOOT, "NAN": "NAN"}
        source = body.function(head, "int" if is_checked else "None")
        return functions_in(source, NAMESPACE | constants)[name]._replace(is_public=True)

    def _check(self, body: Statements, clamped: Sequence[sp.Expr], targets: Sequence[str]) -> None:
        """Assign results only if they are finite, and rest on no clamp."""
        limits = edges(clamped)
        body.compute([*clamped, *limits, *(t for edge in limits for t in sp.Add.make_args(edge))])
        results = [body.named(body.codes[e]) if e.is_Mul else body.codes[e] for e in clamped]
        inputs = [body.codes[u] for u in self.system.inputs] if self.holds else []
        body.lines.append("status = 0")
        if limits:  # the solver does not follow a state that is negligible beside the others
            sizes = [f"abs({body.codes[v]})" for v in (*self.system.states, *self.system.inputs)]
            floor = body.named(f"{100 * NEGLIGIBLE / OVERSHOOT:.0e}*({body.sum(sizes)})")
        for edge in limits:
            size = body.sum([floor, *(f"abs({body.codes[t]})" for t in sp.Add.make_args(edge))])
            is_outside = f"{body.codes[edge]} < -OVERSHOOT*({size})"
            body.lines.append(f"if {is_outside}: status = {OUT_OF_DOMAIN}")
        body.lines += [f"if not isfinite({v}): status = {UNDEFINED}" for v in (*inputs, *results)]
        for target, value in zip(targets, results, strict=True):
            body.lines.append(
                f"{target} = {value} if status == 0 else {target if self.holds else 'NAN'}"
            )
        body.lines.append("return status")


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


def _header(system: System, prefix: str) -> str:
    arrays = {
        "STATES": ("x", [state.name for state in system.states]),
        "INPUTS": ("u", [u.name for u in system.inputs]),
        "OUTPUTS": ("y", list(system.signals)),
    }
    layout = [f"     {a}[{i}]  {n}" for a, names in arrays.values() for i, n in enumerate(names)]
    if system.is_delayed:
        del arrays["STATES"]  # it depends on the length of the history
    sizes = ", ".join(f"{prefix}_{key} = {len(names)}" for key, (_, names) in arrays.items())
    title = (
        as_text(system.summary()).splitlines()[0]
        if isinstance(system, Controller)
        else system.display.headline
    )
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
    rows = [f"    {as_float(v)!r}, /* {i}: {p} */" for i, (p, v) in enumerate(values.items())]
    return "\n".join([f"static const double {name}_p[] = {{", *rows, "};"]) if rows else ""
