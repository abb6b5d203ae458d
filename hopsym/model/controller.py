"""A controller as a value: a system, with the design that it came from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from hopsym.errors import listing
from hopsym.model.display import DIGITS, Printer, latex_rows, roots_text
from hopsym.model.equations import Equations
from hopsym.model.result import Result
from hopsym.model.system import System
from hopsym.model.typesetting import aligned
from hopsym.symbolic.latex import latex_name
from hopsym.symbolic.printer import LatexPrinter, TextPrinter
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


def controller_equations(
    model: System,
    inputs: Sequence[sp.Symbol],
    steps: Mapping[sp.Symbol, sp.Expr],
    updates: Mapping[sp.Symbol, sp.Expr],
) -> Equations:
    """Write the steps out. Among them are the model's inputs, which are the outputs here."""
    law = tuple(zip(map(str, model.inputs), expanded(model.inputs, steps), strict=True))
    dynamics = tuple(expanded(list(updates.values()), steps))
    return Equations(tuple(updates), tuple(inputs), dynamics, law, law, model.dt)
