"""Every data row of a generated file is read, reported or refused."""

import re
from typing import NamedTuple

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import hopsym as hs

PLANT, NAMES = hs.hopfield(1), ["t", "u", "y"]
TIMES = ["{}.5", "2024-03-05T10:20:{:02}.5", "10:20:{:02}.5"]
TITLES = ["Rig 3", "", "# by hand", "Gain{s}3", "Time{s}14:30:00", "t{s}u"]
FAULTS = {
    "no reading": lambda t, u, y: [t, u, ""],
    "NA": lambda t, u, y: [t, u, "NA"],
    "no input": lambda t, u, y: [t, "", y],
    "short": lambda t, u, y: [t, u],
    "cut at the front": lambda t, u, y: [u, y],
    "long": lambda t, u, y: [t, u, y, "7"],
    "word for a time": lambda t, u, y: ["err", u, y],
    "word for a reading": lambda t, u, y: [t, u, "ovf"],
    "too wide for its cell": lambda t, u, y: ["####", u, y],
    "stray quote": lambda t, u, y: [t, u, f'"{y}'],
    "units": lambda t, u, y: [t, f"{u}V", f"{y}K"],
}


class File(NamedTuple):
    text: str
    options: dict
    rows: dict[int, int]
    """The line of each row, whose time is k, input 100 + k and measurement 200 + k."""
    is_sound: bool
    repeats: bool
    """Whether one row has the time of the row before."""


@st.composite
def files(draw):
    style = draw(st.sampled_from(["plain", "quoted", "row names", "monitor", "labels", "remarks"]))
    s, time = draw(st.sampled_from(",;\t ")), draw(st.sampled_from(TIMES))
    naming = draw(st.sampled_from(["header", "header and positions", "positions", "option"]))
    count = draw(st.integers(3, 14))
    some_rows = st.integers(0, count - 1)
    faults = draw(st.dictionaries(some_rows, st.sampled_from(list(FAULTS)), max_size=2))
    asides = draw(
        st.dictionaries(some_rows, st.sampled_from(["", "# valve", "Paused"]), max_size=1)
    )
    repeated = draw(st.none() | st.integers(1, count - 1))

    def line(cells, k=None):
        if style == "labels" and k is not None:
            return s.join(f"{name}:{cell}" for name, cell in zip("tuyz", cells, strict=False))
        if style == "quoted" or (style == "row names" and k is None):
            cells = [f'"{cell}"' for cell in cells]
        lead = {"row names": "" if k is None else f'"{k + 1}"{s}', "monitor": "09:00:00.000 -> "}
        return lead.get(style, "") + s.join(cells) + (f"{s}ok" if style == "remarks" else "")

    lines = [title.format(s=s) for title in draw(st.lists(st.sampled_from(TITLES), max_size=2))]
    if naming.startswith("header") and style != "labels":
        lines += [line(NAMES), *[line(["s", "V", "K"])] * draw(st.booleans())]
    rows = {}
    for k in range(count):
        lines += [asides[k]] if k in asides else []
        cells = [time.format(k - (k == repeated)), f"{100 + k}", f"{200 + k}.0"]
        lines.append(line(FAULTS[faults[k]](*cells) if k in faults else cells, k))
        rows[k] = len(lines)
    first = 2 if style in ("row names", "monitor") else 1
    options = {}
    if naming.endswith("positions"):
        options = {"columns": {name: f"#{first + j}" for j, name in enumerate(NAMES)}}
    elif naming == "option":
        options = {"header": NAMES + ["remark"] * (style == "remarks")}
    is_sound = not faults and "Paused" not in asides.values() and f"t{s}u" not in lines
    text = "\n".join(lines) + draw(st.sampled_from(["", "\n"]))
    return File(text, options, rows, is_sound, repeated is not None)


def reported(notes, last):
    """Collect the lines that the notes own up to."""
    lines = set()
    for note in notes:
        place = re.search(r": lines? ([\d, and]+):", note)
        numbers = list(map(int, re.findall(r"\d+", place[1]))) if place else []
        if "left out" in note:
            lines.update(numbers)
        elif "the data ends before" in note:
            lines.update(range(numbers[0], last + 1))
    return lines


@settings(max_examples=500)
@given(file=files())
def test_every_row_is_read_reported_or_refused(tmp_path_factory, file):
    (path := tmp_path_factory.getbasetemp() / "generated.csv").write_text(file.text)
    try:
        log = hs.read_log(path, PLANT, **file.options)
    except hs.InputError as error:
        assert not file.is_sound, error
        return
    read = (log["u"] - 100).tolist()
    assert read == sorted({*read} & file.rows.keys())
    assert file.repeats or (np.isnan(log["y"]) | (log["y"] == log["u"] + 100)).all()
    known = reported(log.notes, max(file.rows.values()))
    is_repeat_noted = any("the time repeats" in note for note in log.notes)
    lost = [k for k, line in file.rows.items() if k not in read and line not in known]
    assert len(lost) <= is_repeat_noted
    assert file.repeats or np.ptp(log.time - read) == 0
