"""A network's matrices from the entries that a spec gives: free, fixed, shared or tied."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, repeat
from typing import Any

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from hopsym import limits
from hopsym.errors import InputError, Problems, counted, quoted, suggestion
from hopsym.model.network import Network
from hopsym.model.parameters import Parameter, Role
from hopsym.model.slots import Slot
from hopsym.specs.declarations import FREE
from hopsym.specs.schema import is_scalar
from hopsym.symbolic.names import symbol, unused
from hopsym.symbolic.numbers import exact
from hopsym.symbolic.reader import expression
from hopsym.symbolic.walk import symbols_in

_DIAGONALS = {"below": -1, "diagonal": 0, "above": 1}

GivenEntry = tuple[int, int, Any]


def shared_names(matrices: Mapping[str, Any]) -> list[str]:
    """List the names that stand alone as entries. That declares them as weights."""
    lists = (
        part for m in matrices.values() for part in ([*m.values()] if isinstance(m, dict) else [m])
    )
    items = (item for part in lists for item in (part if isinstance(part, list) else [part]))
    rows = (item if isinstance(item, list) else [item] for item in items)
    words = (str(e).strip() for row in rows for e in row if e and isinstance(e, str | sp.Symbol))
    return list(dict.fromkeys(word for word in words if word.isidentifier() and word != "pi"))


def read_matrices(
    network: Network,
    given: Mapping[str, Any],
    declared: Mapping[str, Parameter],
    problems: Problems,
) -> tuple[Network, tuple[Parameter, ...]]:
    """Fill the network's slots. Return it with its weights, in order of first appearance."""
    slots = {slot.name: slot for slot in network.slots()}
    for name in sorted(given.keys() - slots.keys()):
        problems.add(f"matrices.{name}", f"there is no such matrix. {suggestion(name, [*slots])}")

    if len({slot.stem or name.lower() for name, slot in slots.items()}) < len(slots):
        raise TypeError("Two slots would share their weights' names. Give one a `stem`.")
    entries = _all_entries(slots, given, problems)
    known = (network.reserved | declared.keys()) - {u.name for u in network.inputs}
    matrices, weights = [], dict[str, Parameter]()
    for name, slot in slots.items():
        filled = {}
        for i, j, entry in entries[name]:
            try:
                if type(entry) is float:
                    filled[i, j] = exact(entry)
                elif isinstance(entry, str) and entry.strip() == FREE:
                    filled[i, j] = symbol(unused(slot.weight_name(i, j), network.reserved))
                elif is_scalar(entry):
                    filled[i, j] = expression(entry, known)
                else:
                    raise InputError(f'expected "*", a number or a name, not {quoted(entry)}.')
            except InputError as error:
                problems.add(f"matrices.{name}, row {i + 1}, column {j + 1}", str(error))
        filled = {place: value for place, value in filled.items() if value is not sp.S.Zero}
        _check_possible(slot, filled, problems)
        matrices.append((name, _matrix(slot, filled)))
        for weight in symbols_in(value for value in filled.values() if not value.is_Rational):
            parameter = (
                weights.get(weight.name)
                or declared.get(weight.name)
                or Parameter(weight, role=slot.role)
            )
            # A shared weight bends if one use does.
            if parameter.role not in (slot.role, Role.NEURON):
                parameter = replace(parameter, role=slot.role)
            weights[weight.name] = parameter

    for name in sorted(declared.keys() - weights.keys()):
        problems.add(f"parameters.{name}", f"no matrix uses it. {suggestion(name, [*weights])}")
    for state in network.states:
        if state.name in weights:
            problems.add(f"parameters.{state}", "that is the name of a state.")
    return replace(network, matrices=tuple(matrices)), tuple(weights.values())


def _matrix(slot: Slot, filled: Mapping[tuple[int, int], sp.Expr]) -> sp.ImmutableMatrix:
    # Matrix.from_dok would convert each number to another type and back, which takes seconds.
    return DomainMatrix.from_dok(filled, slot.shape, sp.EXRAW).to_Matrix().as_immutable()


def _all_entries(
    slots: Mapping[str, Slot], given: Mapping[str, Any], problems: Problems
) -> dict[str, list[GivenEntry]]:
    """List each matrix's entries other than 0, and refuse too many before any symbol is made."""
    entries: dict[str, list[GivenEntry]] = {name: [] for name in slots}
    weights = 0
    for name, slot in slots.items():
        if name in given:
            read = _sparse_entries if isinstance(given[name], dict) else _given_entries
            with problems.at(f"matrices.{name}"):
                entries[name] = list(read(slot, given[name]))
        else:
            try:
                free = islice(slot.free_entries(), limits.FREE_WEIGHTS + 1)
                entries[name] = [(i, j, FREE) for i, j in free]
            except InputError as error:  # the pattern for the relative order does not exist
                problems.add("relative_order", str(error))
                problems.raise_any()
        weights += sum(isinstance(entry, str) for _, _, entry in entries[name])
        if weights > limits.FREE_WEIGHTS:
            limit = f"the limit of {limits.FREE_WEIGHTS:,} free weights"
            problems.add("matrices", f"more than {limit}. Use fewer neurons, or fix entries at 0.")
            problems.raise_any()
    return entries


def _given_entries(slot: Slot, given: list[Any]) -> Iterator[GivenEntry]:
    rows, columns = slot.shape
    if not (given or rows * columns):
        return
    wanted = f"expected {counted(rows, 'row')} of {columns:,}"
    if given and not any(isinstance(row, list) for row in given):
        if rows == columns == len(given):
            yield from ((i, i, entry) for i, entry in enumerate(given))
            return
        if 1 not in slot.shape or len(given) != rows * columns:
            raise InputError(f"{wanted}, but found a flat list of {len(given):,}.")
        given = [given] if rows == 1 else [[entry] for entry in given]
    if len(given) != rows:
        raise InputError(f"{wanted}, but found {counted(len(given), 'row')}.")
    for i, row in enumerate(given):
        if not isinstance(row, list) or len(row) != columns:
            raise InputError(f"{wanted}, but row {i + 1} is {quoted(row)}.")
        yield from ((i, j, entry) for j, entry in enumerate(row) if entry or type(entry) is not int)


def _sparse_entries(slot: Slot, given: Mapping[str, Any]) -> Iterator[GivenEntry]:
    """Read a table of the three middle diagonals, and of `entries` as [row, column, entry]."""
    (rows, columns), found = slot.shape, dict[tuple[int, int], Any]()
    for key, part in given.items():
        if key not in (keys := [*_DIAGONALS, "entries"]):
            raise InputError(f"there is no key {quoted(key)}. {suggestion(str(key), keys)}")
        if key in _DIAGONALS:
            places = [(i, i + _DIAGONALS[key]) for i in range(rows)]
            places = [(i, j) for i, j in places if 0 <= j < columns]
            if isinstance(part, list) and len(part) != len(places):
                raise InputError(
                    f"{key}: expected one entry or {len(places):,}, not {len(part):,}."
                )
            found |= zip(places, part if isinstance(part, list) else repeat(part), strict=False)
    listed, seen = given.get("entries", []), set()
    for item in listed if isinstance(listed, list) else [listed]:
        match item:
            case [i, j, entry] if type(i) is type(j) is int and 0 < i <= rows and 0 < j <= columns:
                if (i, j) in seen:
                    raise InputError(f"entries: row {i}, column {j} is given twice.")
                seen.add((i, j))
                found[i - 1, j - 1] = entry
            case _:
                wanted = f"[row, column, entry], from [1, 1] to [{rows}, {columns}]"
                raise InputError(f"entries: expected {wanted}, but found {quoted(item)}.")
    yield from ((i, j, found[i, j]) for i, j in sorted(found))


def _check_possible(slot: Slot, filled: Mapping[tuple[int, int], Any], problems: Problems) -> None:
    if slot.possible_columns is not None:
        for i, j in filled:
            if j not in slot.possible_columns(i):
                place = f"matrices.{slot.name}, row {i + 1}, column {j + 1}"
                problems.add(place, "this architecture has no such link, so the entry must be 0.")
