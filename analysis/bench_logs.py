"""Time reading logs beside numpy.loadtxt and pandas, and refusing input beyond each limit in 2 GB.

Run as: python -m analysis.bench_logs
"""

import csv
import resource
import subprocess
import sys
import tempfile
import tracemalloc
import zipfile
from functools import partial
from itertools import islice
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from scipy.io import savemat

import hopsym as hs
from analysis.timing import cpu_seconds, print_table
from hopsym import limits
from hopsym.logs.writing import write_csv

MEMORY_CAP = 2 * 10**9
READ = """
import resource, sys, hopsym as hs
resource.setrlimit(resource.RLIMIT_AS, ({cap}, {cap}))
try:
    (hs.load if sys.argv[1].endswith(".toml") else hs.read_log)(sys.argv[1])
except hs.InputError as error:
    print(error)
"""


def reading(folder):
    system = hs.hopfield(2, measured=["angle", "speed"])
    path, rows = folder / "run.csv", []
    for count in (100, 10_000, 1_000_000):
        values = np.random.default_rng(0).normal(size=(count, 3)).round(6)
        log = hs.Log(("u", "angle", "speed"), np.arange(count) / 100, values)
        write_csv(log, path)
        peer, _ = cpu_seconds(partial(np.loadtxt, path, delimiter=",", skiprows=1), 3)
        forms = {"clean CSV": path.read_text()}
        if count == 1_000_000:
            forms["decimal commas"] = forms["clean CSV"].replace(",", ";").replace(".", ",")
            forms["Windows line ends"] = forms["clean CSV"].replace("\n", "\r\n")
            forms["one empty cell"] = forms["clean CSV"] + "10000,0,,0\n"
            forms["last row cut"] = forms["clean CSV"] + "10000,0."
        for form, text in forms.items():
            path.write_text(text)
            ours, read = cpu_seconds(partial(hs.read_log, path, system), 3)
            assert np.array_equal(read.values[:count], values)
            rows.append((form, f"{count:,}", ours, peer, ours / peer))
    print_table(["Log", "Rows", "read_log, s", "loadtxt on the clean file, s", "Ratio"], rows)


def dialects(count):
    """Yield a form's name, its text, and what pandas must be told to read it."""
    values = np.random.default_rng(0).normal(size=(count, 3)).round(6)
    frame = pd.DataFrame({"t": np.arange(count) / 100})
    frame[["u", "angle", "speed"]] = values
    stamps = pd.date_range("2024-03-15 22:00", periods=count, freq="10ms")
    forms = {
        "ISO stamps": "%Y-%m-%d %H:%M:%S.%f",
        "ISO stamps with a zone": "%Y-%m-%dT%H:%M:%S.%f+01:00",
        "day-first stamps": "%d.%m.%Y %H:%M:%S.%f",
    }
    for name, form in forms.items():
        text = frame.assign(t=stamps.strftime(form)).to_csv(index=False)
        told = {} if name.startswith("ISO") else {"date_format": form}
        yield name, text, {"parse_dates": ["t"], **told}
    text = frame.to_csv(index=False, quoting=csv.QUOTE_ALL)
    yield "quoted numbers", text, {}
    yield "quoted decimal commas", text.replace(".", ","), {"decimal": ","}


def peak_bytes(job):
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def beside_pandas(folder):
    system = hs.hopfield(2, measured=["angle", "speed"])
    path, rows = folder / "run.csv", []
    for count in (1_000_000, 4_000_000):
        for form, text, told in islice(dialects(count), None, None, 1 if count < 2e6 else 3):
            path.write_text(text)
            peer, frame = cpu_seconds(partial(pd.read_csv, path, **told), 3)
            ours, read = cpu_seconds(job := partial(hs.read_log, path, system), 3)
            assert frame["t"].dtype.kind in "Mf"
            assert np.allclose(read.values, frame.iloc[:, 1:])
            assert np.array_equal(read.time, np.arange(count) / 100)
            rows.append((form, f"{count:,}", ours, peer, ours / peer, peak_bytes(job) / len(text)))
    print_table(["Log", "Rows", "read_log, s", "pandas, s", "Ratio", "Memory / file"], rows)


def oversized(folder):
    """Yield what is too large, and a file that has it."""

    def written(name, text):
        (folder / name).write_text(text)
        return folder / name

    def equation(text):
        return written("spec.toml", f'kind = "equations"\n[dynamics]\nx = "{text}"')

    states = "\n".join(f'x{i} = "-x{i}"' for i in range(limits.STATES + 1))
    yield "states", written("spec.toml", f'kind = "equations"\n[dynamics]\n{states}')
    yield "neurons", written("spec.toml", 'kind = "hopfield"\nneurons = 1_000_000_000')
    yield "free weights", written("spec.toml", 'kind = "hopfield"\nneurons = 2000')
    yield "bytes in a spec", written("spec.toml", "#" * (limits.SPEC_BYTES + 1))
    yield "characters", equation("x+" * (limits.EXPRESSION_CHARACTERS // 2) + "x")
    yield "nesting", equation("(" * 100_000 + "x" + ")" * 100_000)
    yield "operations", equation("x + x*sin(" * 70 + "x" + ")^2" * 70)
    yield "nesting of a constant", equation("tanh(1 + " * 50 + "1" + ")" * 50)
    yield "exponent", equation("9**9**9**9")
    yield "digits", equation("*".join(["1e308"] * 80_000))
    row = "1234.56,-0.123456,1.234567,-0.654321\n"
    yield "rows of text", written("run.csv", "t,u,a,b\n" + row * (limits.LOG_ROWS + 1))
    yield "line length", written("run.csv", "1," * limits.LOG_LINE_BYTES)
    savemat(folder / "run.mat", {"t": np.zeros(limits.LOG_ROWS + 1)}, do_compression=True)
    yield "rows in a .mat file", folder / "run.mat"
    np.savez_compressed(folder / "run.npz", t=np.zeros(limits.LOG_ROWS + 1))
    yield "rows in an .npz file", folder / "run.npz"
    parquet.write_table(pa.table({"t": np.zeros(limits.LOG_ROWS + 1)}), folder / "run.parquet")
    yield "rows in a Parquet file", folder / "run.parquet"
    with h5py.File(folder / "run.mat", "w", userblock_size=512) as file:
        file.create_dataset("m", (1_000, limits.LOG_ROWS), float, chunks=True)
    with (folder / "run.mat").open("r+b") as stream:
        stream.write(b"MATLAB 7.3".ljust(124) + b"\0\2IM")
    yield "arrays in a MATLAB 7.3 file", folder / "run.mat"
    sheets = {
        "unpacked workbook": b" " * (limits.WORKBOOK_BYTES + 1),
        "cells in a sheet": b'<dimension ref="A1:XFD1048576"/>',
    }
    for things, sheet in sheets.items():
        with zipfile.ZipFile(folder / "run.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/worksheets/sheet1.xml", sheet)
        yield things, folder / "run.xlsx"


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def refusing(folder):
    rows = []
    for things, path in oversized(folder):
        before = children_seconds()
        command = [sys.executable, "-c", READ.format(cap=MEMORY_CAP), path]
        message = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        assert "limit" in message.removeprefix(str(path)), message
        rows.append((things, children_seconds() - before))
    print_table(["Beyond the limit on", "Refused in, s (with start-up)"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        reading(Path(scratch))
        beside_pandas(Path(scratch))
        refusing(Path(scratch))
