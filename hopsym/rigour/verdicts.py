"""The three answers that a claim can get, and a claim with its answer and evidence."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NoReturn, Self

from hopsym.results.blocks import Block, VerdictLine
from hopsym.results.result import Result, plain

Evidence = Mapping[str, Any]
"""The name of a test under "test", and the numbers that pass it under their own names."""


class Verdict(StrEnum):
    """Equal to "proved", "refuted" or "unknown". It has no truth value, so compare it.

    Examples
    --------
    >>> import hopsym as hs
    >>> hs.stability(hs.equations({"x": "x + u"})).stable.verdict == "proved"
    False
    """

    PROVED = "proved"
    REFUTED = "refuted"
    UNKNOWN = "unknown"

    def __bool__(self) -> NoReturn:
        raise TypeError("A claim can be unknown; compare its verdict with 'proved' or 'refuted'.")

    def __repr__(self) -> str:
        return repr(self.value)


PROVED, REFUTED, UNKNOWN = Verdict


def jointly(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the verdict on all of some claims together."""
    return min(verdicts, key=[REFUTED, UNKNOWN, PROVED].index, default=PROVED)


class Judgement(Result):
    """A result that holds a verdict, and so has no truth value either."""

    __bool__ = Verdict.__bool__


@dataclass(frozen=True, repr=False)
class Finding(Judgement):
    """One claim, with the verdict on it.

    Attributes
    ----------
    verdict : Verdict
        "proved", "refuted" or "unknown".
    claim, reason : str
        What is claimed, and why the verdict is what it is.
    certificate, witness : dict or None
        For a claim of stability, the numbers that prove or refute it.
    """

    verdict: Verdict
    claim: str
    reason: str
    certificate: Evidence | None = None
    witness: Evidence | None = None

    @classmethod
    def of(cls, verdict: Verdict, claim: str, reason: str, evidence: Evidence) -> Self:
        """File the evidence as a certificate or as a witness, by the verdict."""
        certificate, witness = (evidence if verdict == v else None for v in (PROVED, REFUTED))
        return cls(verdict, claim, reason, certificate, witness)

    def blocks(self) -> Iterator[Block]:
        yield VerdictLine(self.claim, self.verdict, self.reason)

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))
