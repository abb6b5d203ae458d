"""Runs of the solver through a log, as machine code or, where that is forbidden, as Python."""

import ctypes
import sys
from functools import cache
from typing import NamedTuple

import numpy as np

from hopsym.numeric.machine_code import MachineCode, compiling, is_allowed, machine_code
from hopsym.numeric.portable.llvm import Assembly
from hopsym.numeric.sampled_log import SampledLog
from hopsym.numeric.solver.equations import FromEquations
from hopsym.numeric.solver.matrices import FromMatrices
from hopsym.numeric.solver.stepping import follow
from hopsym.numeric.solver.work import Work

_MOST_EXPLICIT = 100
_MANY_ROWS = 30_000  # from which better machine code repays its compiling
_OPTIONAL = ("IMPLICIT", "JUMPS", "BLENDED", "GUARDS", "EDGES")
_EPSILON = sys.float_info.epsilon
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 5, *[ctypes.c_int64] * 2)

Dynamics = FromEquations | FromMatrices


class Accuracy(NamedTuple):
    tolerance: float
    """The error of a state in one step, as a share of its own size or movement."""
    least_columns: int
    most_attempts: int = 1_000_000
    """Steps from one row to the next."""
    ignores_edges: bool = False
    """Whether to go on beyond the domain, with roots clamped. Only a search may."""


ROUGH, USUAL, FINE = Accuracy(1e-4, 2, 2_000), Accuracy(1e-10, 3), Accuracy(1e-12, 4)


class Stop(NamedTuple):
    """Why and where a run ended early."""

    cause: int
    row: int
    since_row: float
    culprit: int
    state: np.ndarray


class Trajectory(NamedTuple):
    states: np.ndarray
    """(rows, states), with NaN after a stop."""
    final: np.ndarray
    """One step after the last row."""
    stop: Stop | None


def solve(
    dynamics: Dynamics,
    parameters: np.ndarray,
    start: np.ndarray,
    sampled: SampledLog,
    accuracy: Accuracy = USUAL,
) -> Trajectory:
    log = (sampled.steps, sampled.curves, sampled.samples[:, : dynamics.sizes["SAMPLE"]])
    states, row = np.full((len(sampled), len(start)), np.nan), 0
    arrays = [np.ascontiguousarray(array).ravel() for array in (*log, states)]
    # Most runs never need the implicit method, and compiling it would take longer than they do.
    for implicit, most_attempts in ((0, _MOST_EXPLICIT), (len(start), accuracy.most_attempts)):
        work = Work(**dynamics.sizes, IMPLICIT=implicit)
        work.p[:], work.x[:] = parameters, states[row] if work.IMPLICIT else start
        work.tolerance, work.least_columns, _, work.ignores_edges = accuracy
        work.epsilon, work.tiny = _EPSILON, sys.float_info.min / _EPSILON
        work.most_attempts, work.step = most_attempts, np.inf
        while row < len(sampled) and work.outcome >= 0:
            row = _follow(dynamics, work, arrays, row, len(sampled))
        if work.outcome >= 0:
            return Trajectory(states, work.x, None)
    stop = Stop(work.outcome, row, work.t, work.culprit, work.x)
    return Trajectory(states, np.full(len(start), np.nan), stop)


def _follow(dynamics: Dynamics, work: Work, arrays: list[np.ndarray], row: int, rows: int) -> int:
    if not is_allowed():
        assert isinstance(dynamics, FromEquations)
        vars(work).update(dynamics.interpreted)
        with np.errstate(all="ignore"):
            return follow(work, *arrays, row, rows)  # type: ignore[call-arg,arg-type]
    with compiling:
        unused = tuple(name for name in _OPTIONAL if not work.sizes[name])
        code, functions = _compiled(unused, rows > _MANY_ROWS), dynamics.code
    with work.slots(functions.addresses) as slots:
        addresses = [array.ctypes.data for array in (slots, *arrays)]
        return _SIGNATURE(code.addresses[follow.__name__])(*addresses, row, rows)


@cache
def _compiled(unused: tuple[str, ...], is_long: bool) -> MachineCode:
    """The solver does not depend on the system, but for the parts that it can do without."""
    assembly = Assembly(Work, dict.fromkeys(unused, 0))
    assembly.add(follow)
    return machine_code(str(assembly), [follow.__name__], effort=int(is_long))
