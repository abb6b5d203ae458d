import numpy as np
import pytest
from scipy.optimize import least_squares

import hopsym as hs
from hopsym.numeric import objective as objective_module
from hopsym.numeric import problem as problem_module
from hopsym.numeric.marquardt import Descent
from hopsym.numeric.objective import Objective
from hopsym.training.problem.task import prepare

T = np.linspace(0, 4, 60)
Y = 2 + 3 * np.exp(-0.7 * T) + np.random.default_rng(0).normal(0, 0.05, 60)


def decay(**bounds):
    system = hs.equations({"y": "k*(c - y)"}, parameters={"k": bounds or "*", "c": "*"})
    problem = prepare(system, [hs.read_log({"t": T, "y": Y}, system)]).problem
    return problem.refined(np.array([1.0, 1, 1]), share=0, floor=1e-24, most=64)


@pytest.mark.parametrize("most", [9, 0.5])
def test_the_minimum_is_scipys_on_the_closed_form(most):
    expected = least_squares(
        lambda p: p[1] + (p[2] - p[1]) * np.exp(-p[0] * T) - Y,
        [0.1, 0, 0],
        bounds=([0, -9, -9], [most, 9, 9]),
        ftol=1e-15,
        xtol=1e-15,
    ).x
    descent = Descent(Objective(decay(max=most)), np.array([0.1, 0, 0])).run(100, 1e-12)
    assert descent.candidate == pytest.approx(expected, rel=1e-6)
    assert list(descent.history) == sorted(descent.history, reverse=True)


def test_a_log_taken_in_blocks_gives_the_same_model(monkeypatch):
    objective, candidate = Objective(decay()), np.array([0.3, 1, 4])
    whole = objective.model(candidate)
    monkeypatch.setattr(problem_module, "_BLOCK_ENTRIES", 1)
    monkeypatch.setattr(objective_module, "_KEPT_ENTRIES", 1)
    assert len(list(objective.problem.jacobian_blocks(candidate))) == 4
    assert objective.model(candidate).hessian == pytest.approx(whole.hessian, rel=1e-12)


def test_a_candidate_that_overflows_ranks_last():
    losses = decay().losses(np.array([[0.7, 2, 5], [-1e9, 2, 5], [np.nan, 2, 5]]).T)
    assert losses[0] < 1e-3 and list(losses[1:]) == [np.inf, np.inf]
