"""From a spec of kind "equations" to a system."""

import sympy as sp

from hopsym.errors import Problems, quoted, suggestion
from hopsym.model.equations import Equations
from hopsym.model.system import System
from hopsym.specs.declarations import declare, positive, read_parameters
from hopsym.specs.inputs import read_disturbances
from hopsym.specs.schema import EquationsSpec
from hopsym.symbolic.names import symbol
from hopsym.symbolic.reader import expression
from hopsym.symbolic.walk import GuardedBuilder, substitute, symbols_in


def read_equations(spec: EquationsSpec, problems: Problems) -> System:
    inputs = spec.inputs
    if inputs is None:
        inputs = [] if "u" in spec.dynamics or "u" in spec.parameters else ["u"]
    names = declare(
        {"dynamics": spec.dynamics, "inputs": inputs, "parameters": spec.parameters}, problems
    )
    parameters = read_parameters(spec.parameters, problems).values()
    fixed = {p.symbol: p.value for p in parameters if p.value is not None}

    def read(key: str, table: dict[str, object]) -> dict[str, sp.Expr]:
        read_so_far = dict.fromkeys(table, sp.S.Zero)
        for name, given in table.items():
            with problems.at(f"{key}.{name}"):
                read_so_far[name] = expression(given, names)
                # A fixed value may divide by zero.
                substitute([read_so_far[name]], fixed, GuardedBuilder())
        return read_so_far

    dynamics = read("dynamics", spec.dynamics)
    states = {name: symbol(name) for name in dynamics}
    outputs = read("outputs", spec.outputs or {})
    measured = {}
    for name in spec.measured or outputs or states:
        if name in outputs or name in states:
            measured[name] = outputs.get(name, states.get(name))
        else:
            hint = suggestion(name, list(outputs | states))
            problems.add("measured", f"{quoted(name)} is not an output or a state. {hint}")
    declare({"inputs": set(inputs) & set(outputs), "outputs": outputs}, problems)
    declare({"measured": spec.measured or ()}, problems)

    expressions = [*dynamics.values(), *outputs.values()]
    if spec.inputs is None and symbol("u") not in symbols_in(expressions):
        inputs = []
    dt = positive(None if spec.dt == 0 else spec.dt, "dt", problems)
    if dt and spec.hold != "zero-order":
        problems.add("hold", "a discrete system has no input between its samples.")
    equations = Equations(
        states=tuple(states.values()),
        inputs=tuple(map(symbol, inputs)),
        dynamics=tuple(dynamics.values()),
        outputs=tuple((outputs or measured).items()),
        measured=tuple(measured.items()),
        dt=dt or sp.S.Zero,
        disturbances=read_disturbances(spec.disturbances, inputs, problems),
    )
    return System(equations, tuple(parameters))
