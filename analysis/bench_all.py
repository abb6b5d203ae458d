"""Every feature through Python and the command line, at two sizes, beside its peer.

Usage: python -m analysis.bench_all [FEATURE...] [--sysid PYTHON_WITH_JAX_SYSID]

Each row has a process and a folder of its own, so nothing is cached from an earlier one. The Python
times leave out imports. A command's time is all of its process, with compiled bytecode.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import argparse
import gc
import pkgutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from importlib import import_module
from multiprocessing import get_context

from sympy.core.cache import clear_cache

import hopsym as hs
from analysis import jobs_numeric, jobs_symbolic
from analysis.bench_logs import children_seconds
from analysis.timing import cpu_seconds, print_table

FEATURES = jobs_symbolic.FEATURES | jobs_numeric.FEATURES
HOPSYM = [sys.executable, "-m", "hopsym"]
LOADED_LATE = ["casadi", "control", "cvxpy", "matplotlib.backends.backend_agg", "scipy.signal"]
LOADED_LATE += ["sympy.tensor.tensor"]


def import_everything():
    modules = pkgutil.walk_packages(hs.__path__, "hopsym.")
    for name in [*(module.name for module in modules if "__" not in module.name), *LOADED_LATE]:
        import_module(name)


def process_seconds(*command):
    before = children_seconds()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return children_seconds() - before


def start_up():
    hs.save(hs.hidden_layer(3, 4), "small.toml")
    commands = {
        'python -c "import sympy"': [sys.executable, "-c", "import sympy"],
        "hopsym --help": [*HOPSYM, "--help"],
        "hopsym show small.toml": [*HOPSYM, "show", "small.toml"],
    }
    times = {name: min(process_seconds(*c) for _ in range(5)) for name, c in commands.items()}
    sympy = next(iter(times.values()))
    rows = [(f"`{name}`", seconds, seconds / sympy) for name, seconds in times.items()]
    print_table(["Start-up", "Seconds", "Against importing sympy"], rows)


def row(name, large, sysid):
    job = FEATURES[name](large, sysid) if name == "fit-lm" else FEATURES[name](large)
    clear_cache()
    gc.freeze()  # a user's process does not hold every library for the collector to walk
    ours, result = cpu_seconds(job.run)
    command = process_seconds(*HOPSYM, *job.command.split()) if job.command else ""
    peers = job.peers(result)
    times = "; ".join(f"{peer}: {seconds:.2g}" for peer, seconds in peers.items())
    ratio = min(peers.values()) / ours if peers else ""
    return name, job.size, ours, command, times, ratio


def apart(function, *arguments):
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        ProcessPoolExecutor(1, get_context("fork")) as fresh,
    ):
        return fresh.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help=f"Any of {', '.join(FEATURES)}.")
    parser.add_argument("--sysid", type=os.path.abspath, help="A Python that has jax-sysid.")
    arguments = parser.parse_args()

    process_seconds(sys.executable, "-c", f"import {__spec__.name} as b; b.import_everything()")
    import_everything()
    apart(start_up)
    names = arguments.features or FEATURES
    print_table(
        ["Feature", "Size", "Python, s", "Command, s", "Peers, s", "Best peer / hopsym"],
        (apart(row, name, large, arguments.sysid) for name in names for large in (False, True)),
    )


if __name__ == "__main__":
    main()
