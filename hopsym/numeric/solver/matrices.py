"""A Lur'e form as the functions that the solver calls.

Its equations would take longer to build and compile than to run. So its matrices are data for one
small routine, which multiplies a slice of rows at a time, by those columns that the slice uses.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from llvmlite import ir

from hopsym.numeric.kernel.arithmetic import DOUBLE, INTEGER, Arithmetic
from hopsym.numeric.machine_code import MachineCode, machine_code
from hopsym.numeric.portable.llvm import Assembly
from hopsym.numeric.portable.translator import portable
from hopsym.numeric.portable.workspace import PADDING, Vector
from hopsym.numeric.solver.work import FUNCTIONS, Work
from hopsym.rigour.lure import LureField

# `signals` holds the neurons, then the states, the inputs and a 1. `p` starts with the places of
# four tables: to the neurons, to the rates, and the same two with the sizes of their entries.
TO_NEURONS, TO_RATES, NEURON_SIZES, RATE_SIZES = range(4)


@portable
def multiply(tables: Vector, which: int, signals: Vector, result: Vector, squash: int) -> None:
    """Stands for the routine that `_multiply` defines."""


@portable
def gather(s: Work, x: Vector, u: Vector, one: float) -> None:
    for i in range(s.STATES):
        s.signals[s.NEURONS + i] = x[i]
    for i in range(s.INPUTS):
        s.signals[s.NEURONS + s.STATES + i] = u[i]
    s.signals[s.NEURONS + s.STATES + s.INPUTS] = one


@portable
def rates(s: Work, x: Vector, rate: Vector) -> None:
    gather(s, x, s.u, 1.0)
    multiply(s.p, TO_NEURONS, s.signals, s.signals, 1)
    multiply(s.p, TO_RATES, s.signals, rate, 0)


@portable
def gaps(s: Work, x: Vector, rate: Vector) -> None:
    gather(s, x, s.u, 1.0)
    multiply(s.p, TO_NEURONS, s.signals, s.gap, 0)
    gather(s, rate, s.u_rate, 0.0)
    multiply(s.p, TO_NEURONS, s.signals, s.speed, 0)


@portable
def rounding(s: Work, blur: Vector, noise: Vector, band: Vector) -> None:
    gather(s, blur, s.u_blur, s.epsilon)
    multiply(s.p, NEURON_SIZES, s.signals, s.signals, 0)
    multiply(s.p, RATE_SIZES, s.signals, noise, 0)


@portable
def reset(s: Work) -> None:
    return


@dataclass(frozen=True, eq=False)
class FromMatrices:
    form: LureField

    @cached_property
    def width(self) -> int:
        """The rows in a slice."""
        return 8 if max(self.form.B.shape) <= 16 else PADDING

    @cached_property
    def sizes(self) -> dict[str, int]:
        (states, neurons), inputs = self.form.B.shape, self.form.F.shape[1]
        return {
            **{"STATES": states, "INPUTS": inputs, "SAMPLE": inputs, "GAPS": neurons},
            **{"PARAMETERS": len(self.tables), "NEURONS": self._padded_neurons},
            **{"SIGNALS": self._padded_neurons + states + inputs + 1},
        }

    @property
    def code(self) -> MachineCode:
        return _compiled(self.width)

    @cached_property
    def tables(self) -> np.ndarray:
        form, (states, neurons) = self.form, self.form.B.shape
        unread = np.zeros((neurons, self._padded_neurons))
        spare = np.zeros((states, self._padded_neurons - neurons))
        to_neurons = np.hstack([unread, form.C.floats, form.G.floats, form.d.floats])
        to_rates = np.hstack([form.B.floats, spare, form.A.floats, form.F.floats, form.g.floats])
        tables = [self._table(m) for m in (to_neurons, to_rates, abs(to_neurons), abs(to_rates))]
        places = np.cumsum([len(tables), *map(len, tables[:-1])])
        return np.concatenate([places, *tables])

    @property
    def _padded_neurons(self) -> int:
        return -(-self.form.B.shape[1] // self.width) * self.width

    def _table(self, matrix: np.ndarray) -> np.ndarray:
        """List the count of slices; of each, the count of columns; of each, index and entries."""
        padded = np.pad(matrix, ((0, -len(matrix) % self.width), (0, 0)))
        slices = padded.reshape(-1, self.width, matrix.shape[1])
        parts: list[np.ndarray] = [np.array([len(slices)])]
        for rows in slices:
            used = (
                np.flatnonzero(rows.any(axis=0)) if rows.any() else np.array([-1 % rows.shape[1]])
            )
            parts += [np.array([len(used)]), np.column_stack([used, rows[:, used].T]).ravel()]
        return np.concatenate(parts)


@cache
def _compiled(width: int) -> MachineCode:
    assembly = Assembly(Work, {})
    assembly.texts[multiply.__name__] = _multiply(width)
    for function in (rates, gaps, rounding, reset):
        assembly.add(function)
    return machine_code(str(assembly), FUNCTIONS, effort=int(width == PADDING))


def _multiply(width: int) -> str:
    """Define `multiply`, for slices of this many rows."""
    module, pointer = ir.Module(), ir.PointerType()
    kinds = [pointer, INTEGER, pointer, pointer, INTEGER]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), kinds), multiply.__name__)
    tables, which, signals, result, squash = function.args
    entry, slices, columns, summed, squashing, stored, done = (
        function.append_basic_block() for _ in range(7)
    )
    builder = ir.IRBuilder(entry)
    vector = Arithmetic(builder, width)

    def at(base: ir.Value, index: ir.Value | int) -> ir.Value:
        index = INTEGER(index) if isinstance(index, int) else index
        return builder.gep(base, [index], source_etype=DOUBLE)

    def whole(place: ir.Value) -> ir.Value:
        return builder.fptosi(builder.load(place, typ=DOUBLE), INTEGER)

    def carried(first: ir.Value, source: ir.Block) -> ir.Value:
        value = builder.phi(first.type)
        value.add_incoming(first, source)
        return value

    table = at(tables, whole(at(tables, which)))
    first_head, end = at(table, 1), builder.mul(whole(table), INTEGER(width))
    builder.branch(slices)

    builder.position_at_end(slices)
    row, head = carried(INTEGER(0), entry), carried(first_head, entry)
    first = at(head, 1)
    last = at(first, builder.mul(whole(head), INTEGER(width + 1)))
    builder.branch(columns)

    builder.position_at_end(columns)
    column, before = carried(first, slices), carried(vector.constant(0), slices)
    signal = vector.broadcast(builder.load(at(signals, whole(column)), typ=DOUBLE))
    weights = builder.load(at(column, 1), typ=vector.type, align=8)
    total, following = vector.add_product(before, weights, signal), at(column, width + 1)
    column.add_incoming(following, columns)
    before.add_incoming(total, columns)
    builder.cbranch(builder.icmp_unsigned("<", following, last), columns, summed)

    builder.position_at_end(summed)
    builder.store(total, place := at(result, row), align=8)
    builder.cbranch(builder.icmp_signed("!=", squash, INTEGER(0)), squashing, stored)
    builder.position_at_end(squashing)
    builder.store(vector.tanh(total), place, align=8)
    builder.branch(stored)

    builder.position_at_end(stored)
    row.add_incoming(next_row := builder.add(row, INTEGER(width)), stored)
    head.add_incoming(last, stored)
    builder.cbranch(builder.icmp_signed("<", next_row, end), slices, done)
    builder.position_at_end(done)
    builder.ret_void()
    return str(function)
