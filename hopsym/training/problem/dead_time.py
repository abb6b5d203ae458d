"""First guesses of dead times, which a descent alone would not find from afar.

For each shift of an input, a regression predicts the measurements from their own past and from the
shifted input. All signals are smoothed first, or their noise would favour the shortest shift.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import sympy as sp

from hopsym.logs.log import Log
from hopsym.model.system import System
from hopsym.training.problem.signals import Signals, filled

_MOST_ROWS, _MOST_SHIFTS = 4000, 400
_ROWS_PER_HALF_LIFE = 16
_ORDERS = (1, 2, 4)

Search = tuple[float, float, float]
"""A dead time's bounds, and its given value or NaN."""


def guess_delays(
    system: System, logs: Sequence[Log], signals: Signals, searched: Mapping[sp.Symbol, Search]
) -> np.ndarray:
    """Return distinct rows of guesses, with a column for each of the `searched`.

    A start or an earlier value is kept. The last row has the others at their least.
    """
    lower, upper, given = np.reshape(list(searched.values()), (-1, 3)).T
    guesses, earliest = [], np.fmax(given, lower)
    if np.isnan(given).any():
        step = signals.step * max(1, int(1 / (signals.rate * signals.step * _ROWS_PER_HALF_LIFE)))
        for order in _ORDERS:
            regression = _Regression(system, logs, signals, step, order)
            delays = {p: float(system.values.get(p, 0)) for _, p in system.dead_times}
            delays |= zip(searched, earliest, strict=True)
            for _ in range(min(len(searched), 2)):
                for name, (least, most, start) in searched.items():
                    if np.isnan(start):
                        delays[name] = regression.best(delays, name, least, most)
            guesses.append([delays[name] for name in searched])
    guesses.append(earliest.tolist())
    return np.clip(list(dict.fromkeys(map(tuple, guesses))), lower, upper)


class _Regression:
    def __init__(
        self, system: System, logs: Sequence[Log], signals: Signals, step: float, order: int
    ) -> None:
        from scipy.signal import lfilter  # half a second to import

        self.system, self.step, self.order = system, step, order
        names, log = system.logged_names, max(logs, key=len)
        time = np.arange(log.time[0], log.time[-1], signals.step)[: 50 * _MOST_ROWS]
        columns = (np.interp(time, log.time, filled(log.time, log[name])) for name in names)
        values = (np.column_stack(list(columns)) - signals.means(names)) / signals.sizes(names)
        kept = np.exp(-min(2 * signals.rate * signals.step, 1))
        for _ in range(min(order, 2)):
            values = values[0] + lfilter([1 - kept], [1, -kept], values - values[0], axis=0)
        self.inputs, self.outputs = np.hsplit(
            values[:: round(step / signals.step)], [len(system.inputs)]
        )

    def best(
        self, delays: Mapping[sp.Symbol, float], name: sp.Symbol, least: float, most: float
    ) -> float:
        """Try ever closer shifts of one dead time, with the others as they are."""
        late = dict(self.system.dead_times)

        def error(shift: int) -> float:
            rows = {p: round(delay / self.step) for p, delay in delays.items()} | {name: shift}
            return self._error([rows[late[u]] if u in late else 0 for u in self.system.inputs])

        first, last = round(least / self.step), round(most / self.step)
        stride = -(-(last - first + 1) // _MOST_SHIFTS)
        coarse = min(range(first, last + 1, stride), key=error)
        nearby = range(max(first, coarse - stride + 1), min(last, coarse + stride - 1) + 1)
        return self.step * min(nearby, key=error)

    def _error(self, shifts: Sequence[int]) -> float:
        rows = np.arange(self.order, len(self.outputs))
        rows = rows[:: -(-len(rows) // _MOST_ROWS) or 1]
        lagged = rows[:, None] - np.arange(1, self.order + 1)
        late = (self.inputs[np.maximum(lagged - shift, 0), j] for j, shift in enumerate(shifts))
        past = self.outputs[lagged].reshape(len(rows), self.order * self.outputs.shape[1])
        known = np.column_stack([past, *late, np.ones(len(rows))])
        gram = known.T @ known + 1e-12 * (len(rows) + 1) * np.eye(known.shape[1])
        errors = self.outputs[rows] - known @ np.linalg.solve(gram, known.T @ self.outputs[rows])
        return float(np.log((errors**2).sum(axis=0) + 1e-300).sum())
