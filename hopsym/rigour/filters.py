"""A locally recurrent network as a `Field`, by its matrices: its written-out slopes are vast."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import sympy as sp
from flint import arb, arb_mat

from hopsym.model.forms import FilterLayer
from hopsym.model.system import System
from hopsym.rigour.balls import enclose
from hopsym.rigour.equilibria import Field


class FilterField(Field):
    """The field of a network that has all its values. Arrays hold floats or balls alike."""

    discrete = True

    def __init__(self, system: System) -> None:
        network, form, known = system.network, system.filters, system.values
        assert network is not None and form is not None
        self.form, self.size = form, len(system.states)
        values = dict(zip(known, enclose(list(known.values()), {}), strict=True))
        scalings = [(network.in_log_units(u.name, sp.S.Zero), u.name) for u in system.inputs]
        numbers = {
            "nu": sp.Matrix([form.nu]),
            "offset": sp.Matrix([[offset for offset, _ in scalings]]),
            "scale": sp.Matrix([[network.in_log_units(u, sp.S.One) - at for at, u in scalings]]),
        }
        for k, layer in enumerate(form.layers, start=1):
            numbers |= {f"{letter}{k}": matrix for letter, matrix in layer._asdict().items()}
        self._balls = {
            name: np.array(enclose(matrix.flat(), values), object).reshape(matrix.shape)
            for name, matrix in numbers.items()
        }

    def rates(self, x: np.ndarray, u: np.ndarray) -> np.ndarray:
        return self._step(self._floats, np.hstack([x, u]), 0)[:, 0] - x

    def slopes(self, x: np.ndarray, u: np.ndarray) -> np.ndarray:
        n = x.shape[1]
        return self._step(self._floats, np.hstack([x, u]), n)[:, 1:].mT - np.eye(n)

    def scatter(self, u: np.ndarray, random: np.random.Generator) -> np.ndarray:
        sizes = 10 ** random.uniform(-1.5, 1.2, (len(u), 1))
        return sizes * random.normal(size=(len(u), self.size))

    def enclose_rates(self, x: Sequence[arb], u: Sequence[arb]) -> list[arb]:
        return list(self._step(self._balls, _row(x, u), 0)[0, 0] - _row(x)[0])

    def enclose_slopes(self, x: Sequence[arb], u: Sequence[arb]) -> arb_mat:
        slopes = self._step(self._balls, _row(x, u), len(x))[0, 1:].T
        return arb_mat((slopes - np.eye(len(x), dtype=object)).tolist())

    def enclose_jacobian(self, x: Sequence[arb], u: Sequence[arb]) -> np.ndarray:
        """Enclose the slopes of the next states by the states, and then by the inputs."""
        return self._step(self._balls, _row(x, u), len(x) + len(u))[0, 1:].T

    @cached_property
    def _floats(self) -> dict[str, np.ndarray]:
        return {name: balls.astype(float) for name, balls in self._balls.items()}

    def _step(self, numbers: dict[str, np.ndarray], points: np.ndarray, count: int) -> np.ndarray:
        """For each point, list the next states, and their slopes by the first `count` variables.

        A filter is linear, so it acts on a value and on its slopes in the same way.
        """
        n, sizes = self.size, [layer.a.rows for layer in self.form.layers]
        directions = np.tile(
            np.eye(count, points.shape[1], dtype=points.dtype), (len(points), 1, 1)
        )
        states, signals = np.split(np.concatenate([points[:, None], directions], 1), [n], axis=2)
        signals[:, 0] -= numbers["offset"]
        signals = signals / numbers["scale"]
        filters = states.reshape(len(points), 1 + count, -1, self.form.order)
        following = []
        for layer, x in enumerate(np.split(filters, np.cumsum(sizes)[:-1], axis=2), 1):
            w, a, b, d, slope, bias = (numbers[f"{name}{layer}"] for name in FilterLayer._fields)
            drive = signals @ w.T
            first = drive - (a * x).sum(axis=3)
            following.append(np.concatenate([first[..., None], numbers["nu"] * x[..., :-1]], 3))
            filtered = (b * x).sum(axis=3) + d.T * drive
            filtered[:, 0] -= bias.T
            signals = self._activated(slope.T * filtered)
        return np.concatenate(following, axis=2).reshape(states.shape)

    def _activated(self, arguments: np.ndarray) -> np.ndarray:
        activation = self.form.activation
        value = np.tanh(arguments[:, :1] * activation.sharpness)
        slopes = (1 - value * value) * arguments[:, 1:] * activation.sector
        return np.concatenate([activation.level + activation.height * value, slopes], 1)


def _row(*parts: Sequence[arb]) -> np.ndarray:
    return np.array([[arb(entry) for part in parts for entry in part]], object)
