"""How far a model is from the measurements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Scores:
    rmse: dict[str, float]
    """In the log's units, for each signal that has measurements."""
    nmse: float | None
    """The mean, over signals and samples, of (error / (max - min of that signal))²."""
    fit_percent: dict[str, float | None]
    """100 (1 - |error| / |y - mean|). None for a signal that is constant."""

    def __str__(self) -> str:
        if not self.rmse:
            return "no measurements to score"
        errors = ", ".join(f"{name} {error:.4g}" for name, error in self.rmse.items())
        return f"RMSE: {errors}" + ("" if self.nmse is None else f"; NMSE {self.nmse:.3g}")

    def to_dict(self) -> dict[str, Any]:
        return {"rmse": self.rmse, "fit_percent": self.fit_percent, "nmse": self.nmse}


def score(names: Sequence[str], measured: np.ndarray, modelled: np.ndarray) -> Scores:
    """Skip missing measurements. A model that overflowed scores infinity.

    Examples
    --------
    >>> print(score(["y"], np.array([[0], [np.nan], [10]]), np.array([[1], [5], [9]])))
    RMSE: y 1; NMSE 0.01
    """
    rmse, shares, counts = {}, [], []
    percents: dict[str, float | None] = {}
    for name, truth, model in zip(names, measured.T, modelled.T, strict=True):
        known = np.isfinite(truth)
        if known.any():
            with np.errstate(all="ignore"):
                error = np.fmin(np.sqrt(np.mean((model[known] - truth[known]) ** 2)), np.inf)
                rmse[name], percents[name] = float(error), None
                if spread := np.ptp(truth[known]):
                    shares.append((error / spread) ** 2)
                    counts.append(known.sum())
                    percents[name] = float(100 * (1 - error / np.std(truth[known])))
    return Scores(rmse, float(np.average(shares, weights=counts)) if shares else None, percents)
