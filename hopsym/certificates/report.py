"""The result of `stability`."""

from dataclasses import dataclass
from typing import Any

from hopsym.certificates.bounds import Bound
from hopsym.certificates.findings import Finding
from hopsym.certificates.linearisation import Equilibrium, values_text
from hopsym.certificates.regions import Region
from hopsym.model.result import Result

_MOST_LISTED = 12


@dataclass(frozen=True, repr=False)
class Stability(Result):
    """Three findings, and whatever else was asked for; what was not is None."""

    locally_stable: Finding
    """The equilibrium at the operating point attracts the starts near it."""
    stable: Finding
    """Each constant input has one equilibrium, which is globally asymptotically stable."""
    contracting: Finding
    """Under any one input signal, all trajectories approach each other exponentially."""
    inputs: dict[str, float]
    """Those of the operating point, at which `equilibria` and `regions` hold."""
    rate: Bound | None = None
    gain: Bound | None = None
    equilibria: tuple[Equilibrium, ...] | None = None
    """Those that a search found and verified. Unless `stable` is proved, there may be more."""
    regions: tuple[Region, ...] | None = None
    """One for each locally stable equilibrium that has one, unless `stable` is proved."""
    note: str = ""
    """Why there are no regions."""
    excuse: str = ""
    """Says so if the time budget cut the search for equilibria short."""

    @property
    def findings(self) -> dict[str, Finding]:
        return {key: getattr(self, key) for key in ("locally_stable", "stable", "contracting")}

    def __str__(self) -> str:
        lines = list(map(str, self.findings.values()))
        if len({(finding.verdict, finding.reason) for finding in self.findings.values()}) == 1:
            lines = [f"locally stable, stable and {self.contracting}"]
        lines += [str(bound) for bound in (self.rate, self.gain) if bound]
        at = f" at {values_text(self.inputs)}" if self.inputs else ""
        if self.equilibria is not None:
            lines += _section(f"equilibria found{at}", self.equilibria, f"none{self.excuse}")
        if self.regions is not None:
            lines += _section(f"regions of attraction{at}", self.regions, self.note)
        return "\n  ".join(["Stability", *lines])

    def to_dict(self) -> dict[str, Any]:
        keys: dict[str, Any] = {key: finding.verdict for key, finding in self.findings.items()}
        keys["evidence"] = {key: finding.to_dict() for key, finding in self.findings.items()}
        keys["inputs"] = self.inputs
        for key, bound in {"rate": self.rate, "gain": self.gain}.items():
            keys |= {key: bound.to_dict()} if bound else {}
        for key, parts in {"equilibria": self.equilibria, "regions": self.regions}.items():
            keys |= {} if parts is None else {key: [part.to_dict() for part in parts]}
        return keys


def _section(title: str, parts: tuple[Result, ...], otherwise: str) -> list[str]:
    if not parts:
        return [f"{title}: {otherwise}"]
    more = [f"  and {len(parts) - _MOST_LISTED} more"] * (len(parts) > _MOST_LISTED)
    return [f"{title}:", *(f"  {part}" for part in parts[:_MOST_LISTED]), *more]
