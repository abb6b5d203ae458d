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
_UNIT = r"(?: (?:[mµkch]?(?:[VAWsmg]|Hz|Pa|bar)|[CFK]|rpm|deg|rad)(?= \w))?"  # and not a label
_PAIR = re.compile(
    rf"""(?<![\w.%°/])({_LABEL})["']? *[:=]\s*["']?({_VALUE}){_UNIT}""", re.IGNORECASE
)
_PUNCTUATION = " \t\n,;|>{\"'[]"


def _fields(line: str) -> list[tuple[str, str]]:
    """Split a line into labels and values. A leading stamp or number has the empty label."""
    if not (first := _PAIR.search(line)):
        return []
    # A list such as 1,2 is no number, and must not pass for one with a decimal comma.
    pairs = [(label, value.replace(",", ", ")) for label, value in _PAIR.findall(line)]
    lead = line[: first.start()].partition("->")[0].strip(_PUNCTUATION)
    if is_stamp(lead) or re.fullmatch(r"\d+\.?\d*", lead):
        return [("", lead), *pairs]
    return [] if re.search(r"\d", lead) else pairs


def labels_in(head: Sequence[str]) -> list[str]:
    """List the labels that keep coming, if most of the later lines have any."""
    lines = [dict(_fields(line)) for line in head if line.strip()[:1] not in "#"]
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
    joined: list[int] = []
    rows = _records(lines, labels, strays, joined)
    head = list(islice(rows, HEAD_ROWS))
    header = [(head[0][0], labels)] if head and request.header is None else []
    table = find_layout([*header, *head], request, "line").read(chain(head, rows))
    notes = left_out("line", sorted(strays), "lacking the usual labels")
    if joined:
        notes.append(
            f"line {joined[0]}: its values are joined to the row above. "
            "If a sample starts here or further down, remove the lines before it."
        )
    return replace(table, notes=(*table.notes, *notes))


def _records(
    lines: Iterable[str], labels: list[str], strays: list[int], joined: list[int]
) -> Iterator[Row]:
    """Yield rows, each of which runs until a label comes again. The first and last may be cut."""
    record: dict[str, str] = {}
    numbers: list[int] = []
    previous: set[str] | None = None
    for number, line in enumerate(lines, start=1):
        pairs = [pair for pair in _fields(line) if pair[0] in labels]
        fields = dict(pairs)
        if len(fields) < len(pairs) or not any(fields) or line.lstrip().startswith("#"):
            strays += [number] if re.search(r"\d", line) else []
            continue
        if any(label in record for label in fields if label):
            if previous is None and record.keys() < fields.keys():
                strays += numbers
            else:
                yield numbers[0], [record.get(label, "") for label in labels]
            previous, record, numbers = set(record), {}, []
        elif record and not joined:
            joined.append(number)
        record = fields | record
        numbers.append(number)
    if previous and set(record) < previous:
        strays += numbers
    elif record:
        yield numbers[0], [record.get(label, "") for label in labels]
