"""What every result has in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from itertools import groupby
from typing import Any

from hopsym.results.blocks import Block, Indented, Mathematics
from hopsym.results.latex import as_math
from hopsym.results.text import as_text


class Result(ABC):
    """A frozen answer that carries its evidence and describes itself.

    Declare subclasses with `@dataclass(frozen=True, repr=False)`.
    """

    @abstractmethod
    def blocks(self) -> Iterable[Block]:
        """Explain the answer, for a terminal, a notebook and a document alike."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the answer and its evidence in JSON's types."""

    def appendix(self) -> Iterable[Block]:
        """Return what a document or a notebook adds, and a terminal is spared."""
        return ()

    def page(self) -> list[Block]:
        return [*self.blocks(), *self.appendix()]

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what was worked out since, which may hold balls. They do not pickle."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def __str__(self) -> str:
        return as_text(self.blocks())

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        parts = []
        for is_math, run in groupby(_opened(self.page()), lambda b: isinstance(b, Mathematics)):
            blocks = list(run)
            if text := as_text(blocks):
                # A fence longer than any in the text keeps a user's file name from becoming markup.
                fence = "```" + max(re.findall("`+", text), key=len, default="")
                parts.append(
                    f"$${as_math(blocks)}$$" if is_math else f"{fence}text\n{text}\n{fence}"
                )
        return "\n\n".join(parts)


def plain(content: Any) -> Any:
    """Convert to JSON's types, in which every float survives exactly."""
    if isinstance(content, Result):
        return content.to_dict()
    if isinstance(content, Mapping):
        return {key: plain(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [plain(value) for value in content]
    if hasattr(content, "tolist"):
        listed = content.tolist()
        return plain(listed) if content.dtype.kind == "c" else listed
    if isinstance(content, complex):
        return [content.real, content.imag]
    return str(content) if isinstance(content, str) else content


def _opened(blocks: Iterable[Block]) -> Iterator[Block]:
    """Take the mathematics out of indented blocks."""
    for block in blocks:
        if isinstance(block, Indented):
            yield from (b if isinstance(b, Mathematics) else Indented([b]) for b in block.blocks)
        else:
            yield block
