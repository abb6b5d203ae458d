"""The search for a point at which ball arithmetic proves something nonzero."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import sympy as sp
from flint import arb

from hopsym.rigour.balls import ball, enclose, enclose_smooth, excludes_zero
from hopsym.rigour.context import working_precision
from hopsym.symbolic.functions import operation
from hopsym.symbolic.walk import nodes, symbols_in

Point = Mapping[sp.Symbol, arb]
Suspects = Callable[[Point], Sequence[sp.Expr] | None]
"""Returns None at a witness, and elsewhere the expressions that may be to blame."""

PRECISIONS = (64, 512, 4096)  # bits; 1 - tanh(x)**2 loses three for each unit of x
_STEPS, _EFFORT = 400, 400_000  # of a thorough search; the effort is in nodes evaluated
_RESTART = 10


class Sample(dict[sp.Symbol, arb]):
    """A point that draws each coordinate when it is first asked for."""

    def __init__(self, region: "SearchSpace", draw: Callable[[sp.Symbol], float]) -> None:
        super().__init__(region.box)
        self.exact, self.draw = region.values, draw

    def __missing__(self, symbol: sp.Symbol) -> arb:
        if symbol in self.exact:
            return ball(self.exact[symbol])  # not kept, since the precision rises
        self[symbol] = arb(self.draw(symbol))
        return self[symbol]


@dataclass(frozen=True)
class SearchSpace:
    """Where a witness may lie: at these `values`, and where all of `domain` is defined."""

    values: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)
    domain: Sequence[sp.Expr] = ()
    centre: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)
    """A point that is likely to be in the domain."""
    box: Point = field(default_factory=dict)
    """Coordinates that are not drawn but given, as balls."""

    def on(self, box: Point) -> "SearchSpace":
        """Return the region in which only the free parameters are left to draw."""
        return replace(self, domain=(), box=box)

    def sample(self) -> "Sample":
        return next(self._samples(random.Random(0)))

    def witness(
        self,
        suspects: Suspects,
        *,
        thorough: bool = False,
        precisions: Sequence[int] = PRECISIONS[:2],
    ) -> Point | None:
        """Try a few points. If `thorough`, go on to cross each kink and saturation in doubt."""
        rng = random.Random(0)
        samples = self._samples(rng)
        for point in (next(samples) for _ in range(3)):
            if self._blamed(suspects, point, PRECISIONS if thorough else precisions) is None:
                return point
        effort, idle, seen = 0, 0, set[tuple[sp.Expr, ...]]()
        for _ in range(_STEPS if thorough else 0):
            blamed = self._blamed(suspects, point, PRECISIONS[1:2])
            if blamed is None:
                return point
            blamed = _doubtful_factors(blamed, point)
            parts = nodes(blamed)
            effort += len(parts)
            switches = [switch for part in parts for switch in _switches(part)]
            idle = idle + 1 if tuple(blamed) in seen else 0
            seen.add(tuple(blamed))
            if effort > _EFFORT:
                break
            if switches and idle < _RESTART:
                self._cross(rng.choice(switches), point, rng)
            else:
                point, idle, seen = next(samples), 0, set()
        return None

    def shows_nonzero(self, expression: sp.Expr, *, thorough: bool = False) -> bool:
        """Say whether a witness proves `expression` nonzero on some open set.

        Examples
        --------
        >>> x = sp.Symbol("x", real=True)
        >>> SearchSpace().shows_nonzero(1 - sp.tanh(x + 40) ** 2)
        True
        """

        def suspects(point: Point) -> list[sp.Expr] | None:
            return None if excludes_zero(enclose_smooth([expression], point)[0]) else [expression]

        return self.witness(suspects, thorough=thorough) is not None

    def _blamed(
        self, suspects: Suspects, point: Point, precisions: Sequence[int]
    ) -> Sequence[sp.Expr] | None:
        for precision in precisions:
            with working_precision(precision):
                values = zip(self.domain, enclose(self.domain, point), strict=True)
                blamed = [part for part, value in values if not value.is_finite()] or suspects(
                    point
                )
            if blamed is None:
                break
        return blamed

    def _samples(self, rng: random.Random) -> Iterator[Sample]:
        def near_centre(symbol: sp.Symbol) -> float:
            centre = float(self.centre.get(symbol, 0))
            return centre + (abs(centre) or 1) * rng.uniform(-0.01, 0.01)

        draws = [
            lambda _: rng.choice((-1, 1)) * rng.uniform(0.2, 1.2),
            lambda _: rng.uniform(0.1, 0.9),
            near_centre,
            lambda _: -rng.uniform(0.1, 0.9),
            lambda _: rng.choice((-1, 1)) * 10 ** rng.uniform(-4, 4),
        ]
        while True:
            yield from (Sample(self, draw) for draw in draws)

    def _cross(self, switch: sp.Expr, point: Sample, rng: random.Random) -> None:
        """Move one coordinate to just beyond a root of `switch`, by Newton's method."""
        movable = [symbol for symbol in symbols_in([switch]) if symbol not in self.values]
        if not movable:
            return
        symbol = rng.choice(movable)
        start = place = point[symbol]

        def at(value: arb) -> arb:
            point[symbol] = value.mid()
            return enclose([switch], point)[0].mid()

        with working_precision(PRECISIONS[1]):
            nudge = arb(2) ** -200
            for _ in range(12):
                value = at(place)
                place = (place - value * nudge / (at(place + nudge) - value)).mid()
                if not abs(place) < 1e300:
                    place = start
                    break
            margin = rng.uniform(0.1, 1) * 10.0 ** -rng.choice((0, 0, 1, 3, 7, 15, 40))
            at(place + (margin if place > start else -margin))


def _doubtful_factors(expressions: Sequence[sp.Expr], point: Point) -> Sequence[sp.Expr]:
    factors = [factor for expression in expressions for factor in sp.Mul.make_args(expression)]
    values = zip(factors, enclose_smooth(factors, point), strict=True)
    return [factor for factor, value in values if not excludes_zero(value)] or expressions


def _switches(node: sp.Expr) -> list[sp.Expr]:
    """List the expressions at whose roots the node changes its manner."""
    match operation(node):
        case "abs" | "sign" | "log" | "tanh":
            return [node.args[0]]
        case "pow" if not node.args[1].is_Integer:
            return [node.args[0]]
        case "min" | "max":
            return [node.args[0] - node.args[1]]
        case "atan2":
            return list(node.args)
        case "asin" | "acos":
            return [node.args[0] - 1, node.args[0] + 1]
    return []
