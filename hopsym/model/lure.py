"""Architectures that are zero patterns and letters over the Lur'e form."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import sympy as sp

from hopsym.errors import InputError, counted
from hopsym.model.chains import Chains, plan_chains
from hopsym.model.forms import LURE_BLOCKS, LureForm, selection
from hopsym.model.network import Group, Link, LinkKind, Network
from hopsym.model.parameters import Role
from hopsym.model.slots import Slot

Feedback = Literal["diagonal", "full"]

_KINDS: dict[str, LinkKind] = {"x": "linear", "h": "sigmoid", "u": "input"}


@dataclass(frozen=True, kw_only=True)
class LureSlot(Slot):
    """A matrix of an architecture, and where it goes in the form."""

    block: str
    """The letter of the form's matrix to which it adds."""
    subtracted: bool = False
    columns: Sequence[int] | None = None
    """The columns of that matrix that it has, if not all."""

    @property
    def role(self) -> Role:
        return Role.NEURON if "h" in LURE_BLOCKS[self.block] else Role.LINEAR


@dataclass(frozen=True, kw_only=True)
class LureNetwork(Network):
    """Its slots fill the form. Without one for a neuron's argument, each state is a neuron.

    Without a slot for H, leading states are measured. All else that no slot fills is 0.
    """

    feedback: Feedback = "diagonal"

    @abstractmethod
    def slots(self) -> Sequence[LureSlot]: ...

    @property
    def parts(self) -> list[range]:
        """Group the states, so that groups read each other through their first states only."""
        return [range(i, i + 1) for i in range(len(self.states))]

    @property
    def measured_parts(self) -> list[int]:
        """The part whose first state is measured, for each signal."""
        return list(range(len(self.measured_names)))

    @property
    def leading_states(self) -> list[int]:
        parts = self.parts
        fits = len(self.measured_parts) <= len(parts)
        return [parts[k][0] for k in self.measured_parts] if fits else list(range(len(parts)))

    @cached_property
    def chains(self) -> Chains:
        heads = [self.measured_parts[position] for position in self.output_positions]
        controls = len(self.inputs) - len(self.disturbances)
        return plan_chains(self.parts, heads, self.relative_order, controls)

    @property
    def depths(self) -> tuple[int, ...]:
        return self.chains.depths

    def build_form(self) -> LureForm:
        n, slots = len(self.states), self.slots()
        inner = [slot.shape[0] for slot in slots if LURE_BLOCKS[slot.block][0] == "h"]
        sizes = {"x": n, "u": len(self.inputs), "y": len(self.measured_names), "1": 1}
        sizes["h"] = inner[0] if inner else n
        blocks: dict[str, sp.ImmutableMatrix] = {}
        for slot in slots:
            matrix = self.matrix(slot.name)
            if slot.columns is not None:
                matrix *= selection(slot.columns, sizes[LURE_BLOCKS[slot.block][1]])
            matrix = -matrix if slot.subtracted else matrix
            blocks[slot.block] = matrix + blocks[slot.block] if slot.block in blocks else matrix
        if not inner:
            blocks["C"] = selection(range(n), n)
        if "H" not in blocks:
            blocks["H"] = selection(self.leading_states, n)
        for letter, (rows, columns) in LURE_BLOCKS.items():
            if letter not in blocks:
                blocks[letter] = sp.ImmutableMatrix.zeros(sizes[rows], sizes[columns])
        return LureForm(
            **blocks, dt=self.dt, activation=self.activation, has_hidden_layer=bool(inner)
        )

    def groups(self) -> list[Group]:
        groups = [Group("states", "state", [x.name for x in self.states])]
        if self._lure.has_hidden_layer:
            groups.append(Group("hidden layer", "neuron", self.own_names(self._lure.neuron_names)))
        return groups

    def links(self) -> Iterator[Link]:
        slots = [slot for slot in self.slots() if slot.block != "d"]
        for slot in slots:
            rows, columns = LURE_BLOCKS[slot.block]
            sources, targets, kind = self.sources(slot), self._nodes[rows], _KINDS[columns]
            factor = sp.S.NegativeOne if slot.subtracted else sp.S.One
            for (i, j), entry in self.matrix(slot.name).todok().items():
                yield Link(sources[j], targets[i], kind, entry, slot.name, i, j, factor)
        if all(slot.block != "H" for slot in slots):
            for i, j in self._lure.H.todok():
                yield Link(self._nodes["x"][j], self._nodes["y"][i], "linear", sp.S.One)

    def sources(self, slot: LureSlot) -> list[str]:
        """Name the node that each column of a matrix reads."""
        nodes = self._nodes[LURE_BLOCKS[slot.block][1]]
        return nodes if slot.columns is None else [nodes[j] for j in slot.columns]

    @cached_property
    def _nodes(self) -> dict[str, list[str]]:
        x, u = ([variable.name for variable in group] for group in (self.states, self.inputs))
        return {
            "x": x,
            "h": self.own_names(self._lure.neuron_names) if self._lure.has_hidden_layer else x,
            "u": u,
            "y": self.signal_nodes,
        }

    @property
    def _lure(self) -> LureForm:
        assert isinstance(self.form, LureForm)
        return self.form

    def inputs_from(self, depth: int) -> list[int]:
        """List the inputs that may be read at this depth. A disturbance may enter anywhere."""
        return [j for j, u in enumerate(self.inputs) if depth <= 0 or u in self.disturbances]

    def links_through(self, neurons: int) -> Sequence[int]:
        """List the depths of the hidden neurons that must carry the chains' links."""
        links = self.chains.links if self.feedback == "diagonal" else ()
        if neurons < len(links):
            raise InputError(
                f"with diagonal feedback each link of a chain passes through a hidden neuron, so "
                f'this takes {counted(len(links), "neuron")}. Add some, or set feedback = "full".'
            )
        return links

    def _driven_columns(self, row: int) -> list[int]:
        return self.inputs_from(self.depths[row] - 1)
