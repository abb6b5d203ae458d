"""The stability tests of Patan's paper, beside the exact one.

They are unsound: each can pass an unstable network. So a result here has no verdict and no truth
value, and `hopsym.stability` never calls this module.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import cvxpy as cp
import numpy as np
from scipy.linalg import block_diag, null_space

from hopsym.certificates.check.filters import filter_stability
from hopsym.certificates.published_norms import Array, Reduced, norm_sum, reduce_network
from hopsym.certificates.search.sdp import solve
from hopsym.errors import InputError
from hopsym.model.system import System, check_system
from hopsym.results.blocks import Block, Heading, indented_text
from hopsym.results.result import Result
from hopsym.rigour.eigenvalues import eigenvalues
from hopsym.rigour.verdicts import Finding

LARGEST_LMI = 60  # reduced states; the solver's memory grows with their fourth power
_ROUNDING = 1e-9


@dataclass(frozen=True)
class PublishedTest:
    title: str
    passes: bool | None
    """Whether the paper would call the network stable; None if the test could not be run."""
    detail: str
    disagreement: str | None
    """How the exact test contradicts it, if it does."""

    def __bool__(self) -> NoReturn:
        raise TypeError("A published test is no verdict. Use hopsym.stability for one.")


@dataclass(frozen=True, repr=False)
class PublishedTests(Result):
    """What each published test says, beside the exact one. It has no truth value.

    Attributes
    ----------
    tests : dict of str to PublishedTest
        Under "norm_1", "norm_2", "norm_inf", "theorem_9", "lmi_34", "lmi_40_ker_W" and
        "lmi_40_ker_WT". Each has `passes`, which is None if it could not be run, a `detail`, and
        any `disagreement` with the exact test.
    exact : Finding
        That of the exact test.
    reduced : (ndarray, ndarray)
        The matrices A and W of (11), on which every published test works.
    """

    tests: dict[str, PublishedTest]
    exact: Finding
    reduced: Reduced

    def __bool__(self) -> NoReturn:
        raise TypeError("The published tests are no verdict. Use hopsym.stability for one.")

    def blocks(self) -> Iterator[Block]:
        yield Heading("The published tests, which are unsound and give no verdict:")
        width = max(len(test.title) for test in self.tests.values())
        for test in self.tests.values():
            outcome = {True: "passes", False: "fails", None: "not run"}[test.passes]
            line = f"{test.title:<{width}}  {outcome} ({test.detail})"
            yield indented_text([f"{line}, but {test.disagreement}" if test.disagreement else line])
        yield from replace(self.exact, claim=f"The exact test: {self.exact.claim}").blocks()

    def to_dict(self) -> dict[str, Any]:
        tests = {name: vars(test).copy() for name, test in self.tests.items()}
        return {"tests": tests, "exact": self.exact.to_dict()}


def published_tests(system: System) -> PublishedTests:
    """Run the norm test (13), Theorem 9 and the LMIs (34) and (40) of Patan's paper.

    They are unsound: each can pass an unstable network, so take a verdict from `stability`.
    LMI (40) is run as printed, on the kernel of W, and on that of W', which its lemma calls for.

    Parameters
    ----------
    system : System
        A locally recurrent network of two layers, with numbers in a1, b1, slope1, a2 and w2.

    Returns
    -------
    PublishedTests

    Examples
    --------
    >>> import hopsym as hs
    >>> given = {"a1": [0, -4], "b1": [1, 0], "slope1": [1], "a2": [0, 0], "w2": [0.25]}
    >>> test = hs.published_tests(hs.locally_recurrent([1, 1], matrices=given)).tests["lmi_34"]
    >>> test.passes, test.disagreement
    (True, 'the exact test shows that the network is unstable')
    """
    check_system(system)
    reduced = reduced_system(system)
    exact = filter_stability(system)
    outcomes: dict[str, tuple[str, bool | None, str]] = {}
    for name, norm in {"1": 1, "2": 2, "inf": math.inf}.items():
        total = norm_sum(reduced, norm)
        outcomes[f"norm_{name}"] = (f"(13), {name}-norm", total < 1, f"the sum is {total:.5g}")
    # A P > 0 with M'PM < P exists exactly when M is Schur stable.
    radius = np.abs(eigenvalues(reduced.A + reduced.W)).max().item()
    outcomes["theorem_9"] = ("Theorem 9", radius < 1, f"A + W has spectral radius {radius:.5g}")
    lmis = {
        "lmi_34": ("LMI (34)", reduced.A + reduced.W, np.eye(len(reduced.A))),
        "lmi_40_ker_W": ("LMI (40), ker W", reduced.A, null_space(reduced.W)),
        "lmi_40_ker_WT": ("LMI (40), ker W'", reduced.A, null_space(reduced.W.T)),
    }
    for name, (title, matrix, basis) in lmis.items():
        outcomes[name] = (title, *_solve_lmi(matrix, basis))
    tests = {
        name: PublishedTest(title, passes, detail, _disagreement(passes, exact))
        for name, (title, passes, detail) in outcomes.items()
    }
    return PublishedTests(tests, exact, reduced)


def reduced_system(system: System) -> Reduced:
    """Return the matrices (11), on which every published test works."""
    form = system.filters
    if form is None or len(form.layers) != 2:
        raise InputError("The published tests are for locally recurrent networks of two layers.")
    matrices = {}
    for name in ("a1", "b1", "slope1", "a2", "w2"):
        matrix = system.matrix(name, valued=True)
        if matrix.free_symbols:
            raise InputError(
                f"The published tests need numbers in {name}. "
                "Fit the network first, or write them in the spec."
            )
        matrices[name] = np.array(matrix, dtype=float)
    with np.errstate(all="ignore"):
        reduced = reduce_network(matrices, float(form.nu))
    if not np.isfinite(reduced).all():
        raise InputError("The weights are too large for the published tests, which use floats.")
    return reduced


def _solve_lmi(matrix: Array, basis: Array) -> tuple[bool | None, str]:
    """Seek Q > 0 with N' [[-Q, M Q], [Q M', -Q]] N < 0, where N = diag(basis, I)."""
    size = len(matrix)
    if size > LARGEST_LMI:
        return None, f"{size} reduced states are more than the limit of {LARGEST_LMI}"
    N = block_diag(basis, np.eye(size))
    Q, margin = cp.Variable((size, size), symmetric=True), cp.Variable()
    # Its lower right block is Q, so Q > 0 needs no constraint of its own.
    negated = N.T @ cp.bmat([[Q, -matrix @ Q], [-Q @ matrix.T, Q]]) @ N
    constraints = [negated >> margin * np.eye(N.shape[1]), cp.trace(Q) == size]
    if solve(cp.Maximize(margin), constraints, Q) is None:
        return None, "the solver failed"
    least = np.linalg.eigvalsh(negated.value)[0].item()
    return (True, f"margin {least:.2g}") if least > _ROUNDING else (False, "no Q was found")


def _disagreement(passes: bool | None, exact: Finding) -> str | None:
    if passes and exact.verdict == "refuted":
        return "the exact test shows that the network is unstable"
    if passes is False and exact.verdict == "proved":
        return "the exact test proves the network stable"
    return None
