"""A floating-point search for equilibria, over the inputs at which one may be unstable."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hopsym.certificates.search.budget import Budget
from hopsym.rigour.equilibria import Field, Residual, newton
from hopsym.rigour.lure import LureField

_STARTS = 4  # for each input


def roots_at(field: Field, x: np.ndarray, u: np.ndarray, starts: int, budget: Budget) -> np.ndarray:
    """Return the roots reached from x and from scattered starts, with repeats."""
    inputs = np.tile(u, (_affordable(starts, len(x)), 1))
    scattered = field.scatter(inputs[1:], np.random.default_rng(0))
    return _converged(field, np.vstack([x, scattered]), inputs, budget)[0]


def sample_equilibria(
    field: Field, x: np.ndarray, u: np.ndarray, other_inputs: bool, budget: Budget
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield batches of equilibria and their inputs, at the input u first."""
    other_inputs &= bool(len(u))
    roots = roots_at(field, x, u, 16 if other_inputs else 200, budget)
    yield roots, np.tile(u, (len(roots), 1))
    random, count = np.random.default_rng(1), _affordable(160, len(x))
    if other_inputs and isinstance(field, LureField):
        for spread in (0, 0.5, 1):
            yield _aimed_equilibria(field, u, spread * random.normal(size=count), random, budget)
    elif other_inputs:
        sizes = np.where(u, np.abs(u), 1) * 10 ** random.uniform(-1.5, 1.5, (count, 1))
        inputs = np.repeat(u + sizes * random.normal(size=sizes.shape), _STARTS, axis=0)
        yield _converged(field, field.scatter(inputs, random), inputs, budget)


@dataclass(frozen=True)
class _Aimed(Residual):
    """Equilibria at which a chosen neuron's argument has a chosen value.

    The distance of the input along a line is one more unknown, so Newton's method lands on
    unstable branches that exist only in a narrow window of inputs. A row of `aims` holds the
    neuron, the value, and the line's direction.
    """

    lure: LureField
    u: np.ndarray

    def inputs(self, unknowns: np.ndarray, aims: np.ndarray) -> np.ndarray:
        return self.u + unknowns[:, -1:] * aims[:, 2:]

    def rates(self, unknowns: np.ndarray, aims: np.ndarray) -> np.ndarray:
        x, neurons = unknowns[:, :-1], aims[:, 0].astype(int)
        u = self.inputs(unknowns, aims)
        misses = self.lure.arguments(x, u)[np.arange(len(x)), neurons] - aims[:, 1]
        return np.column_stack([self.lure.rates(x, u), misses])

    def slopes(self, unknowns: np.ndarray, aims: np.ndarray) -> np.ndarray:
        bordered = np.zeros((*unknowns.shape, unknowns.shape[1]))
        lure, x, u = self.lure, unknowns[:, :-1], self.inputs(unknowns, aims)
        neurons, pushes = aims[:, 0].astype(int), aims[:, 2:] @ lure.G.floats.T
        through = (pushes / np.cosh(lure.arguments(x, u)) ** 2) @ lure.B.floats.T
        bordered[:, :-1, :-1] = lure.slopes(x, u)
        bordered[:, :-1, -1] = aims[:, 2:] @ lure.F.floats.T + through
        bordered[:, -1, :-1] = lure.C.floats[neurons]
        bordered[:, -1, -1] = pushes[np.arange(len(x)), neurons]
        return bordered


def _aimed_equilibria(
    lure: LureField, u: np.ndarray, values: np.ndarray, random: np.random.Generator, budget: Budget
) -> tuple[np.ndarray, np.ndarray]:
    count, rows = len(values), np.arange(len(values))
    neurons = np.resize(random.permutation(lure.B.shape[1]), count)
    to_arguments = lure.C.floats @ lure.settling
    gains = to_arguments @ lure.F.floats + lure.G.floats
    strengths = np.abs(gains).max(axis=0)
    directions = random.normal(size=(count, len(u))) / np.where(strengths, strengths, 1)

    # Start where the aim would be met if the other neurons' outputs stayed as they were drawn.
    x = lure.scatter(np.tile(u, (count, 1)), random)
    pushes = (directions @ gains.T)[rows, neurons]
    misses = values - lure.arguments(x, u)[rows, neurons]
    distances = np.divide(misses, pushes, out=random.normal(size=count), where=pushes != 0)
    x += distances[:, None] * directions @ (lure.settling @ lure.F.floats).T

    aimed, aims = _Aimed(lure, u), np.column_stack([neurons, values, directions])
    roots, aims = _converged(aimed, np.column_stack([x, distances]), aims, budget)
    return roots[:, :-1], aimed.inputs(roots, aims)


def _converged(
    residual: Residual, starts: np.ndarray, u: np.ndarray, budget: Budget
) -> tuple[np.ndarray, np.ndarray]:
    if not budget.allows_products(len(starts), starts.shape[1]):
        return starts[:0], u[:0]
    roots = newton(residual, starts, u)
    found = np.isfinite(roots).all(axis=1)
    return roots[found], u[found]


def _affordable(starts: int, states: int) -> int:
    return int(np.clip(1e8 / states**3, 2, starts))
