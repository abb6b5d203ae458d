"""A controller as a value: a system, with the design that it came from."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from hopsym.errors import listing
from hopsym.model.display import Printer
from hopsym.model.equations import Equations
from hopsym.model.parameters import Parameter, Role
from hopsym.model.system import System
from hopsym.results.blocks import (
    Block,
    Definitions,
    Heading,
    Label,
    Note,
    indented_text,
    labelled,
    sections,
)
from hopsym.results.phrases import DIGITS, roots_text
from hopsym.results.result import Result, plain
from hopsym.symbolic.printer import TextPrinter
from hopsym.symbolic.walk import expanded

_SOURCES = {"model": "the model, run on those measurements", "observer": "an observer"}


@dataclass(frozen=True)
class Channel:
    """The linear response that one output is given."""

    output: str
    poles: tuple[complex, ...]
    """Any beyond the relative order are lags, through which the target passes."""
    integral: float | None
    """The pole with which a steady model error is removed. The target does not excite it."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Controller(Result, System):
    """A system from the targets and the plant's measurements to the plant's inputs.

    Attributes
    ----------
    law : dict of str to sympy.Expr
        Each input of the plant, in the controller's own inputs and states.
    targets, measurements : tuple of sympy.Symbol
        Its inputs, in this order. There is a target for each output of the model.
    model : System
        What was inverted, with the point of the design.
    channels : tuple of Channel
        For each `output`, its `poles`, and that of the `integral` action or None.
    limits : tuple of (str, (float, float))
        The lowest and highest value of each limited input of the plant.
    sources : tuple of (str, str)
        For each state of the model that is needed: "measured NAME", "model" or "observer".
    start : tuple of sympy.Expr
        The controller's first state, in its first inputs, for a start without a bump.
    steps : tuple of (sympy.Symbol, sympy.Expr)
        The law in named steps, each from the earlier ones.
    updates : tuple of sympy.Expr
        The dynamics, in those names.
    divisors : tuple of sympy.Expr
        The gains that the law divides by, in the controller's own inputs and states.
    findings : tuple of str
        What the design found of the relative order, the zero dynamics and the gain.
    notes : tuple of str
    """

    model: System
    channels: tuple[Channel, ...]
    limits: tuple[tuple[str, tuple[float, float]], ...]
    sources: tuple[tuple[str, str], ...]
    start: tuple[sp.Expr, ...]
    steps: tuple[tuple[sp.Symbol, sp.Expr], ...]
    updates: tuple[sp.Expr, ...]
    divisors: tuple[sp.Expr, ...]
    findings: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def law(self) -> dict[str, sp.Expr]:
        return self.outputs

    @property
    def targets(self) -> tuple[sp.Symbol, ...]:
        return self.inputs[: len(self.channels)]

    @property
    def measurements(self) -> tuple[sp.Symbol, ...]:
        return self.inputs[len(self.channels) :]

    def summary(self) -> Iterator[Block]:
        outputs = listing(channel.output for channel in self.channels)
        yield Heading(f"Linearising controller: {listing(self.law)} for {outputs}")
        yield indented_text([*self._design(), *self.findings])
        yield from map(Note, self.notes)

    def blocks(self) -> Iterator[Block]:
        rates = (Label.rate(x, discrete=bool(self.dt)) for x in self.states)
        steps, updates = labelled(self.steps), list(zip(rates, self.updates, strict=True))
        return sections(
            self.summary(), *([Definitions(rows, self._printer)] for rows in (steps, updates))
        )

    def _design(self) -> Iterator[str]:
        for channel in self.channels:
            poles = roots_text(channel.poles)
            integral = "off" if channel.integral is None else f"at {channel.integral:.6g}"
            yield f"poles of {channel.output}: {poles}; integral action {integral}"
        yield from (f"{u} stays between {low:g} and {high:g}" for u, (low, high) in self.limits)
        for name, delay in self.delays.items():
            yield f"{name} is held back by its dead time, of {delay:.{DIGITS}g}"
        groups = defaultdict(list)
        for state, source in self.sources:
            groups[_SOURCES.get(source, "the plant")].append(
                state if source in (*_SOURCES, f"measured {state}") else f"{state} ({source})"
            )
        if "the plant" not in groups and _SOURCES["model"] in groups:
            groups["the model"] = groups.pop(_SOURCES["model"])
        yield from (f"from {source}: {listing(states)}" for source, states in groups.items())

    def to_dict(self) -> dict[str, Any]:
        write = TextPrinter(self.states, self.inputs, digits=17, hides_pi="pi" in self.names)
        states = [state.name for state in self.states]
        return {
            "law": {name: write(value) for name, value in self.law.items()},
            "inputs": [u.name for u in self.inputs],
            "delays": self.delays,
            "dynamics": dict(zip(states, map(write, self.equations.dynamics), strict=True)),
            "start": dict(zip(states, map(write, self.start), strict=True)),
            "dt": float(self.dt),
            "poles": {c.output: plain([*map(complex, c.poles)]) for c in self.channels},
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


def held_back(
    model: System, inputs: Sequence[sp.Symbol]
) -> tuple[tuple[Parameter, ...], tuple[tuple[sp.Symbol, sp.Symbol], ...]]:
    """Return a law's parameters and dead times: it cancels a late disturbance as that arrives."""
    late = {u: p for u, p in model.dead_times if u in inputs and model.delays[u.name]}
    values = {p: model.values[p] for p in late.values()}
    parameters = (Parameter(p, value, free=False, role=Role.DELAY) for p, value in values.items())
    return tuple(parameters), tuple(late.items())


def controller_equations(
    model: System,
    inputs: Sequence[sp.Symbol],
    steps: Mapping[sp.Symbol, sp.Expr],
    updates: Mapping[sp.Symbol, sp.Expr],
) -> Equations:
    """Write the steps out. Among them are the model's inputs, which are the outputs here."""
    law = tuple(zip(map(str, model.controls), expanded(model.controls, steps), strict=True))
    dynamics = tuple(expanded(list(updates.values()), steps))
    return Equations(tuple(updates), tuple(inputs), dynamics, law, law, model.dt)
