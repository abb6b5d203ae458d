"""Which of a log's columns holds each of the spec's signals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Protocol

from hopsym.errors import InputError, listing, option, quoted, suggestion
from hopsym.logs.parts import LogName

TIME = "<time>"  # stands among the signals' names, and is not a possible one
TIME_HEADINGS = ("time", "t")
MAKERS_TIMES = ("X_Value", "tout")  # LabVIEW's and Simulink's

_UNIT = re.compile(r"(?<=.)(\[[^\]]*\]|[(（][^)）]*[)）]|\{[^}]*\}|/[^\[(]+|\sin \S+)$", re.DOTALL)
_POSITION = re.compile(r"#([1-9]\d{0,8})")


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


class Contents(Protocol):
    """What a source knows of its columns before they are read."""

    def is_numeric(self, column: int) -> bool: ...

    def is_stamps(self, column: int) -> bool: ...

    def are_alike(self, column: int, other: int) -> bool: ...


@dataclass(frozen=True)
class Request:
    """What to take from a log."""

    headings: Mapping[str, tuple[str, ...]]
    """The headings or positions that each signal, and TIME, may have, in order of preference."""
    optional: frozenset[str]
    every_column: bool
    """Whether to add the other numeric columns, under their own headings."""
    header: Sequence[str] | None
    """The headings of a source that has none."""
    case_sensitive: frozenset[str] = frozenset()
    is_time_named: bool = False
    seeks_time: bool = False
    """Whether stamps or a maker's heading may stand in for a column that is called the time."""
    file: str = ""
    part: str = ""
    """The sheet or struct to read."""
    is_nested: bool = False
    """Whether headings are dotted paths, of which the end is enough."""
    is_survey: bool = False
    """Whether to list what there is, with a note in place of each error about a column."""

    @property
    def by_heading(self) -> set[str]:
        """The names whose headings the caller knows, so that they tell the header."""
        names = (name for name in self.headings if name != TIME or self.is_time_named)
        return {n for n in names if not all(map(_POSITION.fullmatch, self.headings[n]))}

    @property
    def pointer(self) -> str:
        """The end of an error about columns."""
        name = LogName(self.file, self.part).uncut  # positions count within the part
        name = f'"{name}"' if re.search(r"[\s()&;']", name) else name
        return f" `hopsym show {name}` lists the columns." if name else ""

    def with_step(self) -> "Request":
        """Return the request to a source that states the time between its rows."""
        return self if self.is_time_named else replace(self, optional=self.optional | {TIME})

    def untimed(self) -> "Request":
        """Return the request that takes no column for the time."""
        headings = {**self.headings, TIME: ()}
        return replace(self, headings=headings, optional=self.optional | {TIME}, seeks_time=False)

    def matches(self, headings: Sequence[str]) -> dict[str, list[int]]:
        """Find the columns that fit each name best.

        A column that one name fits literally is not open to another's looser reading: a
        temperature `T` is never read from the time `t`.
        """
        found: dict[str, list[int]] = {}
        for name, choices in self.headings.items():
            position = _POSITION.fullmatch("".join(choices))
            if position and position[0] not in headings and int(position[1]) <= len(headings):
                found[name] = [int(position[1]) - 1]
        endings = {j: [*map(_spellings, self._endings(h))] for j, h in enumerate(headings) if h}
        for level in range(4):
            taken = {column for columns in found.values() for column in columns}
            free: dict[str, list[int]] = {}
            for column, spelt in endings.items():
                for spelling in {each[level] for each in spelt} if column not in taken else ():
                    free.setdefault(spelling, []).append(column)
            for name, choices in self.headings.items():
                if level >= 2:
                    choices = tuple(folded(c) for c in choices if c not in self.case_sensitive)
                for choice in choices:
                    if columns := free.get(choice):
                        found.setdefault(name, columns)
        return found

    def _endings(self, heading: str) -> list[str]:
        parts = heading.split(".") if self.is_nested else [heading]
        return [".".join(parts[k:]) for k in range(len(parts))]

    def locate(
        self, headings: Sequence[str], contents: Contents
    ) -> tuple[dict[str, list[int]], list[str]]:
        """Give each name its column and any copies of it, with notes, or report all in doubt."""
        found, problems = self.matches(headings), []
        taken = {column for columns in found.values() for column in columns}
        free = [j for j in range(len(headings)) if j not in taken]
        notes = self._time_notes(headings, found, free)
        if TIME not in found and self.seeks_time:
            usual = [j for j in free if self._endings(headings[j])[-1] in MAKERS_TIMES]
            if times := [*filter(contents.is_numeric, usual)]:
                found[TIME] = times
            elif len(times := [*filter(contents.is_stamps, free)]) == 1:
                found[TIME] = times
                notes.append(f"the time is read from the stamps in column #{times[0] + 1}.")
        for name, choices in self.headings.items():
            first, *others = found.get(name, [0])
            if not all(contents.are_alike(first, other) for other in others):
                problems.append(self.rivalry(name, found.pop(name), headings))
            elif name not in found and name not in self.optional:
                problems.append(_absence(name, choices, [headings[j] for j in free]))
        problems += self._shared_by_case(found, headings)
        if problems and not self.is_survey:
            raise InputError("\n".join(problems) + self.pointer)
        located = {name: found[name] for name in self.headings if name in found}
        if self.every_column:
            located |= self._others(headings, located, contents)
        return located, notes + problems

    def rivalry(self, name: str, columns: Sequence[int], headings: Sequence[str]) -> str:
        rivals = listing(f"#{j + 1} ({quoted(headings[j])})" for j in columns)
        first = headings[columns[0]]
        is_unique = sum(first in self._endings(headings[j]) for j in columns) == 1
        is_path = self.is_nested and is_unique and re.fullmatch(r"\w+\.[\w.]+", first)
        remedy = _choice(name, first if is_path else f"#{columns[0] + 1}")
        if is_path and not all(headings[j].startswith(first.split(".")[0] + ".") for j in columns):
            remedy += f", or read one struct, as in {self.file}@{first.split('.')[0]}"
        return f"columns {rivals} could each be {called(name)}. Choose one, as in {remedy}."

    def _time_notes(
        self, headings: Sequence[str], found: Mapping[str, list[int]], free: Sequence[int]
    ) -> list[str]:
        """Say which column gives the time, where another might."""
        spelt = (_spellings(self._endings(headings[j])[-1]) for j in free)
        rivals = [each[0] for each in spelt if each[1] == "t" or each[3] == "time"]
        if not rivals or self.headings[TIME] != TIME_HEADINGS or TIME not in found:
            return []
        chosen = quoted(headings[found[TIME][0]])
        return [f"the time is read from the column {chosen}, and not {quoted(rivals[0])}."]

    def _shared_by_case(self, found: dict[str, list[int]], headings: Sequence[str]) -> list[str]:
        readers: dict[int, list[str]] = {}
        for name, (column, *_) in found.items():
            literal = {s for end in self._endings(headings[column]) for s in _spellings(end)[:2]}
            if {f"#{column + 1}", *literal}.isdisjoint(self.headings[name]):
                readers.setdefault(column, []).append(name)
        return [
            f"column {quoted(headings[column])} could be either of {listing(map(called, names))}. "
            f"Choose one, as in {_choice(names[0], f'#{column + 1}')}."
            for column, names in readers.items()
            if names[1:]
        ]

    def _others(
        self, headings: Sequence[str], located: Mapping[str, list[int]], contents: Contents
    ) -> dict[str, list[int]]:
        """Name the other numeric columns as briefly as tells them apart."""
        taken = {column for columns in located.values() for column in columns}
        firsts: dict[str, int] = {}
        names: dict[int, list[str]] = {}
        for j, heading in enumerate(headings):
            if (heading or self.is_survey) and j not in taken and contents.is_numeric(j):
                endings = [end for end in self._endings(heading)[::-1] if not end.isdecimal()]
                first = firsts.setdefault(short := [*endings, heading][0], j)
                if first == j or self.is_survey or not contents.are_alike(first, j):
                    spelt = [_spellings(short)[1], *(_spellings(end)[0] for end in endings)]
                    names[j] = list(filter(None, dict.fromkeys(spelt)))
        uses = Counter([*located, *(name for choices in names.values() for name in choices)])
        return {
            next((name for name in choices if uses[name] == 1), f"#{j + 1}"): [j]
            for j, choices in names.items()
        }


def called(name: str) -> str:
    return "time" if name == TIME else name


def _absence(name: str, choices: Sequence[str], others: Sequence[str]) -> str:
    others = [heading[:60] for heading in others if heading]
    hint = f" {suggestion(choices[0], others)}" if others else ""
    remedy = f"Give its heading with {_choice(name, 'HEADING')}, or its position with "
    remedy += _choice(name, f"#{choices[0]}" if choices[0].isdecimal() else "#N")
    if name != TIME:
        remedy += ", or either under [columns] in the spec."
    else:
        remedy += f". For a log without times, give the step with {_choice(name, 'step:STEP')}"
        remedy += ", or as sample_time in the spec." if choices[1:] else "."
    return f"there is no column {' or '.join(map(quoted, choices))}.{hint} {remedy}"


def _choice(name: str, heading: str) -> str:
    return option("columns", {called(name): heading})
