"""The zero dynamics of a chain network, which are a network again.

Holding the outputs pins each state of the chains at a constant. With R the chains' last rows and
2 the rows of the other states, the input that keeps rows R at rest adds P = -Γ_2 Γ_R⁻¹ times those
rows to rows 2. The pinned states leave a constant drive.
"""

from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from hopsym.model.forms import LureForm, products
from hopsym.model.hidden_layer import HiddenLayer
from hopsym.model.hopfield import Hopfield
from hopsym.model.lure import LureNetwork
from hopsym.model.parameters import Parameter
from hopsym.model.system import System
from hopsym.structure.order.relative_order import RelativeOrder
from hopsym.structure.zeros.closed_form import ClosedForm, derived
from hopsym.structure.zeros.solving import NoClosedForm
from hopsym.symbolic.names import symbol, unused

_MOST_SYMBOLIC_INPUTS = 3  # for the inverse of Γ_R
_MOST_PRODUCTS = 60_000  # in the rank-one term; sympy makes about 10,000 a second


@dataclass(frozen=True, kw_only=True)
class _RemainingNeurons(Hopfield):
    names: tuple[str, ...]

    def state_names(self) -> list[str]:
        return list(self.names)


@dataclass(frozen=True, kw_only=True)
class _RemainingStates(HiddenLayer):
    names: tuple[str, ...]

    state_names = _RemainingNeurons.state_names


def chain_form(order: RelativeOrder) -> ClosedForm | None:
    """Return None unless the system is a classical network whose outputs each head a chain.

    Raises `NoClosedForm` if the result would be too large to write out.
    """
    system, network, form = order.system, order.system.network, order.system.classical
    if not (network and form and (pinned := _pinned_states(order))):
        return None
    distance = order.evidence.graph.distance
    last = [i for i in pinned if distance.get(system.states[i]) == 1]
    kept = sorted(set(range(len(system.states))).difference(pinned))
    if len(last) != len(system.controls):
        return None
    linear, from_neurons, to_neurons, bias, from_inputs = form.A, form.B, form.C, form.d, form.F
    # A disturbance that stays at its value is one more constant drive.
    moving = [system.inputs.index(u) for u in system.disturbances]
    from_moving = _columns(from_inputs, moving)
    levels = [network.dimensionless(u.name, order.point.values[u]) for u in system.disturbances]
    from_inputs = _columns(from_inputs, [system.inputs.index(u) for u in system.controls])
    gains = _block(from_inputs, last)
    if len(last) > _MOST_SYMBOLIC_INPUTS and (gains := system.valued_matrix(gains)).free_symbols:
        return None
    inverse = -gains.inv()

    rests, unknown = _rests(order, pinned)
    x = [rests.get(state, state) for state in system.states]
    neurons = list(map(form.activation.value, products((to_neurons, x), (bias, [sp.S.One]))))
    unforced = products(
        (_block(linear, last), x),
        (_block(from_neurons, last), neurons),
        (_block(from_moving, last), levels),
    )
    held = zip(system.controls, products((inverse, unforced)), strict=True)
    inputs = {u: network.in_log_units(u.name, value) for u, value in held}

    feedback = (_block(from_inputs, kept) * inverse).todok()
    if len(feedback) * len(_block(from_neurons, last).todok()) > _MOST_PRODUCTS:
        raise NoClosedForm
    linear, from_neurons = (_closed(M, kept, last, feedback) for M in (linear, from_neurons))
    constants = list(rests.values())
    drive = [
        (_columns(linear, pinned), constants),
        (_closed(from_moving, kept, last, feedback), levels),
    ]
    if form.has_hidden_layer:
        shifted = products((_columns(to_neurons, pinned), constants), (bias, [sp.S.One]))
        matrices = {"A": -_columns(linear, kept), "C": from_neurons}
        matrices |= {"D": _columns(to_neurons, kept), "E": sp.ImmutableMatrix(shifted)}
    else:
        drive.append((_columns(from_neurons, pinned), [neurons[i] for i in pinned]))
        matrices = {"B": -_columns(linear, kept), "W": _columns(from_neurons, kept)}
    zero = _network(order, form, kept, matrices, products(*drive))
    zero = replace(zero, parameters=(*zero.parameters, *unknown))
    return ClosedForm(zero, rests, inputs, is_global=order.singular == ())


def _pinned_states(order: RelativeOrder) -> list[int]:
    """Return the outputs' states and all that undriven ones read, if the orders fix that many."""
    graph = order.evidence.graph
    found = {x: None for output in graph.outputs.values() for x in graph.read_by(output)}
    for state in (queue := list(found)):
        if graph.distance.get(state) != 1:
            sources = [x for x in graph.reads[state] if x not in order.system.disturbances]
            queue += [x for x in sources if x not in found]
            found |= dict.fromkeys(sources)
    if order.orders != order.bounds or len(found) != sum(filter(None, order.orders)):
        return []
    return [i for i, state in enumerate(order.system.states) if state in found]


def _rests(
    order: RelativeOrder, pinned: list[int]
) -> tuple[dict[sp.Symbol, sp.Expr], list[Parameter]]:
    """Return where the pinned states rest. If the point does not say, each is a new parameter."""
    system, point = order.system, order.point
    states = [system.states[i] for i in pinned]
    if point.is_equilibrium:
        return {x: point.values[x] for x in states}, []
    taken = set(system.names)
    rests = {x: symbol(unused(f"{x.name}_rest", taken)) for x in states}
    return rests, list(map(Parameter, rests.values()))


def _network(
    order: RelativeOrder,
    form: LureForm,
    kept: list[int],
    matrices: dict[str, sp.ImmutableMatrix],
    drive: list[sp.Expr],
) -> System:
    """Assemble the remaining states. A drive enters by an input that stays at 1."""
    system, point = order.system, order.point
    states = [system.states[i] for i in kept]
    inputs = (symbol(unused("drive", system.names)),) if any(drive) else ()
    column = sp.ImmutableMatrix(len(kept), len(inputs), drive * len(inputs))
    signals = tuple(x.name for x in states[:1])
    common: dict[str, Any] = {
        "names": tuple(x.name for x in states),
        "inputs": inputs,
        "output_names": signals,
        "measured_names": signals,
        "activation": form.activation,
        "feedback": "full",
        "scalable": False,
    }
    remaining: LureNetwork
    if form.has_hidden_layer:
        filled = tuple((matrices | {"F": column}).items())
        remaining = _RemainingStates(
            state_count=len(kept), hidden=form.C.rows, matrices=filled, **common
        )
    else:
        filled = tuple((matrices | {"Gamma": column}).items())
        remaining = _RemainingNeurons(neurons=len(kept), matrices=filled, **common)
    at = {x: point.values[x] for x in states if point.is_equilibrium}
    at = (at if any(at.values()) else {}) | dict.fromkeys(inputs, sp.S.One)
    return derived(system, remaining, (e for _, m in filled for e in m.todok().values()), at)


def _block(matrix: sp.ImmutableMatrix, rows: list[int]) -> sp.ImmutableMatrix:
    place = {row: i for i, row in enumerate(rows)}
    entries = {(place[i], j): entry for (i, j), entry in matrix.todok().items() if i in place}
    return sp.ImmutableMatrix.from_dok(len(rows), matrix.cols, entries)


def _columns(matrix: sp.ImmutableMatrix, columns: list[int]) -> sp.ImmutableMatrix:
    return _block(matrix.T, columns).T


def _closed(
    matrix: sp.ImmutableMatrix, kept: list[int], last: list[int], feedback: dict
) -> sp.ImmutableMatrix:
    """Return the kept rows plus `feedback` times the last rows."""
    entries = _block(matrix, kept).todok()
    for (k, j), entry in _block(matrix, last).todok().items():
        for i in range(len(kept)):
            if (i, k) in feedback:
                entries[i, j] = entries.get((i, j), 0) + feedback[i, k] * entry
    return sp.ImmutableMatrix.from_dok(len(kept), matrix.cols, entries)
