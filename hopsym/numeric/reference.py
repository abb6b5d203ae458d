"""An evaluator on lambdified numpy functions. It is slow and plain, and checks the kernel."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import sympy as sp

from hopsym.numeric.evaluator import Run
from hopsym.numeric.functions import lambdify, lambdify_jacobian
from hopsym.numeric.program import RK4_NODES, RK4_WEIGHTS, Program
from hopsym.numeric.sampled_log import SampledLog

Map = Callable[[np.ndarray, np.ndarray], np.ndarray]
Lift = Callable[[tuple[sp.Expr, ...], tuple[sp.Symbol, ...]], Map]


@dataclass(frozen=True)
class Reference:
    program: Program

    def run(
        self,
        parameters: np.ndarray,
        states: np.ndarray,
        sampled: SampledLog,
        substeps: int,
        record: str | None = None,
    ) -> Run:
        def lift(expressions: tuple[sp.Expr, ...], signals: tuple[sp.Symbol, ...]) -> Map:
            function = lambdify(
                (self.program.states, signals, self.program.parameters), expressions
            )
            return lambda x, row: function(x.T, row, parameters.T).T

        squares, final, recorded = np.zeros(states.shape[1]), states, []
        with np.errstate(all="ignore"):
            for before, residuals, after in self._rows(lift, states, sampled, substeps):
                final = after
                squares += (residuals**2).sum(axis=0)
                if record:
                    recorded.append(before if record == "states" else residuals)
        return Run(squares, final, np.array(recorded))

    def differentiate(
        self, parameters: np.ndarray, tangents: np.ndarray, sampled: SampledLog, substeps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        program, varying = self.program, self.program.varying

        def lift(expressions: tuple[sp.Expr, ...], signals: tuple[sp.Symbol, ...]) -> Map:
            groups = (program.states, signals, program.parameters)
            function = lambdify(groups, expressions)
            jacobian = lambdify_jacobian(
                groups, expressions, (*program.parameters[:varying], *program.states)
            )

            def chain_rule(tangents: np.ndarray, row: np.ndarray) -> np.ndarray:
                arguments = (tangents[:, -1], row, parameters)
                partials = jacobian(*arguments)
                result = partials[:, varying:] @ tangents
                result[:, :varying] += partials[:, :varying]
                result[:, -1] = function(*arguments)
                return result

            return chain_rule

        with np.errstate(all="ignore"):
            _, residuals, after = zip(*self._rows(lift, tangents, sampled, substeps), strict=True)
        return np.concatenate(residuals), after[-1]

    def _rows(
        self, lift: Lift, x: np.ndarray, sampled: SampledLog, substeps: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the state at each row, the residuals there, and the state at the next."""
        program = self.program
        residuals, reset = (lift(e, program.sample) for e in (program.residuals, program.reset))
        dynamics = lift(program.dynamics, program.inputs)
        counts = (substeps * sampled.parts).astype(int)
        rows = zip(sampled.steps, sampled.curves, sampled.samples, counts, strict=True)
        for step, curve, sample, count in rows:
            before = x
            if program.reset:
                x = reset(x, sample)
            if program.discrete:
                x = dynamics(x, curve[:, 0])
            for substep in range(0 if program.discrete else count):
                start, slope = x, np.zeros_like(x)
                for node, weight in zip(RK4_NODES, RK4_WEIGHTS, strict=True):
                    inputs = curve @ ((substep + node) / count) ** np.arange(4)
                    slope = dynamics(start + step / count * node * slope, inputs)
                    x = x + step / count * weight * slope
            yield before, residuals(before, sample), x
