"""The genetic algorithm of the paper on Hopfield structures.

In each generation the best few breed children that replace the worst, and a child may have one
gene mutated. The paper states neither the crossover nor the size of a mutation. Here a child's
genes lie between its parents' or a little beyond, and a mutation spans three decades in size.
"""

import numpy as np

from hopsym.training.constraints.rejection import Rejection
from hopsym.training.options import Options
from hopsym.training.outcome import Outcome
from hopsym.training.problem.task import Task
from hopsym.training.progress import Progress

GENERATIONS = 300
_BEYOND = 0.5  # of the distance between two parents


def evolve(task: Task, options: Options, progress: Progress) -> Outcome:
    """The genes are the weights, the scaling and the initial states."""
    rejection, random = Rejection(task, options), np.random.default_rng(options.seed)
    progress.begin("Breeding")
    progress.expect(options.iterations or GENERATIONS)
    population = rejection.first_candidates(random, options.population)
    losses, admitted = (
        rejection.losses(population),
        np.full(options.population, not options.require),
    )
    history: list[float] = []
    while True:
        ranked = _ranked(population, losses, admitted, rejection, options.parents)
        best = population[:, ranked[0]].copy()
        progress.lead(rejection.problem, best, losses[ranked[0]], len(history))
        history.append(float(losses[ranked[0]]))
        if history[-1] < options.target or len(history) > (options.iterations or GENERATIONS):
            return Outcome(rejection.problem, best, tuple(history))
        worst = ranked[-options.children :]
        population[:, worst] = _breed(population[:, ranked[: options.parents]], rejection, random)
        losses[worst], admitted[worst] = rejection.losses(population[:, worst]), not options.require


def _ranked(
    population: np.ndarray,
    losses: np.ndarray,
    admitted: np.ndarray,
    rejection: Rejection,
    parents: int,
) -> np.ndarray:
    """Sort by loss, once the parents are admitted. Those that are rejected rank last."""
    leading = 0
    for k in np.argsort(losses, kind="stable"):
        if leading == parents or losses[k] == np.inf:
            break
        admitted[k] = admitted[k] or rejection.admits(population[:, k])
        leading += admitted[k]
        losses[k] = losses[k] if admitted[k] else np.inf
    return np.argsort(losses, kind="stable")


def _breed(parents: np.ndarray, rejection: Rejection, random: np.random.Generator) -> np.ndarray:
    options, ranges = rejection.options, rejection.problem.ranges
    genes, count = len(parents), options.children
    first = random.integers(options.parents, size=count)
    second = (first + random.integers(1, max(options.parents, 2), size=count)) % options.parents
    blend = random.uniform(-_BEYOND, 1 + _BEYOND, (genes, count))
    children = parents[:, first] + blend * (parents[:, second] - parents[:, first])

    mutants = np.flatnonzero(random.random(count) < options.mutation)
    gene = random.integers(genes, size=len(mutants))
    size = np.hypot(ranges.size[gene], children[gene, mutants] - ranges.centre[gene])
    size *= 10 ** random.uniform(-3, 0, len(mutants))
    children[gene, mutants] += size * random.normal(size=len(mutants))
    return np.clip(children, ranges.lower[:, None], ranges.upper[:, None])
