"""Equilibria: found by Newton's method, and proved to exist by Krawczyk's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from flint import arb, arb_mat

from hopsym.rigour.arrays import as_balls, midpoints

_TINY = 1e-290

Scatter = Callable[[np.ndarray, np.random.Generator], np.ndarray]


class Residual(ABC):
    """A function r(x, u) in floating point, where x and u have a row for each of many points."""

    @abstractmethod
    def rates(self, x: np.ndarray, u: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def slopes(self, x: np.ndarray, u: np.ndarray) -> np.ndarray:
        """Return dr/dx at each point."""


class Field(Residual):
    """What is zero at an equilibrium: the rate of the state, or its change in a step."""

    discrete: bool = False

    @abstractmethod
    def enclose_rates(self, x: Sequence[arb], u: Sequence[arb]) -> list[arb]: ...

    @abstractmethod
    def enclose_slopes(self, x: Sequence[arb], u: Sequence[arb]) -> arb_mat:
        """Enclose dr/dx. It is not finite unless r is defined and continuous on the whole box."""

    @abstractmethod
    def scatter(self, u: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Return a start for Newton's method for each row of inputs."""

    def is_defined(self, x: Sequence[arb], u: Sequence[arb]) -> bool:
        """Prove that the rest of the system, such as its outputs, has a value there."""
        return True

    def linearisation(self, x: Sequence[arb], u: Sequence[arb]) -> arb_mat:
        """Enclose the dynamics' Jacobian on a neighbourhood, so that a kink shows both slopes."""
        slopes = self.enclose_slopes([state + arb(0, _TINY) for state in x], u)
        return slopes + as_balls(np.eye(len(x))) if self.discrete else slopes


@np.errstate(all="ignore")
def newton(field: Residual, starts: np.ndarray, u: np.ndarray, steps: int = 40) -> np.ndarray:
    """Run a damped Newton iteration from each row. Rows that do not converge come back as NaN.

    A step is damped until the next one would be shorter, which does not depend on how the
    equations are scaled.
    """
    x, roots = np.array(starts, dtype=float), np.full(starts.shape, np.nan)
    rows, reach = np.arange(len(x)), np.abs(starts)
    for _ in range(steps):
        inverses = _inverses(field.slopes(x, u))
        step = _apply(inverses, field.rates(x, u))
        reach = np.maximum(reach, np.abs(step)) + _TINY
        sizes = np.abs(x) + 1e-3 * reach
        length = np.abs(step / sizes).max(axis=1, initial=0)
        roots[rows[length < 1e-10]] = (x - step)[length < 1e-10]

        damping, pending = np.ones((len(x), 1)), np.flatnonzero(length > 1e-6)
        for _ in range(7):
            if not pending.size:
                break
            trial = (x - damping * step)[pending]
            following = _apply(inverses[pending], field.rates(trial, u[pending]))
            before, after = (
                np.square(s / reach[pending]).sum(1) for s in (step[pending], following)
            )
            pending = pending[~(after < before)]
            damping[pending] /= 3
        going = length >= 1e-10
        going[pending] = False
        x, u, rows, reach = (x - damping * step)[going], u[going], rows[going], reach[going]
        if not rows.size:
            break
    return roots


@np.errstate(all="ignore")
def nearest_root(field: Residual, x: np.ndarray, u: np.ndarray, scatter: Scatter) -> list[float]:
    """Search from the one row x and, failing that, from scattered starts. A failure is empty."""
    roots = newton(field, x, u)
    if np.isnan(roots).any():
        u = np.repeat(u, np.clip(10**8 // x.size**3, 2, 64), axis=0)
        roots = newton(field, scatter(u, np.random.default_rng(0)), u)
    roots = roots[np.isfinite(roots).all(axis=1)]
    return roots[np.abs(roots - x).sum(axis=1).argmin()].tolist() if len(roots) else []


def verify_equilibrium(field: Field, guess: np.ndarray, u: Sequence[arb]) -> list[arb] | None:
    """Return a small box near `guess` that certainly holds an equilibrium, or None.

    With Y near the inverse of the Jacobian J, if -Y r(x) + (I - Y J(x + X)) X lies strictly
    inside X, then x + X holds exactly one equilibrium (Krawczyk, 1969).
    """
    centre = as_balls(guess)
    Y = as_balls(_inverses(midpoints(field.enclose_slopes(centre.entries(), u))[None])[0])
    correction = -Y * _column(field.enclose_rates(centre.entries(), u))
    image, identity = correction, as_balls(np.eye(len(guess)))
    for _ in range(8):
        if not all(entry.is_finite() for entry in image.entries()):
            return None
        offsets = [arb(0, 1.25 * entry.abs_upper() + _TINY) for entry in image.entries()]
        slopes = field.enclose_slopes((centre + _column(offsets)).entries(), u)
        image = correction + (identity - Y * slopes) * _column(offsets)
        pairs = zip(image.entries(), offsets, strict=True)
        if all(abs(entry) < offset.rad() for entry, offset in pairs):
            return (centre + image).entries()
    return None


def are_disjoint(first: Sequence[arb], second: Sequence[arb]) -> bool:
    return not all(a.overlaps(b) for a, b in zip(first, second, strict=True))


def _column(entries: Sequence[arb]) -> arb_mat:
    return arb_mat(len(entries), 1, entries)


def _apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def _inverses(matrices: np.ndarray) -> np.ndarray:
    """Invert each matrix, giving NaN if it is singular or infinite: numpy inverts inf to 0."""
    try:
        is_finite = np.isfinite(matrices).all(axis=(1, 2), keepdims=True)
        return np.where(is_finite, np.linalg.inv(matrices), np.nan)
    except np.linalg.LinAlgError:
        if len(matrices) == 1:
            return np.full_like(matrices, np.nan)
        return np.concatenate([_inverses(half) for half in np.array_split(matrices, 2)])
