"""Dead time, exactly: a log gains a row wherever a late input changes its curve.

Before the log begins, each input is taken to have rested at its first value, plus its `past`.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hopsym.numeric.evaluator import Evaluator, Record, Run
from hopsym.numeric.program import Program
from hopsym.numeric.sampled_log import SampledLog, parts_of

_SAME_TIME = 1e-9  # of a step
_NUDGE = 1e-5  # of a step


def delayed(
    sampled: SampledLog, delays: np.ndarray, past: np.ndarray | None = None
) -> tuple[SampledLog, np.ndarray]:
    """Return the log with its inputs as they arrive, and where its own rows now are.

    Examples
    --------
    >>> from hopsym.numeric.sampled_log import sample_log
    >>> inputs, nothing = np.array([[1.0], [5.0], [5.0]]), np.empty((3, 0))
    >>> log = sample_log(np.arange(3.0), inputs, ["zero-order"], nothing, np.empty(0))
    >>> late, rows = delayed(log, np.array([0.25]))
    >>> late.time.tolist(), late.inputs[:, 0].tolist(), rows.tolist()
    ([0.0, 0.25, 1.0, 1.25, 2.0], [1.0, 1.0, 1.0, 5.0, 5.0], [0, 2, 4])
    """
    whole, end = sampled.whole or sampled, sampled.time[-1] + sampled.steps[-1]
    near = _SAME_TIME * whole.usual_step + 8 * np.spacing(end)
    time = np.append(sampled.time, end)
    for delay in set(delays.tolist()) - {0}:
        first, last = whole.changes.searchsorted([time[0] - delay + near, end - delay - near])
        arrivals = whole.changes[first:last] + delay
        places = time.searchsorted(arrivals - near)
        is_new = time[places] > arrivals + near
        time = np.insert(time, places[is_new], arrivals[is_new])
    time, steps = time[:-1], np.diff(time)
    rows = time.searchsorted(sampled.time)
    samples = np.zeros((len(time), sampled.samples.shape[1]))
    samples[rows] = sampled.samples
    curves = np.empty((len(time), *sampled.curves.shape[1:]))
    for j, delay in enumerate(delays):
        curves[:, j], samples[:, j] = _pieces(whole, j, time - delay, steps, near)
        if past is not None:
            early = slice(time.searchsorted(delay - near))
            curves[early, j, 0] += past[j]
            samples[early, j] += past[j]
    return SampledLog(time, steps, curves, samples, parts_of(steps, whole.usual_step)), rows


def _pieces(
    whole: SampledLog, j: int, starts: np.ndarray, steps: np.ndarray, near: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return input j's cubic over each of these stretches, and its value where each starts."""
    rows = whole.time.searchsorted(starts + near, "right") - 1
    is_before, rows = rows < 0, np.maximum(rows, 0)
    curves, since = whole.curves[rows, j], starts - whole.time[rows]
    if curves[:, 1:].any():
        lengths = np.where(whole.steps[rows], whole.steps[rows], 1)
        a, b, (c0, c1, c2, c3) = since / lengths, steps / lengths, curves.T
        shifted = (
            c0 + a * (c1 + a * (c2 + a * c3)),
            c1 + a * (2 * c2 + 3 * a * c3),
            c2 + 3 * a * c3,
            c3,
        )
        curves = np.column_stack([c * b**k for k, c in enumerate(shifted)])
    curves[is_before] = whole.inputs[0, j], 0, 0, 0
    return curves, np.where(since < near, whole.inputs[rows, j], curves[:, 0])


@dataclass(frozen=True, eq=False)
class WithDelays:
    """An evaluator that gives another its inputs late, by each candidate's own dead times."""

    evaluator: Evaluator
    past: np.ndarray | None = None

    @property
    def program(self) -> Program:
        return self.evaluator.program

    def run(
        self,
        parameters: np.ndarray,
        states: np.ndarray,
        sampled: SampledLog,
        substeps: int,
        record: Record | None = None,
    ) -> Run:
        runs, order = [], []
        for delays, chosen in self._alike(parameters):
            late, rows = delayed(sampled, delays, self.past)
            run = self.evaluator.run(
                parameters[:, chosen], states[:, chosen], late, substeps, record
            )
            runs.append(run._replace(recorded=run.recorded[rows]) if record else run[:2])
            order += chosen
        joined = [
            np.concatenate(parts, axis=-1)[..., np.argsort(order)]
            for parts in zip(*runs, strict=True)
        ]
        return Run(joined[0], joined[1], joined[2] if record else np.empty(0))

    def differentiate(
        self, parameters: np.ndarray, tangents: np.ndarray, sampled: SampledLog, substeps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The slope by a dead time is a difference, taken towards the last whole row."""
        late, rows = delayed(sampled, self.program.delays_at(parameters), self.past)
        table, after = self.evaluator.differentiate(parameters, tangents, late, substeps)
        table = table.reshape(len(late), -1, table.shape[1])[rows].reshape(-1, table.shape[1])
        nudge = _NUDGE * (sampled.whole or sampled).usual_step
        for k in {k for k in self.program.delays if k is not None and k < self.program.varying}:
            pair = np.column_stack([parameters, parameters])
            pair[k, 1] -= nudge
            _, final, residuals = self.run(
                pair, tangents[:, [-1, -1]], sampled, substeps, "residuals"
            )
            table[:, k] += (residuals[..., 0] - residuals[..., 1]).ravel() / nudge
            after[:, k] += (final[:, 0] - final[:, 1]) / nudge
        return table, after

    def _alike(self, parameters: np.ndarray) -> Iterator[tuple[np.ndarray, list[int]]]:
        groups = defaultdict(list)
        for k, candidate in enumerate(parameters.T):
            groups[tuple(np.nan_to_num(self.program.delays_at(candidate)))].append(k)
        return ((np.array(delays), chosen) for delays, chosen in groups.items())
