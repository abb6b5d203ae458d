"""Which of a log's columns holds each of the spec's signals."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from hopsym.errors import InputError, listing, option, quoted, suggestion

TIME = "<time>"  # stands among the signals' names, and is not a possible one
TIME_HEADINGS = ("time", "t")

_UNIT = re.compile(r"(?<=.)(\[[^\]]*\]|[(（][^)）]*[)）]|\{[^}]*\}|/[^\[(]+|\sin \S+)$", re.DOTALL)


def without_unit(heading: str) -> str:
    """Drop the unit from a heading.

    Examples
    --------
    >>> [without_unit(heading) for heading in ("angle [rad]", "speed (1/min)", "t/s")]
    ['angle', 'speed', 't']
    """
    return _UNIT.sub("", heading).strip()


def folded(text: str) -> str:
    """Ignore letter case, and how words are joined."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", text).casefold())


@lru_cache(maxsize=10_000)
def _spellings(heading: str) -> tuple[str, str, str, str]:
    """List what a heading may stand for, from the most literal reading to the least."""
    if heading.startswith("'"):  # it is quoted, or kept as text in a spreadsheet
        heading = heading[1:].removesuffix("'")
    bare = without_unit(heading)
    return heading, bare, folded(heading), folded(bare)


@dataclass(frozen=True)
class Request:
    """What to take from a log."""

    headings: Mapping[str, tuple[str, ...]]
    """The headings that each signal, and TIME, may have, in order of preference."""
    optional: frozenset[str]
    every_column: bool
    """Whether to add the other numeric columns, under their own headings."""
    header: Sequence[str] | None
    """The headings of a source that has none."""
    case_sensitive: frozenset[str] = frozenset()

    def matches(self, headings: Sequence[str]) -> dict[str, list[int]]:
        """Find the columns that fit each name best.

        A column that one name fits literally is not open to another's looser reading: a
        temperature `T` is never read from the time `t`.
        """
        found: dict[str, list[int]] = {}
        for level, spelt in enumerate(zip(*map(_spellings, headings), strict=True)):
            taken = {column for columns in found.values() for column in columns}
            free: dict[str, list[int]] = {}
            for column, spelling in enumerate(spelt):
                if column not in taken:
                    free.setdefault(spelling, []).append(column)
            for name, choices in self.headings.items():
                if level >= 2:
                    choices = tuple(folded(c) for c in choices if c not in self.case_sensitive)
                for choice in choices:
                    if columns := free.get(choice):
                        found.setdefault(name, columns)
        return found

    def locate(self, headings: Sequence[str], is_numeric: Callable[[int], bool]) -> dict[str, int]:
        """Give each name its column, or report all that are missing or in doubt."""
        found, problems = self.matches(headings), []
        for name, choices in self.headings.items():
            if len(found.get(name, ())) > 1:
                rivals = listing(f"{j + 1} ({quoted(headings[j])})" for j in found[name])
                problems.append(
                    f"columns {rivals} could each be {_called(name)}. "
                    f"Rename one, or choose with {_choice(name)}."
                )
            elif name not in found and name not in self.optional:
                taken = {columns[0] for columns in found.values()}
                others = [h for j, h in enumerate(headings) if h and j not in taken]
                problems.append(_absence(name, choices, others))
        problems += self._shared_by_case(found, headings)
        if problems:
            raise InputError("\n".join(problems))
        located = {name: found[name][0] for name in self.headings if name in found}
        return located | _others(headings, located, is_numeric) if self.every_column else located

    def notes(self, headings: Sequence[str], located: Mapping[str, int]) -> list[str]:
        """Say which column gives the time, where another might."""
        others = [heading for j, heading in enumerate(headings) if j not in located.values()]
        rivals = [h for h in others if _spellings(h)[1] == "t" or _spellings(h)[3] == "time"]
        if not rivals or self.headings[TIME] != TIME_HEADINGS or TIME not in located:
            return []
        chosen = quoted(headings[located[TIME]])
        return [f"the time is read from the column {chosen}, and not {quoted(rivals[0])}."]

    def _shared_by_case(self, found: dict[str, list[int]], headings: Sequence[str]) -> list[str]:
        readers: dict[int, list[str]] = {}
        for name, columns in found.items():
            if set(self.headings[name]).isdisjoint(_spellings(headings[columns[0]])[:2]):
                readers.setdefault(columns[0], []).append(_called(name))
        return [
            f"column {quoted(headings[column])} could be either of {listing(names)}. Rename it."
            for column, names in readers.items()
            if names[1:]
        ]


def _others(
    headings: Sequence[str], located: Mapping[str, int], is_numeric: Callable[[int], bool]
) -> dict[str, int]:
    taken = set(located.values())
    columns = [j for j, h in enumerate(headings) if h and j not in taken and is_numeric(j)]
    for level in (1, 0):  # units stay where only they tell two columns apart
        named = {_spellings(headings[j])[level]: j for j in columns}
        if len(named) == len(columns) and named.keys().isdisjoint(located):
            return named
    raise InputError(f"two columns have the same name, among {listing(headings)}. Rename one.")


def _called(name: str) -> str:
    return "time" if name == TIME else name


def _absence(name: str, choices: Sequence[str], others: Sequence[str]) -> str:
    hint = f" {suggestion(choices[0], [heading[:60] for heading in others])}" if others else ""
    remedy = f"Name its column with {_choice(name)}, or "
    if name != TIME:
        remedy += "under [columns] in the spec."
    elif choices[1:]:
        remedy += 'in the spec with time = "HEADING" or, for a log without one, sample_time.'
    else:
        remedy += 'with time = "HEADING" in the spec.'
    return f"there is no column {' or '.join(map(quoted, choices))}.{hint} {remedy}"


def _choice(name: str) -> str:
    return option("columns", {_called(name): "HEADING"})
