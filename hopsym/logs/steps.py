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
# A name, its unit, a number and what follows it, among cells that are joined by tabs.
_SETTING = re.compile(
    r"(?:^|[\t,;])[#%/ ]*(\w+(?:\s[a-z]+)?)(?:\s?[\[(](\w+)[\])])?[\s:=]++"
    r"([-+]?\d+(?:\.\d*|,\d\d?|,\d{4,})?(?:e[-+]?\d+)?+)(?![.,: ]?\d)"  # 1,000 is in doubt
    r"(?:\t\3(?![^\t]))*+(?!\t[-+]?\d)"  # a number for each channel must be the same
    r"(?=\t+[-+\d]|\s*([^\s,;\d]*))",
    re.IGNORECASE,
)


class Step(NamedTuple):
    size: float
    start: float = 0.0
    heading: str = ""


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
    # Elsewhere, T0 is a temperature and X0 a state.
    pattern = "X0" if _is("delta_x", heading) else "t0|(?i:t?_?start)"
    own = ((h.rpartition(".")[2], v) for h, v in known if h.rpartition(".")[0] == parent)
    return Step(size, next((v for h, v in own if re.fullmatch(pattern, h)), 0.0), heading)


def settings_in(rows: Iterable[Iterable[object]]) -> Iterator[tuple[str, float]]:
    """Find names with numbers. Another unit, as in 10 ms, or a formula is passed over.

    Examples
    --------
    >>> list(settings_in([["Delta_X", "0,25"], ["# Ts = 0.5 s"], ["dt", "10", "ms"]]))
    [('Delta_X', 0.25), ('Ts', 0.5)]
    """
    for cells in rows:
        for name, unit, number, word in _SETTING.findall("\t".join(map(str, cells))):
            units = {"", "hz"} if _is(_RATES, name) else {"", "s", "sec", "seconds"}
            if {unit.lower(), "" if is_step(word) else word.strip("[]().").lower()} <= units:
                yield " ".join(name.split()), float(number.replace(",", "."))
