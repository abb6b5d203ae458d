"""Every analysis of one system, as one result."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from hopsym.certificates import PROPERTIES
from hopsym.certificates.report import Stability
from hopsym.certificates.search.budget import DEFAULT_SECONDS
from hopsym.certificates.stability import stability
from hopsym.certificates.zero_dynamics import zero_dynamics_stability
from hopsym.errors import InputError, counted, option, quoted, suggestion
from hopsym.model.system import System, check_system
from hopsym.results.blocks import Block, Indented, VerdictLine, sections
from hopsym.results.result import Result, plain
from hopsym.rigour.verdicts import Finding, Judgement, Verdict, jointly
from hopsym.structure.order.output_chain import output_chain
from hopsym.structure.order.relative_order import RelativeOrder
from hopsym.structure.order.relative_order import relative_order as find_order
from hopsym.structure.ranks.accessibility import accessibility, observability
from hopsym.structure.ranks.linearizability import feedback_linearizability
from hopsym.structure.zeros.normal_form import normal_form as find_normal_form
from hopsym.structure.zeros.zero_dynamics import ZeroDynamics, zero_dynamics


@dataclass(frozen=True, repr=False)
class Check(Judgement):
    """The analyses of one system, and a `verdict` on what was required of it.

    Attributes
    ----------
    relative_order : RelativeOrder
    zero_dynamics : ZeroDynamics
    globally_minimum_phase : Finding
        Whether the zero dynamics are stable from every start.
    stability : Stability
    extras : dict of str to Result
        What else was asked for, under its key in `to_dict`.
    required : dict of str to Finding
        The finding on each requirement.
    """

    relative_order: RelativeOrder
    zero_dynamics: ZeroDynamics
    globally_minimum_phase: Finding
    stability: Stability
    extras: dict[str, Result]
    required: dict[str, Finding]

    @property
    def verdict(self) -> Verdict | None:
        """Refuted if one requirement is, and otherwise unknown if one is. None without any."""
        return jointly(f.verdict for f in self.required.values()) if self.required else None

    def blocks(self) -> Iterator[Block]:
        zeros = list(self.zero_dynamics.blocks())
        if self.zero_dynamics.dimension:
            globally = replace(self.globally_minimum_phase, claim="globally stable")
            zeros.append(Indented(list(globally.blocks())))
        required = (
            VerdictLine(f"Required {name}", f.verdict, "" if f.verdict == "proved" else f.reason)
            for name, f in self.required.items()
        )
        extras = (result.blocks() for result in self.extras.values())
        return sections(
            self.relative_order.blocks(), zeros, self.stability.blocks(), *extras, required
        )

    def to_dict(self) -> dict[str, Any]:
        globally = self.globally_minimum_phase
        zeros = {"globally_stable": globally.verdict, "evidence": globally}
        return plain(
            {
                "relative_order": self.relative_order,
                "zero_dynamics": self.zero_dynamics.to_dict() | zeros,
                "stability": self.stability,
                **self.extras,
                "required": {name: finding.verdict for name, finding in self.required.items()},
            }
        )


def check(
    system: System,
    *,
    relative_order: int | Sequence[int] | None = None,
    require: str | Sequence[str] | None = (),
    chain: bool = False,
    normal_form: bool = False,
    ranks: bool = False,
    rate: bool = False,
    gain: bool = False,
    equilibria: bool = False,
    region: bool = False,
    seconds: float = DEFAULT_SECONDS,
) -> Check:
    """Find the relative order, the zero dynamics and the stability, with proof.

    Parameters
    ----------
    system : System
    relative_order : int or list of int, optional
        Require this order at the point: one for all outputs, or one for each.
    require : {'stable', 'contracting', 'minimum-phase'} or a list of these, optional
        Require these properties.
    chain : bool, default False
        Add the `output_chain` of each output that an input reaches.
    normal_form : bool, default False
        Add the `normal_form`.
    ranks : bool, default False
        Add `accessibility`, `observability` and `feedback_linearizability`.
    rate, gain, equilibria, region : bool, default False
        Add a contraction rate, a bound on the incremental gain, the equilibria or their regions of
        attraction, as `stability` does.
    seconds : float, default 60
        The time budget for stability, and again for that of the zero dynamics.

    Returns
    -------
    Check
        A requirement that fails raises nothing, and shows in its `verdict`.

    Examples
    --------
    >>> import hopsym as hs
    >>> result = hs.check(hs.equations({"y": "u - y"}), relative_order=1, require="stable")
    >>> result.verdict, result.relative_order.orders
    ('proved', (1,))
    """
    check_system(system)
    properties = [require] if isinstance(require, str) else list(require or ())
    for name in properties:
        if name not in PROPERTIES:
            hint = suggestion(str(name), PROPERTIES)
            raise InputError(f"{option('require')} cannot be {quoted(name)}. {hint}")
    order, required = find_order(system), {}
    if relative_order is not None:
        met = order.meets(_wanted_orders(relative_order, len(order.orders)))
        required[met.claim] = met
    zeros = zero_dynamics(order)
    stable = stability(
        system, rate=rate, gain=gain, equilibria=equilibria, region=region, seconds=seconds
    )
    findings = dict(
        zip(PROPERTIES, (stable.stable, stable.contracting, zeros.finding), strict=True)
    )
    required |= {name: findings[name] for name in properties}
    globally = zero_dynamics_stability(zeros, seconds)

    extras: dict[str, Result] = {}
    if chain:
        reached = (y for y, r in zip(system.outputs, order.orders, strict=True) if r is not None)
        extras |= {f"chain_{name}": output_chain(system, name) for name in reached}
    if normal_form:
        extras["normal_form"] = find_normal_form(system)
    if ranks:
        for test in (accessibility, observability, feedback_linearizability):
            extras[test.__name__] = test(system)
    return Check(order, zeros, globally, stable, extras, required)


def _wanted_orders(given: Any, outputs: int) -> list[int]:
    orders, name = list(given) if isinstance(given, Iterable) else [given], option("relative_order")
    if not all(isinstance(order, Integral) and int(order) >= 0 for order in orders):
        raise InputError(f"{name} takes whole numbers, not {quoted(given)}.")
    if len(orders) not in (1, outputs):
        found = f"{counted(len(orders), 'order')} for {counted(outputs, 'output')}"
        raise InputError(f"{name} has {found}. Give one for all, or one for each.")
    return list(map(int, orders)) * (outputs // len(orders))
