"""The advice of each error about logs works when it is followed."""

import ast
import json
import re
import traceback
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

import hopsym as hs
from hopsym.logs.survey import survey

CLEAN = "t,u,y\n0,0,5\n1,1,6\n2,1,7\n3,2,8\n"
HEADER, BODY = CLEAN.split("\n", 1)
NAMES, MATRIX = ["t", "u", "y"], np.loadtxt(BODY.split(), delimiter=",")
RUN = dict(zip(NAMES, MATRIX.T, strict=True))
TWO_RUNS = {"est": RUN, "val": {name: -values for name, values in RUN.items()}}
UNTIMED = "u,y\n0,5\n1,6\n1,7\n2,8\n"
DISCRETE = {"dt": 1}
LONG_TIMES = "t,u,t,y\n" + "".join(f"{k},1,{k + (k > 60)},2\n" for k in range(70))


def stamped(*stamps):
    return "t,u,y\n" + "".join(f"{stamp},1,{k}\n" for k, stamp in enumerate(stamps))


SUMMER = stamped(*(f"2023-10-29 {clock}" for clock in ("02:00", "02:30", "02:00", "02:30")))
MIDNIGHT = stamped("23:59:58", "23:59:59", "00:00:00", "00:00:01")
COARSE = stamped(*(k // 4 for k in range(16)))


def attempt(content=CLEAN, name="run.csv", suffix="", spec=None, source=None, **options):
    """Write `content` under this name, unless there is a `source`, and read it."""
    path = Path(name)
    if isinstance(content, str):
        path.write_text(content)
    elif isinstance(content, bytes):
        path.write_bytes(content)
    elif path.suffix == ".mat":
        savemat(path, content)
    elif path.suffix == ".npz":
        np.savez(path, **content)
    elif path.suffix == ".parquet":
        pd.DataFrame(content).to_parquet(path)
    else:
        book = openpyxl.Workbook()
        for title, rows in content.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(path)
    system = hs.equations({"y": "u - y"}, **spec or {})
    return hs.read_log(name + suffix if source is None else source, system, **options)


def its_options(message, **blanks):
    """Use every columns={...} of the message as it stands, with its blanks filled in."""
    for blank, value in blanks.items():
        message = message.replace(blank, value)
    offers = [ast.literal_eval(text) for text in re.findall(r"columns=(\{.*?\})", message)]
    return {"columns": {name: choice for offer in offers for name, choice in offer.items()}}


def its_offer(index, **blanks):
    return lambda message: its_options(re.findall(r"columns=\{.*?\}", message)[index], **blanks)


def its_name(index):
    return lambda message: {"source": re.findall(r"run\.\w+@[#:\w]+", message)[index]}


def its_guess(message):
    return re.search(r"Did you mean '(.*?)'", message)[1]


def case(words, fault, *remedies):
    """Each remedy is what to change, or a function that takes that from the message."""
    return pytest.param(words, fault, remedies, id=words)


def text(content, **others):
    return {"content": content, **others}


CASES = [
    # Columns
    case(
        "Give its heading",
        text(CLEAN.replace("y", "level")),
        its_offer(0, HEADING="level"),
        its_offer(1, N="3"),
        {"spec": {"columns": {"y": "level"}}},
        {"spec": {"columns": {"y": "#3"}}},
    ),
    case(
        "Did you mean 'y2'",
        text(CLEAN.replace("y", "y2")),
        lambda m: {"columns": {"y": its_guess(m)}},
    ),
    case("'y': '#3'", {"columns": {"y": 3}}, its_offer(1)),
    case(
        "no column 'time' or 't'",
        text(CLEAN.replace("t", "Zeit")),
        its_offer(0, HEADING="Zeit"),
        its_offer(1, N="1"),
    ),
    case(
        "For a log without times",
        text("u:0,y:5\nu:1,y:6\nu:1,y:7\n"),
        its_offer(2, STEP="0.1"),
        {"spec": {"sample_time": 0.1}},
    ),
    case("could each be y", text("t,u,y,y\n0,0,5,1\n1,1,6,1\n"), its_options),
    case("line 63: columns #1", text(LONG_TIMES), its_options),
    case("read one struct", text(TWO_RUNS, name="run.mat"), its_options, its_name(0)),
    case(
        "could each be time",
        text({"a": {"t": RUN["t"], "u": RUN["u"]}, "b": {"Ts": 2, "y": RUN["y"]}}, name="run.mat"),
        its_options,
    ),
    case(
        "could be either of",
        text("TIME,u,y,w\n0,0,5,1\n1,1,6,1\n", columns={"u": "Time"}),
        lambda m: {"columns": {"u": "u"} | its_options(m)["columns"]},
    ),
    case("name every column in order", text(BODY), {"header": NAMES}),
    case(
        "is not an input or measured",
        {"columns": {"yy": "y"}},
        lambda m: {"columns": {its_guess(m): "y"}},
    ),
    case("header is a list", {"header": "t,u,y"}, {"header": NAMES}),
    case(
        "Pass the file itself",
        {"source": hs.read_log(RUN, columns={"pump": "u"}), "columns": {"u": "#2"}},
        {"source": None},
    ),
    # Rows and cells
    case("Keep a separator", text(CLEAN.replace("1,1,6", "1,1")), text(CLEAN.replace("6", ""))),
    case(
        "Remove any separator", text(CLEAN.replace("8", "1,008")), text(CLEAN.replace("8", "1008"))
    ),
    case(
        "or name every column",
        text("t,u,y\n1,0,0,5\n2,1,1,6\n"),
        {"header": ["n", *NAMES]},
    ),
    case(
        "put # before",
        text(CLEAN.replace("2,1", "Paused\n2,1")),
        text(CLEAN.replace("2,1", "#Paused\n2,1")),
    ),
    case(
        "Save the log with decimal points",
        text(CLEAN.replace("5", '"5,125"')),
        text(CLEAN.replace("5", "5.125")),
    ),
    case(
        "Give it a value, or remove",
        text(CLEAN.replace("1,1,6", "1,,6")),
        text(CLEAN),
        text(CLEAN.replace("1,1,6\n", "")),
    ),
    case("Leave it empty", text(CLEAN.replace("6", "inf")), text(CLEAN.replace("6", ""))),
    # Time
    case("Give each run as a log", text(CLEAN + BODY), its_name(0), its_name(1)),
    case("run.csv@:#5", text(CLEAN + BODY, suffix="@#2:"), its_name(-2), its_name(-1)),
    case(
        "'2023-10-29 02:30' to '2023-10-29 02:00', as at the clock change",
        text(SUMMER),
        its_options,
        its_name(0),
        text(stamped(*(f"2023-10-29 {clock}Z" for clock in ("00:00", "00:30", "01:00")))),
    ),
    case(
        "with their dates",
        text(MIDNIGHT),
        its_options,
        text(MIDNIGHT.replace("\n23", "\n2024-03-05 23").replace("\n00", "\n2024-03-06 00")),
    ),
    case("Sort the rows", text(stamped(3, 2, 1)), text(stamped(1, 2, 3))),
    case("with more digits", text(COARSE), its_options, text(stamped(*np.arange(16) / 4))),
    case(
        "Write every time as",
        text(stamped("12:30", "12:31")),
        text(stamped("14:30:00.5", "14:31:00.5")),
        text(stamped("2024-03-05T14:30:00.5", "2024-03-05T14:31:00.5")),
    ),
    case(
        "with the year first",
        text(stamped("04/03/2024", "05/03/2024")),
        text(stamped("2024-03-04", "2024-03-05")),
    ),
    case(
        "only the stamps are uneven",
        text(stamped(0, 1, 2, 3.4, 4), spec=DISCRETE),
        its_options,
        {"suffix": "@:3"},
    ),
    case("give dt in the log's time unit", {"spec": {"dt": 0.001}}, {"spec": DISCRETE}),
    case("Remove sample_time", text(UNTIMED, spec={"dt": 1, "sample_time": 2}), {"spec": DISCRETE}),
    case("is no step", {"columns": {"time": "step:-1"}}, its_options),
    # Parts
    case(
        "is no end of a range",
        {"suffix": "@1s:"},
        {"suffix": "@1:600"},
        {"suffix": "@:70%"},
        {"suffix": "@#2:#500"},
    ),
    case("run from 0 to 3", {"suffix": "@10:20"}, {"suffix": "@0:3"}),
    case("text has no part", {"suffix": "@0-3"}, {"suffix": "@0:3"}),
    case(
        "no struct or matrix",
        text(TWO_RUNS, name="run.mat", suffix="@ets"),
        lambda m: {"suffix": "@" + its_guess(m)},
    ),
    case(
        "there is no sheet",
        text({"Run 1": [NAMES, *MATRIX.tolist()]}, name="run.xlsx", suffix="@Run1"),
        lambda m: {"suffix": "@" + its_guess(m)},
    ),
    case(
        "Choose one with run.xlsx@SHEET",
        text({"a": [NAMES], "b": [NAMES, *MATRIX.tolist()]}, name="run.xlsx"),
        {"suffix": "@b"},
    ),
    # Arrays and binary files
    case("not int", {"source": 3}, {"source": RUN}, {"source": pd.DataFrame(RUN)}),
    case("with header=, or pass a dict", {"source": MATRIX}, {"header": NAMES}, {"source": RUN}),
    case("expected a (samples", {"source": MATRIX[0], "header": NAMES}, {"source": MATRIX}),
    case("looks transposed", {"source": MATRIX.T, "header": NAMES}, {"source": MATRIX}),
    case("names 2", {"source": MATRIX, "header": NAMES[:2]}, {"header": NAMES}),
    case("as one vector", {"source": RUN | {"y": MATRIX}}, {"source": RUN}),
    case("such as y.1", text(RUN | {"y": MATRIX}, name="run.npz"), {"columns": {"y": "y.1"}}),
    case(
        "signals of one experiment",
        text(RUN | {"y": np.ones(9), "y2": RUN["y"]}, name="run.npz"),
        {"columns": {"y": "y2"}},
    ),
    case("Save plain arrays", text({"run": RUN}, name="run.npz"), text(RUN)),
    case("np.savez", text(CLEAN, name="run.npz"), text(RUN)),
    case("save -v7", text(CLEAN, name="run.mat"), text(RUN)),
    case("Write it again", text(CLEAN, name="run.parquet"), text(RUN), {"name": "run.csv"}),
    case("Save it as CSV", text(bytes(range(256)) * 9), text(CLEAN), text(RUN, name="run.npz")),
]

# These only name a cause, or are followed in the test of their own subject.
OTHERS = [
    "it is empty",
    "logs is empty",
    "} is empty",
    "no rows of numbers",
    "of data, and needs",
    "rows of different lengths",
    "{cause}.",
    "is never closed",
    "none of the system's signals",
    "not a readable workbook",
    "the limit of",
    "pip install",
    "{REMEDY}",
    "there is no signal",
    "a range needs",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("words", "fault", "remedies"), CASES)
def test_the_advice_works(words, fault, remedies):
    with pytest.raises(hs.InputError, match=re.escape(words)) as error:
        attempt(**fault)
    for remedy in remedies:
        changes = remedy(str(error.value)) if callable(remedy) else remedy
        assert len(attempt(**fault | changes)) >= 2


def test_every_error_with_advice_has_a_case():
    reached = set()
    for _, fault, _ in (param.values for param in CASES):
        with pytest.raises(hs.InputError) as caught:
            attempt(**fault)
        error = caught.value
        while error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            reached.add((Path(last.filename).name, last.lineno))
            error = error.__context__
    raised = {
        (path.name, node.lineno): source
        for path in (Path(hs.__file__).parent / "logs").glob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Raise) and "InputError" in (source := ast.unparse(node))
    }
    missed = [source for place, source in raised.items() if place not in reached]
    assert [source for source in missed if not any(words in source for words in OTHERS)] == []


def test_the_command_that_an_error_points_to_gives_what_it_lacked(command):
    Path("run.csv").write_text(CLEAN.replace("t,u,y", "Zeit,Pumpe,Stand"))
    hs.save(hs.equations({"y": "u - y"}), "plant.toml")
    failed = command("simulate", "plant.toml", "run.csv")
    shown = command(*re.search(r"`hopsym (.*?)`", failed.stderr)[1].split(), "--json")
    pairs = zip(["time", "u", "y"], json.loads(shown.stdout)["signals"], strict=True)
    options = [f"--column={name}=#{signal['position']}" for name, signal in pairs]
    assert command("simulate", "plant.toml", "run.csv", "--warmup", 1, *options).exit_code == 0


def test_a_range_is_shown_once_the_step_is_given():
    Path("run.csv").write_text(UNTIMED)
    with pytest.raises(hs.InputError, match="a range needs") as error:
        survey("run.csv@1:")
    assert survey("run.csv@1:", **its_offer(2, STEP="1")(str(error.value))).rows == 3
