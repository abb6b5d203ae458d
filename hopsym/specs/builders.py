"""Systems from Python. Each builder takes the keys of a spec as keywords."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp

from hopsym.model.system import System
from hopsym.specs.reading import from_spec


def equations(dynamics: Mapping[Any, Any], **keys: Any) -> System:
    """Build a system from the rate of each state or, given `dt`, from its next value.

    Names and expressions may be strings or sympy objects. Symbols are matched by name, whatever
    their assumptions.

    Examples
    --------
    >>> pendulum = equations(
    ...     {"angle": "speed", "speed": "-g*sin(angle) + k*torque"},
    ...     inputs=["torque"], outputs={"angle": "angle"}, parameters={"g": 9.8, "k": "*"},
    ... )
    >>> pendulum
    <System: System with 2 states, 1 input, 1 free parameter>
    """
    return _build("equations", dynamics=dynamics, **keys)


def hopfield(neurons: int, **keys: Any) -> System:
    """Build x' = -B x + W σ(x) + Γ u.

    Examples
    --------
    >>> hopfield(2, matrices={"W": [["a", 0.5], [0, "a"]]}).dynamics[0]
    a*tanh(x1) - b1*x1 + gamma1*u + tanh(x2)/2
    """
    return _build("hopfield", neurons=neurons, **keys)


def hidden_layer(states: int, hidden: int, **keys: Any) -> System:
    """Build x' = -A x + C σ(D x + E) + F u.

    Examples
    --------
    >>> len(hidden_layer(2, 3).free_parameters)
    19
    """
    return _build("hidden-layer", states=states, hidden=hidden, **keys)


def interconnected(neurons: Sequence[int], **keys: Any) -> System:
    """Build one Hopfield network for each measured signal, coupled through their first neurons.

    Examples
    --------
    >>> interconnected([2, 2], measured=["angle", "speed"]).measured
    {'angle': x11, 'speed': x21}
    """
    return _build("interconnected", neurons=neurons, **keys)


def locally_recurrent(layers: Sequence[int], **keys: Any) -> System:
    """Build a discrete network whose neurons each contain an IIR filter.

    Examples
    --------
    >>> len(locally_recurrent([7, 4], filter_order=2).free_parameters)
    116
    """
    return _build("locally-recurrent", layers=layers, **keys)


def _build(kind: str, /, **keys: Any) -> System:
    spec = {key: _plain(value) for key, value in keys.items() if value is not None}
    for key in ("inputs", "outputs", "measured"):
        if isinstance(spec.get(key), list):
            spec[key] = [_name(item) for item in spec[key]]
    return from_spec(spec | {"kind": kind})


def _name(given: Any) -> Any:
    return given.name if isinstance(given, sp.Symbol) else given


def _plain(value: Any) -> Any:
    """Turn tuples, numpy arrays and sympy matrices into the lists and tables that TOML has."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {_name(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) in (int, float, str) else _plain(item) for item in value]
    return value
