"""The magnitudes at which the terms of a grey box's equations balance.

A term that is far smaller than its neighbours would not have been written, and one that is far
larger would leave nothing to cancel it. So the terms of a sum are about equal, a state changes by
its own size in the time that the signals take, a reading is as large as its measurement, and the
argument of a function is about 1. In logarithms these are linear equations, whose least-squares
solution changes with the units just as the true values do.
"""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from hopsym.model.parameters import Role
from hopsym.numeric.functions import lambdify
from hopsym.numeric.problem import Ranges
from hopsym.numeric.readout import measured_states
from hopsym.symbolic.functions import operation
from hopsym.symbolic.walk import nodes
from hopsym.training.problem.task import Task

_ROWS = 1000  # which tell a signal's size well enough
_FAINT = 0.01  # the weight of an equation that decides only what the others leave open

Form = dict[sp.Expr | None, float]
"""The logarithm of a magnitude: a factor for that of each unknown, and under None a constant."""


class Balance:
    """The unknowns are physical parameters without a start, hidden states and exponentials."""

    def __init__(self, task: Task) -> None:
        system, signals, problem = task.system, task.signals, task.problem
        self._names = [*task.position, *system.states]
        self._ranges = Ranges.joined([problem.parameters, problem.states])
        self._known = _along_the_logs(task)
        self._forms: dict[sp.Expr, Form] = {}
        self._equations: list[Form] = []
        self._exponentials: dict[sp.Expr, int] = {}  # each with the equation of its argument

        sought = {p.symbol for p in task.unknowns if p.role == Role.PHYSICAL} | {*system.states}
        for node, values in self._known.items():
            if node == system.equations.clock:  # as in sin(w*t), however long the log is
                self._forms[node] = {None: -np.log(signals.rate)}
            elif values.any():
                self._forms[node] = {None: _log_size(values)}
            elif node in sought:
                self._forms[node] = {node: 1}
            elif node.args and not len(values) and (form := self._combined(node)):
                self._forms[node] = form

        rate: Form = {None: 0 if system.dt else np.log(signals.rate)}
        for state, row in zip(system.states, system.equations.dynamics, strict=True):
            self._equate(self._forms.get(row), _sum([self._forms.get(state), rate]))
        for name, reading in system.measured.items():
            size = np.hypot(signals.spans[name].mean, signals.deviations[name])
            self._equate(self._forms.get(reading), {None: np.log(size)})
        for state, level in zip(system.states, problem.states.centre, strict=True):
            if level:  # the spec's point
                self._equate(self._forms.get(state), {None: np.log(abs(level))})

    def magnitudes(self, scatter: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Return a row for each `scatter`: the task's unknowns, then the states.

        The equations are made to miss by about that much. Unlike a scatter of each unknown, this
        keeps products such as R*C together, and leaves alone what no measurement can tell.
        """
        names, equations = [*self._names, *self._exponentials], self._equations
        # What the equations leave open is as near 1 as its bounds allow. In k*exp(a), that is the
        # exponential rather than k.
        lower, upper = self._ranges.lower, self._ranges.upper
        usual = np.clip(1, np.fmax(lower, -upper), np.fmax(upper, -lower))
        priors = [
            {n: 1, None: -np.log(size or 1)} for n, size in zip(self._names, usual, strict=True)
        ]
        priors += [{node: 1} for node in self._exponentials]
        weights = np.repeat(
            [1, _FAINT**2, _FAINT], [len(equations), len(usual), len(self._exponentials)]
        )
        table = np.array(
            [[e.get(name, 0) for name in (*names, None)] for e in (*equations, *priors)]
        )
        solver = np.linalg.pinv(table[:, :-1] * weights[:, None]) * weights

        misses = scatter * random.normal(size=(len(table), len(scatter)))
        # An exponential that must be far from 1 needs an argument to match.
        exponents = (solver @ (misses - table[:, -1:]))[len(usual) :]
        misses[list(self._exponentials.values())] = np.log(
            np.where(exponents * scatter, abs(exponents), 1)
        )
        logarithms = (solver @ (misses - table[:, -1:]))[: len(usual)]
        for k, name in enumerate(self._names):
            if name not in (form := self._forms.get(name, {})):
                logarithms[k] = form.get(None, 0)
        return np.exp(logarithms.T)

    def _combined(self, node: sp.Expr) -> Form | None:
        """Return None where nothing can be said, as of a term that is 0 or has a learned weight."""
        name, parts = operation(node), [self._forms.get(part) for part in node.args]
        if name == "mul":
            return _sum(parts)
        if name == "abs":
            return parts[0]
        if name == "pow" and len(exponent := self._known[node.args[1]]):
            return _sum(parts[:1], exponent.mean())
        if name == "exp" or (name == "pow" and node.args[0].is_number):
            per_unit = abs(np.log(abs(float(node.args[0])) or np.e)) if name == "pow" else 1
            if not (parts[-1] and per_unit):
                return None
            self._exponentials[node] = len(self._equations)
            self._equate(parts[-1], {None: -np.log(per_unit)})
            return {node: 1}
        if name == "pow":  # to a power of about 1
            self._equate(parts[1], {None: 0})
            return parts[0]
        if name in ("add", "min", "max", "atan2"):
            terms = [part for part in parts if part]
            mean = _sum(terms, 1 / len(terms)) if terms else None
            for term in terms:
                self._equate(term, mean)
            return {None: 0} if name == "atan2" else mean
        if name != "sign":
            self._equate(parts[0], {None: 0})
        return {None: 0}

    def _equate(self, left: Form | None, right: Form | None) -> None:
        if difference := _sum([left, _sum([right], -1)]):
            self._equations.append(difference)


def _sum(forms: Sequence[Form | None], factor: float = 1) -> Form | None:
    total: Form = {}
    for form in forms:
        if form is None:
            return None
        for name, share in form.items():
            total[name] = total.get(name, 0) + factor * share
    return total


def _log_size(values: np.ndarray) -> float:
    largest = abs(values).max()
    return float(np.log(largest) + np.log(np.mean((values / largest) ** 2)) / 2)


def _along_the_logs(task: Task) -> dict[sp.Expr, np.ndarray]:
    """Evaluate each part of the equations. One that depends on an unknown has no values."""
    system, problem = task.system, task.problem
    logs = [s.sampled[:: -(-problem.rows // _ROWS)] for s in problem.segments]
    u, y = np.vstack([s.inputs for s in logs]), np.vstack([s.measurements for s in logs])
    groups = system.states, system.inputs, problem.evaluator.program.parameters
    values = problem.all_parameters(np.where(task.given, task.given, np.nan))
    readings, x = tuple(system.measured.values()), np.full((len(u), len(system.states)), np.nan)
    parts = tuple(nodes([*system.states, *system.equations.dynamics, *readings]))
    with np.errstate(all="ignore"):
        at_0, at_1 = (lambdify(groups, readings)(np.full_like(x, k), u, values) for k in (0, 1))
        for found, states in zip(
            measured_states(system), ((y - at_0) / (at_1 - at_0)).T, strict=True
        ):
            if found:
                x[:, found[0]] = np.where(np.isfinite(states), states, x[:, found[0]])
        table = lambdify(groups, parts)(x, u, values)
    return {part: column[np.isfinite(column)] for part, column in zip(parts, table.T, strict=True)}
