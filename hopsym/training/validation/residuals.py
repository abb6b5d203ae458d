"""What the residuals' correlations suggest, in a line or two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from hopsym.errors import counted
from hopsym.numeric.simulation import Simulation
from hopsym.results.blocks import Block, Text, indented_text
from hopsym.results.result import Result
from hopsym.training.validation.correlation import Correlation, correlations

_CLEARLY = 1.2  # an error in timing shows about equally at lags of both signs
_BLIND = 0.5  # a correlation that chance allows, from which passing the test says little


class Peak(NamedTuple):
    output: str
    input: str | None
    lag: int
    correlation: float


@dataclass(frozen=True, repr=False, eq=False)
class Residuals(Result):
    use: Literal["test", "training"]
    """The logs that they come from."""
    autocorrelation: dict[str, Correlation]
    """By measured signal. One that is fitted exactly, or hardly measured, is left out."""
    cross_correlation: dict[str, dict[str, Correlation]]
    """By measured signal, and then by each input that moves."""
    is_network: bool

    @classmethod
    def of(cls, runs: Sequence[Simulation], use: Literal["test", "training"]) -> Self:
        system, sound = runs[0].system, [run for run in runs if not run.failure]
        inputs = [u.name for u in system.inputs if u != system.clock]
        own, crossed = correlations(sound, inputs) if sound else ({}, {})
        return cls(use, own, crossed, bool(system.network))

    @property
    def with_past(self) -> Peak | None:
        """The largest autocorrelation, of those that chance does not explain."""
        found = [(y, None, c) for y, c in self.autocorrelation.items()]
        return max(_peaks(found), key=_height, default=None)

    @property
    def with_input(self) -> Peak | None:
        """The same for the inputs. A later input counts only if it is clearly the closer."""
        peaks = _peaks(self._pairs)
        return max(peaks, key=lambda p: _height(p) / (_CLEARLY if p.lag < 0 else 1), default=None)

    @property
    def _pairs(self) -> list[tuple[str, str, Correlation]]:
        return [(y, u, c) for y, row in self.cross_correlation.items() for u, c in row.items()]

    def blocks(self) -> Iterator[Block]:
        if lines := self._reading():
            yield Text(f"{self.use} residuals: {lines[0]}")
            yield indented_text(lines[1:])

    def to_dict(self) -> dict[str, Any]:
        peaks = {"with_past": self.with_past, "with_input": self.with_input}
        return {"logs": self.use} | {key: peak and peak._asdict() for key, peak in peaks.items()}

    def _reading(self) -> list[str]:
        if peak := self.with_input:
            side = "later" if peak.lag < 0 else "earlier"
            when = f"{counted(abs(peak.lag), 'row')} {side}" if peak.lag else "in the same row"
            seen = (
                f"those of {peak.output} are correlated with {peak.input} {when} "
                f"({peak.correlation:.2f})"
            )
            if peak.lag < 0:
                return [seen, "That suggests feedback in the log, or an input that is logged late."]
            cure = "Try more states" if self.is_network else "Check the equations"
            return [
                seen,
                f"The model may miss part of its effect. {cure}, the hold or a dead time.",
            ]
        peak, pairs = self.with_past, self._pairs
        named = [c for y, _, c in pairs if not peak or y == peak.output]
        limits = [c.limit(len(c.lags) * len(pairs))[0] for c in named]
        is_blind = max(limits, default=0) > _BLIND
        if peak:
            seen = (
                f"those of {peak.output} are correlated in time ({peak.correlation:.2f} at "
                f"{counted(peak.lag, 'row')})"
            )
            if is_blind:
                return [seen, "The logs are too short to tell whether the inputs explain that."]
            return [
                seen + (", with no evidence of a link to an input" if limits else ""),
                "That suggests drift, a disturbance, filtered noise or a missing nonlinearity.",
            ]
        tried = ["in time"] if self.autocorrelation else []
        tried += ["with an input"] if limits and not is_blind else []
        return [f"no evidence of correlation {' or '.join(tried)}"] if tried else []


def _peaks(found: Sequence[tuple[str, str | None, Correlation]]) -> Iterator[Peak]:
    """Of so many lags, some leave the band by chance. These pass a limit for all at once."""
    tests = sum(len(c.lags) for _, _, c in found)
    for output, drive, c in found:
        for k in np.flatnonzero(abs(c.values) > c.limit(tests)):
            yield Peak(output, drive, int(c.lags[k]), float(c.values[k]))


def _height(peak: Peak) -> float:
    return abs(peak.correlation)
