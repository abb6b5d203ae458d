"""Systems from Python. Each builder takes the keys of a spec as keywords."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from hopsym.model.system import System
from hopsym.results.docstrings import documented
from hopsym.specs.keys import HELP, EquationsKeys, HopfieldKeys, LocallyRecurrentKeys, LureKeys
from hopsym.specs.reading import from_spec
from hopsym.symbolic.names import ByName
from hopsym.symbolic.reader import ExpressionLike
from hopsym.symbolic.signals import by_state, name_of


@documented(**HELP)
def equations(
    dynamics: ByName[ExpressionLike] | None = None, **keys: Unpack[EquationsKeys]
) -> System:
    """Build a system from the rate of each state or, given `dt`, from its next value.

    Names and expressions may be strings or sympy objects. Symbols are matched by name, whatever
    their assumptions. A key that is None takes its default.

    Parameters
    ----------
    dynamics : dict, optional
        An expression for each state, in the order of the states. An undeclared t is the log's time.
    inputs : list of str, optional
        The names of the inputs. By default ['u'] if an equation uses an undeclared u, else none.
    outputs : dict, optional
        An expression for each signal that relative order, zero dynamics and control refer to. By
        default, the measured signals.
    definitions : dict, optional
        Named expressions. Any other expression may read them, and the outputs too.
    learned : dict, optional
        For each unknown function, a dict with its number of "neurons", 4 by default. A fit adds
        the "ranges" of its arguments and the "size" of its value.
    measured : list of str, optional
        The outputs and states that a fit compares with the log. By default the outputs, if they
        are given, or else all states.
    parameters : dict, optional
        For each name, a number that fixes it. "*", or a dict with any of "start", "min" and "max",
        leaves it free.
    point : dict, optional
        States and inputs at the operating point. Those left out are 0.
    dt : float, optional
        The step of a discrete system. By default the system is continuous.
    $hold
    $common

    Examples
    --------
    >>> import hopsym as hs
    >>> pendulum = hs.equations(
    ...     {"angle": "speed", "speed": "-g*sin(angle) + k*torque"},
    ...     inputs=["torque"], outputs={"angle": "angle"}, parameters={"g": 9.8, "k": "*"},
    ... )
    >>> pendulum
    <System: System with 2 states, 1 input, 1 free parameter>
    """
    dynamics = by_state(dynamics, discrete=bool(_plain(keys.get("dt"))))
    return _build("equations", dynamics=dynamics, **keys)


@documented(**HELP)
def lure(states: int, neurons: int, **keys: Unpack[LureKeys]) -> System:
    """Build x' = A x + B h + F u and y = H x + J h + D u, with h = σ(C x + G u + d).

    Its neurons can be a valve's curve or a sensor's as well as nonlinear dynamics. With none, it
    is a linear model. A key that is None takes its default.

    Parameters
    ----------
    states, neurons : int
        The numbers of states and of neurons.
    $network
    feedback : {'diagonal', 'full'}, default 'full'
        Which entries of A are free.
    $order
    $hold
    $common

    Examples
    --------
    >>> import hopsym as hs
    >>> hs.lure(1, 1, relative_order=1, delay="*").dynamics[0]
    a1*x1 + b1*tanh(bias1 + c1*x1 + g1*u) + f1*u
    """
    return _build("lure", states=states, neurons=neurons, **keys)


@documented(**HELP)
def hopfield(neurons: int, **keys: Unpack[HopfieldKeys]) -> System:
    """Build x' = -B x + W σ(x) + Γ u.

    The matrices are B, W and Gamma. A key that is None takes its default.

    Parameters
    ----------
    neurons : int
        The number of states.
    measured_neurons : list of int, optional
        The neuron of each measured signal, counted from 1. By default, the leading ones.
    $network
    $feedback
    $order
    $hold
    $common

    Examples
    --------
    >>> import hopsym as hs
    >>> hs.hopfield(2, matrices={"W": [["a", 0.5], [0, "a"]]}).dynamics[0]
    a*tanh(x1) - b1*x1 + gamma1*u + tanh(x2)/2
    """
    return _build("hopfield", neurons=neurons, **keys)


@documented(**HELP)
def hidden_layer(states: int, hidden: int, **keys: Unpack[LureKeys]) -> System:
    """Build x' = -A x + C σ(D x + E) + F u.

    The leading states are measured. A key that is None takes its default.

    Parameters
    ----------
    states, hidden : int
        The numbers of states and of hidden neurons.
    $network
    $feedback
    $order
    $hold
    $common

    Examples
    --------
    >>> import hopsym as hs
    >>> len(hs.hidden_layer(2, 3).free_parameters)
    19
    """
    return _build("hidden-layer", states=states, hidden=hidden, **keys)


@documented(**HELP)
def interconnected(neurons: Sequence[int], **keys: Unpack[LureKeys]) -> System:
    """Build one Hopfield network for each measured signal, coupled through their first neurons.

    With all states stacked and z the first neurons, x' = -B x + W σ(x) + K z + Γ u. The matrices
    B and W act within a sub-network, K between them, and Gamma is Γ. A key that is None takes its
    default.

    Parameters
    ----------
    neurons : list of int
        The size of each sub-network. The first neurons are the measured signals, in order.
    $network
    $feedback
    $order
    $hold
    $common

    Examples
    --------
    >>> import hopsym as hs
    >>> hs.interconnected([2, 2], measured=["angle", "speed"]).measured
    {'angle': x11, 'speed': x21}
    """
    return _build("interconnected", neurons=neurons, **keys)


@documented(**HELP)
def locally_recurrent(layers: Sequence[int], **keys: Unpack[LocallyRecurrentKeys]) -> System:
    """Build a discrete network whose neurons each contain an IIR filter.

    With v the outputs of the layer before, or the inputs, a neuron has

        x_1(k+1) = w v - a x,    x_j(k+1) = nu x_(j-1),    output = σ(slope (b x + d w v - bias)).

    Layer 1 has the matrices w1, a1, b1, d1, slope1 and bias1, with a row for each neuron, and so
    on. The measured signals are C times the last layer's outputs. A key that is None takes its
    default.

    Parameters
    ----------
    layers : list of int
        The number of neurons in each layer.
    filter_order : int, default 2
        The number of states in each neuron.
    nu : float, default 1
        The positive factor from one state of a filter to the next.
    dt : float, optional
        The step. By default a fit takes it from the log.
    $network
    $common

    Examples
    --------
    >>> import hopsym as hs
    >>> len(hs.locally_recurrent([7, 4], filter_order=2).free_parameters)
    116
    """
    return _build("locally-recurrent", layers=layers, **keys)


def _build(kind: str, /, **keys: Any) -> System:
    spec = {key: _plain(value) for key, value in keys.items() if value is not None}
    for key in ("inputs", "disturbances", "outputs", "measured"):
        if isinstance(spec.get(key), list):
            spec[key] = [name_of(item) for item in spec[key]]
    return from_spec(spec | {"kind": kind})


def _plain(value: Any) -> Any:
    """Turn tuples, numpy arrays and sympy matrices into the lists and tables that TOML has."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name_of(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) in (int, float, str) else _plain(item) for item in value]
    return value
