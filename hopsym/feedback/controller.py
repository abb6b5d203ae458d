"""A controller that inverts a model."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from hopsym.errors import listing
from hopsym.feedback.draft import Draft
from hopsym.feedback.law import Inversion, write_law
from hopsym.feedback.linear import gentle_orders, natural_rates
from hopsym.feedback.observer import estimate_states, resting_guess
from hopsym.feedback.options import Channel, read_channels, read_limits
from hopsym.feedback.rest import at_rest
from hopsym.feedback.suitability import (
    require_gain,
    require_minimum_phase,
    require_order,
)
from hopsym.feedback.tiny_gains import tiny_gains, without
from hopsym.model.display import DIGITS, Printer, latex_rows, roots_text
from hopsym.model.equations import Equations
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.model.typesetting import aligned
from hopsym.structure.lie import output_chain
from hopsym.structure.relative_order import RelativeOrder, relative_order
from hopsym.symbolic.latex import latex_name
from hopsym.symbolic.names import symbol
from hopsym.symbolic.printer import LatexPrinter, TextPrinter
from hopsym.symbolic.walk import substitute

_SOURCES = {"model": "the model, run on those measurements", "observer": "an observer"}


@dataclass(frozen=True, repr=False, kw_only=True)
class Controller(Result, System):
    """A system from the targets and the plant's measurements to the plant's inputs."""

    model: System
    channels: tuple[Channel, ...]
    limits: tuple[tuple[str, tuple[float, float]], ...]
    sources: tuple[tuple[str, str], ...]
    """For each state of the model that is needed: "measured NAME", "model" or "observer"."""
    start: tuple[sp.Expr, ...]
    """The controller's first state, in its first inputs, for a start without a bump."""
    steps: tuple[tuple[sp.Symbol, sp.Expr], ...]
    """The law in named steps, each from the earlier ones."""
    updates: tuple[sp.Expr, ...]
    """The dynamics, in those names."""
    divisors: tuple[sp.Expr, ...]
    """The gains that the law divides by, in the controller's own inputs and states."""
    findings: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def law(self) -> dict[str, sp.Expr]:
        """Each input of the plant, in the controller's own inputs and states."""
        return self.outputs

    @property
    def targets(self) -> tuple[sp.Symbol, ...]:
        """The leading inputs, one for each output of the model."""
        return self.inputs[: len(self.channels)]

    @property
    def measurements(self) -> tuple[sp.Symbol, ...]:
        return self.inputs[len(self.channels) :]

    def caption(self) -> str:
        outputs = listing(channel.output for channel in self.channels)
        lines = [f"Linearising controller: {listing(self.law)} for {outputs}"]
        for channel in self.channels:
            poles = roots_text(channel.poles)
            integral = "off" if channel.integral is None else f"at {channel.integral:.6g}"
            lines.append(f"  poles of {channel.output}: {poles}; integral action {integral}")
        lines += [f"  {u} stays between {low:g} and {high:g}" for u, (low, high) in self.limits]
        groups = defaultdict(list)
        for state, source in self.sources:
            groups[_SOURCES.get(source, "the plant")].append(
                state if source in (*_SOURCES, f"measured {state}") else f"{state} ({source})"
            )
        if "the plant" not in groups and _SOURCES["model"] in groups:
            groups["the model"] = groups.pop(_SOURCES["model"])
        lines += [f"  from {source}: {listing(states)}" for source, states in groups.items()]
        lines += [f"  {finding}" for finding in self.findings]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def __str__(self) -> str:
        show, rate = self._printer(TextPrinter), "{}(k+1)" if self.dt else "{}'"
        steps = [(name.name, show(value)) for name, value in self.steps]
        updates = zip(map(rate.format, self.states), map(show, self.updates), strict=True)
        return "\n\n".join(filter(None, [self.caption(), aligned(steps), aligned([*updates])]))

    def latex_rows(self) -> list[tuple[str, str]]:
        show = self._printer(LatexPrinter)
        stepwise = System(Equations(self.states, (), self.updates, (), (), self.dt))
        lefts = [left for left, _ in latex_rows(stepwise, matrices=False)]
        steps = [(latex_name(name.name), show(value)) for name, value in self.steps]
        return [*steps, *zip(lefts, map(show, self.updates), strict=True)]

    def to_dict(self) -> dict[str, Any]:
        write = TextPrinter(self.states, self.inputs, digits=17, hides_pi="pi" in self.names)
        states = [state.name for state in self.states]
        return {
            "law": {name: write(value) for name, value in self.law.items()},
            "inputs": [u.name for u in self.inputs],
            "dynamics": dict(zip(states, map(write, self.equations.dynamics), strict=True)),
            "start": dict(zip(states, map(write, self.start), strict=True)),
            "dt": float(self.dt),
            "poles": {c.output: [[p.real, p.imag] for p in c.poles] for c in self.channels},
            "integral": {channel.output: channel.integral for channel in self.channels},
            "limits": {name: list(pair) for name, pair in self.limits},
            "sources": dict(self.sources),
            "findings": list(self.findings),
            "notes": list(self.notes),
        }

    def _printer(self, style: type[Printer]) -> Printer:
        named = [name for name, _ in self.steps if name not in self.model.states]
        order = dict.fromkeys((*self.inputs, *self.model.states, *named, *self.states))
        digits = DIGITS * (2 if self.dt else 1)  # a discrete law is a difference of near equals
        return style(list(order), digits=digits, hides_pi="pi" in self.model.names)


def linearizing_controller(
    model: System, *, poles: Any = None, integral: bool | float = True, limits: Any = None
) -> Controller:
    """Return the feedback with which each output follows its target with the chosen `poles`.

    An output takes as many poles as its relative order: one number for all, a list, or a mapping
    from outputs to these. By default they lie at the model's own rate. `integral` may be the pole
    of the integral action. `limits` is (lowest, highest), or a mapping from inputs to such pairs.

    A model that is not proved minimum phase, or whose gain vanishes in the range of its data, is
    refused with a `NotReachedError`.

    Examples
    --------
    >>> import hopsym as hs
    >>> lag = hs.equations({"y": "2*u - tanh(y)"})
    >>> linearizing_controller(lag, poles=-4, integral=False).law
    {'u': -2*y + 2*y_target + tanh(y)/2}
    """
    model.require_values("A controller")
    bounds = read_limits(limits, [u.name for u in model.inputs])
    order = relative_order(model := at_rest(model))
    require_order(order)
    order, notes = _invertible(order)
    model = order.system
    draft = Draft([*model.names, *model.signals])
    # A state gives way to a measured signal that has its name but another value.
    clashes = (x for x in model.states if model.measured.get(x.name, x) != x)
    renamed = {x: draft.fresh(x.name) for x in clashes}
    chains = [model.valued(output_chain(model, name).expressions) for name in model.outputs]
    gains = Inversion(model, tuple(chains)).gains
    inversion = Inversion(_plain(model, renamed), tuple(substitute(c, renamed) for c in chains))

    rates = natural_rates(model, order.point.values)
    orders = [len(chain) - 1 + inversion.drives_rates for chain in chains]
    if model.dt and not inversion.is_affine:  # one step of Newton's method cannot follow a jolt
        orders = gentle_orders(model, order.point.values, orders, rates)
    named_orders = dict(zip(model.outputs, orders, strict=True))
    channels = read_channels(named_orders, rates, float(model.dt), poles, integral)
    evidence = "proved" if order.proved else "numerical evidence"
    found = f"relative order: {listing(order.orders)} ({evidence})"
    findings = found, require_minimum_phase(order, notes), require_gain(order, gains)

    point = {renamed.get(v, v): value for v, value in order.point.values.items()}
    targets = [draft.fresh(f"{name}_target") for name in model.outputs]
    first = resting_guess(inversion.model, point)
    sources = estimate_states(draft, inversion.model, point, first, max(rates))
    divisors = write_law(draft, inversion, first, channels, targets, bounds)
    needed = draft.keep_for(model.inputs)
    measurements = [y for y in map(symbol, model.measured) if y in needed]
    law = tuple(zip((u.name for u in model.inputs), draft.expanded(model.inputs), strict=True))
    updates = tuple(draft.updates.values())
    equations = Equations(
        tuple(draft.updates),
        (*targets, *measurements),
        tuple(draft.expanded(updates)),
        law,
        law,
        model.dt,
    )
    return Controller(
        equations,
        model=model,
        channels=channels,
        limits=tuple(bounds.items()),
        sources=tuple(_needed_sources(sources, {name.name for name in needed})),
        start=tuple(draft.first_states()),
        steps=tuple(draft.definitions.items()),
        updates=updates,
        divisors=tuple(draft.expanded(divisors)),
        findings=findings,
        notes=(*notes, *_method_notes(inversion)),
    )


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
    if simpler := without(order.system, tiny):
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
    )
    return replace(model, definition=equations, parameters=())


def _needed_sources(sources: dict[str, str], needed: set[str]) -> list[tuple[str, str]]:
    return [(x, source) for x, source in sources.items() if {x, *source.split()[1:]} & needed]


def _method_notes(inversion: Inversion) -> list[str]:
    if inversion.is_affine:
        return []
    remedy = (
        "sets the input's rate, and each output takes one more pole"
        if inversion.drives_rates
        else "takes one step of Newton's method from the last input. It is exact only at rest"
    )
    return [f"the model is not linear in its input, so the law {remedy}."]
