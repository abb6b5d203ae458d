"""The three continuous architectures, as cases of one form."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from hopsym.model.chains import Chains, plan_chains
from hopsym.model.network import Feedback, Network, products


class LureForm(NamedTuple):
    """x' = linear x + from_neurons σ(to_neurons x + bias) + from_inputs u, with u dimensionless."""

    linear: sp.ImmutableMatrix
    from_neurons: sp.ImmutableMatrix
    to_neurons: sp.ImmutableMatrix
    bias: sp.ImmutableMatrix
    from_inputs: sp.ImmutableMatrix


@dataclass(frozen=True, kw_only=True)
class LureNetwork(Network):
    """A continuous network: a linear system in feedback with sigmoids."""

    feedback: Feedback = "diagonal"
    relative_order: tuple[int, ...] | None = None
    """The order that the spec asks of each output."""

    @property
    @abstractmethod
    def lure(self) -> LureForm: ...

    @property
    def blocks(self) -> list[range]:
        """Group the states, so that groups read each other through their first states only."""
        return [range(i, i + 1) for i in range(len(self.states))]

    @property
    def measured_states(self) -> list[int]:
        return [block[0] for block in self.blocks[: len(self.measured_names)]]

    @cached_property
    def chains(self) -> Chains:
        return plan_chains(
            self.blocks, self.output_positions, self.relative_order, len(self.inputs)
        )

    @cached_property
    def _signals(self) -> tuple[dict[str, sp.Expr], dict[str, sp.Expr]]:
        return self.signals([self.states[i] for i in self.measured_states])

    def _evaluate(self, inputs: Sequence[sp.Expr]) -> tuple[list[sp.Expr], list[sp.Expr]]:
        form, x = self.lure, self.states
        neurons = map(self.activate, products((form.to_neurons, x), (form.bias, [sp.S.One])))
        dynamics = products(
            (form.linear, x), (form.from_neurons, list(neurons)), (form.from_inputs, inputs)
        )
        return dynamics, [x[i] for i in self.measured_states]

    def _driven_columns(self, row: int) -> range:
        return range(len(self.inputs) if self.chains.depths[row] <= 1 else 0)


def identity(size: int) -> sp.ImmutableMatrix:
    return sp.ImmutableMatrix.from_dok(size, size, {(i, i): sp.S.One for i in range(size)})
