"""Plain tables for reports."""

from collections.abc import Sequence
from typing import Any


def table(rows: Sequence[Sequence[Any]]) -> str:
    """Align a header and rows: the first column to the left, and the others to the right.

    Examples
    --------
    >>> print(table([["log", "RMSE"], ["first", 0.123456], ["second", None]]))
    log       RMSE
    first   0.1235
    second       -
    """
    cells = [[_cell(value) for value in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join("  ".join([r[0].ljust(first), *map(str.rjust, r[1:], widths)]) for r in cells)


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
