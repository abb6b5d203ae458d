"""The Byrnes-Isidori normal form: chains of integrators, and the internal dynamics beside them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import sympy as sp

from hopsym.errors import InputError, listing
from hopsym.model.equations import Equations
from hopsym.model.system import System
from hopsym.results.blocks import Block, Heading, Label, Text, indented_text, labelled
from hopsym.results.result import Result
from hopsym.rigour.balls import enclose
from hopsym.rigour.identities import proves_zero
from hopsym.rigour.ranks import Echelon
from hopsym.rigour.tidying import tidy
from hopsym.rigour.witness import Sample
from hopsym.structure.graph.dependence import Dependence, Row
from hopsym.structure.lie import advanced
from hopsym.structure.order.output_chain import output_chain
from hopsym.structure.order.relative_order import RelativeOrder, relative_order
from hopsym.structure.summaries import named, summarised
from hopsym.structure.zeros.closed_form import derived
from hopsym.structure.zeros.integrals import first_integrals
from hopsym.structure.zeros.solving import NoClosedForm, Solver
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.names import symbol, unused
from hopsym.symbolic.walk import substitute, symbols_in


@dataclass(frozen=True, repr=False)
class NormalForm(Result):
    """The coordinates xi (each output and its derivatives) and eta (the rest), near the point.

    Attributes
    ----------
    original : System
    coordinates : dict of sympy.Symbol to sympy.Expr
        Each new state, in terms of the original's.
    rates : dict of sympy.Symbol to sympy.Expr
        The rate or next value of each: the next xi of its chain, or else in the original's states.
    internal : tuple of sympy.Symbol
        The states eta.
    input_free : bool
        Whether it is proved that no internal coordinate's equation reads an input.
    inverse : dict of sympy.Symbol to sympy.Expr, or None
        The original's states in the new ones, where there is a closed form.
    system : System or None
        The system in the new states, where `inverse` is known.
    reason : str
        Why there are no coordinates, or empty.
    """

    original: System
    coordinates: Row
    rates: Row
    internal: tuple[sp.Symbol, ...] = ()
    input_free: bool = False
    inverse: Row | None = None
    system: System | None = None
    reason: str = ""

    def blocks(self) -> Iterator[Block]:
        if self.reason:
            yield Text(f"Normal form: not found, since {self.reason}.")
            return
        # Only the original knows that its parameters are weights, to be shown as numbers.
        shown = self.original if self.original.network else self.system or self.original
        discrete, too_long = bool(self.original.dt), indented_text(["(too long to show)"])
        rates = ((Label.rate(z, discrete=discrete), e) for z, e in self._dynamics().items())
        yield Heading("Normal form, in the coordinates")
        yield summarised(self.original, labelled(self.coordinates.items())) or too_long
        yield Text("In them" if self.system else "No inverse was found, so in the original states")
        yield summarised(shown, rates) or too_long
        if self.internal and self.input_free:
            yield Text(f"No input enters {listing(self.internal)}.")
        elif self.internal:
            yield Text("No full set of internal coordinates free of the input was found.")
        yield from self.original.display.delay_notes()

    def to_dict(self) -> dict[str, Any]:
        tables = {
            "coordinates": self.coordinates,
            "inverse": self.inverse,
            "dynamics": self._dynamics(),
        }
        return {
            **{key: table and named(self.original, table) for key, table in tables.items()},
            "internal": [z.name for z in self.internal],
            "input_free": self.input_free,
            "reason": self.reason,
        }

    def _dynamics(self) -> Row:
        if self.system is None:
            return self.rates
        return dict(zip(self.system.states, self.system.equations.dynamics, strict=True))


def normal_form(system: System) -> NormalForm:
    """Take each output and its first r - 1 derivatives as states, and complete them.

    The internal coordinates satisfy L_g η = 0 where such can be found, and are original states
    otherwise. Ball arithmetic proves that the change of coordinates is regular at the point.

    Parameters
    ----------
    system : System

    Returns
    -------
    NormalForm
        With a `reason` in place of coordinates, where none were found.

    Examples
    --------
    >>> import hopsym as hs
    >>> plant = hs.equations({"x": "z + u", "z": "-z + 2*u"}, outputs={"y": "x"})
    >>> form = hs.normal_form(plant)
    >>> form.coordinates, form.system.dynamics[1]
    ({xi1: x, eta1: -2*x + z}, -3*eta1 - 6*xi1)
    """
    order = relative_order(system)
    if not system.states:
        return NormalForm(system, {}, {}, reason="there is no state")
    obstacle = "the equations depend on time" if system.clock else order.obstacle()
    if obstacle:
        return NormalForm(system, {}, {}, reason=obstacle)
    try:
        return _normal_form(order)
    except InputError:
        return NormalForm(system, {}, {}, reason="the outputs' derivatives are too long to form")


def _normal_form(order: RelativeOrder) -> NormalForm:
    system, graph = order.system, order.evidence.graph
    chains = [output_chain(system, name).expressions for name in graph.outputs]
    external = [(links[k], links[k + 1]) for links in chains for k in range(len(links) - 1)]
    near = graph.region.on(order.point.box).sample()
    independent = Echelon[sp.Symbol]()

    def is_new(coordinate: sp.Expr) -> bool:
        slopes = gradient(coordinate, graph.equations)
        value, *balls = enclose([coordinate, *slopes.values()], near)
        row = dict(zip(slopes, balls, strict=True))
        return value.is_finite() and independent.add(row) is not None

    if not set(system.disturbances).isdisjoint(symbols_in(link for link, _ in external)):
        return NormalForm(
            system, {}, {}, reason="a disturbance reaches an output before the input does"
        )
    if not all(is_new(link) for link, _ in external):
        return NormalForm(system, {}, {}, reason="the coordinates may be singular at the point")
    internal, input_free = [], True
    for coordinate, rate, is_free in _candidates(graph):
        if len(independent.rows) == len(system.states):
            break
        if is_new(coordinate):
            internal.append((coordinate, rate))
            input_free &= is_free

    taken = {*system.names, *graph.outputs}
    xi = [symbol(unused(f"xi{k + 1}", taken)) for k in range(len(external))]
    eta = [symbol(unused(f"eta{k + 1}", taken)) for k in range(len(internal))]
    pairs = dict(zip((*xi, *eta), (*external, *internal), strict=True))
    coordinates = {z: tidy(coordinate) for z, (coordinate, _) in pairs.items()}
    rates, outputs, position = {z: tidy(rate) for z, (_, rate) in pairs.items()}, {}, 0
    for name, links in zip(graph.outputs, chains, strict=True):
        own = xi[position : position + len(links) - 1]
        rates |= dict(pairwise(own))
        outputs[name], position = own[0] if own else links[0], position + len(own)
    inverse, changed = _inverted(order, coordinates, rates, outputs, near)
    return NormalForm(system, coordinates, rates, tuple(eta), input_free, inverse, changed)


def _candidates(graph: Dependence) -> Iterator[tuple[sp.Expr, sp.Expr, bool]]:
    """Yield coordinates with their rates: first those free of the input, then the plain states."""
    system = graph.system
    dynamics = dict(zip(system.states, graph.pruned(graph.equations.values()), strict=True))
    for coordinate in first_integrals(graph):
        if set(graph.read_by(coordinate)).isdisjoint(system.inputs):
            rate = advanced(coordinate, dynamics, discrete=bool(system.dt))
            if all(map(proves_zero, graph.valued(gradient(rate, set(system.controls)).values()))):
                yield coordinate, substitute([rate], system.point_controls)[0], True
    yield from ((x, rate, False) for x, rate in dynamics.items())


def _inverted(
    order: RelativeOrder,
    coordinates: Row,
    rates: Row,
    outputs: dict[str, sp.Expr],
    near: Sample,
) -> tuple[Row | None, System | None]:
    system = order.system
    near.update(zip(coordinates, enclose(list(coordinates.values()), near), strict=True))
    solver = Solver(near)
    try:
        solver.solve_all([value - z for z, value in coordinates.items()], system.states)
        dynamics = tuple(map(solver.restricted, rates.values()))
        signals = tuple((name, solver.restricted(output)) for name, output in outputs.items())
        inverse = {x: solver.restricted(x) for x in system.states}
    except NoClosedForm:
        return None, None
    values = substitute(list(coordinates.values()), {**system.values, **order.point.values})
    point = {z: value for z, value in zip(coordinates, values, strict=True) if value.is_number}
    equations = Equations(
        tuple(coordinates),
        system.inputs,
        dynamics,
        signals,
        signals,
        system.dt,
        system.disturbances,
    )
    used = chain(dynamics, dict(signals).values())
    return inverse, derived(system, equations, used, point | system.point_inputs)
