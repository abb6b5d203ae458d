"""Text as instruments, R and serial ports write it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hopsym as hs

T, U, Y = np.arange(12) / 4, np.arange(12) // 3 * 50, 20.01 + np.arange(12)
PLANT, SAMPLED = hs.hopfield(1), hs.hopfield(1, sample_time=0.25)
CHANNELS, POSITIONS = {"u": "CH1", "y": "CH2"}, {"time": "#1", "u": "#2", "y": "#3"}


def rows(form):
    return "".join(
        form.format(k=k, n=k + 1, t=f"{t:.6f}", u=u, y=f"{y:.2f}", clock=f"10:20:{30 + t:.3f}")
        + "\n"
        for k, (t, u, y) in enumerate(zip(T, U, Y, strict=True))
    )


def labview(header, form, step="1.000000"):
    return (
        "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDate\t2024/03/05\n"
        "Time\t09:47:02.1010842323303222656\n***End_of_Header***\t\n\t\nChannels\t2\t\t\n"
        "Samples\t1\t1\t\nTime\t09:47:02.101\t09:47:02.101\t\nY_Unit_Label\tV\tK\t\n"
        f"X_Dimension\tTime\tTime\t\nX0\t0.00E+0\t0.00E+0\t\nDelta_X\t{step}\t{step}\t\n"
        f"***End_of_Header***\t\t\t\n{header}\tComment\n{rows(form)}"
    )


TWO_TIMES = labview("X_Value\tu\tX_Value\ty", "{t}\t{u}\t{t}\t{y}")
SCOPE = "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,0.000000e+00,2.500000e-01\n"
TRACES = "size,12\nname,,u,y\ntype,f64,f64,f64\ntrace_values" + rows(",{t},{u},{y}")
LAYOUTS = {
    "one time": (labview("X_Value\tu\ty", "{t}\t{u}\t{y}\tLOST LINK"), {}),
    "a time for each channel": (TWO_TIMES, {}),
    "the second of two times": (TWO_TIMES, {"time": "#3", "u": "#2", "y": "#4"}),
    "only a step": (labview("X_Value\tu\ty", "\t{u}\t{y}", "2.500000E-1"), {}),
    "decimal commas": (labview("X_Value\tu\ty", "\t{u}\t{y}", "0.250000").replace(".", ","), {}),
    "a count": (SCOPE + rows("{k},{u},{y},"), CHANNELS),
    "a count as the time": (SCOPE + rows("{k},{u},{y},"), CHANNELS | {"time": "X"}),
    "a count by position": (SCOPE + rows("{k},{u},{y},"), POSITIONS),
    "no count": (SCOPE.replace("Sequence", "") + rows(",{u},{y},"), CHANNELS),
    "a step in the header": ("u,y,t0 =0.0e+00, tInc = 2.5e-01,\n" + rows("{u},{y},,"), {}),
    "a step in a comment": ("# Ts = 0.25 s\n# u y\n" + rows("{u} {y}"), {}),
    "a rate in a title": ("Sample rate: 4 Hz\nu;y\n" + rows("{u};{y}"), {}),
    "a step with its unit": ("Ts = 0.25 [s]\nu,y\n" + rows("{u},{y}"), {}),
    "a date is no start": ("Start,2024-03-05\ndt,0.25\nu,y\n" + rows("{u},{y}"), {}),
    "a temperature is no start": ("T0,25\ndt,0.25\nu,y\n" + rows("{u},{y}"), {}),
    "a step that is given": ("t,u,y\n" + rows("7,{u},{y}"), {"time": "step:0.25"}),
    "a word before the first row": (TRACES, {"time": "#2"}),
    "row names": ('"time","u","y"\n' + rows('"{n}",{t},{u},{y}'), {}),
    "row names and spaces": ('"time" "u" "y"\n' + rows('"{n}" {t} {u} {y}'), {}),
    "row names and factors": ('"t" "u" "y" "m"\n' + rows('"r{n}" {t} {u} {y} "on"'), {}),
    "row names with a heading": ('"","time","u","y"\n' + rows('"{n}",{t},{u},{y}'), {}),
    "stamps of another name": ("Zeitstempel;u;y\n" + rows("05.03.2024 {clock};{u};{y}"), {}),
    "stamps without spaces": ("time,u,y\n" + rows("2023/05/17/{clock},{u},{y}"), {}),
    "no header": (rows("{t},{u},{y}"), POSITIONS),
    "no header, decimal commas": ("Rig 3\n" + rows("{t}\t{u}\t{y}").replace(".", ","), POSITIONS),
    "a cut first row": ("0.01\n" + rows("{t},{u},{y}"), POSITIONS),
    "a monitor": ("10:20:29.900 -> u,y\n" + rows("{clock} -> {u},{y}"), {}),
    "a monitor and spaces": ("10:20:29.900 -> u y\n" + rows("{clock} -> {u} {y}"), {}),
    "a monitor and a banner": ("10:20:29.900 -> Ready\n" + rows("{clock} -> {u}, {y}"), POSITIONS),
    "a monitor and own times": (
        "10:20:29.9 -> t\tu\ty\n" + rows("10:20:30.0 -> {t}\t{u}\t{y}"),
        {},
    ),
    "another monitor": (rows("{clock} > {u},{y}"), POSITIONS),
    "labels after a boot loader's": ("load:4,len:4\n" * 2 + rows("t:{t},u:{u},y:{y}"), {}),
    "a terminal's stamps": (rows("[2024-03-05 {clock}] {u};{y}"), POSITIONS),
    "labels": (rows("t:{t},u:{u},y:{y}"), {}),
    "labels with units": ("PID v2, Kp=3\n" + rows("t = {t}s | u = {u} % | y = {y}°C"), {}),
    "labels and spaces": (rows("Time: {t}\tPump speed: {u}  y: {y} C"), {"u": "Pump speed"}),
    "labels and words": (rows("t: {t} s mode: ON u: {u} mV y: {y}"), {}),
    "labels and stamps": (rows("t=2024-03-05 {clock} u={u} y={y}"), {}),
    "labels and a monitor": (rows("{clock} -> u:{u} y:{y}"), {}),
    "labels after a number": (rows("{t},u={u},y={y}"), {"time": "#1"}),
    "labels, cut at both ends": (",y:3\n" + rows("t:{t},u:{u},y:{y}") + "t:3,u", {}),
    "a label on each line": (rows(">t:{t}\n>u:{u}\n>y:{y}"), {}),
    "JSON lines": (rows('{{"t": {t}, "u": {u}, "y": {y}}}'), {}),
    "labels in a remark": ("t,u,y,remark\n" + rows("{t},{u},{y},mode=1"), {}),
}


def assert_expected(log, start=0):
    assert_allclose(np.column_stack([log.time - start, log.values]), np.column_stack([T, U, Y]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_log(read, layout):
    content, columns = LAYOUTS[layout]
    assert_expected(read(content, PLANT, columns=columns))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_show_gives_the_positions_that_read_each_layout(read, tmp_path, layout):
    from hopsym.logs.survey import survey

    content, columns = LAYOUTS[layout]
    (tmp_path / "run.csv").write_text(content, encoding="utf-8")
    listed = [s for s in survey(tmp_path / "run.csv").signals if s.values is not None]
    u, y = (next(s for s in listed if np.allclose(s.values, wanted)) for wanted in (U, Y))
    positions = {"u": f"#{u.position}", "y": f"#{y.position}"}
    assert_expected(read(content, PLANT, columns=columns | positions))
    assert u.heading in ("", columns.get("u", "u"), "u", "CH1")


@pytest.mark.parametrize("header", [["u", "y"], ["time", "u", "y"]])
def test_a_header_may_leave_out_a_monitors_stamps(read, header):
    assert_expected(read(rows("{clock} -> {u},{y}"), PLANT, header=header))


def test_a_scopes_count_is_scaled_and_shifted(read):
    counts = "".join(f"{k + 8},{u},{y}\n" for k, (u, y) in enumerate(zip(U, Y, strict=True)))
    log = read(SCOPE.replace("0.000000e+00", "-5") + counts, PLANT, columns=CHANNELS)
    assert_expected(log, start=-3)
    assert "0.25 apart, by the file's Increment, and start at -3" in log.notes[0]


def test_an_increment_in_a_title_scales_no_time(read):
    assert_array_equal(read("Increment,5\nt,u,y\n" + rows("{k},{u},{y}"), PLANT).time, 4 * T)


def test_titles_may_come_again_with_the_header(read):
    header, lines = "X_Value\tu\ty", rows("{t}\t{u}\t{y}").splitlines(keepends=True)
    first = labview(header, "{t}\t{u}\t{y}").removesuffix("".join(lines[6:]))
    second = f"\t\nChannels\t2\t\t\nSamples\t6\t6\t\n{header}\tComment\n" + "".join(lines[6:])
    assert_expected(log := read(first + second, PLANT))
    assert "lines 24 and 25: left out as titles" in log.notes[0]
    with pytest.raises(hs.InputError, match="line 23: 2 cells"):
        read(f"{first}1.4\t7\n{second}", PLANT)


@pytest.mark.parametrize(
    "title",
    [
        *("dt,0.1\nfs,20", "dt: 1,000", "fs = 10 000 Hz", "Ts,0", "max dt,1", "Delta_X,0.25,0.5"),
        *("dt = 10 ms", "dt = 10 [ms]", "dT = 5 °C", "Sample rate: 10 sec", "Sample rate [s],10"),
        *("Ts = 1/4", "dt = 2.5*10^-1"),
    ],
)
def test_a_step_in_doubt_is_not_used(read, title):
    with pytest.raises(hs.InputError, match="no column 'time'"):
        read(f"{title}\nu,y\n" + rows("{u},{y}"), PLANT)


def test_the_specs_step_goes_before_the_files_and_before_stamps_of_another_name(read):
    log = read("dt,2\nu,y\n" + rows("{u},{y}"), SAMPLED)
    assert_expected(log)
    assert "0.25 apart as given, and not 2 by the file's dt" in log.notes[0]
    assert_expected(read("when,u,y\n" + rows("10:{n}:00,{u},{y}"), SAMPLED))


def test_channels_whose_times_part_far_down_are_refused(read):
    body = "".join(f"{k}.0\t1\t{k + (k > 70) / 2}\t2\n" for k in range(80))
    with pytest.raises(hs.InputError, match=r"line 73: columns #1 .* #3 .* could each be time"):
        read("X_Value\tu\tX_Value\ty\n" + body, PLANT)


@pytest.mark.parametrize(
    "form", ['"{t}","{u}","{y}","7"', '"2024-03-05 {clock}",{u},{y},7', '"0",{t},{u},{y}']
)
def test_an_extra_cell_is_not_taken_for_a_row_name(read, form):
    with pytest.raises(hs.InputError, match="4 cells, but the header has 3"):
        read('"time","u","y"\n' + rows(form), PLANT)


def test_stray_lines_among_labels_get_a_note_and_bad_values_an_error(read):
    lines = rows("u:{u},y:{y}").splitlines(keepends=True)
    log = read("".join([*lines[:4], "Sensor 2 lost\n", "u:1,y:2u:3,u:4\n", *lines[4:]]), SAMPLED)
    assert_expected(log)
    assert "lines 5 and 6: left out" in log.notes[0]
    for value in ("ovf", "1,5", "1.2.3", "0x1F"):
        with pytest.raises(hs.InputError, match=r"line 5: y is .*, not a number"):
            read("".join([*lines[:4], f"u:1,y:{value}\n", *lines[4:]]), SAMPLED)


def test_a_label_whose_unit_changes_gets_a_note(read):
    log = read("u: 1 V y: 800 mV\nu: 1 V y: 900 mV\nu: 2 V y: 1.1V\n", SAMPLED)
    (note,) = log.notes
    assert "line 3: the unit of y changes from mV to V" in note


def test_a_heading_goes_before_a_position_and_a_position_before_a_loose_name(read):
    assert read("t,a,b,#2\n0,1,2,3\n1,1,2,3\n", None, columns={"u": "#2"})["u"][0] == 3
    with pytest.raises(hs.InputError, match="no column 'time'"):
        read("u,T\n1,20\n1,21\n", PLANT, columns={"y": "#2"})


@pytest.mark.parametrize(
    ("name", "columns", "count", "start", "step"),
    [
        ("step-twice.csv", {}, 39, -20, 20),
        ("repeat-last.csv", {}, 12, 0, 1),
        ("two-structs.mat", {"u": "est.u", "y": "est.y", "time": "est.t"}, 20, 0, 0.5),
        ("controldesk.mat", {}, 20, 0, 0.5),
        ("ts-scalar.mat", {}, 20, 0, 0.5),
        ("two-x.lvm", {"time": "X_Value"}, 12, 0, 0.1),
        ("scope-increment.csv", CHANNELS, 12, -0.002, 0.001),
        ("r-rownames.csv", {}, 12, 0, 60),
        ("bag-stamps.csv", {}, 12, 0, 0.05),
        ("serial-labels.txt", {"time": "step:2"}, 12, 0, 2),
        ("arrays.npz", {}, 20, 0, 0.5),
    ],
)
def test_the_shared_instruments_files(shared, name, columns, count, start, step):
    log = hs.read_log(shared / "cases" / "faults" / name, PLANT, columns=columns)
    assert_allclose(log.time, start + step * np.arange(count), atol=1e-12)
    assert_array_equal(log["u"][[0, 2]] > 0, [False, True])
