"""The search for the header among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import Any

from hopsym import limits
from hopsym.errors import InputError, option
from hopsym.logs.cells import is_datum, is_text
from hopsym.logs.headings import TIME, Request

Row = tuple[int, list[Any]]
"""The number of a line, and its cells."""

HEAD_ROWS = limits.LINES_ABOVE_HEADER + 50
COMMENT = re.compile(r"(#(?![A-Z/0]+[!?]|N/A|NV)|%|//)+\s*")  # a spreadsheet's #N/A is a cell


def find_header(rows: Sequence[Row], request: Request) -> int | None:
    """Find the row that holds the requested names or, failing that, the words over the numbers.

    Return None if there is none, and the request needs none.
    """
    if not rows:
        raise InputError("it is empty.")
    held = [names_held(cells, request) for _, cells in rows]
    scores, by_heading = list(map(len, held)), request.by_heading
    # The usual headings of the time prove little, since settings have a "Time" too.
    if not any(names & by_heading for names in held) and (words := _words_over_numbers(rows)):
        if not any(scores[i] for i in words):
            return max(words, key=lambda i: (not is_aside(rows[i][1]), words[i]))
        scores = [score * (i in words) for i, score in enumerate(scores)]
    if best := max(scores):
        candidates = [index for index, score in enumerate(scores) if score == best]
        # Titles may hold names too, as "time, 14:30" does. The header is the last above the data.
        first = next((i for i in candidates if not any(map(is_datum, rows[i][1]))), candidates[0])
        above_data = takewhile(
            lambda i: not any(map(is_datum, rows[i][1])), range(first, len(rows))
        )
        rivals = [i for i in above_data if scores[i] == best]
        return max(rivals, key=lambda i: (not is_aside(rows[i][1]), i), default=first)
    if wanted := [
        choices[0] for n, choices in request.headings.items() if n in by_heading - request.optional
    ]:
        raise InputError(
            f"no header with the names {', '.join(wanted)} is among the first "
            f"{limits.LINES_ABOVE_HEADER:,} rows. If there is none, name every column in order "
            f"with {option('header')}." + request.pointer
        )
    return None


def names_held(cells: Sequence[Any], request: Request) -> set[str]:
    if not any(isinstance(cell, str) and cell[:1] not in "-.0123456789" for cell in cells):
        return set()
    headings = headings_in(cells)
    found = request.matches(headings)
    by_position = {
        name for name, (j, *_) in found.items() if request.headings[name] == (f"#{j + 1}",)
    }
    return (found.keys() - by_position) & {TIME, *request.by_heading}


def headings_in(cells: Sequence[Any]) -> list[str]:
    first, *rest = (str(cell).strip() for cell in cells)
    return [first[mark.end() :] if (mark := COMMENT.match(first)) else first, *rest]


def typical_row(rows: Sequence[Row]) -> list[Any]:
    """Return a row of the data: of the last few, one with its numbers where most have them."""
    last = {tuple(map(is_datum, cells)): cells for _, cells in rows[-10:]}
    counts = Counter(tuple(map(is_datum, cells)) for _, cells in rows[-10:])
    return last[max(counts, key=lambda pattern: counts[pattern] * sum(pattern))]


def _words_over_numbers(rows: Sequence[Row]) -> dict[int, tuple[int, bool]]:
    """Rate the rows of words right above the data. Names repeat less than units do."""
    typical = typical_row(rows)
    numeric = [j for j, cell in enumerate(typical) if is_datum(cell)]
    found: dict[int, tuple[int, bool]] = {}
    run: dict[int, tuple[int, bool]] = {}
    samples = 0
    for index, (_, cells) in enumerate(rows):
        over = [cells[j] for j in numeric if j < len(cells)]
        words = [cell for cell in over if is_text(cell)]
        least = len(numeric) if is_aside(cells) else len(numeric) / 2
        is_wide = len(words) >= least and len(cells) >= min(2, len(numeric))
        if words and is_wide and not any(is_datum(cell) and cell not in ("1", 1) for cell in over):
            run[index], samples = (len(set(words)), len(cells) == len(typical)), 0
        elif not is_sample(cells, numeric, 0):
            run, samples = (run, samples) if is_aside(cells) else ({}, 0)
        elif is_text(typical[0]) or not is_text(cells[0]):  # and so no setting with its name
            found, run, samples = found | run, {}, samples + 1
            if samples == 3:  # more than a table of settings has
                break
    return found


def is_aside(cells: Sequence[Any]) -> bool:
    """Say whether a row is blank or a comment."""
    if not cells or cells[0] == "":
        return all(cell == "" for cell in cells)
    return isinstance(cells[0], str) and COMMENT.match(cells[0]) is not None


def is_sample(cells: Sequence[Any], wanted: Collection[int], width: int) -> bool:
    """Say whether a whole row has data in the `wanted` columns, whatever stands beside them."""
    if len(cells) < width or len(cells) <= max(wanted, default=0):
        return False
    return any(is_datum(cells[j]) for j in wanted) and not any(is_text(cells[j]) for j in wanted)
