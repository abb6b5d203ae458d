"""The exact verdict on a locally recurrent network, beside the published LMI (34) in cvxpy.

Clarabel needs about 15 s at the largest size. SCS is the faster solver there.
"""

import cvxpy as cp
import numpy as np

import hopsym as hs
from analysis.timing import cpu_seconds, print_table
from hopsym.certificates.check.filters import filter_stability
from hopsym.certificates.published import reduced_system


def network_that_passes(layers):
    """Draw stable filters at full precision, until the published test accepts them too."""
    random, design = np.random.default_rng(0), hs.locally_recurrent(layers)
    while True:
        values = {parameter.name: random.normal() for parameter in design.parameters}
        for layer, size in enumerate(layers, start=1):
            for neuron in range(1, size + 1):
                pole = 0.95 * random.uniform() * np.exp(1j * random.uniform(0, np.pi))
                values[f"a{layer}_{neuron}_1"] = -2 * pole.real
                values[f"a{layer}_{neuron}_2"] = abs(pole) ** 2
        system = design.with_values(values)
        M = sum(reduced_system(system))
        if np.abs(np.linalg.eigvals(M)).max() < 1:
            return system, M


def lmi_34(M, solver):
    """Return whether the solver's Q satisfies the LMI.

    The LMI is homogeneous, so a margin of 1 loses nothing. With one of 1e-6, SCS reports
    "optimal" before its first step, for a Q that does not satisfy it.
    """
    Q = cp.Variable(M.shape, symmetric=True)
    block = cp.bmat([[Q, -M @ Q], [-Q @ M.T, Q]])
    problem = cp.Problem(cp.Minimize(0), [block >> np.eye(2 * len(M))])
    problem.solve(solver=solver)
    return np.linalg.eigvalsh(block.value)[0] > 0


def row(layers):
    system, M = network_that_passes(layers)
    ours, verdicts = cpu_seconds(lambda: {filter_stability(system).verdict for _ in range(100)})
    assert verdicts == {"proved"}
    peers = [cpu_seconds(lambda s=solver: lmi_34(M, s)) for solver in (cp.SCS, cp.CLARABEL)]
    assert all(solved for _, solved in peers)
    scs, clarabel = (seconds for seconds, _ in peers)
    ours /= 100
    return "-".join(map(str, layers)), ours, scs, clarabel, round(min(scs, clarabel) / ours)


if __name__ == "__main__":
    lmi_34(np.zeros((1, 1)), cp.SCS)  # imports
    print_table(
        ["Layers", "Exact verdict (s)", "SCS (s)", "Clarabel (s)", "Faster solver / exact"],
        [row(layers) for layers in ([7, 4], [15, 7], [25, 10])],
    )
