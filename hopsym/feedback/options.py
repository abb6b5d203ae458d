"""The choices that a user makes for a controller, checked and completed."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
import sympy as sp

from hopsym.errors import InputError, counted, located, quoted, suggestion
from hopsym.model.controller import Channel
from hopsym.model.system import System
from hopsym.operating_point.linearization import linearize
from hopsym.operating_point.point import Values
from hopsym.symbolic.names import ByName
from hopsym.symbolic.numbers import exact

_MOST_LAGS = 4

Limits = dict[str, tuple[float, float]]

Value = TypeVar("Value")
PerSignal: TypeAlias = Value | Sequence[Value] | np.ndarray | ByName[Value]
"""One value for all signals, one for each in order, or some by name."""
PolesLike = PerSignal[complex | Sequence[complex] | np.ndarray]
LimitsLike = PerSignal[Sequence[float | None] | np.ndarray]


def rounded(number: float, digits: int) -> sp.Expr:
    return exact(float(f"{number:.{digits}g}"))


def by_name(given: Any, names: Sequence[str], what: str) -> dict[str, Any]:
    """Key a mapping by `names`, or pair a sequence with them. One value serves them all."""
    if isinstance(given, Mapping):
        for name in map(str, given):
            if name not in names:
                raise InputError(f"{quoted(name)} is not {what}. {suggestion(name, names)}")
        return {str(name): value for name, value in given.items()}
    values = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    if len(values) not in (1, len(names)):
        raise InputError(f"there are {len(values)} values. Give 1, or one for each of {[*names]}.")
    return dict(zip(names, values * len(names), strict=False))


def read_channels(
    orders: Mapping[str, int], rates: Sequence[float], dt: float, poles: Any, integral: Any
) -> tuple[Channel, ...]:
    with located("poles"):
        given = _poles_by_output(poles, orders)
    channels = []
    for (name, order), rate in zip(orders.items(), rates, strict=True):
        usual = float(f"{math.exp(-rate * dt):.12g}") if dt else -rate
        with located(f"poles of {name}"):
            roots = _stable_poles(given.get(name, usual), order, dt)
        pole = None
        if not isinstance(integral, bool | np.bool_):
            with located("integral"):
                pole = _stable_poles(integral, 1, dt)[0].real
        elif integral:  # as fast as the slowest of the others
            sizes = [abs(root) for root in roots or [usual]]
            pole = max(sizes) if dt else -min(sizes)
        channels.append(Channel(name, roots, pole))
    return tuple(channels)


def _poles_by_output(poles: Any, orders: Mapping[str, int]) -> dict[str, Any]:
    if poles is None:
        return {}
    if isinstance(poles, Mapping | str) or not np.iterable(poles) or any(map(np.iterable, poles)):
        return by_name(poles, list(orders), "an output")
    if len(poles := list(poles)) != sum(orders.values()):
        return dict.fromkeys(orders, poles)
    return {name: [poles.pop(0) for _ in range(order)] for name, order in orders.items()}


def _stable_poles(given: Any, count: int, dt: float) -> tuple[complex, ...]:
    try:
        roots: np.ndarray = np.array(given, dtype=complex).ravel()
    except (TypeError, ValueError):
        raise InputError(f"{quoted(given)} is not a number or a list of numbers.") from None
    roots = np.repeat(roots, count) if len(roots) == 1 else roots
    if len(roots) != count:
        raise InputError(
            f"it takes {counted(count, 'pole')}, not {len(roots)}. "
            "The pole of the integral action is an option of its own."
        )
    if not (np.isfinite(roots) & (abs(roots) < 1 if dt else roots.real < 0)).all():
        where = "inside the unit circle, as the system is discrete" if dt else "left of 0"
        raise InputError(f"each pole must be finite and lie {where}.")
    if not np.allclose(np.sort(roots), np.sort(roots.conj()), rtol=1e-9, atol=0):
        raise InputError("a complex pole needs its conjugate beside it.")
    return tuple(roots.tolist())


def read_limits(given: Any, inputs: Sequence[str]) -> Limits:
    """Return the lowest and highest value of each limited input. None leaves a side open."""
    if given is None:
        return {}
    is_pair = np.iterable(given) and not any(map(np.iterable, given))
    limits = {}
    with located("limits"):
        for name, pair in by_name([given] if is_pair else given, inputs, "an input").items():
            try:
                low, high = pair
                low = -math.inf if low is None else float(low)
                high = math.inf if high is None else float(high)
            except (TypeError, ValueError):
                raise InputError(f"give {name} two numbers, not {quoted(pair)}.") from None
            if not low < high:
                raise InputError(f"the lower limit of {name} must lie below its upper one.")
            limits[name] = low, high
    return limits


def gentle_orders(
    system: System, point: Values, orders: Sequence[int], rates: Sequence[float]
) -> list[int]:
    """Return how many poles each output of a discrete system needs, for a step without a jolt.

    With these, no frequency above the output's rate asks for more than twice the input that the
    rate itself does. That takes more poles than the order where the first gain is small.
    """
    linear = linearize(system, point).from_controls(system)
    counts = []
    for k, (order, rate) in enumerate(zip(orders, rates, strict=True)):
        z = np.exp(1j * np.geomspace(step := rate * float(system.dt), np.pi, 100))
        efforts = np.linalg.norm(np.linalg.pinv(linear.response(z) + linear.D)[:, :, k], axis=1)
        lag = abs((z[0] - np.exp(-step)) / (z - np.exp(-step)))
        enough = (
            n for n in range(order, order + _MOST_LAGS) if max(efforts * lag**n) < 2 * efforts[0]
        )
        counts.append(next(enough, order + _MOST_LAGS))
    return counts
