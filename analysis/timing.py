"""Timing that the benchmarks share."""

import time
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context

from threadpoolctl import threadpool_limits

import hopsym as hs


def cpu_seconds(job, repeats=1):
    """Return the least CPU time of `repeats` calls, and the last result."""
    best = float("inf")
    for _ in range(repeats):
        started = time.process_time()
        result = job()
        best = min(best, time.process_time() - started)
    return best, result


def reported_fit(system, logs, **options):
    """Return the CPU time of a fit on one thread with its whole report, and the fit.

    A fit works out its scores, linear model and verdicts only when asked, so its text is timed too.
    """
    fit = hs.fit  # loads the trainer, which is not timed

    def run():
        result = fit(system, logs, jobs=1, progress=False, **options)
        str(result)
        return result

    with threadpool_limits(1):
        return cpu_seconds(run)


def in_new_process(job, *arguments):
    """Return what `job` does, with nothing compiled or cached by an earlier one."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(job, *arguments).result()


def print_table(header, rows):
    """Print a Markdown table, as the docs show it."""
    for row in chain([header, ["---"] * len(header)], rows):
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()
