"""A system's equations as the functions that the solver calls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from hopsym.numeric.domains import TINY, edge_of, edges
from hopsym.numeric.machine_code import MachineCode, machine_code
from hopsym.numeric.portable.llvm import Assembly
from hopsym.numeric.portable.statements import NAMESPACE, Statements
from hopsym.numeric.portable.translator import Function, functions_in
from hopsym.numeric.program import Program
from hopsym.numeric.solver.jumps import (
    nonlinear_signs,
    on_each_side,
    with_crossing_gaps,
    without_cuts,
)
from hopsym.numeric.solver.work import FUNCTIONS, Work
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.functions import operation
from hopsym.symbolic.names import symbol
from hopsym.symbolic.walk import nodes, symbols_in

_PHASES = ("sin", "cos", "tan")
_BENDS = ("tanh", "atan", "exp", "sinh", "cosh")


@lru_cache(maxsize=64)
def from_equations(program: Program) -> "FromEquations":
    return FromEquations(program)


@dataclass(frozen=True)
class FromEquations:
    program: Program

    @cached_property
    def sizes(self) -> dict[str, int]:
        program = self.program
        ends = np.cumsum([len(group) for group in self._groups]).tolist()
        return {
            "STATES": len(program.states),
            "INPUTS": len(program.inputs),
            "SAMPLE": len(program.sample if program.reset else program.inputs),
            "PARAMETERS": len(program.parameters),
            "BLENDED": len(self._blended),
            "EDGES": len(self._groups[2]),
            **dict(zip(("JUMPS", "SWITCHES", "GUARDS", "PHASES", "GAPS"), ends, strict=True)),
        }

    @cached_property
    def gaps(self) -> list[sp.Expr]:
        return [gap for group in self._groups for gap in group]

    @cached_property
    def source(self) -> str:
        return "\n".join([self._rates(), self._gaps(), self._rounding(), self._reset()])

    def functions(self) -> dict[str, Function]:
        return functions_in(self.source, NAMESPACE)

    @cached_property
    def code(self) -> MachineCode:
        assembly = Assembly(Work, {})
        for function in self.functions().values():
            assembly.add(function)
        return machine_code(str(assembly), FUNCTIONS, effort=0)

    @cached_property
    def interpreted(self) -> dict[str, Any]:
        """The same functions in Python, as `lambdify` would make them."""
        defined = {**NAMESPACE, "Work": Work, "Vector": np.ndarray}
        exec(self.source, defined)
        return {name: defined[name] for name in FUNCTIONS}

    @cached_property
    def dynamics(self) -> list[sp.Expr]:
        variables = {*self.program.states, *self.program.inputs}
        return with_crossing_gaps(without_cuts(self.program.dynamics, variables), variables)

    @cached_property
    def _blended(self) -> set[sp.Expr]:
        return nonlinear_signs(self.dynamics) & self._varying.keys()

    @cached_property
    def _varying(self) -> dict[sp.Expr, None]:
        """The parts of the dynamics that change with time, innermost first."""
        varying = dict.fromkeys((*self.program.states, *self.program.inputs))
        for node in nodes(self.dynamics):
            if any(argument in varying for argument in node.args):
                varying[node] = None
        return varying

    @cached_property
    def _groups(self) -> list[list[sp.Expr]]:
        """Return the gaps in the five groups of `Work`."""
        calls = [(operation(node), node) for node in self._varying if node.is_Function]
        kinks = [
            node.args[0] if name == "abs" else node.args[0] - node.args[1]
            for name, node in calls
            if name in ("abs", "min", "max") and edge_of(node) is None
        ]
        limits = edges(self.dynamics)
        signs = [node for name, node in calls if name == "sign"]
        variables = {*self.program.states, *self.program.inputs}
        sided = (gap for kink in kinks for gap in on_each_side(kink, set(signs)))
        groups = [
            [node.args[0] for node in sorted(signs, key=lambda node: node not in self._blended)],
            [gap for gap in sided if not variables.isdisjoint(symbols_in([gap]))] + limits,
            limits,
            *([node.args[0] for name, node in calls if name in kind] for kind in (_PHASES, _BENDS)),
        ]
        return [list(dict.fromkeys(group)) for group in groups]

    def _body(self, state: str, *, held_signs: bool = True) -> Statements:
        program = self.program
        arrays = {state: program.states, "s.u": program.sample, "s.p": program.parameters}
        places = {v: f"{array}[{i}]" for array, held in arrays.items() for i, v in enumerate(held)}
        if held_signs:
            index = {gap: j for j, gap in enumerate(self._groups[0])}
            signs = (node for node in self._varying if node.args and operation(node) == "sign")
            places |= {node: f"s.signs[{index[node.args[0]]}]" for node in signs}
        return Statements(places | {TINY: "0.0"})

    def _rates(self) -> str:
        body = self._body("x")
        body.assign(_entries("rate", self.program.states), self.dynamics)
        return body.function("rates(s: Work, x: Vector, rate: Vector)")

    def _gaps(self) -> str:
        body, program = self._body("x"), self.program
        places = [*_entries("rate", program.states), *_entries("s.u_rate", program.inputs)]
        rates = dict(zip((*program.states, *program.inputs), map(symbol, places), strict=True))
        body.codes |= {rate: rate.name for rate in rates.values()}
        body.compute(self.gaps)
        body.assign(_entries("s.gap", self.gaps), self.gaps)
        for j, gap in enumerate(self.gaps):
            slopes = gradient(gap, rates, evaluate=False)
            body.compute(list(slopes.values()))
            terms = [f"{body.codes[slope]}*{rates[v].name}" for v, slope in slopes.items()]
            body.lines.append(f"s.speed[{j}] = {body.sum(terms)}")
        return body.function("gaps(s: Work, x: Vector, rate: Vector)")

    def _rounding(self) -> str:
        body, program = self._body("s.x"), self.program
        guards = self.gaps[: self.sizes["GUARDS"]]
        noises = {sign: "s.epsilon" for sign in body.codes if sign.args}
        noises |= zip(program.states, _entries("blur", program.states), strict=True)
        noises |= zip(program.inputs, _entries("s.u_blur", program.inputs), strict=True)
        for node in body.compute(wanted := [*self.dynamics, *guards]):
            if any(argument in noises for argument in node.args):
                noises[node] = _noise(node, body, noises)
        targets = [*_entries("noise", program.states), *_entries("band", guards)]
        for target, node in zip(targets, wanted, strict=True):
            body.lines.append(f"{target} = {_noise_or_rounding(node, body, noises)}")
        return body.function("rounding(s: Work, blur: Vector, noise: Vector, band: Vector)")

    def _reset(self) -> str:
        body, reset = self._body("s.x", held_signs=False), self.program.reset
        body.assign(fresh := _entries("s.probe", reset), reset)
        body.lines += map("{} = {}".format, _entries("s.x", reset), fresh)
        return body.function("reset(s: Work)")


def _entries(array: str, items: Sequence[object]) -> list[str]:
    return [f"{array}[{i}]" for i in range(len(items))]


def _noise(node: sp.Expr, body: Statements, noises: Mapping[sp.Expr, str]) -> str:
    """Bound how far a value moves when its arguments move by their noise."""
    codes, value = [body.codes[argument] for argument in node.args], body.codes[node]
    if node.is_Add:
        return body.named(body.sum([_noise_or_rounding(a, body, noises) for a in node.args]))
    if node.is_Mul:
        terms = [
            f"{noises[factor]}*abs({body.operate(node, codes[:k] + codes[k + 1 :])})"
            for k, factor in enumerate(node.args)
            if factor in noises
        ]
        return body.named(body.sum(terms))
    moved = [
        f"{c} + {noises[a]}" if a in noises else c for a, c in zip(node.args, codes, strict=True)
    ]
    change = f"abs({body.operate(node, moved)} - {value})"
    if operation(node) == "atan2":  # one at a time, since together they may keep the angle
        alone = ([moved[0], codes[1]], [codes[0], moved[1]])
        change = " + ".join(f"abs({body.operate(node, pair)} - {value})" for pair in alone)
    is_polynomial = node.is_Pow and node.exp.is_Integer and node.exp > 0
    if operation(node) == "tan" or (operation(node) == "pow" and node.args[1].is_negative):
        change = body.named(change)
        body.lines.append(f"if {change} > sqrt(s.epsilon)*abs({value}): s.is_at_pole = 1")
    if operation(node) in ("tan", "pow", "asin", "acos", "atan2") and not is_polynomial:
        # Where the slope is infinite, the true noise would excuse any error.
        change = f"min(sqrt(s.epsilon)*abs({value}), {change})"
    return body.named(f"{change} + s.epsilon*abs({value})")


def _noise_or_rounding(node: sp.Expr, body: Statements, noises: Mapping[sp.Expr, str]) -> str:
    return noises.get(node) or f"s.epsilon*abs({body.codes[node]})"
