"""One logged experiment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopsym.errors import InputError, located, quoted, suggestion
from hopsym.logs.parts import rows_in


@dataclass(frozen=True, eq=False)
class Log:
    """Signals against time, as `read_log` returns them. Index it by the name of a signal.

    Attributes
    ----------
    names : tuple of str
    time : ndarray
    values : ndarray
        (samples, signals). NaN marks a missing measurement.
    source : str
        What messages call it.
    notes : tuple of str
        What the reader left out or assumed.
    mapped : bool
        Whether it was read for a system, so that `names` are a spec's and no longer headings.
    """

    names: tuple[str, ...]
    time: np.ndarray
    values: np.ndarray
    source: str = "the log"
    notes: tuple[str, ...] = ()
    mapped: bool = False

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[:, self._column(name)]

    def select(self, names: Sequence[str]) -> np.ndarray:
        """Return these signals as a (samples, signals) array."""
        return self.values[:, [self._column(name) for name in names]]

    def between(self, start: float | str | None = None, stop: float | str | None = None) -> "Log":
        """Return the rows from the time `start` up to, but without, the time `stop`.

        Either may be a share of the rows, as "70%" is, or a row, as "#500" is.
        """
        span = ":".join("" if end is None else str(end) for end in (start, stop))
        with located(source := f"{self.source}@{span}"):
            rows = rows_in(span, self.time)
        return replace(self, time=self.time[rows], values=self.values[rows], source=source)

    def _column(self, name: str) -> int:
        if name not in self.names:
            hint = suggestion(name, self.names)
            raise InputError(f"{self.source}: there is no signal {quoted(name)}. {hint}")
        return self.names.index(name)
