"""Dates, clock times and durations, as seconds from the first row.

dateutil would choose the order of day and month anew in each row, and read 00:30.5 as half an hour.
Here the stamps of one shape are matched once, and their digits are converted a column at a time.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time, timedelta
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
    r"(?:(?P<hours>\d{1,6}):)?(?P<minutes>\d\d?):(?P<seconds>\d\d)(?:[.,](?P<fraction>\d+))?"
    r"\s?(?P<half>[ap]m)?\s?(?P<utc>z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<zone_hours>\d\d)(?::?(?P<zone_minutes>\d\d))?)?"
)
_SECONDS_IN = {"sec": 1, "min": 60, "hr": 3_600, "day": 86_400, "days": 86_400}
# As MATLAB writes 0.05 sec, and pandas 0 days 00:00:00.05.
_DURATION = rf"(?P<count>-?\d+(?:\.\d+)?(?:e[-+]?\d\d?)?) (?P<unit>{'|'.join(_SECONDS_IN)})"
_STAMP = re.compile(
    rf"(?=.)(?:{_DATE}(?:,? +|[-/t_](?=\d+:)|$)|{_DURATION}(?: |$))?(?:{_CLOCK})?", re.IGNORECASE
)
_BLOCK_ROWS = 16_384  # which stay in the cache
_ORDERS = ("dmy", "mdy", "ymd")
MOST_CHARACTERS = 64


def is_stamp(cell: object) -> bool:
    if isinstance(cell, str):
        return bool(_STAMP.fullmatch(cell))
    return isinstance(cell, date | time | timedelta)


def as_bytes(cells: Iterable[Any]) -> np.ndarray:
    texts = (f"{c.total_seconds()} sec" if isinstance(c, timedelta) else str(c) for c in cells)
    spaced = (" ".join(text.split())[:MOST_CHARACTERS] for text in texts)
    return np.array([text.encode("ascii", "replace") for text in spaced])


def elapsed(texts: np.ndarray, place: Callable[[int], str]) -> np.ndarray:
    """Return the seconds since the first of an array of stamps, which are bytes.

    Dates are read in each order of day, month and year that fits the whole column, and those
    readings must agree.

    Examples
    --------
    >>> elapsed(as_bytes(["31/01/2024 23:59:59.5", "01/02/2024 00:00:01"]), str)
    array([0. , 1.5])
    """
    seconds, nanoseconds = np.zeros((2, len(texts)))
    days = {order: np.full(len(texts), np.nan) for order in _ORDERS}
    kinds = set()
    for rows, stamps in _by_shape(texts):
        kinds.add((bool(stamps.match["first"]), stamps.is_zoned))
        if len(kinds) > 1:  # a date cannot follow a bare clock time
            break
        with suppress(ValueError):
            seconds[rows], nanoseconds[rows] = stamps.clock()
            for order in _ORDERS:
                days[order][rows] = stamps.days(order)

    def written(row: int) -> str:
        return quoted(texts[row].decode("latin-1").strip())

    if not (fitting := [day for day in days.values() if not np.isnan(day).any()]):
        row = max(int(np.isnan(day).argmax()) for day in days.values())
        raise InputError(
            f"{place(row)}: the time {written(row)} cannot be read for certain. "
            "Write every time as a number, as 14:30:00.5 or as 2024-03-05T14:30:00.5."
        )
    for day in fitting:
        day -= day[0]
        if (differing := np.flatnonzero(day != fitting[0])).size:
            raise InputError(
                f"{place(differing[0])}: day and month are ambiguous in {written(differing[0])}. "
                "Write dates as 2024-03-05, with the year first."
            )
    whole = 86_400 * fitting[0] + seconds - seconds[0]
    return (whole * 1e9 + (nanoseconds - nanoseconds[0])) / 1e9


@dataclass(frozen=True)
class _Stamps:
    """Stamps that differ only in their digits."""

    match: re.Match[str]
    digits: np.ndarray
    """(stamps, characters): each code less that of 0."""

    @property
    def is_zoned(self) -> bool:
        return bool(self.match["utc"] or self.match["sign"])

    def _number(self, group: str, most: int = 9) -> Any:
        start, stop = self.match.span(group)
        total: Any = 0
        for place in range(start, min(stop, start + most)):
            total = 10 * total + self.digits[:, place].astype(np.int32)
        return total

    def clock(self) -> tuple[Any, Any]:
        """Return the whole seconds since midnight, and the nanoseconds."""
        match = self.match
        hours, minutes, seconds = (1.0 * self._number(g) for g in ("hours", "minutes", "seconds"))
        if match["minutes"] and not (match["hours"] or match["fraction"]):
            if not (match["first"] or match["half"]):
                raise ValueError  # 12:30 may be hours or minutes
            hours, minutes, seconds = minutes, seconds, 0
        if match["half"]:
            hours = hours % 12 + (12 if match["half"].lower() == "pm" else 0)
        zone = 60 * self._number("zone_hours") + self._number("zone_minutes")
        minutes = minutes + (zone if match["sign"] == "-" else -zone)
        nanoseconds = self._number("fraction") * 10 ** max(9 - len(match["fraction"] or ""), 0)
        if match["count"]:
            codes = self.digits[:, slice(*match.span("count"))] + ord("0")
            count = codes.view(f"S{codes.shape[1]}")[:, 0].astype(float)
            nanoseconds = nanoseconds + np.round(1e9 * count * _SECONDS_IN[match["unit"].lower()])
        return 3_600 * hours + 60 * minutes + seconds, nanoseconds

    def days(self, order: str) -> Any:
        """Return the days since 1970, or NaN where this order gives no date."""
        if not self.match["first"]:
            return 0
        groups = dict(zip(order, ("first", "second", "third"), strict=True))
        y, m, d = (self.match[groups[letter]] for letter in "ymd")
        dotted_american = self.match["mark"] == "." and order == "mdy"  # which nobody writes
        if dotted_american or y not in ("00", "0000") or d not in ("0", "00"):
            return np.nan
        year, day = self._number(groups["y"]) + 2_000 * (y == "00"), self._number(groups["d"])
        month = self._number(groups["m"]) if m.isdigit() else _MONTHS.index(m[:3].lower()) + 1
        months = 12 * (year - 1970) + month - 1
        calendar = np.arange(months.min(), months.max() + 2).astype("M8[M]").astype("M8[D]")
        firsts, index = calendar.astype(int), months - months.min()
        days = firsts[index] + day - 1
        is_date = (month >= 1) & (month <= 12) & (day >= 1) & (days < firsts[index + 1])
        return np.where(is_date, days, np.nan)


def _by_shape(texts: np.ndarray) -> Iterator[tuple[slice | np.ndarray, _Stamps]]:
    """Yield the rows of each shape as it first appears in a block, until one is no stamp."""
    for start in range(0, len(texts), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        codes = texts[block].view(np.uint8).reshape(-1, texts.itemsize)
        digits = codes - ord("0")
        shapes = (codes - digits * (digits < 10)).tobytes()
        groups: dict[bytes, list[int]] = {}
        if shapes != shapes[: texts.itemsize] * len(codes):
            for row, shape in enumerate(np.frombuffer(shapes, texts.dtype).tolist()):
                groups.setdefault(shape, []).append(row)
        for shape, rows in (groups or {shapes[: texts.itemsize]: []}).items():
            text = shape.decode("latin-1").rstrip("\0 \t")
            if not (match := _STAMP.fullmatch(text, len(text) - len(text.lstrip()))):
                return
            yield (
                np.add(rows, start) if rows else block,
                _Stamps(match, digits[rows or slice(None)]),
            )
