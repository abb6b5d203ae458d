"""The structures among which `identify` chooses, and the steps between them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from hopsym.model.records import Hold
from hopsym.model.system import System
from hopsym.specs.builders import lure

_STATES = (1, 2, 3, 4, 5, 6, 8, 11, 15, 20, 28, 40)
_NEURONS = (0, 2, 4, 8, 12, 18, 27, 40)
_HOLDS: tuple[Hold, ...] = ("zero-order", "backward", "linear", "cubic")


@dataclass(frozen=True)
class Design:
    """A Lur'e network, but for its signals and weights."""

    states: int
    neurons: int
    orders: tuple[int, ...]
    """One for each output. If they are 0, the outputs read the inputs directly."""
    late: tuple[str, ...]
    """The inputs that have a dead time."""
    hold: Hold = "zero-order"

    @property
    def complexity(self) -> tuple[int, ...]:
        """Lower is simpler. A higher order has fewer weights, and fewer zeros."""
        shape = (self.neurons > 0, self.states, -sum(self.orders), len(self.late))
        return *shape, self.neurons, _HOLDS.index(self.hold)

    @property
    def looks_ahead(self) -> int:
        """In how many ways a row's outputs depend on that same row's inputs."""
        return (not any(self.orders)) + (self.hold != "zero-order")

    @property
    def is_possible(self) -> bool:
        is_uniform = all(self.orders) or not any(self.orders)
        return is_uniform and max(*self.orders, len(self.orders)) <= self.states

    def system(
        self, signals: Mapping[str, Any], delays: Mapping[str, float], longest: float
    ) -> System:
        """Build it with these keys for its signals. A dead time without a start is searched for."""
        late = {u: {"max": float(f"{longest:.2g}")} for u in self.late}
        for u in late.keys() & delays.keys():
            late[u]["start"] = min(float(f"{delays[u]:.3g}"), late[u]["max"])
        return lure(
            self.states,
            self.neurons,
            relative_order=list(self.orders) if any(self.orders) else None,
            delay=late or None,
            hold=None if self.hold == "zero-order" else self.hold,
            **signals,
        )

    def with_more_states(self) -> Iterator[Self]:
        """A new state may lengthen the chains, or bring a zero with it."""
        for states in [n for n in _STATES if n > self.states][:1]:
            grown = replace(self, states=states)
            yield grown
            if sum(self.orders) >= self.states:
                yield from grown._with_higher_orders()

    def with_fewer_states(self) -> Iterator[Self]:
        for states in [n for n in _STATES if n < self.states][-1:]:
            shrunk = replace(self, states=states)
            yield shrunk
            if sum(self.orders) > states:
                yield from (d for d in shrunk.with_other_orders() if d.orders < self.orders)

    def with_more_neurons(self) -> Iterator[Self]:
        """A higher order spreads them over more depths, so it may have lost for want of them."""
        for neurons in [m for m in _NEURONS if m > max(self.neurons, 2)][:1]:  # 2 tell too little
            yield (grown := replace(self, neurons=neurons))
            yield from grown._with_higher_orders()

    def with_fewer_neurons(self) -> Iterator[Self]:
        yield from [replace(self, neurons=m) for m in _NEURONS if m < self.neurons][-1:]

    def with_other_orders(self) -> Iterator[Self]:
        for step in (1, -1):
            together = tuple(order + step for order in self.orders)
            alone = [(*self.orders[:k], r, *self.orders[k + 1 :]) for k, r in enumerate(together)]
            for orders in dict.fromkeys([*alone, together]):
                if min(orders) >= 0:
                    yield replace(self, orders=orders)

    def _with_higher_orders(self) -> Iterator[Self]:
        yield from (other for other in self.with_other_orders() if other.orders > self.orders)

    def with_other_holds(self) -> Iterator[Self]:
        yield from (replace(self, hold=hold) for hold in _HOLDS if hold != self.hold)

    def with_late(self, late: set[str]) -> Self:
        return replace(self, late=tuple(sorted(late)))
