"""The least-squares problem that every trainer, and the search for an initial state, solves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hopsym.numeric.delays import WithDelays, delayed
from hopsym.numeric.evaluator import Evaluator, Record
from hopsym.numeric.noise import Noise, filtered
from hopsym.numeric.sampled_log import SampledLog
from hopsym.numeric.solver.evaluator import Adaptive
from hopsym.numeric.solver.runner import ROUGH, USUAL, Accuracy

MOST_SUBSTEPS = 64  # beyond which the adaptive solver is the cheaper
_BLOCK_ENTRIES = 2**18  # doubles recorded by one call, so that memory does not grow with the log


class Ranges(NamedTuple):
    """What is known of some unknowns before any fit, one entry for each."""

    centre: np.ndarray
    size: np.ndarray
    """How far from its centre each is expected to lie."""
    prior_weight: np.ndarray
    """How much that distance counts in the penalty."""
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def unbounded(cls, centre: np.ndarray, size: np.ndarray, prior_weight: float = 1.0) -> Self:
        ones = np.ones(len(centre))
        return cls(centre, size, prior_weight * ones, -np.inf * ones, np.inf * ones)

    @classmethod
    def joined(cls, parts: Sequence["Ranges"]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Segment(NamedTuple):
    """Rows of one log, simulated from an initial state of their own."""

    log: int
    start: int
    stride: int
    """It has every `stride`th row of the log, from `start`."""
    sampled: SampledLog


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise the mean squared residual over the segments.

    A candidate is a vector: the program's varying parameters, then each segment's initial state.
    Several candidates are the columns of a matrix. Any further entries are ignored.
    """

    evaluator: Evaluator
    constants: np.ndarray
    """The values of the program's other parameters."""
    parameters: Ranges
    states: Ranges
    segments: tuple[Segment, ...]
    substeps: int = 1
    noise: Noise | None = None
    """If given, the loss is that of the innovations, and `trace` alone gives the residuals."""
    at_rest: tuple[tuple[int, np.ndarray], ...] = ()
    """The logs that start at rest. Each state's first rate, by these weights, is a residual too."""
    pasts: np.ndarray | None = None
    """(logs, inputs): how far each input was from its first value before the log began."""

    @property
    def varying(self) -> int:
        return len(self.parameters.centre)

    @cached_property
    def ranges(self) -> Ranges:
        return Ranges.joined([self.parameters, *[self.states] * len(self.segments)])

    @cached_property
    def count(self) -> int:
        """The number of measurements."""
        return sum(int(np.count_nonzero(segment.sampled.weights)) for segment in self.segments)

    @cached_property
    def rows(self) -> int:
        return sum(len(segment.sampled) for segment in self.segments)

    @cached_property
    def covered(self) -> int:
        """The rows of the logs that the segments span."""
        return sum(segment.stride * len(segment.sampled) for segment in self.segments)

    @cached_property
    def step(self) -> float:
        """The usual time between rows."""
        return float(np.median(np.concatenate([s.sampled.steps[:-1] for s in self.segments])))

    def inputs(self, candidate: np.ndarray) -> np.ndarray:
        """Return the inputs as they arrive, at the rows of `trace`."""
        program, logs = self.evaluator.program, [segment.sampled for segment in self.segments]
        if not program.delays:
            return np.concatenate([sampled.inputs for sampled in logs])
        delays = program.delays_at(self.all_parameters(candidate))
        return np.concatenate(
            [late.inputs[rows] for late, rows in (delayed(s, delays) for s in logs)]
        )

    def _delaying(self, segment: int) -> Evaluator:
        if not self.evaluator.program.delays:
            return self.evaluator
        past = None if self.pasts is None else self.pasts[self.segments[segment].log]
        return WithDelays(self.evaluator, past)

    def has_rows_of(self, other: "Problem") -> bool:
        ours, theirs = ([(*s[:3], len(s.sampled)) for s in p.segments] for p in (self, other))
        return ours == theirs

    def state_entries(self, segment: int) -> slice:
        """Say where a segment's initial state is in a candidate."""
        n = len(self.states.centre)
        return slice(self.varying + segment * n, self.varying + (segment + 1) * n)

    def all_parameters(self, candidates: np.ndarray) -> np.ndarray:
        values = np.empty((self.varying + len(self.constants), *candidates.shape[1:]))
        values[: self.varying] = candidates[: self.varying]
        values[self.varying :].T[:] = self.constants
        return values

    def losses(self, candidates: np.ndarray) -> np.ndarray:
        """Return each candidate's loss, which is infinite if its simulation overflows."""
        if self.noise or self.at_rest:
            innovations = self.residuals(candidates)
            return np.fmin(np.einsum("ij,ij->j", innovations, innovations) / self.count, np.inf)
        values = self.all_parameters(candidates)
        squares = [
            self._delaying(k).run(
                values, candidates[self.state_entries(k)], sampled, self.substeps
            )[0]
            for k, (*_, sampled) in enumerate(self.segments)
        ]
        return np.fmin(sum(part / self.count for part in squares), np.inf)

    def loss(self, candidate: np.ndarray) -> float:
        return float(self.losses(candidate[:, None])[0])

    def residuals(self, candidates: np.ndarray) -> np.ndarray:
        """Return (rows * signals, candidates), in the order of `jacobian_blocks`."""
        values, parts = self.all_parameters(candidates), []
        for k, (*_, sampled) in enumerate(self.segments):
            states = candidates[self.state_entries(k)]
            run = self._delaying(k).run(values, states, sampled, self.substeps, "residuals")
            residuals = run.recorded.reshape(-1, candidates.shape[1])
            parts.append(self.whiteners[k] @ residuals if self.noise else residuals)
            if (weights := self._rest_weights(k)) is not None:
                moved = self.evaluator.run(values, states, sampled.held_first, self.substeps).final
                parts.append(weights[:, None] * (moved - states))
        return np.concatenate(parts)

    @cached_property
    def plain(self) -> Self:
        """The problem whose loss is the NMSE."""
        return replace(self, noise=None, at_rest=())

    @property
    def is_coloured(self) -> bool:
        return self.noise is not None and not self.noise.is_white

    def noise_at(self, candidate: np.ndarray, order: int, floor: float) -> Noise:
        return Noise.fitted(self.traces(candidate, "residuals"), self.known, order, floor)

    @cached_property
    def known(self) -> list[np.ndarray]:
        """For each segment, (rows, signals): where there is a measurement."""
        return [segment.sampled.weights > 0 for segment in self.segments]

    @cached_property
    def whiteners(self) -> list[csr_array]:
        return [self.noise.matrix(known) for known in self.known] if self.noise else []

    def trace(self, candidate: np.ndarray, record: Record) -> np.ndarray:
        """Return `traces`, with the segments one after another."""
        traces = self.traces(candidate, record)
        return np.concatenate(traces) if traces[1:] else traces[0]

    def traces(self, candidate: np.ndarray, record: Record) -> list[np.ndarray]:
        """Return one candidate's states or residuals in each segment, a row for each row."""
        values, traces = self.all_parameters(candidate[:, None]), []
        for k, (*_, sampled) in enumerate(self.segments):
            state, parts = candidate[self.state_entries(k), None], []
            for block in _blocks(sampled, 8 * len(state)):
                _, state, recorded = self._delaying(k).run(
                    values, state, block, self.substeps, record
                )
                parts.append(recorded[..., 0].copy())
            traces.append(np.concatenate(parts))
        return traces

    def jacobian_blocks(self, candidate: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield a segment's index and some of its rows of `Evaluator.differentiate`."""
        for k in range(len(self.segments)):
            blocks = self.sensitivities(candidate, k)
            for rows in filtered(self.whiteners[k], blocks) if self.noise else blocks:
                yield k, rows
            if len(rows := self.rest_rows(candidate, k)):
                yield k, rows

    def rest_rows(self, candidate: np.ndarray, segment: int) -> np.ndarray:
        if (weights := self._rest_weights(segment)) is None:
            return self._tangents(candidate, segment)[:0]
        return weights[:, None] * self.first_move(candidate, segment)

    def sensitivities(self, candidate: np.ndarray, segment: int) -> Iterator[np.ndarray]:
        """Yield the blocks of the residuals themselves."""
        values, tangents = self.all_parameters(candidate), self._tangents(candidate, segment)
        sampled = self.segments[segment].sampled
        for block in _blocks(sampled, tangents.shape[1] * sampled.weights.shape[1]):
            rows, tangents = self._delaying(segment).differentiate(
                values, tangents, block, self.substeps
            )
            yield rows

    def first_move(self, candidate: np.ndarray, segment: int) -> np.ndarray:
        """Return such a block for each state's change in one step of the first input."""
        values, before = self.all_parameters(candidate), self._tangents(candidate, segment)
        held = self.segments[segment].sampled.held_first
        return self.evaluator.differentiate(values, before, held, self.substeps)[1] - before

    def _tangents(self, candidate: np.ndarray, segment: int) -> np.ndarray:
        n = len(self.states.centre)
        tangents = np.eye(n, self.varying + n + 1, self.varying)
        tangents[:, -1] = candidate[self.state_entries(segment)]
        return tangents

    def _rest_weights(self, segment: int) -> np.ndarray | None:
        log, start, _, sampled = self.segments[segment]
        weights = None if start else dict(self.at_rest).get(log)
        return None if weights is None else weights / (sampled.usual_step or 1)

    def adaptive(self, accuracy: Accuracy = USUAL, *, keeps_to_domain: bool = False) -> Self:
        """Return the problem with the accurate solver in place of fixed substeps."""
        sizes = np.append(self.parameters.size, self.states.size)
        accuracy = accuracy._replace(ignores_edges=not keeps_to_domain)
        return replace(self, evaluator=Adaptive(self.evaluator.program, sizes, accuracy))

    def refined(
        self,
        candidate: np.ndarray,
        *,
        share: float,
        floor: float,
        most: int = MOST_SUBSTEPS,
        or_adaptive: bool = False,
    ) -> Self:
        """Take the fewest substeps with which a candidate's residuals are those of the solver.

        Their mean squared difference may be `share` of the loss, plus `floor`. Otherwise a fit
        would learn the integrator's error, and its equations would mislead an accurate solver.
        """
        if self.evaluator.program.discrete or isinstance(self.evaluator, Adaptive):
            return self
        with np.errstate(all="ignore"):
            problem, ours = self, self.trace(candidate, "residuals")
            needed = np.sqrt(share * np.sum(ours**2) / self.count + floor)
            tolerance = float(np.fmax(np.fmin(needed, ROUGH.tolerance), USUAL.tolerance))
            exact = self.adaptive(ROUGH._replace(tolerance=tolerance)).trace(candidate, "residuals")
            allowed = share * np.sum(exact**2) + floor * self.count
            while not np.sum((ours - exact) ** 2) <= allowed < np.inf:
                if problem.substeps >= most:
                    return self.adaptive() if or_adaptive and allowed < np.inf else problem
                problem = replace(problem, substeps=2 * problem.substeps)
                ours = problem.trace(candidate, "residuals")
        return problem


def _blocks(sampled: SampledLog, entries_per_row: int) -> Iterator[SampledLog]:
    length = max(_BLOCK_ENTRIES // (entries_per_row or 1), 16)
    for start in range(0, len(sampled), length):
        yield sampled if length >= len(sampled) else sampled[start : start + length]
