"""Rows that the reader passes over, though they may be samples. None goes without a note."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from hopsym.errors import listing
from hopsym.logs.cells import is_datum

_NUMERAL = re.compile(r"[-+]?[.,]?\d")  # starts a damaged number too, such as 1.5V


def may_be_sample(cells: Sequence[Any], wanted: Collection[int]) -> bool:
    """Say whether a row has a number in the first of the `wanted` columns, or in most of them.

    Examples
    --------
    >>> [may_be_sample(row, [0, 1, 2]) for row in (["0", "err"], ["?", "2", "3"], ["s", "V", "1"])]
    [True, True, False]
    """
    held = [cells[j] for j in sorted(wanted) if j < len(cells)]
    numeric = [is_datum(cell) or bool(_NUMERAL.match(str(cell))) for cell in held]
    is_lone_title = len(cells) == 1 < len(wanted)
    return any(numeric) and not is_lone_title and (numeric[0] or 2 * sum(numeric) > len(wanted))


def left_out(unit: str, numbers: Sequence[int], reason: str) -> list[str]:
    """Return the note for the rows with these numbers, if there are any.

    Examples
    --------
    >>> left_out("line", [2, 5], "blank")
    ['lines 2 and 5: left out as blank, but may be data.']
    """
    place = f"{unit}s {listing(numbers)}" if numbers[1:] else f"{unit} {listing(numbers)}"
    return [f"{place}: left out as {reason}, but may be data."] if numbers else []
