import os
import re
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hopsym as hs
from hopsym import limits

CLEAN = "t,flow,level\n0,1.5,2400\n0.25,-2.125,950\n0.5,3,1234.5\n"
EXPECTED = [[0, 1.5, 2400], [0.25, -2.125, 950], [0.5, 3, 1234.5]]
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def numbers(log):
    return np.column_stack([log.time, log.values])


ORDINARY = {
    "clean": CLEAN,
    "no last line end": CLEAN.strip(),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "cp1252": ("Prüfstand, 20 °C\n" + CLEAN).encode("cp1252"),
    "shift-jis": ("試験データ\n" + CLEAN).encode("cp932"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "semicolons": CLEAN.replace(",", ";"),
    "space after commas": CLEAN.replace(",", ", "),
    "spaces": CLEAN.replace(",", " "),
    "tabs after commas": CLEAN.replace(",", ",\t"),
    "aligned with tabs": "t\t\tflow\tlevel\n" + BODY.replace(",", "\t\t"),
    "settings in another dialect": "Key,Value\n" + "gain,3\n" * 30 + GERMAN.replace(";", " "),
    "aligned": "   t   flow  level\n   0    1.5   2400\n0.25 -2.125    950\n 0.5      3 1234.5\n",
    "aligned with units": "t [s]  flow [l/s]  level (mm)\n" + BODY.replace(",", "   "),
    "savetxt": "# t flow level\n" + BODY.replace(",", " "),
    "savetxt, commas in the header": "# t,flow,level\n" + BODY.replace(",", " "),
    "savetxt, commas": "# " + CLEAN,
    "matlab comment": "% " + CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "decimal commas in quotes": "".join(f'"{line}"\n' for line in GERMAN.split()).replace(
        ";", '","'
    ),
    "thousands commas": CLEAN.replace("2400", '"2,400"').replace("1234", '"1,234').strip() + '"',
    "thousands points": GERMAN.replace("2400", "2.400").replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("2400", "2\u00a0400").replace("1234", "1 234"),
    "thousands apostrophes": CLEAN.replace(",", ";").replace("2400", "2'400"),
    "typeset minus": CLEAN.replace("-", "−"),
    "titles": "Rig 3\nDate,5.3.2024\ntime,14:30\n\n" + CLEAN,
    "a title with every name": "Log of t, flow and level\n" + CLEAN,
    "names in a comment above": "# level,flow,t\n" + CLEAN,
    "names in a comment below": f"{HEADER}\n# level,flow,t\n{BODY}",
    "spaces in units": "t (s) flow (l / s) level (m m)\n" + GERMAN[13:].replace(";", " "),
    "long preamble": "gain: 3; offset: 2\n" * 300 + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "comments": "# by rig 3\n" + CLEAN.replace("\n0.5", "\n# valve opened, by hand\n0.5"),
    "units row": f"{HEADER}\ns,l/s,mm\n{BODY}",
    "units row with a 1": f"{HEADER}\n[s],-,1\n{BODY}",
    "ruled": f"t flow level\n---- ---- ----\n{BODY.replace(',', ' ')}",
    "units": "Time [s],FLOW (l/s),Level / mm\n" + BODY,
    "header on two lines": '"t\n[s]","flow\n[l/s]",level\n' + BODY,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the rows": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "repeated header": CLEAN.replace("\n0.5", f"\n{HEADER}\n0.5"),
    "index and remarks": (
        ',level,t,remark,flow\n0,2400,0,"a, b",1.5\n1,950,0.25,#3,-2.125\n2,1234.5,0.5,,3\n'
    ),
    "remarks left off": f"{HEADER},remark\n" + BODY.replace("950", "950,valve"),
    "commented out": "n,t,flow,level\n1,0,1.5,2400\n#2,.1,0,0\n3,.25,-2.125,950\n4,.5,3,1234.5",
    "single quotes": "'t','flow','level'\n" + BODY,
    "full-width units": "t（秒）,flow（升）,level\n" + BODY,
    "matlab timetable": "Time,flow,level\n" + re.sub(r"(?m)^([\d.]+),", r"\1 sec,", BODY),
    "pandas durations": re.sub(r"(?m)^0", "0 days 00:00:00", CLEAN),
    "accent far down": (CLEAN + "\n" * 20_000 + "# 20 °C\n").encode("cp1252"),
    "padded with NULs": CLEAN + "\0" * 64,
}


@pytest.mark.parametrize("form", ORDINARY)
def test_an_ordinary_file_gives_the_clean_numbers(read, form):
    log = read(ORDINARY[form])
    assert log.names == ("flow", "level")
    assert_array_equal(numbers(log), EXPECTED)
    assert not log.notes or "thousands" in form


def test_the_shared_logs_give_the_clean_numbers(shared, examples):
    plant = hs.load(examples / "manipulator" / "plant.toml")
    folder = shared / "cases" / "logs"
    clean = np.loadtxt(folder / "clean.csv", delimiter=",", skiprows=1)
    for path in set(folder.iterdir()) - {folder / "short-row-3.csv"}:
        log = hs.read_log(path, plant)
        assert_array_equal(numbers(log), clean, path.name)
        assert bool(log.notes) == (path.name == "cut-last-line.csv")
    with pytest.raises(hs.InputError, match="line 4"):
        hs.read_log(folder / "short-row-3.csv", plant)


@pytest.mark.parametrize(
    ("ending", "note"),
    [
        ("0.75,1.", "line 5: the last row was cut short"),
        ("\nTotal,2.375,4584.5\nMean,0.8,1528\n", "line 6: the data ends before 'Total"),
        ("End of log\n", "line 5: the data ends before"),
    ],
)
def test_what_follows_the_data_is_left_out_with_a_note(read, ending, note):
    log = read(CLEAN + ending)
    assert_array_equal(numbers(log), EXPECTED)
    assert note in log.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(",950", ""), "line 3: 2 cells, but the header has 3"),
        (CLEAN.replace("-2.125", "").replace(",", " "), "line 3: 2 cells, but the header has 3"),
        ("t,flow,level\n0 sec,1,2\n1 sec,1,2\n2,1,2\n", "line 4: the time '2' cannot be read"),
        (CLEAN.replace("2400", "2,400"), "line 2: 4 cells, but the header has 3"),
        (CLEAN.replace("1234", "1,234"), "line 4: 4 cells"),
        (CLEAN.replace("950", "9S0"), "line 3: level is '9S0', not a number"),
        (CLEAN.replace("950", "9_50"), "line 3: level is '9_50', not a number"),
        (CLEAN.replace("1.5", "one"), "line 2: flow is 'one'"),
        (CLEAN.replace("0.25", "oops"), "line 3: 'oops' is not a number"),
        (CLEAN.replace("0.25", "#N/A"), "line 3: the time is empty"),
        (CLEAN.replace("-2.125", ""), "line 3: the input flow is empty"),
        (CLEAN.replace("\n", "\n\n").replace("-2.125", "nan"), "line 5: the input flow is empty"),
        (CLEAN.replace("950", "inf"), "line 3: level is infinite"),
        (CLEAN.replace("0.5", "0.1"), "line 4: the time falls from 0.25 to 0.1"),
        (GERMAN.replace("950", "9.5"), "line 4: level is '1234,5', but other rows mark"),
        ('t,flow,level\n0,1,"2,400"\n1,1,950\n', "line 2: level is '2,400', where the comma"),
        ('t,flow,level,remark\n0,1,2,ok\n1,1,2,"oops\n2,1,"2",ok\n', "line 3: a quotation mark"),
        (
            CLEAN.replace("level", "levle"),
            r"line 1: there is no column 'level'\. Did you mean 'levle'",
        ),
        ("t\traw flow\tlevel\tx\n0\t1\t2\t3\n1\t1\t2\t3\n", "Did you mean 'raw flow'"),
        (CLEAN.replace("t,", "secs,"), "no column 'time' or 't'.*columns=.*sample_time"),
        ("a,b,c\n" + BODY, "(?s)no column 'time'.*no column 'flow'.*no column 'level'"),
        ("t,flow,level (raw),level (mm)\n0,1,2,3\n1,1,2,3\n", "could each be level.*columns="),
        ("t,flow,level\n0,1,\n1,2,\n", "the column for level is empty"),
        (BODY, "in order with `header`"),
        (HEADER, "no rows"),
        (CLEAN[:24], "needs at least 2"),
        ("", "empty"),
        (bytes(range(256)) * 9, "not text"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(read, content, message):
    with pytest.raises(hs.InputError, match=message) as error:
        read(content)
    assert all("run.csv: " in line for line in str(error.value).splitlines())


@pytest.mark.parametrize(
    ("content", "level"),
    [
        ('t,flow,level\n0,0.5,"2,400"\n1,1,950\n', 2400),
        ("t;flow;level\n0;0,5;2.400\n1;1;950\n", 2400),
        ("t;flow;level\n0;1;2.400\n1;1;950\n", 2.4),
    ],
)
def test_a_number_in_doubt_is_never_read_in_silence(read, content, level):
    log = read(content)
    assert_array_equal(log["level"], [level, 950])
    assert f"which is read as {level}" in log.notes[0]


def test_an_overload_is_never_read_in_silence(read):
    (note,) = read(CLEAN.replace("950", "+9.90E+37")).notes
    assert "line 3: level is 9.9e+37, an instrument's mark for an overload" in note


def test_a_row_of_ones_is_not_taken_for_units(read):
    assert len(read("t,flow,level,remark\n1,1,1,start\n2,1,3,\n")) == 2
    assert len(read("state,t,flow,level\nidle,1,1,1\nrun,2,1,3\n")) == 2
    with pytest.raises(hs.InputError, match="line 2: level is 'err'"):
        read("t,flow,level\n1,1,err\n2,1,3\n3,1,3\n")


def test_empty_measurements_are_nan(read):
    log = read("t,flow,level\n0,1,\n1,TRUE,NaN\n2,false,n/a\n3,1,4\n")
    assert_array_equal(log.values, [[1, np.nan], [1, np.nan], [0, np.nan], [1, 4]])


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "utf-8") for name in ("θ", "µ", "Öl", "é", "угол", "水位")),
        *((name, "cp1252") for name in ("µ", "Öl", "Füllhöhe", "débit")),
    ],
)
def test_names_need_not_be_ascii(read, name, encoding):
    system = hs.hopfield(1, inputs=["flow"], outputs=[name])
    assert_array_equal(
        numbers(read(CLEAN.replace("level", name).encode(encoding), system)), EXPECTED
    )


def test_a_title_does_not_decide_the_encoding(read):
    rows = "".join(f"{k},1.5,2\n" for k in range(200))
    assert read("# encoding: latin-1\nt,µ,Tä\n" + rows, None).names == ("µ", "Tä")


def test_a_temperature_is_not_read_from_the_time(read):
    oven = hs.hopfield(1, outputs=["T"])
    assert_array_equal(read("t,u,T\n0,1,20\n1,1,19\n", oven)["T"], [20, 19])
    assert_array_equal(read("Time,U,T [K]\n0,1,20\n1,1,19\n", oven).time, [0, 1])
    with pytest.raises(hs.InputError, match="no column 'T'"):
        read("t,u\n0,1\n1,1\n", oven)


def test_columns_are_mapped_by_the_spec_and_by_the_caller(read):
    system = hs.hopfield(1, time="Zeit", columns={"u": "Pump 1"})
    log = read("Zeit,Pump 1 [V],h\n" + BODY, system, columns={"y": "h"})
    assert log.names == ("u", "y")
    assert_array_equal(numbers(log), EXPECTED)
    assert_array_equal(numbers(read("s,flow,level\n" + BODY, columns={"time": "s"})), EXPECTED)
    with pytest.raises(hs.InputError, match=r"`columns`: 'levl' .* Did you mean 'level'"):
        read(CLEAN, columns={"levl": "h"})


@pytest.mark.parametrize("content", [BODY, "Rig 3\n" + BODY, "a,b,c\n" + BODY, GERMAN[13:]])
def test_header_names_the_columns(read, content):
    assert_array_equal(numbers(read(content, header=["t", "flow", "level"])), EXPECTED)


def test_header_must_name_every_column(read):
    with pytest.raises(hs.InputError, match="line 1: 4 cells, but the header has 3"):
        read("0,1,2,3\n1,1,2,3\n", header=["t", "flow", "level"])
    with pytest.raises(hs.InputError, match="line 1: 2 cells, but the header has 3"):
        read("0,1\n1,1\n", header=["t", "flow", "level"])


def test_without_a_system_every_numeric_column_is_read(read):
    log = read("Rig\nt,remark,a [V],b\ns,,V,V\n0,ok,1,\n1,ok,2,3\n", None)
    assert log.names == ("a", "b")
    assert_array_equal(log.values, [[1, np.nan], [2, 3]])


def test_a_single_column_serves_a_simulation(read):
    log = read("u\n1.5\n2\n3.25\n", hs.hopfield(1, sample_time=0.1), measured_optional=True)
    assert_array_equal(numbers(log), [[0, 1.5, np.nan], [0.1, 2, np.nan], [0.2, 3.25, np.nan]])
    assert "no column for y" in log.notes[0]


def test_the_header_tells_a_decimal_comma_from_a_separator(read):
    system = hs.hopfield(1, inputs=[], sample_time=1)
    assert_array_equal(read("y\n0,5\n1,25\n", system)["y"], [0.5, 1.25])
    assert_array_equal(read("t,y\n0,5\n1,25\n", system)["y"], [5, 25])


def test_a_heading_is_not_split_at_its_spaces(read):
    with pytest.raises(hs.InputError, match="Time stamp"):
        read("Time stamp\ta\tb\n0\t1\t2\n1\t1\t2\n", None)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
def test_a_pipe_is_read(tmp_path, tank):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[CLEAN], daemon=True).start()
    assert_array_equal(numbers(hs.read_log(pipe, tank)), EXPECTED)


@pytest.mark.parametrize("name", ["absent.csv", "absent.xlsx", "absent.mat"])
def test_an_absent_file_is_named(tmp_path, name):
    with pytest.raises(hs.InputError, match=f"{name}: No such file"):
        hs.read_log(tmp_path / name)


def test_sizes_beyond_the_limits_are_refused(read):
    with pytest.raises(hs.InputError, match="limit of 20,000,000 rows"):
        read(b"\n" * (limits.LOG_ROWS + 2))
    with pytest.raises(hs.InputError, match="line is longer"):
        read(b"1," * limits.LOG_LINE_BYTES)
