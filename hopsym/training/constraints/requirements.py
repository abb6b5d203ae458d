"""Properties of a model: how training is steered toward each, and how each is then proved."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from hopsym.certificates.stability import prove
from hopsym.errors import InputError
from hopsym.model.system import System
from hopsym.numeric.problem import Problem
from hopsym.numeric.warmup import point_ranges
from hopsym.structure.order.nonzero_gain import VanishingGain, vanishing_gain
from hopsym.structure.order.relative_order import relative_order
from hopsym.structure.zeros.zero_dynamics import zero_dynamics
from hopsym.training.constraints import inequalities
from hopsym.training.constraints.barrier import Constraint
from hopsym.training.constraints.linearised import Linearised
from hopsym.training.problem.task import Task

Claims = frozenset[str]

# Besides those that a user can require:
BOUNDED = "bounded"  # the linear part is stable, so a bounded input gives a bounded state
ONE_SIGN = "of one sign in its gain"
STABILITY = frozenset({"stable", "contracting", BOUNDED})


@dataclass(frozen=True, eq=False)
class Requirements:
    task: Task

    def constraints(
        self, claims: Collection[str], problem: Problem, candidate: np.ndarray
    ) -> list[Constraint]:
        """Return inequalities that are scaled to this candidate."""
        task, network = self.task, self.task.system.network
        if not (claims and task.system.states):
            return []
        states = problem.trace(candidate, "states")
        sizes = np.nan_to_num(states.std(axis=0), posinf=0)
        sizes = np.clip(sizes, 1e-3 * problem.states.size, 1e3 * problem.states.size)
        rest = (
            np.nan_to_num(np.median(states, axis=0))
            if network
            else point_ranges(task.system).centre
        )
        found: list[Constraint] = []
        if "stable" in claims or "contracting" in claims:
            if task.system.continuous_lure and task.lure.C.rows:
                found.append(inequalities.LureStability(task, sizes, "contracting" in claims))
            elif task.system.filters:
                found.append(inequalities.FilterStability(task, task.system.filters))
            else:
                jacobian = partial(Linearised(task, ()).jacobian, rest=rest)
                found.append(inequalities.StableMatrix(task, jacobian, sizes))
        if BOUNDED in claims and task.lure.A.is_diagonal():
            found.append(inequalities.Decaying(task))
        elif BOUNDED in claims:
            linear = inequalities.matrix_values(task, [task.lure.A])
            found.append(inequalities.StableMatrix(task, lambda w: linear(w)[0], sizes))
        if "minimum-phase" in claims:
            inverse = partial(self._linearised.inverse_dynamics, rest=rest)
            found.append(inequalities.StableMatrix(task, inverse, sizes))
        if ONE_SIGN in claims:
            usual = np.median(self._gains(problem, candidate))
            found.append(inequalities.OneSign(task, -1 if usual < 0 else 1))
        return found

    def check_possible(self, claims: Collection[str]) -> None:
        if "minimum-phase" in claims and not self.is_invertible:
            raise InputError(
                "Minimum phase can be required only with as many outputs as inputs, "
                "each of which some input reaches."
            )

    def lost_gain(self, model: System) -> VanishingGain | None:
        """Find where the order that the spec asks for fails, by the test that `control` uses."""
        asked = model.network is not None and max(model.network.relative_order or [0]) > 1
        return vanishing_gain(relative_order(model)) if asked and self.is_invertible else None

    def _gains(self, problem: Problem, candidate: np.ndarray) -> np.ndarray:
        states, parts = problem.trace(candidate, "states"), problem.rows // 4096 + 1
        pieces = zip(
            np.array_split(states, parts),
            np.array_split(problem.inputs(candidate), parts),
            strict=True,
        )
        return np.hstack(
            [np.linalg.det(self._linearised.decoupling(candidate, *p)) for p in pieces]
        )

    @cached_property
    def orders(self) -> tuple[int | None, ...]:
        system = self.task.system
        asked = system.network.relative_order if system.network else None
        return asked or relative_order(system).orders

    @property
    def is_invertible(self) -> bool:
        return len(self.orders) == len(self.task.system.controls) and None not in self.orders

    @cached_property
    def _linearised(self) -> Linearised:
        return Linearised(self.task, tuple(order or 0 for order in self.orders))


def unproved(system: System, claims: Collection[str]) -> str | None:
    """Try to prove the claims of the model's own numbers. Say why the first one fails, if any."""
    for claim in ("contracting", "stable"):
        if claim in claims and (finding := prove(system, claim)).verdict != "proved":
            return f"the model is not proved {claim}: {finding.reason}"
    if "minimum-phase" in claims and (verdict := zero_dynamics(system).minimum_phase) != "proved":
        return f"minimum phase is {verdict} for the model"
    return None
