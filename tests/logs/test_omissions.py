"""No data row is dropped in silence."""

import re

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hopsym as hs

NAMES = ["t", "flow", "level"]
HEADER, BODY = "t,flow,level\n", "5,1,2\n6,1,3\n7,1,4\n"
UNTIMED = hs.hopfield(1, inputs=[], sample_time=1)
SIDE_NOTES = [
    ["Record Length", "20"],
    ["Sample Interval", "1.0e-03"],
    ["Trigger Point", "1"],
    ["Source", "CH1"],
    ["Vertical Units", "V"],
    ["", ""],
]


def test_a_scopes_side_notes_hide_no_row(read):
    notes = [*SIDE_NOTES[:3], *[["", ""]] * 3, *SIDE_NOTES[3:5], *[["", ""]] * 12]
    text = "".join(f"{a},{b},,{k - 4}e-3,0.{k},\n" for k, (a, b) in enumerate(notes))
    log = read(text, hs.hopfield(1, inputs=[]), header=["a", "b", "c", "t", "y"])
    assert log.time == pytest.approx([(k - 4) / 1000 for k in range(20)]) and not log.notes


@settings(max_examples=150)
@given(
    notes=st.lists(st.sampled_from(SIDE_NOTES), min_size=3, max_size=8),
    on_the_left=st.booleans(),
    ending=st.sampled_from(["\n", ",\n"]),
    headed=st.booleans(),
)
def test_what_stands_beside_the_data_hides_no_row(
    tmp_path_factory, tank, notes, on_the_left, ending, headed
):
    rows = [(["a", "b"], NAMES), *((note, [str(k + 1), "1", "1"]) for k, note in enumerate(notes))]
    lines = [side + data if on_the_left else data + side for side, data in rows]
    header = None if headed else lines.pop(0)
    path = tmp_path_factory.getbasetemp() / "sides.csv"
    path.write_text("".join(",".join(line) + ending for line in lines))
    log = hs.read_log(path, tank, header=header)
    assert log.time.tolist() == list(range(1, len(notes) + 1)) and not log.notes


def test_side_notes_in_a_sheet_hide_no_row(tmp_path, tank):
    book = openpyxl.Workbook()
    for row in (["Source", "CH1", 1, 1, 1], ["Length", 3, 2, 1, 1], ["Units", "V", 3, 1, 1]):
        book.active.append(row)
    book.save(tmp_path / "run.xlsx")
    assert len(hs.read_log(tmp_path / "run.xlsx", tank, header=["a", "b", *NAMES])) == 3


@pytest.mark.parametrize(
    ("content", "options", "note"),
    [
        ("1,1,2\n2,1,2\n" + HEADER + BODY, {}, "lines 1 and 2: left out as standing above"),
        ("t,flow\n1,1\n" + HEADER + BODY, {}, "line 2: left out as standing above"),
        (HEADER + "err,1,1\n" + BODY, {}, "line 2: left out as a title or units"),
        (HEADER + "4s,1l,2mm\n" + BODY, {}, "line 2: left out as a title"),
        ("4,err\n" + BODY, {"header": NAMES}, "line 1: left out as a title"),
        ("err,2,3,\n" + BODY, {"header": NAMES}, "line 1: left out as a title"),
        (HEADER + "####,1,2\n" + BODY, {}, "line 2: left out as a comment"),
        (HEADER + BODY.replace("6,", "####,1,2\n6,"), {}, "line 3: left out as a comment"),
        (HEADER + BODY + "####,1,2\n", {}, "line 5: left out as a comment"),
        ("a," + HEADER + ",1,1,1\n% load,2,1,1\n,3,1,1\n,4,1,1\n", {}, "line 3: .* a comment"),
        ("a," + HEADER + "ok,1,1,1\n#2,2,1,1\nok,3,1,1\nok,4,1,1\n", {}, "line 3: .* a comment"),
        ("y\nerr\n1\n2\n3\n", {"system": UNTIMED}, "line 2: left out as a title or units"),
        ("y\n-\n1\n2\n3\n", {"system": UNTIMED}, "line 2: left out as a title or units"),
        ("y\n\n1\n2\n3\n", {"system": UNTIMED}, None),
        ("y\n1\n\n2\n3\n\n", {"system": UNTIMED}, "line 3: left out as blank"),
        ('y\n1\n""\n2\n3\n', {"system": UNTIMED}, "line 3: left out as blank"),
        ("y,z\n1,1\n,\n2,1\n3,1", {"system": UNTIMED}, "line 3: left out as blank"),
    ],
)
def test_a_row_that_may_be_data_is_left_out_only_with_a_note(read, content, options, note):
    log = read(content, **options)
    assert len(log) == 3 and len(log.notes) == bool(note)
    assert all(re.search(note, found) for found in log.notes)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("4,1,2,Gain,5\n" + BODY, {"header": NAMES}, "line 1: 5 cells"),
        ("a," + HEADER + 'x,1,1,1\n",2,1,1\n",3,1,1\nx,4,1,1\n', {}, "line 3: a quotation mark"),
        (
            't,flow,level,a\n1e0,1,1,ok\n2e0,1,1,"oops\n3e0,1,1,ok\n4e0,1,1,ok\n',
            {},
            "line 3: a quotation mark",
        ),
    ],
)
def test_rows_that_cannot_be_told_apart_are_an_error(read, content, options, message):
    with pytest.raises(hs.InputError, match=message):
        read(content, **options)


def test_a_word_under_an_index_still_starts_a_footer(read):
    log = read("n," + HEADER + "1,5,1,2\n2,6,1,3\nTotal,11,2,5\n")
    assert len(log) == 2 and "line 4: the data ends before 'Total" in log.notes[0]
