"""The time that a search may take."""

import time
from dataclasses import dataclass, field
from numbers import Real

from hopsym.errors import InputError

DEFAULT_SECONDS = 60.0


@dataclass
class Budget:
    """A step cannot be interrupted, so each asks before it starts."""

    seconds: float = DEFAULT_SECONDS
    started: float = field(default_factory=time.monotonic)
    ran_out: bool = False
    """Whether any step was refused."""
    whole: "Budget | None" = None
    """The budget of which this is a share."""

    @classmethod
    def of(cls, seconds: float) -> "Budget":
        """Start the budget that a user asks for."""
        if not (isinstance(seconds, Real) and seconds > 0):
            raise InputError(
                f"The time budget must be a positive number of seconds, not {seconds!r}."
            )
        return cls(seconds)

    def allows(self, seconds: float = 0.0) -> bool:
        if seconds < self._left():
            return True
        self.ran_out = (self.whole or self).ran_out = True
        return False

    def allows_products(self, count: float, size: int) -> bool:
        """Ask for about as long as `count` products of square ball matrices take."""
        return self.allows(count * (2e-9 * size**3 + 2e-7 * size**2))

    def allows_general_solves(self, count: float, size: int) -> bool:
        """Ask for about as long as Clarabel takes over `count` inequalities of this size."""
        return self.allows(count * (0.02 + 5e-11 * size**6 + 3e-7 * size**4))

    def share(self, fraction: float) -> "Budget":
        """Return a budget for one step, which leaves time for those after it."""
        return Budget(fraction * self._left(), whole=self)

    @property
    def if_spent(self) -> str:
        """Finish the reason for an unknown verdict."""
        return " within the time budget" if self.ran_out else ""

    def _left(self) -> float:
        return self.started + self.seconds - time.monotonic()
