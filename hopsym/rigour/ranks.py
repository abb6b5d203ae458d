"""Ranks: a lower bound from pivots that exclude zero, and an upper bound from algebra."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

import sympy as sp
from flint import arb

from hopsym.rigour.algebra import ONE, ZERO, Algebra, Factored, OutOfReach, common_factor
from hopsym.rigour.balls import excludes_zero
from hopsym.rigour.identities import proves_zero
from hopsym.rigour.smoothness import is_nonzero_densely
from hopsym.rigour.witness import SearchSpace
from hopsym.symbolic.walk import symbols_in

Key = TypeVar("Key", bound=Hashable)
Components = dict[sp.Symbol, Factored]
"""A vector field or a differential, by its components other than 0."""


class Rank(NamedTuple):
    """The rank at almost every point. It is at least `value`, and exactly that if `proved`."""

    value: int
    proved: bool


class Echelon(Generic[Key]):
    """Gaussian elimination on sparse rows of balls. Each row has 1 at its pivot."""

    def __init__(self, rows: Iterable[Mapping[Key, arb]] = ()) -> None:
        self.rows: dict[Key, dict[Key, arb]] = {}
        for row in rows:
            self.add(row)

    def add(self, row: Mapping[Key, arb]) -> dict[Key, arb] | None:
        """Reduce a row by the others, and keep it if it is certainly independent of them."""
        rest = dict(row)
        for pivot, other in self.rows.items():
            if (weight := rest.pop(pivot, None)) is not None and not weight.is_zero():
                rest.update(
                    {k: rest.get(k, 0) - weight * v for k, v in other.items() if k != pivot}
                )
        candidates = [key for key, value in rest.items() if excludes_zero(value)]
        if not candidates or not all(value.is_finite() for value in rest.values()):
            return None
        pivot = max(candidates, key=lambda key: rest[key].abs_lower())
        scaled = {key: value / rest[pivot] for key, value in rest.items() if not value.is_zero()}
        self.rows[pivot] = scaled | {pivot: arb(1)}
        return self.rows[pivot]


class LinearSpan:
    """The span of vectors of functions, at almost every point of a region.

    Examples
    --------
    >>> x, y = sp.symbols("x y", real=True)
    >>> rows = [{x: sp.tanh(2 * x), y: 2 * sp.tanh(x)}, {x: sp.S.One, y: 1 + sp.tanh(x) ** 2}]
    >>> span = LinearSpan(Algebra(entry for row in rows for entry in row.values()), SearchSpace())
    >>> [span.add(row) is not None for row in rows], span.proved
    ([True, False], True)
    """

    def __init__(
        self, algebra: Algebra, region: SearchSpace, chosen: Collection[sp.Symbol] = ()
    ) -> None:
        """Independence need hold only for some value of the `chosen` symbols."""
        self.algebra, self.region, self.chosen = algebra, region, chosen
        self.basis: dict[sp.Symbol, Components] = {}
        self.proved = True
        """Whether every vector that was left out is proved to lie in the span."""
        self.dense = True
        """Whether the basis is independent almost everywhere, and not just on some open set."""

    def add(self, entries: Mapping[sp.Symbol, sp.Expr]) -> dict[sp.Symbol, sp.Expr] | None:
        """Return the new basis vector, or None if `entries` adds nothing."""
        algebra = self.algebra
        vector = reduced(algebra, {k: algebra.read(v) for k, v in entries.items()}, self.basis)
        written = {key: algebra.write(value) for key, value in vector.items()}
        for key in sorted(vector, key=lambda key: algebra.size(vector[key])):
            if not self.region.shows_nonzero(written[key]):
                if proves_zero(written[key]):
                    del vector[key]
                    continue
                if not self.region.shows_nonzero(written[key], thorough=True):
                    continue
            variables = set(symbols_in([written[key]])).difference(self.chosen)
            self.dense &= is_nonzero_densely(written[key], variables)
            self.basis[key] = primitive(algebra, vector)[1]
            return {key: algebra.write(value) for key, value in self.basis[key].items()}
        self.proved &= not vector and (self.dense or not any(entries.values()))
        return None


def reduced(
    algebra: Algebra, vector: Components, basis: Mapping[sp.Symbol, Components]
) -> Components:
    """Subtract multiples of the basis vectors, in order, to clear the component at each pivot."""
    vector = {key: value for key, value in vector.items() if value}
    for pivot, other in basis.items():
        if pivot in vector:
            weight = vector[pivot].times(other[pivot].power(-1)).scaled(-1)
            for key, value in other.items():
                vector[key] = algebra.add(vector.get(key, ZERO), weight.times(value))
            vector = {key: value for key, value in vector.items() if value}
    return vector


def primitive(algebra: Algebra, vector: Components) -> tuple[Factored, Components]:
    """Split a vector into a common factor and the rest, whose simplest component is monic."""
    if not vector:
        return ONE, {}
    vector = {key: algebra.factorise(value) for key, value in vector.items()}
    common = common_factor(list(vector.values()))
    common = common.scaled(min(vector.values(), key=algebra.size).coefficient)
    return common, {key: value.times(common.power(-1)) for key, value in vector.items()}


def generic_rank(rows: Sequence[Mapping[sp.Symbol, sp.Expr]], region: SearchSpace) -> Rank:
    span = LinearSpan(Algebra(entry for row in rows for entry in row.values()), region)
    try:
        for row in rows:
            span.add(row)
    except OutOfReach:
        return Rank(len(span.basis), proved=False)
    return Rank(len(span.basis), span.proved)
