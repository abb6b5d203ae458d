"""The kernel's machine code, cached by program."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from hopsym.numeric.kernel.loops import COUNTS, ENTRY, POINTERS, RunEmitter, Sensitivity
from hopsym.numeric.machine_code import MachineCode, compiling, machine_code
from hopsym.numeric.program import Program

# ctypes releases the GIL for the length of a call, so threads run kernels side by side.
_SIGNATURE = ctypes.CFUNCTYPE(
    None, *[ctypes.c_void_p] * len(POINTERS), *[ctypes.c_int64] * len(COUNTS)
)


@dataclass(frozen=True)
class Compiled:
    call: Callable[..., None]
    code: MachineCode


def compiled(program: Program, job: type[RunEmitter | Sensitivity], width: int) -> Compiled:
    with compiling:
        return _compile(program, job, width)


@lru_cache(maxsize=64)
def _compile(program: Program, job: type[RunEmitter | Sensitivity], width: int) -> Compiled:
    code = machine_code(str(job(program, width).write()), [ENTRY], effort=1)
    return Compiled(_SIGNATURE(code.addresses[ENTRY]), code)
