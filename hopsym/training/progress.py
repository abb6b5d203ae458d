"""What a fit shows while it runs, and what it has to offer if it is interrupted."""

import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from hopsym.numeric.marquardt import Descent
from hopsym.numeric.problem import Problem

T = TypeVar("T")


@dataclass
class Progress:
    show: Callable[[str], None] = lambda _: None
    stage: str = ""
    best: tuple[Problem, np.ndarray] | None = None
    _merit: tuple[float, float] = (0, -np.inf)
    _shown_at: float = -np.inf
    _steps: int = 0
    _done: int = 0
    _since: float = 0.0

    def begin(self, stage: str) -> None:
        self.stage, self._steps = stage, 0
        self.show(stage)

    def expect(self, steps: int) -> None:
        """Say that the stage ends within so many more steps."""
        self._steps, self._done, self._since = steps, 0, time.monotonic()

    def counted(self, results: Iterable[T], count: int) -> Iterator[T]:
        self.expect(count)
        for result in results:
            left = self._stepped()
            self.show(f"{self.stage}: {self._done} of {count}{left}")
            yield result

    def _stepped(self) -> str:
        self._done += 1
        left = (time.monotonic() - self._since) * (self._steps / self._done - 1)
        return f", up to {left:,.0f} s left in this stage" if left >= 1 else ""

    def lead(self, problem: Problem, candidate: np.ndarray, loss: float, step: int) -> None:
        # Losses on longer runs are higher, and say more.
        if (merit := (problem.covered / len(problem.segments), -loss)) > self._merit and loss < 1:
            self.best, self._merit = (problem, candidate), merit
        left = self._stepped()
        if (now := time.monotonic()) > self._shown_at + 0.1:  # a terminal is slower than a step
            self._shown_at = now
            self.show(f"{self.stage}: step {step:,}, NMSE {loss:.3g}{left}")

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
