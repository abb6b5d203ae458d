"""The gain from the inputs to a derivative of one output, as a product that is never expanded."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import sympy as sp
from flint import arb

from hopsym.errors import InputError
from hopsym.rigour.balls import enclose, enclose_smooth, excludes_zero
from hopsym.rigour.identities import proves_zero
from hopsym.rigour.tidying import length
from hopsym.rigour.witness import Point
from hopsym.structure.graph.dependence import Dependence, Row
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.walk import fold, substitute

SparseBlock = dict[sp.Symbol | None, Row]
"""A sparse matrix. None labels the only row, or the only column."""

_LONGEST, _DEEPEST = 200_000, 100  # of a closed form; sympy recurses once for each level


class Factors(NamedTuple):
    """The gain of each input is the product of `common` and its own entry in `row`."""

    common: list[sp.Expr]
    row: Row


@dataclass(frozen=True)
class Gain:
    """The product of `blocks`, from the output back to the inputs.

    In discrete time the last block is taken at x, the one before it at F(x, u), and so on.
    """

    graph: Dependence
    blocks: Sequence[SparseBlock]

    @classmethod
    def along_shortest_paths(cls, graph: Dependence, output: sp.Expr, length: int) -> "Gain":
        """Multiply the Jacobian's blocks between successive layers of the graph."""

        def layer(sources: Sequence[sp.Symbol], distance: int) -> set[sp.Symbol]:
            return {source for source in sources if graph.distance.get(source) == distance}

        first = gradient(graph.pruned([output])[0], layer(graph.read_by(output), length))
        blocks: list[SparseBlock] = [{None: first}]
        for distance in reversed(range(length)):
            states = dict.fromkeys(state for row in blocks[-1].values() for state in row)
            blocks.append({x: graph.slopes(x, layer(graph.reads[x], distance)) for x in states})
        return cls(graph, blocks)

    def balls(
        self, point: Point, evaluate: Callable[..., list[arb]] = enclose_smooth
    ) -> dict[sp.Symbol, arb]:
        return self._products(point, evaluate)[-1]

    def is_shown_nonzero(self, *, thorough: bool = False) -> bool:
        def suspects(point: Point) -> list[sp.Expr] | None:
            products = self._products(point, enclose_smooth)
            if any(map(excludes_zero, products[-1].values())):
                return None
            alive = [any(map(excludes_zero, product.values())) for product in products]
            return _entries(self.blocks[alive.index(False)])

        return self.graph.region.witness(suspects, thorough=thorough) is not None

    def is_proved_zero(self) -> bool:
        if not all(map(_entries, self.blocks)):
            return True
        if self.factors is None:
            return False
        common = sp.Mul(*self.graph.valued(self.factors.common))
        return all(proves_zero(common * e) for e in self.graph.valued(self.factors.row.values()))

    @cached_property
    def factors(self) -> Factors | None:
        """The closed form, unless it is too long. Each state that all paths share ends a factor."""
        blocks = self._shifted() if self.graph.system.dt else self.blocks
        if blocks is None:
            return None
        common: list[sp.Expr] = []
        row: Row = {None: sp.S.One}
        for block in blocks:
            if len(row) == 1:
                [(key, factor)] = row.items()
                common += sp.Mul.make_args(factor)
                row = block.get(key, {})
                continue
            terms = defaultdict(list)
            for key, weight in row.items():
                for column, entry in block.get(key, {}).items():
                    terms[column].append(weight * entry)
            row = {column: sp.Add(*parts) for column, parts in terms.items()}
            if _is_unwieldy(list(row.values())):
                return None
        return Factors([factor for factor in common if factor is not sp.S.One], row)

    @cached_property
    def _shifts(self) -> int:
        """Count the steps to the latest block that reads a state."""
        varying = (any(map(self.graph.read_by, _entries(block))) for block in self.blocks[::-1])
        return max((k for k, varies in enumerate(varying) if varies), default=0)

    def _products(self, point: Point, evaluate: Callable[..., list[arb]]) -> list[dict]:
        """Multiply from the output's end, and return each partial product."""
        points = [point]
        for _ in range(self._shifts if self.graph.system.dt else 0):
            following = enclose(list(self.graph.equations.values()), points[-1])
            points.append(ChainMap(dict(zip(self.graph.equations, following, strict=True)), point))  # type: ignore[arg-type]
        products: list[dict] = [{None: arb(1)}]
        for k, block in enumerate(self.blocks, start=1):
            values = iter(
                evaluate(_entries(block), points[min(len(self.blocks) - k, len(points) - 1)])
            )
            product: dict = defaultdict(arb)
            for key, row in block.items():
                for column in row:
                    product[column] += products[-1].get(key, 0) * next(values)
            products.append(dict(product))
        return products[1:]

    def _shifted(self) -> list[SparseBlock] | None:
        equations, later = self.graph.equations, dict[sp.Symbol, sp.Expr]()
        blocks: list[SparseBlock] = []
        try:
            for k, block in enumerate(reversed(self.blocks)):
                if 0 < k <= self._shifts:
                    later = dict(
                        zip(equations, substitute([*equations.values()], later), strict=True)
                    )
                    if _is_unwieldy(list(later.values())):
                        return None
                entries = iter(substitute(_entries(block), later))
                blocks.append({key: {j: next(entries) for j in row} for key, row in block.items()})
        except InputError:  # the state steps onto a pole
            return None
        return blocks[::-1]


def _entries(block: SparseBlock) -> list[sp.Expr]:
    return [entry for row in block.values() for entry in row.values()]


def _is_unwieldy(expressions: Sequence[sp.Expr]) -> bool:
    depths = fold(expressions, lambda _: 0, lambda _, below: 1 + max(below))
    return max(depths, default=0) > _DEEPEST or length(*expressions) > _LONGEST
