"""The fit in per cent, as a table shows it."""

from collections.abc import Iterator, Sequence

from hopsym.numeric.scores import Scores


def score_cells(scores: Scores, names: Sequence[str]) -> Iterator[float | str | None]:
    """Yield each signal's RMSE and fit. A run that drifted would fill a line with digits.

    Examples
    --------
    >>> list(score_cells(Scores({"y": 0.5, "z": 1e9}, None, {"y": 87.26, "z": -1e12}), "yzw"))
    [0.5, '87.3%', 1000000000.0, '<-999%', None, None]
    """
    for name in names:
        yield scores.rmse.get(name)
        percent = scores.fit_percent.get(name)
        yield None if percent is None else "<-999%" if percent < -999 else f"{percent:.1f}%"
