"""Parts of a log by name: FILE@STRUCT or FILE@SHEET, and FILE@START:STOP for a range of time."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, NamedTuple

from hopsym.errors import InputError, counted, quoted

if TYPE_CHECKING:  # every command asks for the file behind a name, and --help must stay instant
    import numpy as np

_BOUND = re.compile(
    r"#(?P<row>[1-9]\d{0,9})|(?P<number>[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)(?P<share>%)?"
)


class LogName(NamedTuple):
    file: str
    part: str = ""
    span: str = ""

    @property
    def uncut(self) -> str:
        return f"{self.file}@{self.part}" if self.part else self.file


def split_name(name: str | os.PathLike[str]) -> LogName:
    """Take a log's name apart. A file that has @ in its own name is read whole."""
    whole = os.fspath(name)
    pieces = whole.split("@")
    for count in range(len(pieces), max(len(pieces) - 3, 0), -1):
        file = "@".join(pieces[:count])
        if os.path.exists(file) and not os.path.isdir(file):  # noqa: PTH110, PTH112 (never raise)
            rest = pieces[count:]
            span = rest.pop() if rest and ":" in rest[-1] else ""
            return LogName(file, "@".join(rest), span)
    return LogName(whole)


def has_times(span: str) -> bool:
    return any(end.strip() and "%" not in end and "#" not in end for end in span.split(":"))


def rows_in(span: str, time: np.ndarray) -> slice:
    """Find the rows from START up to, but without, STOP.

    Examples
    --------
    >>> import numpy as np
    >>> [rows_in(span, np.arange(10) / 2) for span in ("1:3", ":70%", "#5:")]
    [slice(2, 6, None), slice(0, 7, None), slice(4, 10, None)]
    """
    import numpy as np

    rows = np.arange(len(time))
    inside = np.ones(len(time), bool)
    for text, test in zip(span.split(":", 1), (np.greater_equal, np.less), strict=True):
        if not text.strip():
            continue
        if not (bound := _BOUND.fullmatch(text.strip().lower())):
            raise InputError(
                f"{quoted(text)} is no end of a range. Write times as in @10:600, "
                "shares of the rows as in @:70%, or rows as in @#2:#500."
            )
        if bound["row"]:
            inside &= test(rows + 1, int(bound["row"]))
        elif bound["share"]:
            inside &= test(100 * rows, float(bound["number"]) * len(rows))
        else:
            inside &= test(time, float(bound["number"]))
    if len(kept := rows[inside]) < 2:
        first, last = np.fmin.reduce(time, initial=np.inf), np.fmax.reduce(time, initial=-np.inf)
        raise InputError(
            f"the range holds {counted(len(kept), 'row')}, and needs at least 2. "
            f"Choose one within the log's times, which run from {first:.15g} to {last:.15g}."
        )
    return slice(int(kept[0]), int(kept[-1]) + 1)
