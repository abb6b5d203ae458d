"""The evaluator that calls compiled code, and lays out arrays for it."""

import math
from dataclasses import dataclass, field

import numpy as np

from hopsym.numeric.evaluator import Run
from hopsym.numeric.kernel.compiler import Compiled, compiled
from hopsym.numeric.kernel.loops import RunEmitter, Sensitivity
from hopsym.numeric.machine_code import native_width
from hopsym.numeric.program import Program
from hopsym.numeric.sampled_log import SampledLog

_CACHE_LINE = 8  # doubles
# A small system waits on the latency of tanh, so more registers of candidates are nearly free.
_SMALL_SYSTEMS = (150, 60)  # parameters and states, up to which their number is doubled


@dataclass(frozen=True)
class Kernel:
    program: Program
    _code: dict[tuple[type, int], Compiled] = field(default_factory=dict, compare=False)

    def __reduce__(self) -> tuple[type, tuple[Program]]:
        return Kernel, (self.program,)  # a worker compiles for its own processor

    def run(
        self,
        parameters: np.ndarray,
        states: np.ndarray,
        sampled: SampledLog,
        substeps: int,
        record: str | None = None,
    ) -> Run:
        (n, count), rows = states.shape, len(sampled)
        signals, width = len(self.program.residuals), native_width()
        for most in _SMALL_SYSTEMS:
            if count > 2 * width and len(parameters) + n <= most:
                width *= 2
        code = self._compiled(RunEmitter, width)
        residual_rows, state_rows = (rows if record == k else 1 for k in ("residuals", "states"))

        groups = []
        for first in range(0, count, width):
            values, state, _, squares, residuals, trajectory = buffers = _Buffers(
                (len(parameters), width),
                (n, width),
                (3 * n, width),
                (width,),
                (residual_rows, signals, width),
                (state_rows, n, width),
            )
            used = min(width, count - first)
            for packed, given in ((values, parameters), (state, states)):
                packed[:, :used] = given[:, first : first + used]
                packed[:, used:] = given[:, first, None]  # spare lanes must not hit slow paths
            squares[:] = 0
            code.call(
                *buffers.addresses[:3],
                *_addresses(sampled),
                *buffers.addresses[3:],
                rows,
                substeps,
                signals * width if record == "residuals" else 0,
                n * width if record == "states" else 0,
            )
            recorded = trajectory if record == "states" else residuals
            groups.append(Run(squares[:used], state[:, :used], recorded[..., :used]))
        if len(groups) == 1:
            return groups[0]
        return Run(*(np.concatenate(parts, axis=-1) for parts in zip(*groups, strict=True)))

    def differentiate(
        self, parameters: np.ndarray, tangents: np.ndarray, sampled: SampledLog, substeps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        (n, columns), width, signals = tangents.shape, native_width(), len(self.program.residuals)
        padded = -(-columns // width) * width
        values, state, _, residuals = buffers = _Buffers(
            parameters.shape, (n, padded), (3 * n, padded), (len(sampled) * signals, padded)
        )
        values[:], state[:, :columns], state[:, columns:] = parameters, tangents, 0
        self._compiled(Sensitivity, width).call(
            *buffers.addresses[:3],
            *_addresses(sampled),
            None,
            buffers.addresses[3],
            None,
            len(sampled),
            substeps,
            signals * padded,
            0,
        )
        return residuals[:, :columns], state[:, :columns]

    def _compiled(self, job: type[RunEmitter | Sensitivity], width: int) -> Compiled:
        if (job, width) not in self._code:
            self._code[job, width] = compiled(self.program, job, width)
        return self._code[job, width]


class _Buffers(list[np.ndarray]):
    """Uninitialised arrays that each start on a cache line, so that no vector straddles two."""

    def __init__(self, *shapes: tuple[int, ...]) -> None:
        sizes = [math.prod(shape) for shape in shapes]
        memory = np.empty(sum(sizes) + _CACHE_LINE * (len(shapes) + 1))
        base = memory.ctypes.data
        offset, self.addresses = 0, []
        for shape, size in zip(shapes, sizes, strict=True):
            offset += -(base // 8 + offset) % _CACHE_LINE
            self.append(memory[offset : offset + size].reshape(shape))
            self.addresses.append(base + 8 * offset)
            offset += size


def _addresses(sampled: SampledLog) -> list[int]:
    return [
        array.ctypes.data
        for array in (sampled.steps, sampled.curves, sampled.samples, sampled.parts)
    ]
