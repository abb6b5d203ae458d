"""Whether measurements respond to inputs, judged by regression before there is a model."""

import numpy as np

LAGS = 64  # rows by which a response may be late
_OWN_LAGS = 4  # enough for two modes
_ROWS = 4000  # decide as well as a million
_CORRELATED = 0.8  # One edge of two that meets an input's step by chance gives 0.71.

Record = tuple[np.ndarray, np.ndarray]
"""Inputs and measurements, each with a row for each row of a log."""


def after(events: np.ndarray, rows: int) -> np.ndarray:
    """Mark the events, and this many rows after each."""
    index = np.arange(len(events))
    return index - np.maximum.accumulate(np.where(events, index, -rows - 1)) <= rows


def is_driven(cells: np.ndarray, inputs: np.ndarray) -> bool:
    """Say whether these cells begin and end with the steps of an input, at one lag."""
    edges, steps = np.diff(cells.astype(float)), np.diff(inputs, axis=0)
    rows = np.flatnonzero(edges)
    needed = _CORRELATED * np.sqrt(len(rows)) * np.linalg.norm(steps, axis=0)
    late = np.pad(steps, ((LAGS, 0), (0, 0)))
    return any((abs(edges[rows] @ late[rows + k]) > needed).any() for k in range(LAGS + 1))


def evidence(doubted: Record, cleaned: Record) -> float:
    """Compare ARX models of a log with and without some cells, on the rows that both have.

    Return twice the log of their likelihood ratio, less what chance gives. It is positive if the
    cells help to predict the measurements, negative if they spoil that, and otherwise 0.
    """
    count, width = cleaned[0].shape
    lags = int(np.clip(count // (8 * width), 1, LAGS))  # several rows for each coefficient
    near = np.flatnonzero(after((doubted[0] != cleaned[0]).any(axis=1), lags))
    rows = np.union1d(*(r[:: len(r) // _ROWS + 1] for r in (near, np.arange(count))))
    total = 0.0
    for k in range(cleaned[1].shape[1]):
        errors = np.array([_errors(u, y[:, k], rows, lags) for u, y in (doubted, cleaned)])
        if (errors := errors[:, np.isfinite(errors).all(axis=0)]).size:
            rounding = 1e-12 * np.nanvar(cleaned[1][:, k]) + np.finfo(float).tiny
            with_them, without = np.log(np.mean(errors**2, axis=1) + rounding)
            total += errors.shape[1] * (without - with_them)
    # Each of the two sums has a chi-squared part with `lags` degrees. Allow four deviations.
    chance = 8 * np.sqrt(lags * cleaned[1].shape[1])
    return float(total - np.clip(total, -chance, chance))


def _errors(inputs: np.ndarray, measured: np.ndarray, rows: np.ndarray, lags: int) -> np.ndarray:
    """Return the errors one step ahead, with NaN where a measurement is missing."""
    known, errors = np.flatnonzero(np.isfinite(measured)), np.full(len(rows), np.nan)
    used = np.isfinite(measured[rows]) & (known.searchsorted(rows) >= _OWN_LAGS)
    if not used.any():
        return errors
    rows = rows[used]
    own = measured[known[known.searchsorted(rows)[:, None] - np.arange(_OWN_LAGS + 1)]]
    driving = inputs[np.maximum(rows[:, None] - np.arange(lags + 1), 0)]
    table = np.hstack([own, driving.reshape(len(rows), -1)])
    table -= table.mean(axis=0)
    regressors = table[:, 1:] / np.fmax(abs(table[:, 1:]).max(axis=0), np.finfo(float).tiny)
    weights, _, rank, _ = np.linalg.lstsq(regressors, table[:, 0])
    if spare := len(rows) - 1 - rank:
        errors[used] = (table[:, 0] - regressors @ weights) * np.sqrt(len(rows) / spare)
    return errors
