"""The loops of the kernel: over a log's rows, their substeps and the Runge-Kutta stages.

One skeleton serves two jobs. In `RunEmitter` the lanes of a vector are candidates. In
`Sensitivity` they are one candidate's derivatives by its parameters, and the integrator carries
them as further states, which gives the exact derivative of the integrated trajectory.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sympy as sp
from llvmlite import ir

from hopsym.numeric.kernel.arithmetic import DOUBLE, INTEGER, Arithmetic
from hopsym.numeric.program import RK4_NODES, RK4_WEIGHTS, Program
from hopsym.symbolic.calculus import gradient

ENTRY = "kernel"
# The arguments of the compiled function, in order. A stride of 0 records nothing of the log.
POINTERS = (
    *("parameters", "state", "scratch", "steps", "curves", "samples", "parts"),
    *("squares", "residuals", "trajectory"),
)
COUNTS = ("rows", "substeps", "residual_stride", "trajectory_stride")

RowValues = dict[sp.Symbol, ir.Value]


class Skeleton(ABC):
    """Writes the function. Each state or residual takes `span` vectors of `width` doubles."""

    def __init__(self, program: Program, width: int, span: int) -> None:
        self.program, self.width, self.span = program, width, span
        self.module = ir.Module()
        types = [ir.PointerType()] * len(POINTERS) + [INTEGER] * len(COUNTS)
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), types), ENTRY)
        self.arguments = dict(zip(POINTERS + COUNTS, function.args, strict=True))
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.scalar, self.vector = Arithmetic(self.builder, 1), Arithmetic(self.builder, width)
        self.state_index = {state: i for i, state in enumerate(program.states)}
        self.parameter_index = {parameter: i for i, parameter in enumerate(program.parameters)}
        self.state_size = len(program.states) * span * width

    @abstractmethod
    def apply(
        self, expressions: Sequence[sp.Expr], source: ir.Value, signals: RowValues, target: ir.Value
    ) -> None:
        """Evaluate at the state in `source`, and store the results in `target`."""

    @abstractmethod
    def record(self, row: ir.Value, residuals: ir.Value) -> None: ...

    def write(self) -> ir.Module:
        program, given = self.program, self.arguments
        with self.loop(given["rows"]) as row:
            first = self.at(given["samples"], row, len(program.sample))
            sample = {name: self.load(first, k) for k, name in enumerate(program.sample)}
            residuals = self.at(given["residuals"], row, given["residual_stride"])
            self.apply(program.residuals, given["state"], sample, residuals)
            self.record(row, residuals)
            if program.reset:
                self._replace_state(program.reset, sample)
            if program.discrete:
                self._replace_state(program.dynamics, sample)
            else:
                self._integrate(row)
        self.builder.ret_void()
        return self.module

    def _replace_state(self, expressions: Sequence[sp.Expr], signals: RowValues) -> None:
        state, scratch = self.arguments["state"], self.arguments["scratch"]
        self.apply(expressions, state, signals, scratch)
        self.copy(scratch, state)

    def _integrate(self, row: ir.Value) -> None:
        builder, scalar, vector, given = self.builder, self.scalar, self.vector, self.arguments
        state = given["state"]
        start, probe, slope = (self.at(given["scratch"], k * self.state_size) for k in range(3))
        parts = builder.fptosi(self.load(given["parts"], row), INTEGER)
        substeps = builder.mul(given["substeps"], parts)
        fraction = builder.fdiv(DOUBLE(1), builder.sitofp(substeps, DOUBLE))
        step = scalar.multiply(self.load(given["steps"], row), fraction)
        curves = self.at(given["curves"], row, 4 * len(self.program.inputs))
        tableau = self._table([*RK4_NODES, 0.0, *RK4_WEIGHTS])

        with self.loop(substeps) as substep:
            self.copy(state, start, probe)
            # A loop, since four copies of the equations would take four times as long to compile.
            with self.loop(4) as stage:
                node, next_node, weight = (self.load(self.at(tableau, stage), k) for k in (0, 1, 5))
                time = scalar.multiply(scalar.add(builder.sitofp(substep, DOUBLE), node), fraction)
                inputs = {
                    name: scalar.polynomial(time, [self.load(curves, 4 * i + k) for k in range(4)])
                    for i, name in enumerate(self.program.inputs)
                }
                self.apply(self.program.dynamics, probe, inputs, slope)
                ahead, share = (
                    vector.broadcast(scalar.multiply(step, c)) for c in (next_node, weight)
                )
                with self.loop(self.state_size, self.width) as offset:
                    rate = self.load(slope, offset, vector)
                    for base, factor, target in ((start, ahead, probe), (state, share, state)):
                        moved = vector.add_product(self.load(base, offset, vector), factor, rate)
                        self.store(moved, target, offset)

    def copy(self, source: ir.Value, *targets: ir.Value) -> None:
        with self.loop(self.state_size, self.width) as offset:
            value = self.load(source, offset, self.vector)
            for target in targets:
                self.store(value, target, offset)

    @contextmanager
    def loop(self, end: ir.Value | int, step: int = 1) -> Iterator[ir.Value]:
        builder = self.builder
        before, body, after = builder.block, *(builder.append_basic_block() for _ in range(2))
        builder.cbranch(builder.icmp_signed("<", INTEGER(0), _integer(end)), body, after)
        builder.position_at_end(body)
        index = builder.phi(INTEGER)
        index.add_incoming(INTEGER(0), before)
        yield index
        following = builder.add(index, INTEGER(step))
        index.add_incoming(following, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, _integer(end)), body, after)
        builder.position_at_end(after)

    def at(
        self, pointer: ir.Value, index: ir.Value | int, stride: ir.Value | int | None = None
    ) -> ir.Value:
        if stride is not None:
            index = self.builder.mul(_integer(index), _integer(stride))
        return self.builder.gep(pointer, [_integer(index)], source_etype=DOUBLE)

    def load(
        self, pointer: ir.Value, offset: ir.Value | int, kind: Arithmetic | None = None
    ) -> ir.Value:
        return self.builder.load(self.at(pointer, offset), align=8, typ=(kind or self.scalar).type)

    def store(self, value: ir.Value, pointer: ir.Value, offset: ir.Value | int) -> None:
        self.builder.store(value, self.at(pointer, offset), align=8)

    def _table(self, values: Sequence[float]) -> ir.Value:
        array = ir.ArrayType(DOUBLE, len(values))
        table = ir.GlobalVariable(self.module, array, "table")
        table.initializer, table.global_constant, table.linkage = array(values), True, "private"
        return self.builder.bitcast(table, ir.PointerType())


class RunEmitter(Skeleton):
    def __init__(self, program: Program, width: int) -> None:
        super().__init__(program, width, span=1)

    def apply(
        self, expressions: Sequence[sp.Expr], source: ir.Value, signals: RowValues, target: ir.Value
    ) -> None:
        def load(name: sp.Symbol) -> ir.Value:
            if name in signals:
                return self.vector.broadcast(signals[name])
            if name in self.state_index:
                return self.load(source, self.state_index[name] * self.width, self.vector)
            offset = self.parameter_index[name] * self.width
            return self.load(self.arguments["parameters"], offset, self.vector)

        emit = self.vector.evaluator(load)
        for i, expression in enumerate(expressions):
            self.store(emit(expression), target, i * self.width)

    def record(self, row: ir.Value, residuals: ir.Value) -> None:
        given = self.arguments
        squares = self.load(given["squares"], 0, self.vector)
        for i in range(len(self.program.residuals)):
            residual = self.load(residuals, i * self.width, self.vector)
            squares = self.vector.add_product(squares, residual, residual)
        self.store(squares, given["squares"], 0)
        self.copy(given["state"], self.at(given["trajectory"], row, given["trajectory_stride"]))


class Sensitivity(Skeleton):
    """Rows are laid out as `Evaluator.differentiate` says, and padded to whole vectors."""

    def __init__(self, program: Program, width: int) -> None:
        self.value_column = program.varying + len(program.states)
        super().__init__(program, width, span=self.value_column // width + 1)

    def apply(
        self, expressions: Sequence[sp.Expr], source: ir.Value, signals: RowValues, target: ir.Value
    ) -> None:
        program, vector, length = self.program, self.vector, self.span * self.width

        def load(name: sp.Symbol) -> ir.Value:
            if name in signals:
                return signals[name]
            if name in self.state_index:
                return self.load(source, self.state_index[name] * length + self.value_column)
            return self.load(self.arguments["parameters"], self.parameter_index[name])

        emit = self.scalar.evaluator(load)
        variables = {*program.states, *program.parameters[: program.varying]}
        for i, expression in enumerate(expressions):
            row, value = self.at(target, i * length), emit(expression)
            partials = gradient(expression, variables, evaluate=False)
            through_states = [
                (vector.broadcast(emit(partials.pop(state))), self.at(source, j * length))
                for j, state in enumerate(program.states)
                if state in partials
            ]
            with self.loop(length, self.width) as offset:
                total = vector.constant(0)
                for partial, tangent in through_states:
                    total = vector.add_product(total, partial, self.load(tangent, offset, vector))
                self.store(total, row, offset)
            for parameter, partial in partials.items():
                column = self.parameter_index[parameter]
                self.store(self.scalar.add(self.load(row, column), emit(partial)), row, column)
            self.store(value, row, self.value_column)

    def record(self, row: ir.Value, residuals: ir.Value) -> None:
        # `apply` has stored all that is wanted. But the effect of the initial state fades into
        # subnormal numbers, on which many processors are a hundred times slower.
        state = self.arguments["state"]
        with self.loop(self.state_size, self.width) as offset:
            self.store(self.vector.flush(self.load(state, offset, self.vector)), state, offset)


def _integer(value: ir.Value | int) -> ir.Value:
    return INTEGER(value) if isinstance(value, int) else value
