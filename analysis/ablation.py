"""What each rule of the default trainer is worth: the error and the time without it.

Usage: python -m analysis.ablation DATA_FOLDER [PART OF A RULE'S NAME ...]

The problems are those of `development`. Figures are geometric means of ratios to the whole trainer,
over problems and seeds, with each ratio of errors capped at 50.
"""

import sys
from unittest.mock import patch

import numpy as np

import hopsym as hs
from analysis.development import problems
from analysis.timing import cpu_seconds, print_table

SEEDS = range(2)
_SLOW = ("Lur'e",)  # which would take a fifth of the time
_TRAINER = "hopsym.training."

# Each rule, and what replaces it.
RULES = {
    "Noise model": ("multistart.refining.ORDER", 0),
    "Back to the free run": ("posterior.Posterior.is_noise", True),
    "Likeliest prior": ("multistart.refining._with_likeliest_prior", lambda _, p: p.descent),
    "Start at rest": ("multistart.refining._rests", lambda *_: ()),
    "Straight network": ("multistart.trainer.bent_or_straight", lambda _, bent, *__: bent),
    "Stable from the first step": ("multistart.trainer.STABILITY", frozenset()),
    "First rows weighted": ("multistart.trainer.with_first_rows_weighted", lambda _: None),
    "Idle states": ("multistart.trainer.with_idle_state", lambda _: None),
    "Inputs before the log": ("multistart.refining.with_likeliest_pasts", lambda _, d: d),
    "Floor on scarce data": ("multistart.halving._SCARCE_FLOOR", 1e-13),
    "Short windows": ("multistart.halving.SuccessiveHalving._with_shooting", lambda _, s, *__: s),
    "Random spare states": ("starts.linear.LinearFit.with_random_tail", lambda fit, *_: fit),
    "Random centres": ("starts.linear.LinearFit.recentred", lambda fit, _: fit),
    "Thinning": ("problem.task.thinned", lambda problem, _: problem),
    "Rate of a trend's steps": ("problem.signals._SEPARATION", np.inf),
    "Effort by the job": ("multistart.stages.Stages.effort", 1.0),
}


def trial(split, seed):
    """Return the error on the check, averaged over outputs in logarithms, and the time."""
    keys = {"test": split.check, "warmup": split.warmup, "seed": seed, "jobs": 1, "progress": False}
    seconds, fit = cpu_seconds(lambda: hs.fit(split.system, split.train, **keys))
    return np.exp(np.log(np.fmin(list(fit.tests[0].rmse.values()), 1e99)).mean()), seconds


def row(rule, splits, whole):
    target, replacement = RULES[rule]
    with patch(_TRAINER + target, replacement):
        trials = [trial(split, seed) for (_, seed), split in splits.items()]
    errors, seconds = np.log(trials / whole).T
    by_problem = np.clip(errors, -np.log(50), np.log(50)).reshape(-1, len(SEEDS)).mean(axis=1)
    names = [name for name, _ in splits][:: len(SEEDS)]
    extremes = (by_problem.argmax(), by_problem.argmin())
    said = [f"{np.exp(by_problem[k]):.2f} ({names[k]})" for k in extremes]
    return [rule, float(np.exp(by_problem.mean())), *said, float(np.exp(seconds.mean()))]


if __name__ == "__main__":
    folder, *wanted = sys.argv[1:]
    splits = {
        (name, seed): make(seed)
        for name, make in problems(folder).items()
        for seed in SEEDS
        if not any(word in name for word in _SLOW)
    }
    for split in list(splits.values())[:: len(SEEDS)]:  # so that no time includes compiling
        trial(split, 0)
    whole = np.array([trial(split, seed) for (_, seed), split in splits.items()])
    chosen = [rule for rule in RULES if any(word in rule for word in wanted or [""])]
    header = ["Without", "Error", "Worst problem", "Best problem", "Time"]
    print_table(header, (row(rule, splits, whole) for rule in chosen))
