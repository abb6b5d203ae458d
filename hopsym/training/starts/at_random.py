"""Starting weights that owe nothing to a fit: for the papers' trainers, filters and grey boxes."""

import numpy as np
import sympy as sp

from hopsym.model.forms import FilterForm, LureForm
from hopsym.model.learned import LearnedFunction
from hopsym.training.problem.task import Task
from hopsym.training.starts.physical import physical_draws

_GENTLEST, _STEEPEST = 0.7, 10  # of a learned function's neuron, across half the range


def random_weights(task: Task, random: np.random.Generator, count: int) -> np.ndarray:
    """Return (unknowns, count). The first keeps every value or start that the spec gives."""
    system = task.system
    if system.lure:
        drawn = [_lure(task, system.lure, random) for _ in range(count)]
    elif system.filters:
        drawn = [_filters(task, system.filters, random) for _ in range(count)]
    else:
        drawn = list(physical_draws(task, random, count).parameters)
    return completed(task, drawn, random)


def completed(task: Task, drawn: list[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """Put in the learned functions, the dead times and what the spec gives."""
    system, ranges = task.system, task.problem.parameters
    for values in drawn:
        for function in system.learned:
            _learned(task, values, function, random)
    for k, values in enumerate(drawn if task.free_delays else ()):
        values[task.free_delays] = task.delay_guesses[k % len(task.delay_guesses)]
    # Beside a learned function, constants that were fitted with a line serve most starts.
    has_lines = any(function.neurons for function in system.learned)
    for k, values in enumerate(drawn):
        if k == 0 or (has_lines and k % 4):
            kept = np.isfinite(task.given) & (k == 0 or ~task.in_neurons)
            values[kept] = task.given[kept]
    return np.clip(drawn, ranges.lower, ranges.upper).T


def place(task: Task, values: np.ndarray, matrix: sp.ImmutableMatrix, wanted: np.ndarray) -> None:
    """Set the weights that stand alone in `matrix`, so that it is as `wanted` there."""
    for at, entry in matrix.todok().items():
        factor, name = entry.as_coeff_Mul()
        if name in task.position:
            values[task.position[name]] = wanted[at] / float(factor)


def _lure(task: Task, form: LureForm, random: np.random.Generator) -> np.ndarray:
    """Weights are uniform within their sizes, and each state decays by itself."""
    ranges, n = task.problem.parameters, form.A.rows
    spread = np.where([unknown.free for unknown in task.unknowns], min(1, 2 / np.sqrt(n)), 0.1)
    values = ranges.centre + spread * ranges.size * random.uniform(-1, 1, len(spread))
    decay = {(i, i): entry for (i, j), entry in form.A.todok().items() if i == j}
    rates = -task.signals.rate * np.diag(random.uniform(0.5, 2, n))
    if form.dt:
        rates = np.exp(rates * float(form.dt))
    place(task, values, sp.ImmutableMatrix.from_dok(n, n, decay), rates)
    return values


def _filters(task: Task, form: FilterForm, random: np.random.Generator) -> np.ndarray:
    """Filters are stable, with memories up to the signals' own, and gains of about 1."""
    ranges, order = task.problem.parameters, form.order
    weights = np.array([unknown.free for unknown in task.unknowns])
    values = ranges.centre + 0.4 * weights * ranges.size * random.normal(size=len(weights))
    memory = 2 / (task.signals.rate * task.signals.step)  # in rows
    for layer in form.layers:
        size = layer.a.rows
        denominators = np.array([_denominator(order, memory, random) for _ in range(size)])
        unscaled = denominators[:, 1:] / float(form.nu) ** np.arange(order)
        place(task, values, layer.a, unscaled)
        place(task, values, layer.slope, np.ones((size, 1)))
        peaks = 1 / abs(np.fft.rfft(denominators, 256)).min(axis=1)
        for (neuron, _), entry in layer.w.todok().items():
            if entry in task.position:
                values[task.position[entry]] *= min(2 / peaks[neuron], 2)
    return values


def _denominator(order: int, memory: float, random: np.random.Generator) -> np.ndarray:
    decays = 2 / (2 * memory) ** random.random(order)
    poles = np.exp(-decays).astype(complex)
    for k in range(0, order - 1, 2):
        poles[k] *= np.exp(1j * min(decays[k] * random.uniform(0, 3), np.pi))
        poles[k + 1] = poles[k].conjugate()
    return np.poly(poles).real


def _learned(
    task: Task, values: np.ndarray, function: LearnedFunction, random: np.random.Generator
) -> None:
    """Keep the straight part. Add neurons that hardly show, from gentle to steep.

    Friction and flows change most where an argument passes 0, so some are centred there.
    """
    offset, slopes, heights, biases, gains = function.weights
    if not heights:
        return
    low, high = np.array(function.ranges or [(-1, 1)] * function.arity, float).T
    directions = random.normal(size=(len(heights), len(slopes))) ** 3
    steepness = _GENTLEST * (_STEEPEST / _GENTLEST) ** random.random((len(heights), 1))
    drawn = steepness * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    zero, centres = (low + high) / (low - high), random.uniform(-0.8, 0.8, drawn.shape)
    centres = np.where((abs(zero) < 1) & (random.random(steepness.shape) < 0.3), zero, centres)
    line = [task.position[weight] for weight in (offset, *slopes)]
    values[line] = np.nan_to_num(task.given[line])
    place(task, values, sp.ImmutableMatrix(gains), drawn)
    place(task, values, sp.ImmutableMatrix(biases), -(drawn * centres).sum(axis=1, keepdims=True))
    place(task, values, sp.ImmutableMatrix(heights), 0.01 * random.normal(size=steepness.shape))
