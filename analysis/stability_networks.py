"""Random networks for the stability census and benchmarks, as matrices and as systems."""

from dataclasses import dataclass, field, replace

import numpy as np

import hopsym as hs

KINDS = ("hopfield", "hidden-layer", "interconnected")


@dataclass(frozen=True)
class Loop:
    """x' = A x + B tanh(C x + d) + F u, in the shape that its kind of network allows."""

    kind: str
    A: np.ndarray
    B: np.ndarray
    C: np.ndarray
    F: np.ndarray
    d: np.ndarray | None = None
    blocks: list[int] = field(default_factory=list)

    def times(self, factor):
        return replace(self, B=self.B * factor)

    def system(self, **keys):
        gamma = self.F.reshape(-1, 1)
        if self.kind == "hopfield":
            matrices = {"B": -self.A.diagonal(), "W": self.B, "Gamma": gamma}
            return hs.hopfield(len(self.A), matrices=matrices, **keys)
        if self.kind == "hidden-layer":
            bias = np.zeros(len(self.C)) if self.d is None else self.d
            matrices = {"A": -self.A, "C": self.B, "D": self.C, "E": bias[:, None], "F": gamma}
            return hs.hidden_layer(*self.B.shape, matrices=matrices, feedback="full", **keys)
        decay, firsts = self.A.diagonal(), np.cumsum([0, *self.blocks[:-1]])
        coupling = (self.A - np.diag(decay))[:, firsts]
        matrices = {"B": -decay, "W": self.B, "K": coupling, "Gamma": gamma}
        measured = [f"y{k}" for k in range(len(firsts))]
        return hs.interconnected(self.blocks, measured=measured, matrices=matrices, **keys)


def random_loop(kind, n, random):
    """Draw Gaussian weights about a stable linear part."""

    def gaussian():
        return random.normal(size=(n, n)) / np.sqrt(n)

    F, identity = random.normal(size=n), np.eye(n)
    if kind == "hopfield":
        return Loop(kind, -np.diag(random.uniform(0.5, 2, n)), gaussian(), identity, F)
    if kind == "hidden-layer":
        return Loop(kind, -np.diag(0.2 * 25 ** random.random(n)), gaussian(), gaussian(), F)

    blocks = []
    while (left := n - sum(blocks)) > 4:
        blocks.append(int(random.integers(2, min(4, left - 2) + 1)))
    blocks.append(left)
    owner = np.repeat(np.arange(len(blocks)), blocks)
    within, first = owner == owner[:, None], np.diff(owner, prepend=-1) > 0
    while True:
        coupling = random.normal(size=(n, n)) / np.sqrt(len(blocks)) * (first & ~within)
        A = coupling - np.diag(random.uniform(0.5, 2, n))
        if abscissa(A) < 0:
            return Loop(kind, A, random.normal(size=(n, n)) * within / 2, identity, F, None, blocks)


def abscissa(matrices):
    return np.linalg.eigvals(matrices).real.max(axis=-1)
