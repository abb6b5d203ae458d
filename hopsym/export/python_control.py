"""A system for the python-control library."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from hopsym.errors import InputError, located, quoted, suggestion
from hopsym.model.system import System, check_system
from hopsym.numeric.functions import NumpyFunctions
from hopsym.operating_point import linearization
from hopsym.operating_point.point import operating_point
from hopsym.symbolic.names import ByName, unused
from hopsym.symbolic.reader import ExpressionLike, expression

if TYPE_CHECKING:
    import control

_HIGHEST_PADE = 20


def to_control(
    system: System,
    *,
    linearize: bool = False,
    at: ByName[ExpressionLike] | None = None,
    signals: Sequence[str] | None = None,
    name: str | None = None,
    pade: int = 10,
) -> control.NonlinearIOSystem | control.StateSpace:
    """Return the system for python-control, with named signals, in the log's units.

    Parameters
    ----------
    system : System
        With a value for every parameter.
    linearize : bool, default False
        Return the `StateSpace` of the exact Jacobians at the operating point.
    at : dict of str to float, optional
        Linearise, with these states and inputs in place of the operating point's.
    signals : str or list of str, optional
        The outputs to keep. By default, the system's outputs and then its other measured signals.
    name : str, optional
        The system's name in python-control.
    pade : int, default 10
        python-control has no dead time, so each is a Padé approximant with this many states. They
        come after the system's own. At rest, the first equals the input and the others are 0.

    Returns
    -------
    control.NonlinearIOSystem or control.StateSpace

    Raises
    ------
    ImportError
        If python-control is not installed.

    Examples
    --------
    >>> import hopsym as hs
    >>> tank = hs.equations({"level": "u - 2*sqrt(level)"})
    >>> hs.to_control(tank, at={"level": 4}).A.tolist()
    [[-0.5]]
    """
    check_system(system)
    try:
        import control
    except ImportError:
        raise ImportError("to_control needs python-control: pip install control") from None

    system.require_values("A python-control system")
    known = system.signals
    chosen = list(known) if signals is None else [signals] if isinstance(signals, str) else signals
    for signal in chosen:
        if signal not in known:
            raise InputError(f"{quoted(signal)} is not a signal. {suggestion(signal, [*known])}")
    readings = [known[signal] for signal in chosen]
    line, added = _delay_line(system, pade)
    labels = {
        "states": [*(state.name for state in system.states), *added] or None,
        "inputs": [u.name for u in system.inputs if u != system.clock],
        "outputs": list(chosen),
        "dt": float(system.dt),
        "name": name,
    }
    n, m = len(system.states), line.B.shape[1]
    if linearize or at is not None:
        A, B, C, D = linearization.linearize(system, _point(system, at or {}), readings)
        B, D = B[:, :m], D[:, :m]
        A, C = (
            np.block([[A, B @ line.C], [np.zeros((len(added), n)), line.A]]),
            np.c_[C, D @ line.C],
        )
        B, D = np.r_[B @ line.D, line.B], D @ line.D
        if m:
            return control.ss(A, B, C, D, remove_useless_states=False, **labels)
        # python-control turns a (1, 0) matrix into (0, 0), so lend it an input and take that back.
        lent = (A, np.zeros((len(A), 1)), C, np.zeros((len(C), 1)))
        linear = control.ss(*lent, remove_useless_states=False, **labels | {"inputs": 1})
        linear.B, linear.D = B, D
        linear.set_inputs([])
        return linear

    functions = NumpyFunctions(system)
    read = functions.function_of(readings)

    def arriving(time: float, x: np.ndarray, u: np.ndarray) -> np.ndarray:
        late = line.C @ x[n:] + line.D @ u if added else u
        return np.append(late, time) if system.clock else late

    def update(time: float, x: np.ndarray, u: np.ndarray, _parameters: object) -> np.ndarray:
        own = functions.dynamics(x[:n], arriving(time, x, u))
        return np.append(own, line.A @ x[n:] + line.B @ u) if added else own

    def output(time: float, x: np.ndarray, u: np.ndarray, _parameters: object) -> np.ndarray:
        return read(x[:n], arriving(time, x, u))

    return control.NonlinearIOSystem(update if labels["states"] else None, output, **labels)


def _delay_line(system: System, order: int) -> tuple[linearization.StateSpace, list[str]]:
    """Return the linear system from the inputs to those that arrive, and its states' names."""
    from control import pade

    if not (isinstance(order, Integral) and 0 < order <= _HIGHEST_PADE):
        raise InputError(f"pade must be from 1 to {_HIGHEST_PADE}, not {quoted(order)}.")
    inputs = [u.name for u in system.inputs if u != system.clock]
    late = {u: delay for u, delay in system.delays.items() if delay}
    size, m = order * len(late), len(inputs)
    A, B, C, D = np.zeros((size, size)), np.zeros((size, m)), np.zeros((m, size)), np.eye(m)
    # Fewer zeros than poles keep a step from ringing, and with four fewer it is still stable.
    # In units of delay/order, the coefficients stay of a size.
    zeros, poles = (np.array(p[::-1]) for p in pade(order, order, order - min(order // 2 + 1, 4)))
    for k, (u, delay) in enumerate(late.items()):
        j, own, speed = inputs.index(u), slice(k * order, (k + 1) * order), order / delay
        A[own, own] = speed * np.r_[np.eye(order, k=1)[:-1], [-poles[:-1] / poles[-1]]]
        B[own.stop - 1, j] = speed * poles[0] / poles[-1]
        C[j, own][: len(zeros)], D[j, j] = zeros / poles[0], 0
    names = [unused(f"{u}_pade{k + 1}", system.names) for u in late for k in range(order)]
    return linearization.StateSpace(A, B, C, D), names


def _point(system: System, given: ByName[ExpressionLike]) -> dict[sp.Symbol, sp.Expr]:
    point = dict(operating_point(system).values)
    variables = {variable.name: variable for variable in point}
    for key, value in given.items():
        if (name := str(key)) not in variables:
            hint = suggestion(name, list(variables))
            raise InputError(f"at: {quoted(name)} is not a state or an input. {hint}")
        with located(f"at: {name}"):
            point[variables[name]] = expression(value)
    return point
