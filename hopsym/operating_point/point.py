"""The operating point, to which every local claim refers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp
from flint import arb

from hopsym.errors import InputError
from hopsym.model.equations import Equations
from hopsym.model.forms import products
from hopsym.model.system import System
from hopsym.operating_point.fields import field_of, missing_values, residuals
from hopsym.rigour.balls import ball, enclose, excludes_zero
from hopsym.rigour.equilibria import Field, nearest_root, newton, verify_equilibrium
from hopsym.rigour.witness import SearchSpace
from hopsym.symbolic.numbers import as_decimal, exact
from hopsym.symbolic.walk import substitute

Values = Mapping[sp.Symbol, sp.Expr]

_COARSEST_ROUNDING = 1e-3  # relative: 3.142 may mean pi, but 0.5 does not mean 0.52
_FINEST_ROUNDING = 1e-12  # relative, of a value that was computed in floats
_TRACE = 1e-14  # relative to the largest state


@dataclass(frozen=True)
class OperatingPoint:
    values: Values
    """The states, then the inputs: as the spec gives them, or as they were computed."""
    box: Mapping[sp.Symbol, arb]
    """Balls about a true equilibrium if `verified`, and otherwise about `values`."""
    is_equilibrium: bool
    """Whether the system rests at `values`, at least to their rounding."""
    verified: bool
    """Whether that is proved of `box`, exactly or by Krawczyk's test. A proof needs this."""
    is_exact: bool = False
    """Whether the system rests at `values` with no rounding at all."""
    is_completed: bool = False
    """Whether the inputs and the other states were found, to hold the states that were named."""

    @property
    def readings(self) -> list[Mapping[sp.Symbol, arb]]:
        """The `box` and, if it lies elsewhere, `values`. A claim at the point must hold at each."""
        typed = _balls(self.values)
        same = all(self.box[x].overlaps(v * arb(1, _FINEST_ROUNDING)) for x, v in typed.items())
        return [self.box] if same else [self.box, typed]


def operating_point(system: System) -> OperatingPoint:
    """Complete the spec's point, and check whether the system rests there.

    States that the spec leaves out are 0 or, in a network, at its equilibrium for
    `system.point_inputs`. Where equations move at such a point, and it names a state for each
    control and no control, it stands for a rest with those states, if there is one.
    While weights are free, only an exact equilibrium is recognised.

    Examples
    --------
    >>> import hopsym as hs
    >>> point = operating_point(hs.equations({"x": "2 - x^2"}, point={"x": 1.4142}))
    >>> point.verified, [round(float(root), 9) for root in point.box.values()]
    (True, [1.414213562])
    """
    given = {x: value for x, value in system.point if x not in system.inputs}
    values = {x: given.get(x, sp.S.Zero) for x in system.states} | system.point_inputs
    if _rests_exactly(system, values):
        return OperatingPoint(values, _balls(values), True, verified=True, is_exact=True)
    if missing_values(system):
        return OperatingPoint(values, _balls(values), is_equilibrium=False, verified=False)

    field = field_of(system)
    if system.network and len(given) < len(system.states):
        found = _network_equilibrium(system, field, values)
        return _judged(system, field, values | found | given, found.keys() - given.keys())
    typed = _judged(system, field, values)
    if typed.is_equilibrium or not _names_a_rest(system):
        return typed
    values |= (found := _rest_through(system, values))
    if found and _rests_exactly(system, values):
        rest = OperatingPoint(values, _balls(values), True, verified=True, is_exact=True)
    else:
        rest = _judged(system, field, values, found)
    return replace(rest, is_completed=True) if rest.is_equilibrium else typed


def _judged(
    system: System, field: Field, values: Values, searched: Collection[sp.Symbol] = ()
) -> OperatingPoint:
    # Of a state that rests at 0, a search leaves a trace that has no correct digit.
    size = max(abs(float(values[v])) for v in (*system.states, *searched)) if searched else 0
    noise, box, n = dict.fromkeys(searched, _TRACE * size), _balls(values), len(system.states)
    rounded = [box[v] + arb(0, _rounding(value) + noise.get(v, 0)) for v, value in values.items()]
    rates = field.enclose_rates(rounded[:n], rounded[n:])
    if not all(rate.is_finite() and rate.contains(0) for rate in rates):
        return OperatingPoint(values, box, is_equilibrium=False, verified=False)

    verified = _true_equilibrium(field, list(box.values()), n)
    box.update(zip(system.states, verified or (), strict=False))
    return OperatingPoint(values, box, is_equilibrium=True, verified=verified is not None)


def _true_equilibrium(field: Field, point: list[arb], n: int) -> list[arb] | None:
    """Enclose an equilibrium that the first `n` entries of `point` may be the rounding of."""
    floats = np.array([point], float)
    typed, root = floats[0, :n], newton(field, floats[:, :n], floats[:, n:])[0]
    # Newton's relative test is never met by a state that cancels to almost 0.
    box = verify_equilibrium(field, typed if np.isnan(root).any() else root, point[n:])
    if box is None:
        return None
    # A state typed as 0 may be off by as much as the others were rounded.
    sizes = np.where(typed, np.abs(typed), np.abs(floats).max())
    offsets = np.abs(np.array(box, float) - typed)
    return box if (offsets <= _COARSEST_ROUNDING * sizes + _TRACE * sizes.max()).all() else None


def _rests_exactly(system: System, values: Values) -> bool:
    network, form = system.network, system.classical
    try:
        if not (network and form):
            return not (_moves(system, values) or any(substitute(residuals(system), values)))
        # By the matrices, since a large network's equations are slow to build.
        if any(values[x] for x in system.states) or form.activation.level:
            return False
        inputs = system.valued(network.dimensionless(u.name, values[u]) for u in system.inputs)
        pairs = [(form.F, inputs)]
        if any(biases := system.valued(form.d)):
            pairs.append((form.B, list(map(form.activation.value, biases))))
        elif not any(inputs):
            return True
        return not any(system.valued(products(*pairs)))
    except InputError:  # the point lies outside the domain of the equations
        return False


def _moves(system: System, values: Values) -> bool:
    """Prove that some state moves. Balls do so far sooner than exact values of nested calls."""
    point = SearchSpace(system.values, box=_balls(values)).sample()
    pairs = zip(system.states, enclose(list(system.equations.dynamics), point), strict=True)
    return any(excludes_zero(f - point[x] if system.dt else f) for x, f in pairs)


def _network_equilibrium(system: System, field: Field, values: Values) -> dict[sp.Symbol, sp.Expr]:
    """Search from the given states or those of training, and then from farther off."""
    trained = {span.name: span.mean for span in (system.training.states if system.training else ())}
    start = np.array([[values[x] or trained.get(x.name, 0) for x in system.states]], float)
    u = np.array([[values[u] for u in system.inputs]], float)
    root = nearest_root(field, start, u, field.scatter)
    return dict(zip(system.states, map(exact, root), strict=False))


def _names_a_rest(system: System) -> bool:
    named = dict(system.point).keys() - system.disturbances
    is_square = 0 < len(named) == len(system.controls) and named.isdisjoint(system.controls)
    return is_square and not (system.network or system.clock)


def _rest_through(system: System, values: Values) -> dict[sp.Symbol, sp.Expr]:
    named = {*dict(system.point), *system.disturbances}
    kept, unknowns = ([v for v in values if (v in named) == side] for side in (True, False))
    swapped = Equations(tuple(unknowns), tuple(kept), tuple(residuals(system)), (), ())
    return rest_near(System(swapped, system.parameters), values)


def rest_near(system: System, start: Values) -> dict[sp.Symbol, sp.Expr]:
    """Search for states at which the system rests with these inputs. A failure is empty."""
    x, u = (np.array([[start[v] for v in part]], float) for part in (system.states, system.inputs))

    def scatter(u: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Replace each 0, which is a poor start for a level under a square root."""
        return np.where(x, x, 10 ** random.uniform(-2, 2, (len(u), x.size)))

    root = nearest_root(field_of(system), x, u, scatter)
    # Of a state that rests at 0, the search leaves a trace that has no correct digit.
    values = (
        0 if abs(v) < _TRACE * abs(first) else v for v, first in zip(root, x[0], strict=False)
    )
    return dict(zip(system.states, map(exact, values), strict=False))


def _balls(values: Values) -> dict[sp.Symbol, arb]:
    return {variable: ball(value) for variable, value in values.items()}


def _rounding(value: sp.Expr) -> float:
    """Return a unit in the last place of a decimal. Whole numbers and pi mean themselves."""
    written, size = as_decimal(value), abs(float(value))
    place = int(written.as_tuple().exponent) if written else 0
    unit = min(10.0**place, _COARSEST_ROUNDING * size) if place < 0 else 0
    return max(unit, _FINEST_ROUNDING * size)


def rests_by_default(system: System) -> bool:
    """Say whether the point is an equilibrium by definition: a network's, with no states given."""
    return bool(system.network) and set(dict(system.point)) <= set(system.inputs)


def split(system: System, box: Mapping[sp.Symbol, arb]) -> tuple[list[arb], list[arb]]:
    """Return the balls of the states, and those of the inputs."""
    return [box[x] for x in system.states], [box[u] for u in system.inputs]


def inputs_at_point(system: System) -> Values:
    """Return those of the `operating_point`, without working out a network's states."""
    values = operating_point(system).values if _names_a_rest(system) else system.point_inputs
    return {u: values[u] for u in system.inputs}


def input_balls(system: System) -> list[arb]:
    return [ball(value) for value in inputs_at_point(system).values()]
