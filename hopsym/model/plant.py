"""Equations with named parts: definitions, and functions that a fit learns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import sympy as sp
from sympy.core.function import AppliedUndef

from hopsym.model.equations import Equations, NamedSignals
from hopsym.model.learned import LearnedFunction
from hopsym.symbolic.functions import operation
from hopsym.symbolic.names import symbol
from hopsym.symbolic.walk import GuardedBuilder, fold, nodes


@dataclass(frozen=True)
class Plant:
    """It keeps the equations as `written`, to show and save. All else reads `equations`."""

    kind: ClassVar[str] = Equations.kind

    written: Equations
    definitions: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()
    """Each reads only those before it. An output that something reads is among them."""
    learned: tuple[LearnedFunction, ...] = ()

    @property
    def states(self) -> tuple[sp.Symbol, ...]:
        return self.written.states

    @property
    def inputs(self) -> tuple[sp.Symbol, ...]:
        return self.written.inputs

    @property
    def disturbances(self) -> tuple[sp.Symbol, ...]:
        return self.written.disturbances

    @property
    def clock(self) -> sp.Symbol | None:
        return self.written.clock

    @property
    def dt(self) -> sp.Expr:
        return self.written.dt

    @property
    def outputs(self) -> NamedSignals:
        return self.equations.outputs

    @property
    def measured(self) -> NamedSignals:
        return self.equations.measured

    @cached_property
    def equations(self) -> Equations:
        written = self.written

        def signals(named: NamedSignals) -> NamedSignals:
            return tuple(zip(dict(named), self.expanded([s for _, s in named]), strict=True))

        return replace(
            written,
            dynamics=tuple(self.expanded(written.dynamics)),
            outputs=signals(written.outputs),
            measured=signals(written.measured),
        )

    def expanded(self, expressions: Sequence[sp.Expr]) -> list[sp.Expr]:
        """Write out the definitions and the learned functions."""
        return self._expanded(expressions, self._meanings)

    def calls(self, function: LearnedFunction) -> list[list[sp.Expr]]:
        """List the arguments of each use of a learned function, written out."""
        return [self.expanded(use.args) for use in self._uses(function)]

    def argument_names(self, function: LearnedFunction) -> list[sp.Symbol]:
        """Name the arguments as its only use does, if that gives distinct names."""
        first, *others = (use.args for use in self._uses(function))
        if not others and all(a.is_Symbol for a in first) and len(set(first)) == len(first):
            return list(first)
        return [symbol(f"z{k + 1}" if first[1:] else "z") for k in range(len(first))]

    def _uses(self, function: LearnedFunction) -> list[AppliedUndef]:
        uses = learned_calls([*self.written.expressions, *dict(self.definitions).values()])
        return [use for use in uses if use.name == function.name]

    @cached_property
    def _meanings(self) -> dict[sp.Symbol, sp.Expr]:
        meanings: dict[sp.Symbol, sp.Expr] = {}
        for name, value in self.definitions:
            (meanings[name],) = self._expanded([value], meanings)
        return meanings

    @cached_property
    def _build(self) -> GuardedBuilder:
        return GuardedBuilder()

    def _expanded(
        self, expressions: Sequence[sp.Expr], meanings: Mapping[sp.Symbol, sp.Expr]
    ) -> list[sp.Expr]:
        functions = {function.name: function for function in self.learned}

        def rebuild(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
            if isinstance(node, AppliedUndef):
                return functions[node.name](arguments)
            is_same = tuple(arguments) == node.args
            return node if is_same else self._build(operation(node), *arguments)

        return fold(expressions, lambda leaf: meanings.get(leaf, leaf), rebuild)


def learned_calls(expressions: Sequence[sp.Expr]) -> list[AppliedUndef]:
    return [node for node in nodes(expressions) if isinstance(node, AppliedUndef)]
