"""Threads share flint's settings and Python's warning filters."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL
from flint import ctx  # noqa: TID251

import hopsym as hs
from hopsym.certificates.search.sdp import solve
from hopsym.rigour.context import working_precision
from hopsym.rigour.series import truncation


@pytest.fixture
def threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(4) as pool:
        yield pool
    sys.setswitchinterval(usual)


def test_each_thread_keeps_the_precision_and_the_terms_that_it_set(threads):
    def seen(count):
        with working_precision(100 * count), truncation(count):
            return {(ctx.prec, ctx.cap) for _ in range(20_000)}

    counts = range(1, 17)
    assert list(threads.map(seen, counts)) == [{(100 * count, count)} for count in counts]


def test_threaded_analyses_are_right_and_leave_flint_as_it_was(threads):
    def analysis(size):
        chain = {f"x{k}": f"sin(x{k + 1}) - x{k}" for k in range(1, size)} | {f"x{size}": "u"}
        system = hs.equations(chain, outputs={"y": "x1"})
        return hs.relative_order(system).orders, hs.observability(system).to_dict()

    before, sizes = (ctx.prec, ctx.cap), [2, 6, 3, 5] * 3
    found = list(threads.map(analysis, sizes))
    assert (ctx.prec, ctx.cap) == before
    assert found == [((size,), analysis(size)[1]) for size in sizes]


def test_analyses_never_touch_the_warning_filters(monkeypatch):
    def analyse():
        random = np.random.default_rng(0)
        W, Gamma = random.normal(size=(3, 3)).round(2).tolist(), [[1], [0], [0]]
        network = hs.hopfield(3, matrices={"B": [1, 1, 1], "W": W, "Gamma": Gamma})
        hs.stability(network, rate=True, gain=True, region=True)
        hs.stability(hs.equations({"x": "v", "v": "u - x - 1e-17*v"}))

    analyse()  # libraries add filters as they are imported
    touched = []
    with warnings.catch_warnings(action="error"), monkeypatch.context() as patch:  # noqa: TID251
        for name in ("simplefilter", "filterwarnings"):
            patch.setattr(warnings, name, lambda *given, **_: touched.append(given))
        analyse()
    assert touched == []


@pytest.mark.filterwarnings("error")
def test_an_inaccurate_solution_is_returned_without_a_warning(monkeypatch):
    monkeypatch.setitem(CLARABEL.STATUS_MAP, CLARABEL.SOLVED, cp.OPTIMAL_INACCURATE)
    x = cp.Variable()
    assert solve(cp.Minimize(x), [x >= 2], x) == [pytest.approx(2)]
