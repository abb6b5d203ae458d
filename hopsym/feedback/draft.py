"""A controller's equations while they are being put together."""

from collections.abc import Iterable, Sequence

import sympy as sp

from hopsym.symbolic.names import symbol, unused
from hopsym.symbolic.walk import expanded, symbols_in


class Draft:
    """Named quantities, each defined from earlier ones, and states with their updates."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)
        self.definitions: dict[sp.Symbol, sp.Expr] = {}
        self.updates: dict[sp.Symbol, sp.Expr] = {}
        """The rate or the next value of each state."""
        self.start: dict[sp.Symbol, sp.Expr] = {}
        """The first value of each state, given the first measurements and the earlier states."""

    def fresh(self, name: str) -> sp.Symbol:
        self._taken.add(name := unused(name, self._taken))
        return symbol(name)

    def define(self, name: str, value: sp.Expr) -> sp.Expr:
        """Give `value` a name, unless it is a number or a name already."""
        if value.is_Atom:
            return value
        self.definitions[defined := self.fresh(name)] = value
        return defined

    def add_state(self, state: sp.Symbol, update: sp.Expr, start: sp.Expr) -> None:
        self.updates[state], self.start[state] = update, start

    def keep_for(self, wanted: Iterable[sp.Symbol]) -> set[sp.Symbol]:
        """Drop what the `wanted` do not depend on, and return what they do."""
        equations, needed = self.definitions | self.updates, set(queue := list(wanted))
        for name in queue:
            fresh = (
                set(symbols_in([equations.get(name, name), self.start.get(name, name)])) - needed
            )
            needed |= fresh
            queue += fresh
        for table in (self.definitions, self.updates, self.start):
            for name in table.keys() - needed:
                del table[name]
        return needed

    def expanded(self, expressions: Sequence[sp.Expr]) -> list[sp.Expr]:
        """Write expressions in the states and inputs alone."""
        return expanded(expressions, self.definitions)

    def first_states(self) -> list[sp.Expr]:
        """Return the start of each state in the inputs alone."""
        starts = dict(zip(self.start, self.expanded([*self.start.values()]), strict=True))
        return expanded(list(starts), starts)
