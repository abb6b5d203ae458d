"""Simultaneous perturbation stochastic approximation, as the paper on IIR neurons uses it.

Each step probes both ways along one random direction of signs, and moves against the slope.
"""

from collections.abc import Callable

import numpy as np

from hopsym.certificates.published_norms import stabilise
from hopsym.errors import InputError
from hopsym.training.constraints.inequalities import matrix_values
from hopsym.training.constraints.rejection import Rejection
from hopsym.training.options import Options
from hopsym.training.outcome import Outcome
from hopsym.training.problem.task import Task
from hopsym.training.progress import Progress

STEPS = 5_000
# The published gains suit the sum of squared errors over 100 samples of a signal within ±1.
# The NMSE is put on that footing, so that they mean the same for any log.
_PUBLISHED_UNITS = 100 * 2**2
_WORST_STEP = 2.0  # a step that multiplies the loss by more is not taken
_PROOF_EVERY = 25  # steps
_TRIED_STARTS = 8
_NO_EFFECT = (
    "the published procedure did not reach its norm bound. That takes nu below 1, and filter "
    "coefficients with tight bounds."
)


def perturb(task: Task, options: Options, progress: Progress) -> Outcome:
    rejection, random = Rejection(task, options), np.random.default_rng(options.seed)
    ranges, steps = rejection.problem.ranges, options.iterations or STEPS
    procedure = _norm_procedure(task) if options.stabilise else lambda candidate: (candidate, True)
    progress.begin("Perturbing")
    best = leader = current = procedure(rejection.first_candidates(random, _TRIED_STARTS)[:, 0])[0]
    best_loss = leader_loss = loss = float(rejection.losses(current[:, None])[0])
    history = [loss]
    for k in range(1, steps + 1):
        probe = options.probe / k**options.probe_decay
        direction = ranges.size * random.choice([-1, 1], len(current))
        probes = np.clip(current + np.outer([probe, -probe], direction), ranges.lower, ranges.upper)
        ahead, behind = rejection.problem.losses(probes.T)
        slope = _PUBLISHED_UNITS * (ahead - behind) / (2 * probe)
        gain = options.gain / (options.gain_delay + k) ** options.gain_decay
        moved, _ = procedure(
            np.clip(current - gain * slope * direction, ranges.lower, ranges.upper)
        )
        if (moved_loss := float(rejection.losses(moved[:, None])[0])) < _WORST_STEP * loss:
            current, loss = moved, moved_loss
        if loss < leader_loss:
            leader, leader_loss = current, loss
        if leader is not best and (k % _PROOF_EVERY == 0 or k == steps or not options.require):
            if rejection.admits(leader):
                best, best_loss = leader, leader_loss
                progress.lead(rejection.problem, best, best_loss, k)
            else:
                leader, leader_loss = current, loss = best, best_loss
        history.append(loss)
    notes = (_NO_EFFECT,) if options.stabilise and not procedure(best)[1] else ()
    return Outcome(rejection.problem, best, tuple(history), notes=notes)


def _norm_procedure(task: Task) -> Callable[[np.ndarray], tuple[np.ndarray, bool]]:
    """Return the published procedure, which shrinks the weights between the two layers.

    It also says whether the norm test then passes.
    """
    network, form = task.system.network, task.system.filters
    if not (network and form and len(form.layers) == 2):
        raise InputError("stabilise is stated only for a locally recurrent network of two layers.")
    names = ("a1", "b1", "slope1", "a2", "w2")
    evaluate = matrix_values(task, [network.matrix(name) for name in names])
    links = network.matrix("w2").todok()
    if not task.position.keys() >= set(links.values()):
        raise InputError("stabilise rescales w2, so its entries must be free or 0.")
    places, genes = tuple(np.array(list(links)).T), [task.position[w] for w in links.values()]

    def shrink(candidate: np.ndarray) -> tuple[np.ndarray, bool]:
        matrices = [stack[0] for stack in evaluate(candidate[None, : task.problem.varying])]
        result = stabilise(dict(zip(names, matrices, strict=True)), float(form.nu))
        shrunk, ranges = candidate.copy(), task.problem.ranges
        shrunk[genes] = result.w2[places]
        return np.clip(shrunk, ranges.lower, ranges.upper), result.reached

    return shrink
