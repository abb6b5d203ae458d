"""The place that a matrix has in an architecture."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from hopsym.model.parameters import Role


@dataclass(frozen=True)
class Slot:
    """A matrix's name and shape, and what its entries are unless a spec gives them."""

    name: str
    shape: tuple[int, int]
    free_columns: Callable[[int], Iterable[int]] | None = None
    """The free entries of a row; the others are 0. By default all are free."""
    diagonal: bool = False
    """Whether it is usually diagonal, so that those entries need only one index."""
    possible_columns: Callable[[int], Iterable[int]] | None = None
    """The entries of a row that the architecture has at all. By default all exist."""
    stem: str = ""
    """What its weights are called, if not its name in small letters."""

    @property
    def role(self) -> Role:
        return Role.NEURON

    def free_in(self, row: int) -> Iterable[int]:
        return self.free_columns(row) if self.free_columns else range(self.shape[1])

    def free_entries(self) -> Iterator[tuple[int, int]]:
        return ((i, j) for i in range(self.shape[0]) for j in self.free_in(i))

    def weight_name(self, i: int, j: int) -> str:
        """Name the free entry in row i and column j. Fitted models store values by these names.

        Examples
        --------
        >>> Slot("W", (3, 3)).weight_name(0, 1), Slot("W", (12, 12)).weight_name(0, 11)
        ('w12', 'w1_12')
        >>> Slot("Gamma", (3, 1)).weight_name(1, 0), Slot("a2", (4, 2)).weight_name(2, 0)
        ('gamma2', 'a2_3_1')
        """
        single = self.shape[1] == 1 or (self.diagonal and i == j)
        indices = [str(i + 1)] if single else [str(i + 1), str(j + 1)]
        stem = self.stem or self.name.lower()
        if stem[-1].isdigit():
            return "_".join([stem, *indices])
        return stem + ("" if max(self.shape) < 10 else "_").join(indices)
