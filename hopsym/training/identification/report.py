"""What `identify` chose, and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hopsym.errors import counted, listing
from hopsym.results.blocks import Block, Heading, Table, Text, indented_text, sections
from hopsym.training.identification.excitation import TOO_POOR
from hopsym.training.report import Fit

_SHOWN = 8
_LEGEND = (
    "A lower score is better. Small gaps count as ties, and a far better free run overrules it."
)


@dataclass(frozen=True)
class Tried:
    """A model of the search."""

    states: int
    neurons: int
    orders: tuple[int, ...]
    delays: dict[str, float]
    hold: str
    score: float
    """Less that of the chosen model. Lower is better."""
    nmse: float
    is_plausible: bool
    """Whether no other model is decisively better."""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Identification(Fit):
    """A `Fit` of the simplest model that the data support, with the others that were tried.

    Attributes
    ----------
    chosen : Tried
        With `states`, `neurons`, `hold`, `delays`, and `orders`, one for each output.
    candidates : tuple of Tried
        The chosen one, and then the others by their `score`.
    is_too_poor : bool
        Whether no input has an effect that the data show.
    plausible_orders : list of list of int
        For each output, the relative orders that the data do not rule out. This is evidence, and
        no proof. An order of 0 is a direct term.
    """

    candidates: tuple[Tried, ...]

    @property
    def is_too_poor(self) -> bool:
        return any(remark.startswith(TOO_POOR) for remark in self.remarks)

    @property
    def chosen(self) -> Tried:
        return self.candidates[0]

    @property
    def plausible_orders(self) -> list[list[int]]:
        by_output = zip(*(c.orders for c in self.candidates if c.is_plausible), strict=True)
        return [list(range(min(orders), max(orders) + 1)) for orders in by_output]

    def blocks(self) -> Iterator[Block]:
        return sections(self._reasons(), [self._table(), Text(_LEGEND)], super().blocks())

    def to_dict(self) -> dict[str, Any]:
        candidates = [
            {
                "states": c.states,
                "neurons": c.neurons,
                "hold": c.hold,
                "orders": list(c.orders),
                "delays": c.delays,
                "score": c.score,
                "nmse": c.nmse,
                "plausible": c.is_plausible,
            }
            for c in self.candidates
        ]
        orders = {"orders": list(self.chosen.orders), "plausible": self.plausible_orders}
        return super().to_dict() | {
            "chosen": candidates[0] | {"delays": self.system.delays},
            "relative_order": orders,
            "candidates": candidates,
        }

    def _reasons(self) -> Iterator[Block]:
        chosen = self.chosen
        neurons = counted(chosen.neurons, "neuron") if chosen.neurons else "no neurons"
        yield Heading(
            f"Chose {counted(chosen.states, 'state')} and {neurons}, the simplest that the data "
            f"support among {counted(len(self.candidates), 'model')} tried"
        )
        if self.is_too_poor:
            return
        lines = [self._on_neurons()]
        for name, order, orders in zip(
            self.system.outputs, chosen.orders, self.plausible_orders, strict=True
        ):
            others = [str(other) for other in orders if other != order]
            is_tested = len({candidate.orders for candidate in self.candidates}) > 1
            allowed = "no other fitted as well" if is_tested else "no other was tried"
            allowed = f"they also allow {listing(others)}" if others else allowed
            lines.append(f"The data suggest relative order {order} for {name}; {allowed}.")
        if not chosen.delays and len(self.candidates) > 1:
            lines.append("They show no dead time.")
        if chosen.hold != "zero-order":
            lines.append(f"Between rows, the inputs fit best with a {chosen.hold} hold.")
        yield indented_text(filter(None, lines))

    def _on_neurons(self) -> str:
        chosen = self.chosen
        other = next((c for c in self.candidates if bool(c.neurons) != bool(chosen.neurons)), None)
        if other is None:
            return ""
        if chosen.neurons:
            return (
                f"The best linear model has an NMSE of {other.nmse:.2g}, against {chosen.nmse:.2g}."
            )
        return "Neurons explain no more than chance and drift would let them."

    def _table(self) -> Table:
        rows: list[list[Any]] = [
            ["", "states", "neurons", "order", "dead time", "hold", "NMSE", "score"]
        ]
        for k, c in enumerate(self.candidates[:_SHOWN]):
            rows.append(
                [
                    "chosen" if not k else "as good" if c.is_plausible else "worse",
                    c.states,
                    c.neurons,
                    ", ".join(map(str, c.orders)),
                    ", ".join(f"{delay:.3g} in {u}" for u, delay in c.delays.items()) or "none",
                    c.hold,
                    f"{c.nmse:.2g}",
                    f"{c.score:+.0f}",
                ]
            )
        return Table(rows)
