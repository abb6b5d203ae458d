"""Cells of one signal that do not go with the others. Gaps are skipped."""

from collections.abc import Callable
from functools import wraps

import numpy as np

RUN = 5  # the most cells in a spike
FAR = 5  # usual moves from row to row. For white noise that is 8 standard deviations.
GROSS = 10  # times as far from the middle as every other value
_RARE = 1 / 8  # the share of cells that may be bad
_USUAL = 100 * (1 - 2 * _RARE)  # the percentile of moves, since a bad cell spoils two
_ABRUPT = 0.75  # of a spike's height, in one row. What fades more slowly is a response.
_OVERLOAD = 1e30  # Fill values begin here. SCPI's and the largest floats lie beyond.

Test = Callable[[np.ndarray], np.ndarray]


def _skipping_gaps(test: Test) -> Test:
    @wraps(test)
    def on_known(values: np.ndarray) -> np.ndarray:
        found, known = np.zeros(len(values), bool), np.isfinite(values)
        if known.sum() > 2:
            found[known] = test(values[known])
        return found

    return on_known


@_skipping_gaps
def overloads(values: np.ndarray) -> np.ndarray:
    """Mark what is no reading at all. A signal that is really so large takes many values."""
    huge = abs(values) >= _OVERLOAD
    return huge & (not huge.all() and len(np.unique(values[huge])) <= RUN)


@_skipping_gaps
def spikes(values: np.ndarray) -> np.ndarray:
    """Mark short runs that leave the running median abruptly, by far more than the usual move.

    Examples
    --------
    >>> wave = np.sin(np.arange(100) / 5)
    >>> wave[[40, 41]] = 3
    >>> np.flatnonzero(spikes(wave)).tolist()
    [40, 41]
    """
    from scipy.ndimage import percentile_filter

    if len(values) <= 2 * RUN:
        return np.zeros(len(values), bool)
    moves, sizes = abs(np.diff(values)), heights(values)
    nearby = percentile_filter(moves, _USUAL, 4 * RUN + 1, mode="mirror")
    usual = np.maximum(np.append(nearby, nearby[-1]), np.percentile(moves, _USUAL))
    starts, ends = runs(sizes > FAR * usual)
    edges = np.concatenate([[np.inf], moves, [np.inf]])
    abrupt = (edges[starts] > _ABRUPT * sizes[starts]) & (edges[ends] > _ABRUPT * sizes[ends - 1])
    return _marked(len(values), starts[abrupt], ends[abrupt])


@_skipping_gaps
def gross(values: np.ndarray) -> np.ndarray:
    """Mark spikes and stuck values that lie several ranges outside all the rest."""
    levels = np.unique(values)  # so that a sentinel counts once, however often it is written
    centre = np.median(levels)
    radii = np.sort(abs(levels - centre))[(len(levels) - 1) // 2 :]
    if not len(inner := radii[:-1][radii[1:] > GROSS * radii[:-1]]):
        return np.zeros(len(values), bool)
    starts, ends = runs(abs(values - centre) > inner[0])
    changes = np.cumsum(_is_new(values))
    counts = changes[ends - 1] - changes[starts] + 1
    brief = counts <= RUN
    brief &= counts[brief].sum() <= _RARE * len(values)
    return _marked(len(values), starts[brief], ends[brief])


@_skipping_gaps
def suspects(values: np.ndarray) -> np.ndarray:
    """Mark gross cells, and the spikes among the others.

    A value that repeats counts as one cell. So a long dropout is a spike, and the usual move of a
    quantised signal is not 0.
    """
    found = gross(values)
    rest = values[~found]
    is_new = _is_new(rest)
    found[~found] = spikes(rest[is_new])[np.cumsum(is_new) - 1]
    return found


def heights(values: np.ndarray) -> np.ndarray:
    """Return each cell's distance from the running median, or 0 in a gap."""
    from scipy.ndimage import median_filter

    found, known = np.zeros(len(values)), np.isfinite(values)
    if known.sum() > 2 * RUN:
        found[known] = abs(values[known] - median_filter(values[known], 2 * RUN + 1, mode="mirror"))
    return found


def runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each run of True starts, and the row after its end."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def jumps(values: np.ndarray) -> np.ndarray:
    """Mark the rows that an input reaches by far more than its usual move."""
    moves = abs(np.diff(values, prepend=values[0]))
    return moves > FAR * np.percentile(moves, _USUAL)


def _is_new(values: np.ndarray) -> np.ndarray:
    return np.diff(values, prepend=np.nan) != 0


def _marked(rows: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    edges = np.zeros(rows + 1, int)
    edges[starts], edges[ends] = 1, -1
    return edges.cumsum()[:-1] > 0
