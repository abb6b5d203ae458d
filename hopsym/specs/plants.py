"""From a spec of kind "equations" to a system."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import sympy as sp

from hopsym.errors import Problems, quoted, suggestion
from hopsym.model.equations import Equations
from hopsym.model.plant import Plant
from hopsym.model.system import System
from hopsym.specs.declarations import declare, positive, read_parameters
from hopsym.specs.inputs import read_disturbances
from hopsym.specs.learned import read_learned
from hopsym.specs.schema import EquationsSpec
from hopsym.symbolic.names import symbol
from hopsym.symbolic.reader import PI, expression
from hopsym.symbolic.signals import TIME
from hopsym.symbolic.walk import GuardedBuilder, substitute, symbols_in

Rows = dict[str, sp.Expr]


def read_equations(spec: EquationsSpec, problems: Problems) -> System:
    groups: dict[str, Collection[str]] = {
        "dynamics": spec.dynamics,
        "inputs": spec.inputs or (),
        "parameters": spec.parameters,
        "definitions": spec.definitions,
        "learned": spec.learned,
    }
    declared = declare(groups, problems)
    own_outputs = [name for name in spec.outputs or () if name not in (*declared, *PI)]
    implied = [TIME, *(["u"] if spec.inputs is None else [])]
    implied = [name for name in implied if name not in (*declared, *own_outputs)]
    names = dict.fromkeys(n for n in (*declared, *own_outputs, *implied) if n not in spec.learned)
    parameters = read_parameters(spec.parameters, problems)

    tables = {"definitions": spec.definitions, "dynamics": spec.dynamics, "outputs": spec.outputs}
    rows: dict[str, Rows] = {key: {} for key in tables}
    for key, table in tables.items():
        for name, given in (table or {}).items():
            rows[key][name] = sp.S.Zero
            with problems.at(f"{key}.{name}"):
                rows[key][name] = expression(given, names, spec.learned)
    for name in rows["definitions"].keys() & rows["outputs"].keys():
        if rows["outputs"][name] not in (symbol(name), rows["definitions"][name]):
            problems.add(f"outputs.{name}", "a definition gives that name another meaning.")
    expressions = [row for table in rows.values() for row in table.values()]
    read = {s.name for s in symbols_in(expressions)}
    written = _equations(spec, rows, [name for name in implied if name in read], problems)
    definitions = rows["definitions"] | {y: rows["outputs"][y] for y in own_outputs if y in read}
    learned = read_learned(spec.learned, expressions, names, problems)
    plant = Plant(written, _in_order(definitions, problems), learned)

    fixed = {p.symbol: p.value for p in parameters.values() if p.value is not None}
    for key, table in rows.items():
        for name, row in table.items():
            with problems.at(f"{key}.{name}"):  # a fixed value may divide by zero
                substitute(plant.expanded([row]), fixed, GuardedBuilder())
    is_plain = not (plant.definitions or learned)
    weights = (parameter for function in learned for parameter in function.parameters)
    return System(written if is_plain else plant, (*parameters.values(), *weights))


def _equations(
    spec: EquationsSpec, rows: Mapping[str, Rows], implied: list[str], problems: Problems
) -> Equations:
    """The `implied` inputs are u and the time, where they are read without being declared."""
    states, outputs = {name: symbol(name) for name in spec.dynamics}, rows["outputs"]
    if not (states or outputs):
        problems.add("dynamics", "give the rate of each state or, if there is none, outputs.")
    readable = {name: symbol(name) for name in spec.definitions} | states | outputs
    measured = {}
    for name in spec.measured or outputs or states:
        if name in readable:
            measured[name] = readable[name]
        else:
            hint = suggestion(name, list(readable))
            problems.add("measured", f"{quoted(name)} is not an output or a state. {hint}")
    inputs = spec.inputs or [name for name in implied if name != TIME]
    declare({"inputs": set(inputs) & set(outputs), "outputs": outputs}, problems)
    declare({"measured": spec.measured or ()}, problems)
    dt = positive(None if spec.dt == 0 else spec.dt, "dt", problems)
    if dt and spec.hold != "zero-order":
        problems.add("hold", "a discrete system has no input between its samples.")
    equations = Equations(
        states=tuple(states.values()),
        inputs=tuple(map(symbol, inputs)),
        dynamics=tuple(rows["dynamics"].values()),
        outputs=tuple((outputs or measured).items()),
        measured=tuple(measured.items()),
        dt=dt or sp.S.Zero,
        disturbances=read_disturbances(spec.disturbances, inputs, problems),
    )
    if TIME not in implied:
        return equations
    clock = symbol(TIME)
    unset = (*equations.disturbances, clock)
    return replace(equations, inputs=(*equations.inputs, clock), disturbances=unset, clock=clock)


def _in_order(definitions: Rows, problems: Problems) -> tuple[tuple[sp.Symbol, sp.Expr], ...]:
    """Put each after those that it reads, and otherwise keep the order."""
    reads = {
        name: [s.name for s in symbols_in([value]) if s.name in definitions]
        for name, value in definitions.items()
    }
    place = {name: k for k, name in enumerate(definitions)}
    try:
        is_ordered = all(place[other] < place[name] for name in reads for other in reads[name])
        order = list(definitions if is_ordered else TopologicalSorter(reads).static_order())
    except CycleError as error:
        circle = " reads ".join(reversed(error.args[1]))
        problems.add("definitions", f"{circle}. Solve for one of them, or make it a state.")
        order = []
    return tuple((symbol(name), definitions[name]) for name in order)
