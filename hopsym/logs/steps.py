"""The time between rows, where a file states it once in place of a time in each row."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hopsym.logs.headings import folded

_STEPS = (
    "ts|dt|tsamp|t_?inc|t_?interval|x?_?increment|delta_?[xt]|sampl(e|ing)_?(time|interval|period)"
)
_RATES = "fs|sampl(e|ing)_?(rate|frequency)"
_STARTS = "t_?start|start|t0|x0"
# A name, a number and the word after it, among cells that are joined by tabs. 1,000 is in doubt.
_SETTING = re.compile(
    r"(?:^|[\t,;])[#%/ ]*(\w+(?:\s[a-z]+)?)(?:\s?[\[(](?:s|hz)[\])])?[\s:=]++"
    r"([-+]?\d+(?:\.\d*|,\d\d?|,\d{4,}|(?!\t\d))(?:e[-+]?\d+)?)(?![.,:]?\d)(?=\s*([^\W\d]*))",
    re.IGNORECASE,
)
_UNITS = ("", "s", "sec", "seconds", "hz")


class Step(NamedTuple):
    size: float
    start: float = 0.0
    heading: str = ""

    @property
    def scales_a_count(self) -> bool:
        """Whether it is an oscilloscope's, whose first column numbers the samples."""
        return folded(self.heading) == "increment"


def is_step(heading: str) -> bool:
    return _is(f"{_STEPS}|{_RATES}", heading)


def _is(pattern: str, heading: str) -> bool:
    return bool(re.fullmatch(pattern, folded(heading.rpartition(".")[2])))


def stated_step(settings: Iterable[tuple[str, float]], named: str = "") -> Step | None:
    """Return the step among a file's single numbers, unless they disagree about it.

    Examples
    --------
    >>> stated_step([("gain", 3), ("fs", 20), ("Tstart", 1.5)])
    Step(size=0.05, start=1.5, heading='fs')
    """
    known = [(heading, value) for heading, value in settings if math.isfinite(value)]
    steps = [
        (1 / value if _is(_RATES, heading) else value, heading)
        for heading, value in known
        if value > 0 and (heading == named if named else is_step(heading))
    ]
    if not steps or not all(math.isclose(size, steps[0][0], rel_tol=1e-6) for size, _ in steps):
        return None
    size, heading = steps[0]
    parent = heading.rpartition(".")[0]
    starts = (v for h, v in known if _is(_STARTS, h) and h.rpartition(".")[0] == parent)
    return Step(size, next(starts, 0.0), heading)


def settings_in(rows: Iterable[Iterable[object]]) -> Iterator[tuple[str, float]]:
    """Find names with numbers. One in another unit, such as 10 ms, is passed over.

    Examples
    --------
    >>> list(settings_in([["Delta_X", "0,25"], ["# Ts = 0.5 s"], ["dt", "10", "ms"]]))
    [('Delta_X', 0.25), ('Ts', 0.5)]
    """
    for cells in rows:
        for name, number, word in _SETTING.findall("\t".join(map(str, cells))):
            if word.lower() in _UNITS or is_step(word):
                yield " ".join(name.split()), float(number.replace(",", "."))
