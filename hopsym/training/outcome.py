"""What every trainer returns."""

from dataclasses import dataclass

import numpy as np

from hopsym.errors import InputError
from hopsym.numeric.problem import Problem


@dataclass(frozen=True, eq=False)
class Outcome:
    problem: Problem
    candidate: np.ndarray
    history: tuple[float, ...]
    """The NMSE after each iteration or generation."""
    penalty: float = 0.0
    held_back: float | None = None
    """The cross-validated NMSE."""
    why_not_stable: str = ""
    notes: tuple[str, ...] = ()


def all_overflow() -> InputError:
    return InputError(
        "Every candidate's simulation overflows or leaves the equations' domain. Check the fixed "
        "values, and give the free parameters a start and the states a [point]."
    )
