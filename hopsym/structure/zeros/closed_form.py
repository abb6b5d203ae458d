"""The zero dynamics in closed form, for a system given by its equations."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import sympy as sp

from hopsym.model.equations import Equations
from hopsym.model.network import Network
from hopsym.model.system import System
from hopsym.rigour.smoothness import domain_limits, restrictions
from hopsym.structure.lie import advanced
from hopsym.structure.order.relative_order import RelativeOrder
from hopsym.structure.zeros.solving import NoClosedForm, Solver
from hopsym.symbolic.walk import substitute, symbols_in


class ClosedForm(NamedTuple):
    system: System
    manifold: dict[sp.Symbol, sp.Expr]
    """Each state that the outputs fix, in terms of those that they leave."""
    input: dict[sp.Symbol, sp.Expr]
    is_global: bool
    """Whether the outputs can rest at every state of `system`, and nowhere else."""


def solved_form(order: RelativeOrder) -> ClosedForm:
    """Eliminate a state for each derivative that must vanish, and then the inputs.

    Raises `NoClosedForm` if one of them cannot be isolated.
    """
    system, graph = order.system, order.evidence.graph
    dynamics = dict(zip(system.states, graph.pruned(graph.equations.values()), strict=True))
    near = graph.region.on(order.point.box).sample()
    resting, holding, joint = [], [], Solver(near)
    for output, count in zip(graph.outputs.values(), order.orders, strict=True):
        # Each equation is differentiated in its solved form, which keeps the next one short.
        own = Solver(near)
        equation = output - substitute([output], order.point.values)[0]
        for _ in range(count or 0):
            resting.append(own.restricted(substitute([equation], system.point_controls)[0]))
            state = _eliminate(own, resting[-1], order)
            equation = advanced(state - own.solved[state], dynamics, discrete=bool(system.dt))
        holding.append(equation)
        joint.is_global &= own.is_global
    for equation in sorted(resting, key=lambda equation: len(graph.read_by(equation))):
        _eliminate(joint, equation, order)
    joint.solve_all(holding, system.controls)

    states = tuple(x for x in system.states if x not in joint.solved)
    rates = tuple(joint.restricted(dynamics[x]) for x in states)
    signals = tuple((x.name, x) for x in states)
    moving = system.disturbances
    equations = Equations(states, moving, rates, signals, signals, system.dt, moving)
    manifold = {x: joint.restricted(x) for x in system.states if x in joint.solved}
    inputs = {u: joint.restricted(u) for u in system.controls}
    # An input that acts through tanh(u), say, can hold the output only at some of the states.
    is_confined = any(map(graph.read_by, restrictions([*manifold.values(), *inputs.values()])))
    # With x held at 0, x log(z) drops out of the equations, but z must still be positive.
    limits = (joint.restricted(limit) for limit in domain_limits(graph.expressions))
    kept = set(map(joint.restricted, domain_limits(rates)))
    is_confined |= any(graph.read_by(limit) and limit not in kept for limit in limits)
    is_confined |= not system.dt and bool(graph.jumps(manifold.values()))  # no state can jump
    return ClosedForm(
        derived(system, equations, rates, {x: order.point.values[x] for x in (*states, *moving)}),
        manifold,
        inputs,
        is_global=joint.is_global and order.singular == () and not is_confined,
    )


def derived(
    original: System,
    definition: Equations | Network,
    expressions: Iterable[sp.Expr],
    point: Mapping[sp.Symbol, sp.Expr],
) -> System:
    """Make a system that keeps those of the original's parameters that `expressions` read.

    Its inputs are as late as they were.
    """
    late = tuple((u, delay) for u, delay in original.dead_times if u in definition.inputs)
    used = {*symbols_in(expressions), *dict(late).values()}
    parameters = tuple(p for p in original.parameters if p.symbol in used)
    return System(definition, parameters, tuple(point.items()), dead_times=late)


def _eliminate(solver: Solver, equation: sp.Expr, order: RelativeOrder) -> sp.Symbol:
    """Solve for a state. One that is alone in its equation rests at its value at the point."""
    equation, point = solver.restricted(equation), order.point
    states = order.evidence.graph.read_by(equation)
    if len(states) != 1 or not point.is_equilibrium:
        return solver.solve(equation, order.system.states)
    trial, is_global = Solver(solver.near), False
    with suppress(NoClosedForm):
        trial.solve(equation, states)
        is_global = trial.is_global
    solver.assign(states[0], point.values[states[0]], is_global=is_global)
    return states[0]
