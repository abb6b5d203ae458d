"""Timing that the benchmarks share."""

import time
from itertools import chain


def cpu_seconds(job, repeats=1):
    """Return the least CPU time of `repeats` calls, and the last result."""
    best = float("inf")
    for _ in range(repeats):
        started = time.process_time()
        result = job()
        best = min(best, time.process_time() - started)
    return best, result


def print_table(header, rows):
    """Print a Markdown table, as the docs show it."""
    for row in chain([header, ["---"] * len(header)], rows):
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()
