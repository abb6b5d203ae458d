"""Dates, clock times and durations, as seconds from the first row.

dateutil would choose the order of day and month anew in each row, and read 00:30.5 as half an hour.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from itertools import takewhile
from typing import Any

import numpy as np

from hopsym.errors import InputError, quoted

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>\d{{1,4}}|(?:{'|'.join(_MONTHS)})[a-z]*)(?P<mark>[-/. ]) ?"
    rf"(?P<second>\d\d?|(?:{'|'.join(_MONTHS)})[a-z]*),?(?P=mark) ?(?P<third>\d{{1,4}})"
)
_CLOCK = (
    r"(?:(?P<hours>\d{1,6}):)?(?P<minutes>\d\d?):(?P<seconds>\d\d)(?P<fraction>[.,]\d+)?"
    r"\s?(?P<half>[ap]m)?\s?(?:z|utc|gmt)?(?P<zone>[-+]\d\d:?\d\d)?"
)
_STAMP = re.compile(rf"(?=.)(?:{_DATE}(?:,? +|[t_]|$))?(?:{_CLOCK})?", re.IGNORECASE)
_SECONDS_IN = {"sec": 1, "min": 60, "hr": 3_600, "day": 86_400, "days": 86_400}
# As MATLAB writes 0.05 sec, and pandas 0 days 00:00:00.05.
_DURATION = re.compile(
    rf"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?) ({'|'.join(_SECONDS_IN)})"
    r"(?: (\d\d):(\d\d):(\d\d(?:\.\d+)?))?"
)


def is_stamp(cell: object) -> bool:
    if isinstance(cell, str):
        return bool(_STAMP.fullmatch(cell) or _DURATION.fullmatch(cell))
    return isinstance(cell, date | time | timedelta)


def elapsed(cells: Sequence[Any], place: Callable[[int], str]) -> np.ndarray:
    """Return the seconds since the first stamp.

    Dates are read in each order of day, month and year that fits the whole column, and those
    readings must agree.

    Examples
    --------
    >>> elapsed(["31/01/2024 23:59:59.5", "01/02/2024 00:00:01"], str)
    array([0. , 1.5])
    """
    texts = [str(cell) for cell in cells]
    if len(durations := [*takewhile(bool, map(_DURATION.fullmatch, texts))]) == len(texts):
        seconds = np.array(list(map(_duration, durations)))
        return seconds - seconds[0]
    with suppress(ValueError, TypeError):
        return _seconds([datetime.fromisoformat(text) for text in texts])

    readings, furthest = [], len(durations)
    for order in ("dmy", "mdy", "ymd"):
        moments: list[Any] = []
        try:
            for cell, text in zip(cells, texts, strict=True):
                moments.append(cell if isinstance(cell, timedelta) else _moment(text, order))
                moments[-1] - moments[0]  # a date cannot follow a bare clock time
            readings.append(_seconds(moments))
        except ValueError:
            furthest = max(furthest, len(moments))
        except TypeError:
            furthest = max(furthest, len(moments) - 1)
    if not readings:
        raise InputError(
            f"{place(furthest)}: the time {quoted(texts[furthest])} cannot be read for certain. "
            "Write every time as a number, as 14:30:00.5 or as 2024-03-05T14:30:00.5."
        )
    for other in readings[1:]:
        if (differing := np.flatnonzero(other != readings[0])).size:
            raise InputError(
                f"{place(differing[0])}: day and month are ambiguous in "
                f"{quoted(texts[differing[0]])}. Write dates as 2024-03-05, with the year first."
            )
    return readings[0]


def _duration(written: Any) -> float:
    count, unit, *clock = written.groups("0")
    hours, minutes, seconds = map(float, clock)
    return float(count) * _SECONDS_IN[unit] + 3_600 * hours + 60 * minutes + seconds


def _seconds(moments: Sequence[Any]) -> np.ndarray:
    return np.array([(moment - moments[0]).total_seconds() for moment in moments])


def _moment(text: str, order: str) -> datetime | timedelta:
    if not (stamp := _STAMP.fullmatch(text)):
        raise ValueError
    if not stamp["first"]:
        if not (stamp["hours"] or stamp["fraction"] or stamp["half"]):
            raise ValueError  # 12:30 may be hours or minutes
        return _clock(stamp)
    moment = _day(stamp, order) + (_clock(stamp) if stamp["minutes"] else timedelta())
    if zone := stamp["zone"]:
        offset = timedelta(hours=int(zone[:3]), minutes=int(zone[0] + zone[-2:]))
        return (moment - offset).replace(tzinfo=UTC)
    return moment


def _day(stamp: re.Match[str], order: str) -> datetime:
    parts = dict(zip(order, stamp.group("first", "second", "third"), strict=True))
    dotted_american = stamp["mark"] == "." and order == "mdy"  # which nobody writes
    if dotted_american or len(parts["y"]) not in (2, 4) or len(parts["d"]) > 2:
        raise ValueError
    month = int(parts["m"]) if parts["m"].isdigit() else _MONTHS.index(parts["m"][:3].lower()) + 1
    return datetime(int(parts["y"].rjust(3, "0").rjust(4, "2")), month, int(parts["d"]))


def _clock(stamp: re.Match[str]) -> timedelta:
    hours, minutes, seconds = (int(n or 0) for n in stamp.group("hours", "minutes", "seconds"))
    if not (stamp["hours"] or stamp["fraction"]):
        hours, minutes, seconds = minutes, seconds, 0
    if stamp["half"]:
        hours = hours % 12 + (12 if stamp["half"].lower() == "pm" else 0)
    fraction = float((stamp["fraction"] or "0").replace(",", "."))
    return timedelta(hours=hours, minutes=minutes, seconds=seconds + fraction)
