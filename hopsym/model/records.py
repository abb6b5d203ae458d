"""What a system knows about logs: how to read them, and which ones it was trained on."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import sympy as sp

if TYPE_CHECKING:
    import numpy as np

Hold = Literal["zero-order", "backward", "linear", "cubic"]

_MARGIN = 0.1  # of a signal's range in training


@dataclass(frozen=True)
class Sampling:
    """How logs relate to the system."""

    hold: Hold = "zero-order"
    """The input between samples."""
    time: str | None = None
    """The heading of the time column, if it is neither `t` nor `time`."""
    sample_time: sp.Expr | None = None
    """The step of logs that have no time column."""
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of a signal's name and its heading in logs, where the two differ."""


@dataclass(frozen=True)
class Span:
    """The values that a signal or a state took in training."""

    name: str
    min: float
    mean: float
    max: float

    @property
    def width(self) -> float:
        return self.max - self.min

    def range_notes(self, values: "np.ndarray", whose: str) -> list[str]:
        """Return a note if these values go well beyond the span, or else none. NaN is skipped."""
        known, margin = values[values == values], _MARGIN * self.width
        if not ((known < self.min - margin) | (known > self.max + margin)).any():
            return []
        return [
            f"{whose} leaves the range of the training data: it runs from {known.min():.4g} "
            f"to {known.max():.4g}, and there from {self.min:.4g} to {self.max:.4g}."
        ]


@dataclass(frozen=True)
class Training:
    """How a model was trained. It holds no verdict, since an edit would make that false."""

    method: str
    seed: int
    sample_time: float
    penalty: float
    signals: tuple[Span, ...]
    states: tuple[Span, ...]

    @property
    def widths(self) -> dict[str, float]:
        return {span.name: span.width for span in self.signals}

    def after(self, earlier: "Training") -> "Training":
        """Widen the spans to hold those of an earlier training."""
        return replace(
            self,
            signals=_joined(self.signals, earlier.signals),
            states=_joined(self.states, earlier.states),
        )


def _joined(spans: tuple[Span, ...], others: tuple[Span, ...]) -> tuple[Span, ...]:
    named = {span.name: span for span in others}
    pairs = ((span, named.get(span.name, span)) for span in spans)
    return tuple(replace(a, min=min(a.min, b.min), max=max(a.max, b.max)) for a, b in pairs)
