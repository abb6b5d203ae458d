"""Which time or step belongs to which signal, where a file has one in each struct."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq

from hopsym.logs.headings import MAKERS_TIMES, TIME, Request
from hopsym.logs.steps import is_step


def is_clock(heading: str, request: Request) -> bool:
    """Say whether a variable's name is that of the time, or of a step."""
    if request.is_time_named:
        return TIME in request.matches([heading])
    times = replace(request, headings={TIME: (*request.headings[TIME], *MAKERS_TIMES)})
    return is_step(heading) or bool(times.matches([heading]))


def own_clocks(headings: Sequence[str], request: Request) -> tuple[list[str], list[list[int]]]:
    """Return the headings with other structs' clocks blanked, and each signal's nearest clocks."""
    found = request.matches(headings)
    signals = {j for name in found.keys() - {TIME} for j in found[name]}
    if request.is_time_named or not request.is_nested or not signals:
        return list(headings), []
    parents = {
        j: heading.split(".")[:-1]
        for j, heading in enumerate(headings)
        if j not in signals and is_clock(heading, request)
    }
    nearest = []
    for path in (headings[j].split(".") for j in sorted(signals)):
        # The longest path in common, and then the struct that is least far off it.
        rank = {j: (sum(takewhile(bool, map(eq, path, p))), -len(p)) for j, p in parents.items()}
        best = max(rank.values(), default=None)
        nearest.append([j for j in rank if rank[j] == best])
    foreign = parents.keys() - {j for clocks in nearest for j in clocks}
    return ["" if j in foreign else heading for j, heading in enumerate(headings)], nearest
