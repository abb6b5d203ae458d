"""LLVM assembly as machine code for this processor."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from llvmlite import binding as llvm

compiling = threading.RLock()
"""Hold this around a cache of compiled code, or each thread of a fit would compile its own."""


@dataclass(frozen=True)
class MachineCode:
    addresses: dict[str, int]
    engine: llvm.ExecutionEngine
    """Owns the code at those addresses."""


@cache
def is_allowed() -> bool:
    """Say whether this process may run code that it generates. Hardened systems forbid that."""
    try:
        llvm.check_jit_execution()
    except OSError:
        return False
    return True


@cache
def _host() -> tuple[str, llvm.FeatureMap]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features()


def native_width() -> int:
    """Return how many doubles fit in one of the processor's vector registers."""
    features = _host()[1]
    return 8 if features.get("avx512f") else 4 if features.get("avx") else 2


def machine_code(assembly: str, entries: Iterable[str], *, effort: int) -> MachineCode:
    """Compile a module. An `effort` of 0 takes a fifth of the time, and gives slower code."""
    with compiling:
        processor, features = _host()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            cpu=processor, features=features.flatten(), opt=effort, jit=True
        )
        # The code is already free of repeats, so LLVM's optimiser would only take time.
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(assembly), machine)
        engine.finalize_object()
        return MachineCode({name: engine.get_function_address(name) for name in entries}, engine)
