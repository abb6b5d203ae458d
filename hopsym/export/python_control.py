"""A system for the python-control library."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from hopsym.errors import InputError, located, quoted, suggestion
from hopsym.model.system import System, check_system
from hopsym.numeric.functions import to_numpy
from hopsym.operating_point import linearization
from hopsym.operating_point.point import operating_point
from hopsym.symbolic.names import ByName
from hopsym.symbolic.reader import ExpressionLike, expression

if TYPE_CHECKING:
    import control


def to_control(
    system: System,
    *,
    linearize: bool = False,
    at: ByName[ExpressionLike] | None = None,
    signals: Sequence[str] | None = None,
    name: str | None = None,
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
    labels = {
        "states": [state.name for state in system.states] or None,
        "inputs": [u.name for u in system.inputs],
        "outputs": list(chosen),
        "dt": float(system.dt),
        "name": name,
    }
    if linearize or at is not None:
        A, B, C, D = linearization.linearize(system, _point(system, at or {}), readings)
        if system.inputs:
            return control.ss(A, B, C, D, remove_useless_states=False, **labels)
        # python-control turns a (1, 0) matrix into (0, 0), so lend it an input and take that back.
        lent = (A, np.zeros((len(A), 1)), C, np.zeros((len(C), 1)))
        linear = control.ss(*lent, remove_useless_states=False, **labels | {"inputs": 1})
        linear.B, linear.D = B, D
        linear.set_inputs([])
        return linear

    functions = to_numpy(system)
    read = functions.function_of(readings)

    def update(_time: float, x: np.ndarray, u: np.ndarray, _parameters: object) -> np.ndarray:
        return functions.dynamics(x, u)

    def output(_time: float, x: np.ndarray, u: np.ndarray, _parameters: object) -> np.ndarray:
        return read(x, u)

    return control.NonlinearIOSystem(update if system.states else None, output, **labels)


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
