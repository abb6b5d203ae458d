"""An interconnected network, trained one sub-network at a time.

Each sub-network is a Hopfield network whose inputs include the other measured states. Noise is
added to those, since in the assembly it will be fed their models instead.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import sympy as sp

from hopsym.errors import InputError, listing
from hopsym.logs.log import Log
from hopsym.model.hopfield import Hopfield
from hopsym.model.interconnected import Interconnected
from hopsym.model.parameters import Role
from hopsym.model.records import Hold
from hopsym.model.system import System
from hopsym.symbolic.names import symbol, unused
from hopsym.training.options import Options
from hopsym.training.outcome import Outcome
from hopsym.training.problem.signals import filled
from hopsym.training.problem.task import Task, prepare
from hopsym.training.problem.windows import carried, first_states, searched_windows
from hopsym.training.starts.from_linear import structured_linear_fit

_SCALE = 3.0  # deviations, so that a measured neuron stays where its sigmoid bends gently


def train_separately(task: Task, options: Options, train: Callable[[Task], Outcome]) -> Outcome:
    network = task.system.network
    if not isinstance(network, Interconnected) or len(network.measured_names) < len(network.parts):
        raise InputError(
            "Only an interconnected network with a measured signal for each sub-network can be "
            "trained separately."
        )
    weights = _common_scaling(task)
    scaled = task.system_at(weights)
    candidate = first_states(task, task.problem, weights)
    random = np.random.default_rng(options.seed)
    trained: set[sp.Symbol] = set()
    history: list[float] = []
    holds: list[Hold] = [task.system.sampling.hold for _ in network.inputs]
    holds += ["linear"] * (len(network.parts) - 1)  # a state does not jump between samples
    for k, block in enumerate(network.parts):
        system = _as_late(_sub_network(task.system, network, k), scaled)
        if shared := trained & {parameter.symbol for parameter in system.free_parameters}:
            raise InputError(f"Sub-networks that share {listing(shared)} cannot train separately.")
        trained |= {parameter.symbol for parameter in system.free_parameters}
        logs = [_sub_log(scaled, system, k, log, options.noise, random) for log in task.logs]
        part = prepare(
            system,
            logs,
            one_step=options.horizon == "one-step",
            evaluator=task.evaluator,
            holds=tuple(holds),
        )
        outcome = train(part)
        found = carried(part, outcome.candidate, outcome.problem, part.problem)
        candidate[[task.position[p.symbol] for p in part.unknowns]] = found[: len(part.unknowns)]
        for index in range(len(logs)):
            state = candidate[task.problem.state_entries(index)]
            state[block.start : block.stop] = found[part.problem.state_entries(index)]
        history += outcome.history
    problem = task.problem.refined(candidate, share=1e-3, floor=1e-12)
    return Outcome(problem, candidate, tuple(history))


def _common_scaling(task: Task) -> np.ndarray:
    """All sub-networks must agree on scaling and dead time, so a linear fit settles those."""
    weights = np.where(np.isfinite(task.given), task.given, task.problem.parameters.centre)
    assert task.system.network is not None
    fitted = structured_linear_fit(task, searched_windows(task))
    linear, late = fitted.scaling, dict(task.system.dead_times)
    for u, delay in fitted.delays.items():
        weights[task.position[late[u]]] = delay
    for scaling in task.system.network.scaling:
        weights[task.position[scaling.offset]] = linear[scaling.signal][0]
        if scaling.scale in task.position:
            weights[task.position[scaling.scale]] = _SCALE * linear[scaling.signal][1]
    return weights


def _sub_network(system: System, network: Interconnected, k: int) -> System:
    rows, others = list(network.parts[k]), [j for j in range(len(network.parts)) if j != k]
    B, W, K, Gamma = map(network.matrix, ("B", "W", "K", "Gamma"))
    matrices = {
        "B": B[rows, rows],
        "W": W[rows, rows],
        "Gamma": Gamma[rows, :].row_join(K[rows, others]),
    }
    fed = [unused(network.measured_names[j], system.names) for j in others]
    part = Hopfield(
        neurons=len(rows),
        inputs=(*network.inputs, *map(symbol, fed)),
        output_names=network.measured_names[k : k + 1],
        measured_names=network.measured_names[k : k + 1],
        activation=network.activation,
        matrices=tuple((name, sp.ImmutableMatrix(matrix)) for name, matrix in matrices.items()),
        scalable=False,
        reserved=frozenset([*system.names, *fed]),
    )
    used = set().union(*(matrix.free_symbols for matrix in matrices.values()))
    return System(
        part, tuple(p for p in system.parameters if p.symbol in used), (), system.sampling
    )


def _as_late(part: System, whole: System) -> System:
    delays = (replace(p, free=False) for p in whole.parameters if p.role == Role.DELAY)
    return replace(part, parameters=(*part.parameters, *delays), dead_times=whole.dead_times)


def _sub_log(
    scaled: System, part: System, k: int, log: Log, noise: float, random: np.random.Generator
) -> Log:
    """Return the log without units, and with the other measured states as noisy inputs."""
    network = scaled.network
    assert network is not None
    columns, values = {name: log[name] for name in log.names}, scaled.values
    for s in network.scaling:
        columns[s.signal] = (log[s.signal] - float(values[s.offset])) / float(values[s.scale])
    own = network.measured_names[k]
    fed = [filled(log.time, columns[name]) for name in network.measured_names if name != own]
    fed = [state + noise * state.std() * random.normal(size=len(log)) for state in fed]
    signals = [*(columns[u.name] for u in network.inputs), *fed, columns[own]]
    return replace(
        log, names=(*(u.name for u in part.inputs), own), values=np.column_stack(signals)
    )
