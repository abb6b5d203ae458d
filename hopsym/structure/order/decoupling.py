"""The decoupling matrix: its rank in general and at the point, and where it is singular."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from flint import arb

from hopsym.errors import InputError
from hopsym.rigour.balls import enclose
from hopsym.rigour.context import working_precision
from hopsym.rigour.identities import proves_zero
from hopsym.rigour.ranks import Echelon, Rank, generic_rank
from hopsym.rigour.series import NotAnalytic
from hopsym.rigour.tidying import length, tidy
from hopsym.rigour.witness import PRECISIONS, Point, SearchSpace
from hopsym.structure.graph.dependence import Dependence, Row
from hopsym.structure.order.gains import Factors
from hopsym.structure.order.search import OutputOrder
from hopsym.structure.order.series import Flow
from hopsym.symbolic.functions import operation
from hopsym.symbolic.walk import nodes, substitute, symbols_in

_LARGEST_DETERMINANT = 5  # rows, once those with a single entry are gone
_LONGEST_TIDIED, _LONGEST_EXACT = 2_000, 20_000  # nodes


@dataclass(frozen=True)
class Decoupling:
    """Has a row for each output: the gains from the inputs to the first derivative they reach."""

    graph: Dependence
    orders: Mapping[str, OutputOrder]

    @cached_property
    def rows(self) -> list[Factors] | None:
        """The closed form, if every row has one."""
        rows = []
        for found in self.orders.values():
            factors = found.gain.factors if found.gain else None
            if found.order is None:
                rows.append(Factors([], {}))
            elif factors is None:
                return None
            else:
                row = {u: gain for u, gain in factors.row.items() if not self._is_zero(gain)}
                rows.append(Factors(factors.common, row))
        return rows

    @cached_property
    def matrix(self) -> sp.ImmutableMatrix | None:
        if self.rows is None:
            return None
        column = {u: j for j, u in enumerate(self.graph.system.controls)}
        entries = {
            (i, column[u]): sp.Mul(*common, entry)
            for i, (common, row) in enumerate(self.rows)
            for u, entry in row.items()
        }
        return sp.ImmutableMatrix.from_dok(len(self.rows), len(column), entries)

    @cached_property
    def rank(self) -> Rank:
        reached = sum(found.order is not None for found in self.orders.values())
        most = min(reached, len(self.graph.system.controls))
        if most <= 1:
            return Rank(most, proved=True)
        witnessed = 1

        def suspects(point: Point) -> list[sp.Expr] | None:
            nonlocal witnessed
            witnessed = max(witnessed, self._rank_at(point))
            return None if witnessed == most else entries

        entries: list[sp.Expr] = []
        if self.graph.region.witness(suspects) is None and self.rows is not None:
            rank = generic_rank([self._valued(row) for _, row in self.rows], self.graph.region)
            is_switched = not self.graph.jumps(self.graph.expressions).isdisjoint(
                self.graph.system.controls
            )
            if rank.proved and rank.value == witnessed and not is_switched:
                return rank
            entries = [e for common, row in self.rows for e in (*common, *row.values())]
            self.graph.region.witness(suspects, thorough=True)
        return Rank(witnessed, proved=witnessed == most)

    @cached_property
    def vanishing(self) -> list[sp.Expr] | None:
        """The factors at whose zeros the rows are dependent, but for those that have no zeros."""
        if self.rows is None or self.rank.value < len(self.rows):
            return None
        minors = _determinant_factors([row for _, row in self.rows])
        if minors is None:
            return None
        product = [*(factor for common, _ in self.rows for factor in common), *minors]
        factors = (part for factor in product for part in self._vanishing(factor))
        return list(dict.fromkeys(factors))

    def is_regular_on(self, box: Point) -> bool:
        """Prove that the rows are independent on the box, for almost all free parameters."""

        def suspects(sample: Point) -> list[sp.Expr] | None:
            return None if self._rank_at(sample, smooth=False) == len(self.orders) else []

        return self.graph.region.on(box).witness(suspects, precisions=PRECISIONS) is not None

    def is_singular_at(self, values: Mapping[sp.Symbol, sp.Expr]) -> bool:
        """Prove that the rows are dependent or infinite at a point, for all free parameters."""
        entries = [e for common, row in self.rows or () for e in (*common, *row.values())]
        if self.rows is None or length(*entries) > _LONGEST_EXACT:
            return False
        values = {**self.graph.values, **values}
        if poles := _vanishing_divisors(entries, values):
            # The slope of v*sqrt(v**2 + w**2) is written as 0/0 at the origin, and yet is 0 there.
            undefined = poles & _vanishing_divisors(self.graph.expressions, values)
            return bool(undefined) or any(_is_infinite(gain, values) for gain in self.matrix or ())
        try:
            common = substitute([factor for common, _ in self.rows for factor in common], values)
            rows = [
                dict(zip(r, substitute([*r.values()], values), strict=True)) for _, r in self.rows
            ]
        except InputError:
            return False
        rank = generic_rank(rows, SearchSpace())
        return any(map(proves_zero, common)) or (rank.proved and rank.value < len(rows))

    def _rank_at(self, point: Point, *, smooth: bool = True) -> int:
        rows = []
        for name, found in self.orders.items():
            if found.gain:
                rows.append(found.gain.balls(point) if smooth else found.gain.balls(point, enclose))
            elif found.order is not None:
                with suppress(NotAnalytic):
                    row = Flow(self.graph).differentials(point, name, found.order + 1)[-1]
                    rows.append({u: row[u] for u in self.graph.system.controls if u in row})
        return len(Echelon(rows).rows)

    def _valued(self, row: Row) -> Row:
        return dict(zip(row, self.graph.valued(row.values()), strict=True))

    def _is_zero(self, gain: sp.Expr) -> bool:
        if len(self.graph.system.controls) == 1 or self.graph.region.shows_nonzero(gain):
            return False
        return proves_zero(self.graph.valued([gain])[0])

    def _vanishing(self, factor: sp.Expr, *, tidied: bool = False) -> list[sp.Expr]:
        """Split a factor further, and drop the parts that are never zero."""
        if factor.is_Mul:
            return [part for f in factor.args for part in self._vanishing(f, tidied=tidied)]
        if isinstance(factor, sp.exp):
            return []
        if factor.is_Pow:
            return [] if factor.exp.is_negative else self._vanishing(factor.base, tidied=tidied)
        if not set(symbols_in([factor])).difference(self.graph.values.keys()):
            return []
        if length(factor) > _LONGEST_TIDIED:
            return [factor]
        if self._is_never_zero(factor):
            return []
        if factor.is_Add and not tidied:
            return self._vanishing(tidy(sp.factor_terms(factor)), tidied=True)
        return [factor]

    def _is_never_zero(self, factor: sp.Expr) -> bool:
        rest = factor.primitive()[1] if factor.is_Add else factor
        curves = rest.atoms(sp.tanh)
        slopes = (sign * (1 - t**k) for t in curves for sign in (1, -1) for k in (1, 2))
        if rest in (*slopes, *(sign * (1 + t) for t in curves for sign in (1, -1))):
            return True
        valued = self.graph.valued([rest])[0]
        bounded = {node: sp.Dummy() for node in valued.atoms(sp.sin, sp.cos, sp.tanh)}
        ranges = dict.fromkeys(symbols_in([valued]), arb.nan())
        ranges |= dict.fromkeys(bounded.values(), arb(0, 1))
        with working_precision(PRECISIONS[0]):
            value = enclose([valued.xreplace(bounded)], ranges)[0]
        if value.is_finite():
            return not value.contains(0)
        return length(valued) < 30 and bool(valued.is_positive or valued.is_negative)


def _vanishing_divisors(
    expressions: Sequence[sp.Expr], values: Mapping[sp.Symbol, sp.Expr]
) -> set[sp.Expr]:
    found = set()
    for part in nodes(expressions):
        with suppress(InputError):  # from a divisor within this one, which has its own turn
            divides = part.is_Pow and part.exp.is_negative
            if divides and proves_zero(substitute([part.base], values)[0]):
                found.add(part.base)
    return found


def _is_infinite(gain: sp.Expr, values: Mapping[sp.Symbol, sp.Expr]) -> bool:
    """Prove that the gain is unbounded near a point. A factor sign(a) does not change its size."""
    size = sp.Mul(*(f for f in sp.Mul.make_args(gain) if operation(f.as_base_exp()[0]) != "sign"))
    try:
        numerator, denominator = substitute(size.as_numer_denom(), values)
    except InputError:
        return False
    return proves_zero(denominator) and SearchSpace().shows_nonzero(numerator)


def _determinant_factors(rows: Sequence[Row]) -> list[sp.Expr] | None:
    """Return factors that vanish where the rows R are dependent: those of det R, or det R Rᵀ."""
    factors = []
    while single := next((row for row in rows if len(row) == 1), None):
        [(taken, entry)] = single.items()
        factors.append(entry)
        rows = [{u: e for u, e in r.items() if u != taken} for r in rows if r is not single]
    if not rows:
        return factors
    if (
        len(rows) > _LARGEST_DETERMINANT
        or length(*(e for r in rows for e in r.values())) > _LONGEST_EXACT
    ):
        return None
    inputs = list(dict.fromkeys(u for row in rows for u in row))
    matrix = [[row.get(u, sp.S.Zero) for u in inputs] for row in rows]
    if len(inputs) > len(rows):
        matrix = [[sp.Add(*map(sp.Mul, a, b)) for a in matrix] for b in matrix]
    return [*factors, tidy(determinant(matrix))]


def determinant(matrix: Sequence[list[sp.Expr]]) -> sp.Expr:
    """Expand along the first row. sympy simplifies as it goes, which can hang."""
    if not matrix:
        return sp.S.One
    first, *rest = matrix
    minors = ((j, [row[:j] + row[j + 1 :] for row in rest]) for j, e in enumerate(first) if e != 0)
    return sp.Add(*((-1) ** j * first[j] * determinant(minor) for j, minor in minors))
