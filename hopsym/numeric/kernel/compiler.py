"""Machine code for this processor, cached by program."""

import ctypes
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

from llvmlite import binding as llvm

from hopsym.numeric.kernel.loops import COUNTS, ENTRY, POINTERS, Sensitivity, Simulation
from hopsym.numeric.program import Program

# ctypes releases the GIL for the length of a call, so threads run kernels side by side.
_SIGNATURE = ctypes.CFUNCTYPE(
    None, *[ctypes.c_void_p] * len(POINTERS), *[ctypes.c_int64] * len(COUNTS)
)
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Compiled:
    call: Callable[..., None]
    engine: llvm.ExecutionEngine
    """Owns the code that `call` points to."""


@cache
def _host() -> tuple[str, llvm.FeatureMap]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features()


def native_width() -> int:
    """Return how many doubles fit in one of the processor's vector registers."""
    features = _host()[1]
    return 8 if features.get("avx512f") else 4 if features.get("avx") else 2


def compiled(program: Program, job: type[Simulation | Sensitivity], width: int) -> Compiled:
    with _one_at_a_time:  # or each thread of a fit would compile its own copy
        return _compile(program, job, width)


@lru_cache(maxsize=64)
def _compile(program: Program, job: type[Simulation | Sensitivity], width: int) -> Compiled:
    processor, features = _host()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=processor, features=features.flatten(), opt=1, jit=True
    )
    # The code is already free of repeats, so LLVM's optimiser would only take time.
    engine = llvm.create_mcjit_compiler(
        llvm.parse_assembly(str(job(program, width).write())), machine
    )
    engine.finalize_object()
    return Compiled(_SIGNATURE(engine.get_function_address(ENTRY)), engine)
