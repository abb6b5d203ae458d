"""The memory of a portable routine: a struct in C, and a row of slots for machine code."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from inspect import get_annotations
from typing import Any, ClassVar, NamedTuple

import numpy as np

Vector = np.ndarray

PADDING = 16
"""Each array has room for this many more entries, for instructions on whole vectors."""


class _Length(NamedTuple):
    factors: tuple[str | int, ...]


def array(*factors: str | int) -> Any:
    """Declare a vector whose length is the product of these numbers and named sizes."""
    return _Length(factors)


class Workspace:
    """Subclasses declare sizes in capitals, then functions, ints, floats and `array`s.

    All numbers start at 0. A translation leaves out the code that a size of 0 disables.
    """

    fields: ClassVar[dict[str, Any]]
    """The type of each, in the order of the slots."""

    def __init_subclass__(cls) -> None:
        cls.fields = get_annotations(cls)

    def __init__(self, **sizes: int) -> None:
        self.sizes = {name: sizes.get(name, 0) for name in self.fields if name.isupper()}
        self._slots = np.zeros(len(self.fields), np.int64)
        self._numbers: list[tuple[str, int, np.ndarray]] = []
        for slot, (name, kind) in enumerate(self.fields.items()):
            if kind is Vector:
                length = math.prod(self.sizes.get(f, f) for f in getattr(self, name).factors)
                padded = np.zeros(length + PADDING)
                self._slots[slot] = padded.__array_interface__["data"][0]
                setattr(self, name, padded[:length])
            elif kind in (int, float):
                self._numbers.append(
                    (name, slot, self._slots.view(np.int64 if kind is int else kind))
                )
                setattr(self, name, kind(self.sizes.get(name, 0)))

    @contextmanager
    def slots(self, functions: Mapping[str, int]) -> Iterator[np.ndarray]:
        """Yield the fields for machine code, given its functions' addresses, and read them back."""
        for slot, name in enumerate(self.fields):
            if name in functions:
                self._slots[slot] = functions[name]
        for name, slot, view in self._numbers:
            view[slot] = getattr(self, name)
        yield self._slots
        for name, slot, view in self._numbers:
            setattr(self, name, view[slot].item())
