"""What a system knows about logs: how to read them, and which ones it was trained on."""

from dataclasses import dataclass
from typing import Literal

import sympy as sp

Hold = Literal["zero-order", "linear", "cubic"]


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


@dataclass(frozen=True)
class Training:
    """How a model was trained. It holds no verdict, since an edit would make that false."""

    method: str
    seed: int
    sample_time: float
    penalty: float
    signals: tuple[Span, ...]
    states: tuple[Span, ...]
