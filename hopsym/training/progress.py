"""What a fit shows while it runs, and what it has to offer if it is interrupted."""

import shutil
import sys
import time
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
    _shown_at: float = -np.inf

    def begin(self, stage: str) -> None:
        self.stage = stage
        self.show(stage)

    def lead(self, problem: Problem, candidate: np.ndarray, loss: float, step: int) -> None:
        # Losses on longer runs are higher, and say more.
        if (merit := (problem.covered / len(problem.segments), -loss)) > self._merit and loss < 1:
            self.best, self._merit = (problem, candidate), merit
        if (now := time.monotonic()) > self._shown_at + 0.1:  # a terminal is slower than a step
            self._shown_at = now
            self.show(f"{self.stage}: step {step:,}, NMSE {loss:.3g}")

    def watch(self, descent: Descent) -> None:
        self.lead(descent.objective.problem, descent.candidate, descent.loss, len(descent.history))


@contextmanager
def status_line(wanted: bool) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows text on standard error, if that is a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda _: None
        return
    width = shutil.get_terminal_size().columns - 1  # a line that wraps cannot be overwritten

    def show(text: str) -> None:
        print(f"\r{text:{width}.{width}}\r", end="", file=sys.stderr, flush=True)

    show("Compiling")
    try:
        yield show
    finally:
        show("")
