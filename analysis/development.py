"""The problems on which the trainer is developed: simulated plants, and splits of training logs.

No test log of a benchmark is among them.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import hopsym as hs
from analysis import plants
from analysis.datasets import CASES, EVERYDAY

_TRAINED = 0.7  # of a training log; the rest is the check


class Split(NamedTuple):
    system: hs.System
    train: object
    check: object
    warmup: int = 50


def _industrial(name, seed, rows=1500, drift=0.0):
    train, check = plants.industrial_log(name, seed, rows), plants.industrial_log(name, 100 + seed)
    train["y"] += drift * train["y"].std() * plants.wander(np.random.default_rng(seed), rows, 100)
    return Split(plants.industrial_design(name), train, check)


def _linear(design, rows, drift, seed):
    """The check goes twice as far as the training did."""
    train = plants.linear_log(seed, 0, rows, 0.02, drift)
    return Split(design, train, plants.linear_log(seed, 1, 400, 0.02, reach=2), 10)


def _closed_loop(seed):
    check = plants.industrial_log("disturbed", seed, limits=(3, 6), disturbance=0)
    check["u"] = check["u"] - 0.5  # the mean of the drift
    return Split(hs.hidden_layer(2, 3), plants.closed_loop_log(seed), check)


def _stage(case, seed):
    check = plants.stage_log(seed, top_speed=0.1)
    return Split(CASES[case].system, plants.stage_log(seed), check, 20)


def _manipulator(seed):
    design = hs.hidden_layer(2, 4, inputs=["torque"], outputs=["angle"])
    return Split(design, plants.manipulator_log(seed), plants.manipulator_log(100 + seed))


def _narendra(seed):
    train, check = plants.narendra_log(10 + seed), plants.narendra_log(100 + seed, 1000)
    return Split(hs.locally_recurrent([7, 4]), train, check)


def _measured(case, folder, seed):
    log = hs.read_log(Path(folder) / f"{case.data}_train.csv", case.system)
    rows = min(len(log), 12_000 if case.data in ("silverbox", "wh") else len(log))
    cut = round(_TRAINED * rows)
    head, tail = (
        hs.Log(log.names, log.time[part], log.values[part])
        for part in (np.s_[:cut], np.s_[cut:rows])
    )
    return Split(case.system, head, tail, min(case.warmup, len(tail) // 4))


def problems(folder):
    """Return, by name, a function from a seed to a split."""
    layered, diagonal = hs.hidden_layer(2, 3), hs.hopfield(2)
    simulated = {
        **{name: partial(_industrial, name) for name in plants.INDUSTRIAL},
        **{
            f"{name}, drifting": partial(_industrial, name, rows=600, drift=0.1)
            for name in ("valve", "heater")
        },
        "linear, 40 rows": partial(_linear, layered, 40, 0),
        "linear, drifting": partial(_linear, layered, 200, 0.3),
        "linear, Hopfield": partial(_linear, diagonal, 300, 0.05),
        "closed loop": _closed_loop,
        "stage": partial(_stage, "EMPS, mm"),
        "stage, learned": partial(_stage, "EMPS, learned friction, mm"),
        "manipulator": _manipulator,
        "Narendra": _narendra,
    }
    cases = {name: case for name, case in (CASES | EVERYDAY).items() if not case.without}
    return simulated | {name: partial(_measured, case, folder) for name, case in cases.items()}
