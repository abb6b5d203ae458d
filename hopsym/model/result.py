"""What every result has in common."""

from abc import ABC, abstractmethod
from typing import Any


class Result(ABC):
    """A frozen answer that carries its evidence and describes itself.

    Declare subclasses with `@dataclass(frozen=True, repr=False)`.
    """

    @abstractmethod
    def __str__(self) -> str:
        """Explain the answer in a few lines."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the answer and its evidence in JSON's types."""

    def latex_rows(self) -> list[tuple[str, str]]:
        """Return the left and right side of each equation that is worth typesetting."""
        return []

    def __repr__(self) -> str:
        return str(self)
