"""The table of learned functions in a spec."""

from collections.abc import Collection, Mapping, Sequence

import sympy as sp

from hopsym.errors import InputError, Problems, counted, listing, quoted
from hopsym.model.learned import LearnedFunction
from hopsym.model.plant import learned_calls
from hopsym.specs.declarations import positive
from hopsym.specs.schema import LearnedTable
from hopsym.symbolic.functions import FUNCTIONS
from hopsym.symbolic.reader import expression


def read_learned(
    tables: Mapping[str, LearnedTable],
    expressions: Sequence[sp.Expr],
    names: Collection[str],
    problems: Problems,
) -> tuple[LearnedFunction, ...]:
    """Each function's number of arguments is that of its uses in the `expressions`."""
    calls, functions, could_be_read = learned_calls(expressions), [], not problems.messages
    for name, table in tables.items():
        place = f"learned.{name}"
        arities = sorted({len(call.args) for call in calls if call.name == name})
        ranges = None
        with problems.at(place):
            if name in FUNCTIONS:
                raise InputError("that is the name of a known function.")
            if could_be_read and not arities:
                raise InputError(f"no equation uses it. Write {name}(...) in one.")
            if arities[1:]:
                raise InputError(f"it is given {listing(arities)} arguments in different places.")
            ranges = _ranges(table, arities[0]) if table.ranges and arities else None
        size = positive(table.size, f"{place}.size", problems)
        functions.append(
            LearnedFunction(name, max(arities, default=1), table.neurons, ranges, size)
        )
        for weight in functions[-1].parameters:
            if weight.name in names:
                problems.add(place, f"{quoted(weight.name)} is the name of one of its weights.")
        if arities[1:]:  # its uses cannot be written out
            problems.raise_any()
    return tuple(functions)


def _ranges(table: LearnedTable, arity: int) -> tuple[tuple[sp.Expr, sp.Expr], ...]:
    ranges = tuple((expression(low), expression(high)) for low, high in table.ranges or ())
    if len(ranges) != arity or not all(low < high for low, high in ranges):
        raise InputError(f"ranges must be {counted(arity, 'pair')} of [lowest, highest].")
    return ranges
