"""Zero dynamics: what the states do while the inputs hold the outputs at rest."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb_mat

from hopsym.errors import InputError, counted
from hopsym.model.system import System
from hopsym.results.blocks import Block, Heading, Indented, Label, Text, indented_text, labelled
from hopsym.results.phrases import roots_text
from hopsym.results.result import plain
from hopsym.rigour.arrays import midpoints
from hopsym.rigour.balls import enclose
from hopsym.rigour.context import working_precision
from hopsym.rigour.spectrum import decide_stable
from hopsym.rigour.verdicts import PROVED, REFUTED, UNKNOWN, Finding, Judgement, Verdict
from hopsym.structure.hopfield.form import HopfieldForm
from hopsym.structure.order.output_chain import output_chain
from hopsym.structure.order.relative_order import RelativeOrder, relative_order
from hopsym.structure.summaries import named, summarised, written
from hopsym.structure.zeros.closed_form import ClosedForm, solved_form
from hopsym.structure.zeros.jacobian import held_equilibrium, rounded_eigenvalues, zero_jacobian
from hopsym.structure.zeros.network_form import chain_form
from hopsym.structure.zeros.solving import NoClosedForm
from hopsym.structure.zeros.transmission import transmission_matrix
from hopsym.symbolic.walk import substitute

_PRECISION = 128
_MOST_SHOWN = 12  # states
_MOST_DECIDED = 500  # states, since a proof takes dense products of balls


@dataclass(frozen=True, repr=False)
class ZeroDynamics(Judgement):
    """The motion that is left when the outputs are held at their values at the point.

    The verdict needs no closed form, so that is worked out only when it is asked for.

    Attributes
    ----------
    order : RelativeOrder
    dimension : int or None
        The number of states that are left. None where there is no vector relative order.
    eigenvalues : tuple of complex, or None
        At the point, where they are the transmission zeros. None if `reason` says why not.
    minimum_phase : Verdict
        Whether they are exponentially stable at the point.
    reason : str
        Why the verdict is what it is.
    finding : Finding
        The verdict with its reason.
    artefacts : int
        Further zeros, at exactly 0, that a Hopfield form has only because it is an embedding.
    """

    order: RelativeOrder
    dimension: int | None
    eigenvalues: tuple[complex, ...] | None
    minimum_phase: Verdict
    reason: str
    artefacts: int = 0

    @property
    def system(self) -> System | None:
        """The zero dynamics in the states that are left. None where there is no closed form."""
        return self._closed.system if self._closed else None

    @property
    def manifold(self) -> dict[sp.Symbol, sp.Expr] | None:
        """The other states, in terms of those. One at rest has its value at the point."""
        return self._closed.manifold if self._closed else None

    @property
    def input(self) -> dict[sp.Symbol, sp.Expr] | None:
        """The inputs that hold the outputs, in terms of the states that are left."""
        return self._closed.input if self._closed else None

    @property
    def is_global(self) -> bool:
        """Whether the motions of `system` are known to be just those in which the outputs rest."""
        return self._closed is not None and self._closed.is_global

    @property
    def least_stable_first(self) -> list[complex]:
        """The `eigenvalues`, less those below the real axis."""
        upper = (z for z in self.eigenvalues or () if z.imag >= 0)
        return sorted(upper, key=abs if self.order.system.dt else np.real, reverse=True)

    @cached_property
    def implicit(self) -> tuple[sp.Expr, ...] | None:
        """The expressions that vanish: y - y*, y', ..., y^(r). The last of each fixes an input."""
        system, equations = self.order.system, []
        try:
            for name in self.order.evidence.orders:
                chain = output_chain(system, name).expressions
                rest = substitute(chain[:1], self.order.point.values)[0]
                equations += [y - rest if system.dt or not k else y for k, y in enumerate(chain)]
        except InputError:  # the input never arrives, or the derivatives are too long
            return None
        return tuple(equations)

    @property
    def finding(self) -> Finding:
        return Finding(self.minimum_phase, "minimum phase", self.reason)

    def blocks(self) -> Iterator[Block]:
        if self.dimension is None:
            yield Heading(f"Zero dynamics: not defined, since {self.reason}.")
            if self.eigenvalues:
                zeros = roots_text(self.eigenvalues, discrete=bool(self.order.system.dt))
                yield indented_text([f"transmission zeros of the linearisation: {zeros}"])
                yield Indented(self.order.system.display.delay_notes())
            return
        left = f"{counted(self.dimension, 'state')} left with the outputs held"
        yield Heading(f"Zero dynamics: {left if self.dimension else 'none'}")
        body = self._equations() if self.dimension else []
        if self.eigenvalues:
            zeros = roots_text(self.eigenvalues, discrete=bool(self.order.system.dt))
            body.append(Text(f"eigenvalues at the point: {zeros}"))
        if self.artefacts:
            extra = counted(self.artefacts, "more zero")
            body.append(
                Text(f"The Hopfield form has {extra} at exactly 0: artefacts of the embedding.")
            )
        yield Indented([*body, *self.finding.blocks(), *self.order.system.display.delay_notes()])

    def to_dict(self) -> dict[str, Any]:
        original = self.order.system
        keys: dict[str, Any] = {
            "dimension": self.dimension,
            "eigenvalues": plain(self.eigenvalues),
            "minimum_phase": self.minimum_phase.value,
            "reason": self.reason,
            "artefacts": self.artefacts,
            **dict.fromkeys(("dynamics", "manifold", "input", "implicit")),
        }
        if self._is_small and (closed := self._closed):
            dynamics = dict(zip(closed.system.states, self._rates(), strict=True))
            tables = {"dynamics": dynamics, "manifold": closed.manifold, "input": closed.input}
            keys |= {key: named(original, table) for key, table in tables.items()}
        elif self._is_small and self.implicit:
            keys["implicit"] = written(original, self.implicit)
        return keys

    @cached_property
    def _closed(self) -> ClosedForm | None:
        if self.dimension is None:
            return None
        try:
            return (self.dimension and chain_form(self.order)) or solved_form(self.order)
        except (NoClosedForm, InputError):  # the second, from expressions that grow too long
            return None

    @property
    def _is_small(self) -> bool:
        return self.dimension is not None and len(self.order.system.states) <= 4 * _MOST_SHOWN

    def _rates(self) -> list[sp.Expr]:
        assert self.system is not None
        return substitute(self.system.equations.dynamics, self.system.point_controls)

    def _equations(self) -> list[Block]:
        original = self.order.system
        if not self._is_small or (self.dimension or 0) > _MOST_SHOWN:
            return []
        if not (closed := self._closed):
            rows = [(Label("0", "0"), equation) for equation in self.implicit or ()]
            if rows and (implicit := summarised(original, rows)):
                return [Text("No closed form was found. Implicitly:"), implicit]
            return [Text("No closed form was found.")]
        rates = (Label.rate(x, discrete=bool(original.dt)) for x in closed.system.states)
        rows = [*labelled(closed.manifold.items()), *zip(rates, self._rates(), strict=True)]
        rows += labelled(closed.input.items())
        return [summarised(original, rows) or Text("The equations are too long to show here.")]


def zero_dynamics(system: System | HopfieldForm | RelativeOrder) -> ZeroDynamics:
    """Hold the outputs at their values at the point, and describe the motion that is left.

    Parameters
    ----------
    system : System, HopfieldForm or RelativeOrder
        A Hopfield form is judged on its original, and its extra zeros are counted as `artefacts`.
        Pass a `RelativeOrder` that you already have, to save finding it again.

    Returns
    -------
    ZeroDynamics

    Examples
    --------
    >>> import hopsym as hs
    >>> plant = hs.equations({"x": "-x - 2*tanh(z) + u", "z": "-z + u"}, outputs={"y": "x"})
    >>> result = hs.zero_dynamics(plant)
    >>> result.system.dynamics[0], result.eigenvalues, result.minimum_phase
    (-z + 2*tanh(z), ((1+0j),), 'refuted')
    """
    if isinstance(system, HopfieldForm):
        return replace(zero_dynamics(system.original), artefacts=system.extra_zeros)
    order = system if isinstance(system, RelativeOrder) else relative_order(system)
    obstacle = "the equations depend on time" if order.system.clock else order.obstacle(square=True)
    if obstacle:
        return _undefined(order, obstacle)
    original = order.system
    dimension = len(original.states) - sum(filter(None, order.orders))
    result = partial(ZeroDynamics, order, dimension)
    free = bool(original.unvalued)
    unproved = "the relative order is not proved"

    # A network's point is its equilibrium, wherever free weights may put that.
    if not (free and original.network) and not order.point.is_equilibrium:
        unless = ", unless the free parameters make it one" if free else ""
        if dimension:
            return result(None, UNKNOWN, f"the point is no equilibrium{unless}")
        if order.singular != ():  # a vehicle has its order only while it moves
            reason = f"the point is no equilibrium{unless}, and at rest the order may be lost"
            return ZeroDynamics(order, None, None, UNKNOWN, reason)
    if not dimension and not order.proved:
        return result((), UNKNOWN, unproved)
    if not dimension:
        return result((), PROVED, "no state is left to move")
    point = held_equilibrium(order)
    with working_precision(_PRECISION):
        jacobian, *as_typed = (zero_jacobian(order, box) for box in point.readings)
    if jacobian is None or not np.isfinite(midpoints(jacobian)).all():
        kink = "the equations have no bounded, continuous slope at the point"
        return result(None, UNKNOWN, "the free parameters need values" if free else kink)

    eigenvalues = rounded_eigenvalues(jacobian)
    if not order.proved:
        return result(eigenvalues, UNKNOWN, unproved)
    if not point.verified:
        return result(eigenvalues, UNKNOWN, "the equilibrium could not be verified")
    if dimension > _MOST_DECIDED:
        return result(eigenvalues, UNKNOWN, f"no proof is tried beyond {_MOST_DECIDED} states")
    return result(eigenvalues, *_judged(jacobian, as_typed, discrete=bool(original.dt)))


def _undefined(order: RelativeOrder, obstacle: str) -> ZeroDynamics:
    """A system that is not square can still have zeros. Only a linear one's are a verdict."""
    system, found = order.system, None
    if len(system.outputs) != len(system.controls) and order.point.is_exact and not system.clock:
        with suppress(InputError):  # there is no finite slope
            found = transmission_matrix(system, order.point.values)
    if found is None:
        return ZeroDynamics(order, None, None, UNKNOWN, obstacle)
    matrix, is_linear = found
    with working_precision(_PRECISION):
        balls = arb_mat(matrix.rows, matrix.cols, enclose(list(matrix), {}))
        zeros = rounded_eigenvalues(balls) if matrix.rows else ()
        is_unstable = bool(zeros) and decide_stable(balls, bool(system.dt)) == REFUTED
    if is_linear and is_unstable:
        return ZeroDynamics(order, None, zeros, REFUTED, f"{obstacle}, and an unstable zero")
    return ZeroDynamics(order, None, zeros, UNKNOWN, obstacle)


def _judged(
    jacobian: arb_mat, as_typed: list[arb_mat | None], *, discrete: bool
) -> tuple[Verdict, str]:
    verdict = decide_stable(jacobian, discrete)
    others = (UNKNOWN if J is None else decide_stable(J, discrete) for J in as_typed)
    if verdict != "unknown" and any(other != verdict for other in others):
        return UNKNOWN, "it turns on how the point is rounded"
    stable = "inside the unit circle" if discrete else "in the left half-plane"
    unstable = "outside the unit circle" if discrete else "in the right half-plane"
    reasons = {
        "proved": f"every eigenvalue lies {stable}",
        "refuted": f"an eigenvalue lies {unstable}",
        "unknown": "an eigenvalue is on or too near the boundary for the linearisation to decide",
    }
    return verdict, reasons[verdict]
