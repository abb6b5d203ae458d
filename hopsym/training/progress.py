"""What a fit shows while it runs, and what it has to offer if it is interrupted."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from hopsym.numeric.marquardt import Descent
from hopsym.numeric.problem import Problem


@dataclass
class Progress:
    show: Callable[[str], None] = lambda _: None
    stage: str = ""
    best: tuple[Problem, np.ndarray] | None = None
    _merit: tuple[float, float] = (0, -np.inf)

    def begin(self, stage: str) -> None:
        self.stage = stage
        self.show(stage)

    def lead(self, problem: Problem, candidate: np.ndarray, loss: float, step: int) -> None:
        # Losses on longer runs are higher, and say more.
        if (merit := (problem.covered / len(problem.segments), -loss)) > self._merit and loss < 1:
            self.best, self._merit = (problem, candidate), merit
        self.show(f"{self.stage}: step {step:,}, NMSE {loss:.3g}")

    def watch(self, descent: Descent) -> None:
        self.lead(descent.objective.problem, descent.candidate, descent.loss, len(descent.history))


@contextmanager
def status_line(wanted: bool) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows text on standard error, if that is a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Compiling") as status:
        yield lambda text: status.update(Text(text))
