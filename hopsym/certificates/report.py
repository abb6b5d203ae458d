"""The result of `stability`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from hopsym.certificates.check.bounds import Bound
from hopsym.certificates.check.linearisation import Equilibrium
from hopsym.certificates.check.regions import RegionOfAttraction
from hopsym.results.blocks import Block, Heading, Indented, Text
from hopsym.results.phrases import values_text
from hopsym.results.result import Result, plain
from hopsym.rigour.verdicts import Finding, Judgement

_MOST_LISTED = 12


@dataclass(frozen=True, repr=False)
class Stability(Judgement):
    """Three findings, and whatever else was asked for; what was not is None.

    Attributes
    ----------
    locally_stable : Finding
        The equilibrium at the operating point attracts the starts near it.
    stable : Finding
        Each constant input has one equilibrium, which is globally asymptotically stable.
    contracting : Finding
        Under any one input signal, all trajectories approach each other exponentially.
    inputs : dict of str to float
        Those of the operating point, at which `equilibria` and `regions` hold.
    rate, gain : Bound or None
        Its `value` is a proved lower bound on the rate or upper bound on the gain, or else None
        with a `reason`.
    equilibria : tuple of Equilibrium, or None
        Those that a search found and verified, each with its `state` and the verdict
        `locally_stable`. Unless `stable` is proved, there may be more.
    regions : tuple of RegionOfAttraction, or None
        Ellipsoids (x - `centre`)ᵀ `P` (x - `centre`) ≤ 1 about up to 8 locally stable equilibria,
        unless `stable` is proved.
    note : str
        Why there are no regions.
    cut_short : str
        Says so if the time budget cut the search for equilibria short.
    """

    locally_stable: Finding
    stable: Finding
    contracting: Finding
    inputs: dict[str, float]
    rate: Bound | None = None
    gain: Bound | None = None
    equilibria: tuple[Equilibrium, ...] | None = None
    regions: tuple[RegionOfAttraction, ...] | None = None
    note: str = ""
    cut_short: str = ""

    @property
    def findings(self) -> dict[str, Finding]:
        return {key: getattr(self, key) for key in ("locally_stable", "stable", "contracting")}

    def blocks(self) -> Iterator[Block]:
        findings = list(self.findings.values())
        if len({(finding.verdict, finding.reason) for finding in findings}) == 1:
            findings = [replace(self.contracting, claim="locally stable, stable and contracting")]
        bounds = filter(None, (self.rate, self.gain))
        body = [block for part in (*findings, *bounds) for block in part.blocks()]
        at = f" at {values_text(self.inputs)}" if self.inputs else ""
        if self.equilibria is not None:
            body += _listed(f"equilibria found{at}", self.equilibria, f"none{self.cut_short}")
        if self.regions is not None:
            body += _listed(f"regions of attraction{at}", self.regions, self.note)
        yield from (Heading("Stability"), Indented(body))

    def to_dict(self) -> dict[str, Any]:
        keys: dict[str, Any] = {key: finding.verdict for key, finding in self.findings.items()}
        keys |= {"evidence": self.findings, "inputs": self.inputs}
        asked = {key: getattr(self, key) for key in ("rate", "gain", "equilibria", "regions")}
        return plain(keys | {key: part for key, part in asked.items() if part is not None})


def _listed(title: str, parts: tuple[Result, ...], otherwise: str) -> list[Block]:
    if not parts:
        return [Text(f"{title}: {otherwise}")]
    shown = [block for part in parts[:_MOST_LISTED] for block in part.blocks()]
    if len(parts) > _MOST_LISTED:
        shown.append(Text(f"and {len(parts) - _MOST_LISTED} more"))
    return [Text(f"{title}:"), Indented(shown)]
