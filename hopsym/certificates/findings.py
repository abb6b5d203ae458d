"""One claim about a system, with the verdict on it and the evidence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, Self

import numpy as np

from hopsym.model.result import Result
from hopsym.rigour.verdicts import Verdict

Claim = Literal["locally stable", "stable", "contracting"]
Evidence = Mapping[str, Any]
"""The name of a test under "test", and the numbers that pass it under their own names."""


@dataclass(frozen=True, repr=False)
class Finding(Result):
    """A proved claim has a `certificate`, and a refuted one a `witness`.

    Examples
    --------
    >>> Finding("unknown", "stable", "no test settles it")
    stable: unknown (no test settles it)
    """

    verdict: Verdict
    claim: Claim
    reason: str
    certificate: Evidence | None = None
    witness: Evidence | None = None

    @classmethod
    def of(cls, verdict: Verdict, claim: Claim, reason: str, evidence: Evidence) -> Self:
        """File the evidence as a certificate or as a witness, by the verdict."""
        certificate, witness = (evidence if verdict == v else None for v in ("proved", "refuted"))
        return cls(verdict, claim, reason, certificate, witness)

    def __bool__(self) -> NoReturn:
        raise TypeError("A claim can be unknown; compare `.verdict` with 'proved' or 'refuted'.")

    def __str__(self) -> str:
        return f"{self.claim}: {self.verdict} ({self.reason})"

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))


def plain(content: Any) -> Any:
    """Turn arrays into JSON's lists, in which every float survives exactly."""
    if isinstance(content, Mapping):
        return {key: plain(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [plain(value) for value in content]
    return content.tolist() if isinstance(content, np.ndarray | np.generic) else content
