"""Whether a relative order holds at the operating point, kinks and all."""

from collections import ChainMap, defaultdict

import sympy as sp
from flint import arb

from hopsym.operating_point.point import OperatingPoint, operating_point
from hopsym.rigour.balls import enclose
from hopsym.rigour.smoothness import is_smooth, may_jump
from hopsym.rigour.witness import PRECISIONS, Point
from hopsym.structure.order.decoupling import Decoupling

_NEARBY = arb(0, 1e-200)
_MOST_DRAWN = 20_000  # free weights


def is_defined_at(gains: Decoupling, point: OperatingPoint) -> bool | None:
    """Decide whether gains of full generic rank keep it at the point. None if undecided."""
    system = gains.graph.system
    free = [p.symbol for p in system.unvalued]
    unplaced = set(system.states).difference(dict(system.point))
    if system.network and free and unplaced and not point.is_equilibrium:
        return _is_regular_for_some_weights(gains, free) or None
    # Widened, so that a gain that jumps at the point shows both of its values.
    margin = _NEARBY if gains.graph.breaks else 0
    boxes = [{x: value + margin for x, value in box.items()} for box in point.readings]
    if all(map(gains.is_regular_on, boxes)):
        return bool(system.network) or all(_is_smooth_enough(gains, b) for b in boxes) or None
    return False if gains.is_singular_at(point.values) else None


def _is_regular_for_some_weights(gains: Decoupling, free: list[sp.Symbol]) -> bool:
    """The equilibrium moves analytically with the weights, so one choice of them is a witness."""

    def suspects(sample: Point) -> list[sp.Expr] | None:
        drawn = {weight: f"{float(sample[weight]):.3f}" for weight in free}
        found = operating_point(gains.graph.system.with_values(drawn))
        box = {**found.box, **{weight: arb(value) for weight, value in drawn.items()}}
        return None if found.verified and gains.is_regular_on(box) else []

    if len(free) > _MOST_DRAWN:
        return False
    return gains.graph.region.witness(suspects, precisions=PRECISIONS[:1]) is not None


def _is_smooth_enough(gains: Decoupling, box: Point) -> bool:
    """Check that each equation can be differentiated as often as the chains to the inputs ask."""
    graph = gains.graph
    demands = defaultdict(list)
    for name, found in gains.orders.items():
        assert found.order is not None
        demands[found.order].append(graph.outputs[name])
        for state, depth in graph.depths(graph.outputs[name]).items():
            if depth < found.order and state in graph.equations:
                demands[found.order - 1 - depth].append(graph.equations[state])
    # The last equation is not differentiated, so it may jump, as with dry friction.
    last = demands.pop(0, [])

    def suspects(sample: Point) -> list[sp.Expr] | None:
        # In discrete time, each equation is met as many steps later as it is differentiated.
        at = [sample]
        for _ in range(max(demands, default=0)):
            rates = enclose([*graph.equations.values()], at[-1]) if graph.system.dt else []
            at.append(ChainMap(dict(zip(graph.equations, rates, strict=False)), sample))  # type: ignore[arg-type]
        smooth = (is_smooth(e, graph.variables, at[times], times) for times, e in demands.items())
        defined = all(value.is_finite() for value in enclose(last, sample))
        defined = defined and not may_jump(last, graph.system.inputs, sample)
        return None if defined and all(smooth) else []

    return graph.region.on(box).witness(suspects) is not None
