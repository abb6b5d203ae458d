"""Where a controller gets the model's state from.

States that are measured, x_a, come from the plant. The others, x_b, come from the model's own
equations if an error in them dies out by itself. If not, they are x_b = z + L x_a, where

    z' = f_b - L f_a + K (y - h)

and y are any further measurements. This needs no derivative of a measurement, and an exact
estimate stays exact.
"""

from collections.abc import Mapping

import numpy as np
import sympy as sp

from hopsym.errors import listing
from hopsym.feedback.draft import Draft
from hopsym.feedback.options import rounded
from hopsym.feedback.suitability import Refusal
from hopsym.model.system import System
from hopsym.numeric.readout import measured_states
from hopsym.numeric.warmup import usual_states
from hopsym.operating_point.linearization import linearize
from hopsym.operating_point.point import Values
from hopsym.symbolic.names import symbol
from hopsym.symbolic.walk import substitute

_SLOWINGS = (1, 0.5, 0.25, 0.1, 0.03, 0.01, 1e-6)
_STRONGEST = 10  # the correction, against the rates of the model itself


def resting_guess(model: System, point: Values) -> Values:
    """Guess the states and inputs from the measured outputs, to first order, as if all rested."""
    outputs = list(model.outputs.values())
    A, B, C, D = linearize(model, point).from_controls(model)
    rest = np.block([[_change(A, model), B], [C, D]])
    sensors = {reading: symbol(name) for name, reading in model.measured.items()}
    offsets = [
        sensors[h] - rounded(float(y), 17) if h in sensors else sp.S.Zero
        for h, y in zip(outputs, substitute(outputs, point), strict=True)
    ]
    slopes = np.linalg.inv(rest)[:, len(A) :]  # singular only for a zero at rest, which is refused
    return {
        variable: point[variable]
        + sp.Add(*(rounded(s, 12) * y for s, y in zip(row, offsets, strict=True)))
        for variable, row in zip((*model.states, *model.controls), slopes, strict=True)
    }


def estimate_states(
    draft: Draft, model: System, point: Values, first: Values, rate: float
) -> dict[str, str]:
    """Define each state of a model without parameters. Return where each comes from."""
    measured, others = _read_states(draft, model)
    hidden = [x for x in model.states if x not in measured]
    sources = {x.name: f"measured {name}" for x, name in measured.items()}
    if not hidden:
        return sources
    gains = _gains(model, point, list(measured), others, rate)
    f = dict(zip(model.states, model.equations.dynamics, strict=True))
    errors = [symbol(name) - reading for name, reading in others.items()]
    for x, row in zip(hidden, gains, strict=True):
        exact_row = [rounded(gain, 4) for gain in row]
        L, K = dict(zip(measured, exact_row, strict=False)), exact_row[len(measured) :]
        shift = sp.Add(*(gain * a for a, gain in L.items()))
        state = draft.fresh(f"{x}_rest") if shift else x
        if shift:
            draft.definitions[x] = state + shift
        update = f[x] - sp.Add(*(gain * f[a] for a, gain in L.items()))
        update += sp.Add(*(gain * error for gain, error in zip(K, errors, strict=True)))
        draft.add_state(state, update, first[x] - shift)
        sources[x.name] = "observer" if row.any() else "model"
    return sources


def _read_states(draft: Draft, model: System) -> tuple[dict[sp.Symbol, str], dict[str, sp.Expr]]:
    """Return the signal that gives each measured state, and the signals that give none."""
    measured, others = {}, {}
    for (name, reading), found in zip(model.measured.items(), measured_states(model), strict=True):
        if found is None:
            others[name] = reading
        elif (state := model.states[found[0]]) not in measured:
            measured[state] = name
            if state.name != name:
                (offset,) = substitute([reading], {state: sp.S.Zero})
                draft.definitions[state] = (symbol(name) - offset) / found[1]
    return measured, others


def _gains(
    model: System,
    point: Values,
    measured: list[sp.Symbol],
    others: Mapping[str, sp.Expr],
    rate: float,
) -> np.ndarray:
    """Return [L, K]: the least correction with which errors decay at `rate`, if it is modest."""
    slopes, _, readings, _ = linearize(model, point, others.values())
    a = [model.states.index(x) for x in measured]
    b = [i for i in range(len(model.states)) if i not in a]
    sizes = usual_states(model).size[b]
    A = slopes[np.ix_(b, b)] * sizes / sizes[:, None]
    C = np.vstack([slopes[a], readings])[:, b] * sizes
    norms = np.linalg.norm(C, axis=1)
    norms[norms == 0] = 1
    C, dt = C / norms[:, None], float(model.dt)
    # In units of time in which the wanted rate is 1 or, if it is discrete, in which dt is.
    unit, wanted = (1, rate * dt) if dt else (rate, 1)
    A = A / unit
    strongest = _STRONGEST * (wanted + np.linalg.norm(_change(A, model), 2))
    for slowing in _SLOWINGS:
        gain = _correction(A, C, slowing * wanted, discrete=bool(dt))
        if gain is not None and (np.linalg.norm(gain, 2) <= strongest or slowing == _SLOWINGS[-1]):
            return sizes[:, None] * gain * unit / norms
    hidden = listing(model.states[i] for i in b)
    raise Refusal(
        f"An error in the unmeasured states, {hidden}, neither dies out nor shows in the "
        "measurements. List more signals under `measured`."
    )


def _change(A: np.ndarray, model: System) -> np.ndarray:
    """Return the slopes of what is 0 at rest: the rate, or the change in a step."""
    return A - np.eye(len(A)) if model.dt else A


def _correction(A: np.ndarray, C: np.ndarray, decay: float, *, discrete: bool) -> np.ndarray | None:
    """Return a G with which A - G C decays this fast. A Riccati equation moves only slow modes."""
    shifted = A * np.exp(decay) if discrete else A + decay * np.eye(len(A))

    def decays(matrix: np.ndarray) -> bool:
        poles = np.linalg.eigvals(matrix)
        return bool((abs(poles) < 1 if discrete else poles.real < 0).all())

    if decays(shifted):
        return np.zeros(C.T.shape)
    from scipy.linalg import solve_continuous_are, solve_discrete_are

    solve = solve_discrete_are if discrete else solve_continuous_are
    try:
        P = solve(shifted.T, C.T, (0.01 * decay) ** 2 * np.eye(len(A)), np.eye(len(C)))
    except (np.linalg.LinAlgError, ValueError):
        return None
    gain = shifted @ P @ C.T @ np.linalg.inv(C @ P @ C.T + np.eye(len(C))) if discrete else P @ C.T
    return (gain * np.exp(-decay) if discrete else gain) if decays(shifted - gain @ C) else None
