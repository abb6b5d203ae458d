"""Serial logs whose numbers carry their own labels, as in u:0,y:20.01."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from hopsym.logs.cells import Columns
from hopsym.logs.grid import find_layout
from hopsym.logs.header import HEAD_ROWS, Row
from hopsym.logs.headings import Request
from hopsym.logs.omissions import left_out
from hopsym.logs.stamps import is_stamp

_WORD = r"[^\W\d][\w.]{0,60}"
_LABEL = rf"{_WORD}(?: {_WORD}){{0,3}}(?: \d(?=: ))?(?: ?[\[(][^\[\]()]{{1,20}}[\])])?"
# All of a stamp or a damaged number is taken, so that its start cannot pass for the value.
_NUMERAL = r"(?!0x)[-+]?\.?\d(?:(?:[-+\d.,:/]|[T ](?=\d\d:\d\d:))*\d)?(?:e[-+]?\d+)?"
_VALUE = rf"{_NUMERAL}|-?\w++(?! *[:=])"
_UNITS = r"(?:[munµkch]?(?:[VAWsmgΩ]|Hz|Pa|bar|Ohm)|°?[CFK]|rpm|deg|rad)\b(?! *[:=])"
_PAIR = re.compile(
    rf"""(?<![\w.%°/])({_LABEL})["']? *[:=]\s*["']?({_VALUE})"""
    rf"(?=(?: ?({_UNITS}))?)(?: \3(?= \w))?",  # a unit is no part of the next label
    re.IGNORECASE,
)
_PUNCTUATION = " \t\n,;|>{\"'[]"


def _fields(line: str) -> list[tuple[str, str, str]]:
    """Split a line into labels, values and units. A leading stamp or number has the empty label."""
    if not (first := _PAIR.search(line)):
        return []
    # A list such as 1,2 is no number, and must not pass for one with a decimal comma.
    pairs = [(label, value.replace(",", ", "), unit) for label, value, unit in _PAIR.findall(line)]
    lead = line[: first.start()].partition("->")[0].strip(_PUNCTUATION)
    if is_stamp(lead) or re.fullmatch(r"\d+\.?\d*", lead):
        return [("", lead, ""), *pairs]
    return [] if re.search(r"\d", lead) else pairs


def labels_in(head: Sequence[str]) -> list[str]:
    """List the labels that keep coming, if most of the later lines have any."""
    lines = [{f[0]: f for f in _fields(line)} for line in head if line.strip()[:1] not in "#"]
    later = lines[len(lines) // 2 :]
    if 2 * sum(map(bool, later)) <= len(later):
        return []
    counts = Counter(chain.from_iterable(lines))
    least = min(2, max(counts.values()))  # a banner's settings come once, or only at the start
    fullest = max(later, key=len)
    order = dict.fromkeys(chain(fullest, *lines))
    return [k for k in order if counts[k] >= least and any(k in line for line in later)]


def read_labelled(lines: Iterable[str], labels: list[str], request: Request) -> Columns:
    strays: list[int] = []
    doubts: dict[str, str] = {}
    rows = _records(lines, labels, strays, doubts)
    head = list(islice(rows, HEAD_ROWS))
    header = [(head[0][0], labels)] if head and request.header is None else []
    table = find_layout([*header, *head], request, "line").read(chain(head, rows))
    notes = left_out("line", sorted(strays), "lacking the usual labels")
    return replace(table, notes=(*table.notes, *notes, *doubts.values()))


def _records(
    lines: Iterable[str], labels: list[str], strays: list[int], doubts: dict[str, str]
) -> Iterator[Row]:
    """Yield rows, each of which runs until a label comes again. The first and last may be cut."""
    record: dict[str, str] = {}
    units: dict[str, str] = {}
    numbers: list[int] = []
    previous: set[str] | None = None
    for number, line in enumerate(lines, start=1):
        pairs = [pair for pair in _fields(line) if pair[0] in labels]
        fields = {label: value for label, value, _ in pairs}
        if len(fields) < len(pairs) or not any(fields) or line.lstrip().startswith("#"):
            strays += [number] if re.search(r"\d", line) else []
            continue
        for label, _, unit in pairs:
            if unit and units.setdefault(label, unit) != unit:
                change = f"the unit of {label} changes from {units[label]} to {unit}"
                doubts.setdefault(label, f"line {number}: {change}, and is not converted.")
        if any(label in record for label in fields if label):
            if previous is None and record.keys() < fields.keys():
                strays += numbers
            else:
                yield numbers[0], [record.get(label, "") for label in labels]
            previous, record, numbers = set(record), {}, []
        elif record and "" not in doubts:
            doubts[""] = (
                f"line {number}: its values are joined to the row above. "
                "If a sample starts here or further down, remove the lines before it."
            )
        record = fields | record
        numbers.append(number)
    if previous and set(record) < previous:
        strays += numbers
    elif record:
        yield numbers[0], [record.get(label, "") for label in labels]
