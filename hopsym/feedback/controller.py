"""A controller that inverts a model."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from hopsym.errors import listing
from hopsym.feedback.draft import Draft
from hopsym.feedback.law import Inversion, write_law
from hopsym.feedback.observer import estimate_states, resting_guess
from hopsym.feedback.options import LimitsLike, PolesLike, gentle_orders, read_channels, read_limits
from hopsym.feedback.suitability import (
    require_excited,
    require_gain,
    require_instant,
    require_minimum_phase,
    require_order,
)
from hopsym.feedback.tiny_gains import tiny_gains, without
from hopsym.model.controller import Controller, controller_equations, held_back
from hopsym.model.equations import Equations
from hopsym.model.system import System, check_system
from hopsym.operating_point.point import operating_point
from hopsym.operating_point.rest import at_rest
from hopsym.operating_point.time_scale import natural_rates
from hopsym.structure.order.output_chain import output_chain
from hopsym.structure.order.relative_order import RelativeOrder, relative_order
from hopsym.symbolic.names import symbol
from hopsym.symbolic.walk import substitute


def linearizing_controller(
    model: System,
    *,
    poles: PolesLike | None = None,
    integral: bool | float = True,
    limits: LimitsLike | None = None,
) -> Controller:
    """Return the feedback with which each output follows its target with the chosen `poles`.

    For an output of relative order r, the law solves y^(r) = drift(x) + gain(x) u for u. If a is
    the polynomial of the poles, an exact model then obeys a(d/dt) y = a(0) target.

    Parameters
    ----------
    model : System
        With as many outputs as inputs, and a value for every parameter.
    poles : complex, list of complex, or dict of these by output, optional
        An output takes as many as its relative order, or more if the input enters nonlinearly.
        One number serves for all. They lie left of 0 or, for a discrete model, inside the unit
        circle. By default they are at the model's own rate.
    integral : bool or float, default True
        Whether to remove steady errors, or the pole with which to. True is as fast as the slowest
        of the output's poles.
    limits : (float, float), or dict of these by input, optional
        The lowest and highest input. None or infinity leaves a side open.

    Returns
    -------
    Controller

    Raises
    ------
    NotReachedError
        If the relative order or minimum phase is not known to hold at the point, the gain vanishes
        in the range of the model's data, an input never moved there, or the unmeasured states
        cannot be estimated.

    Examples
    --------
    >>> import hopsym as hs
    >>> lag = hs.equations({"y": "2*u - tanh(y)"})
    >>> hs.linearizing_controller(lag, poles=-4, integral=False).law
    {'u': -2*y + 2*y_target + tanh(y)/2}
    """
    check_system(model)
    model.require_values("A controller")
    bounds = read_limits(limits, [u.name for u in model.controls])
    require_excited(model)
    require_instant(model)
    order = _at_design_point(model)
    require_order(order)
    order, notes = _invertible(order)
    model = order.system
    draft = Draft([*model.names, *model.signals])
    # A state gives way to a measured signal that has its name but another value.
    clashes = (x for x in model.states if model.measured.get(x.name, x) != x)
    renamed = {x: draft.fresh(x.name) for x in clashes}
    chains = [model.valued(output_chain(model, name).expressions) for name in model.outputs]
    inversion = Inversion(_plain(model, renamed), tuple(substitute(c, renamed) for c in chains))

    rates = natural_rates(model, order.point.values)
    orders = [len(chain) if inversion.drives_rates else len(chain) - 1 for chain in chains]
    if model.dt and not inversion.is_affine:  # one step of Newton's method cannot follow a jolt
        orders = gentle_orders(model, order.point.values, orders, rates)
    named_orders = dict(zip(model.outputs, orders, strict=True))
    channels = read_channels(named_orders, rates, float(model.dt), poles, integral)
    evidence = "proved" if order.proved else "numerical evidence"
    found = f"relative order: {listing(order.orders)} ({evidence})"
    findings = found, require_minimum_phase(order, notes), require_gain(order)

    point = {renamed.get(v, v): value for v, value in order.point.values.items()}
    targets = [draft.fresh(f"{name}_target") for name in model.outputs]
    first = resting_guess(inversion.model, point)
    sources = estimate_states(draft, inversion.model, point, first, max(rates))
    divisors = write_law(draft, inversion, first, channels, targets, bounds)
    needed = draft.keep_for(model.controls)
    measurements = [y for y in (*map(symbol, model.measured), *model.disturbances) if y in needed]
    updates = tuple(draft.updates.values())
    parameters, dead_times = held_back(model, measurements)
    return Controller(
        controller_equations(model, (*targets, *measurements), draft.definitions, draft.updates),
        parameters=parameters,
        dead_times=dead_times,
        model=model,
        channels=channels,
        limits=tuple(bounds.items()),
        sources=tuple(_needed_sources(sources, {name.name for name in needed})),
        start=tuple(draft.first_states()),
        steps=tuple(draft.definitions.items()),
        updates=updates,
        divisors=tuple(draft.expanded(divisors)),
        findings=findings,
        notes=(*notes, *_method_notes(inversion), *_disturbance_notes(model, needed)),
    )


def _at_design_point(model: System) -> RelativeOrder:
    """Design at rest. But a vehicle, say, can be steered only while it moves."""
    resting = relative_order(at_rest(model))
    if resting.system is model or not resting.obstacle(square=True):
        return resting
    moving = relative_order(replace(model, point=tuple(operating_point(model).values.items())))
    return moving if moving.is_full and not moving.obstacle(square=True) else resting


def _invertible(order: RelativeOrder) -> tuple[RelativeOrder, list[str]]:
    """Leave out gains that are accidents of a fit, where that can be done, and say so."""
    tiny = tiny_gains(order)
    wanted = [
        2 if y in tiny else r for y, r in zip(order.system.outputs, order.orders, strict=True)
    ]
    notes = [
        f"the input moves {name} directly, but with a tiny gain ({share:.1g} of its response), "
        "so its relative order of 1 is probably an accident of the fit. "
        f"Put relative_order = {wanted if wanted[1:] else wanted[0]} in the spec and fit again."
        for name, share in tiny.items()
    ]
    if not tiny:
        return order, notes
    require_minimum_phase(order, notes)
    if (simpler := without(order.system, tiny)) is not None:
        return simpler, [*notes, "the law leaves that gain out, since it would divide by it."]
    return order, [*notes, "the law divides by that gain, so it amplifies every error."]


def _plain(model: System, renamed: dict[sp.Symbol, sp.Symbol]) -> System:
    """Return the model as equations, with its values written in."""

    def written(signals: dict[str, sp.Expr]) -> tuple[tuple[str, sp.Expr], ...]:
        return tuple(zip(signals, substitute(model.valued(signals.values()), renamed), strict=True))

    equations = Equations(
        tuple(renamed.get(x, x) for x in model.states),
        model.inputs,
        tuple(substitute(model.valued(model.equations.dynamics), renamed)),
        written(model.outputs),
        written(model.measured),
        model.dt,
        model.disturbances,
    )
    return replace(model, definition=equations, parameters=(), dead_times=())


def _needed_sources(sources: dict[str, str], needed: set[str]) -> list[tuple[str, str]]:
    return [(x, source) for x, source in sources.items() if {x, *source.split()[1:]} & needed]


def _disturbance_notes(model: System, needed: set[sp.Symbol]) -> list[str]:
    read = listing(d for d in model.disturbances if d in needed)
    return [f"the law reads {read}, but not how fast that changes."] if read else []


def _method_notes(inversion: Inversion) -> list[str]:
    if inversion.is_affine:
        return []
    remedy = (
        "sets the input's rate, and each output takes one more pole"
        if inversion.drives_rates
        else "takes one step of Newton's method from the last input. It is exact only at rest"
    )
    return [f"the model is not linear in its input, so the law {remedy}."]
