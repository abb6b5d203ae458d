"""What every result has in common."""

import re
from abc import ABC, abstractmethod
from dataclasses import fields
from typing import Any

from hopsym.model.typesetting import aligned_latex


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

    def caption(self) -> str:
        """Return the text that goes above the typeset equations."""
        return str(self)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what was worked out since, which may hold balls. They do not pickle."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        text, rows = self.caption(), self.latex_rows()
        # A fence longer than any in the text keeps a user's file name from becoming markup.
        fence = "```" + max(re.findall("`+", text), key=len, default="")
        return f"{fence}text\n{text}\n{fence}" + f"\n\n$${aligned_latex(rows)}$$" * bool(rows)
