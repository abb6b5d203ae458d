"""The three answers that a claim can get."""

from typing import Literal

Verdict = Literal["proved", "refuted", "unknown"]
