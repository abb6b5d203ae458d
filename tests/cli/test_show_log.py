import json

import numpy as np
import pytest

from hopsym.export.pictures.signals import draw_signals
from hopsym.logs.survey import survey

LOG = """\
when;flow [l/s];mode;level
05.03.2024 10:00:00;1,5;auto;2
05.03.2024 10:00:02;2,5;auto;
05.03.2024 10:00:04;2,5;hand;4
05.03.2024 10:00:04;3;hand;4
05.03.2024 10:00:14;3;hand;-1
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "run.csv").write_text(LOG)
    return tmp_path / "run.csv"


def test_the_signals_rows_step_and_gaps_are_listed(command, file):
    keys = json.loads(command("show", file, "--json").stdout)
    assert [keys[key] for key in ("rows", "step", "gaps", "repeated_times")] == [5, 2, [[4, 14]], 1]
    assert [[*signal.values()] for signal in keys["signals"]] == [
        [1, "when", 5, 0, 0, 14, True],
        [2, "flow [l/s]", 5, 0, 1.5, 3, False],
        [3, "mode", None, None, None, None, False],
        [4, "level", 5, 1, -1, 4, False],
    ]
    text = command("show", file).stdout
    assert "'05.03.2024 10:00:00' to '05.03.2024 10:00:14'" in text and "from 4 to 14" in text


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("a,b\n1,2\n3,4\n", "no column 'time'"),
        ("t,b\n1,2\n0,4\n", "the time falls"),
        ("t,a,b\n0,1,2\n1,ovf,4\n", "line 3: a is 'ovf'"),
        ("t,b\n12:30,2\n12:31,4\n", "cannot be read"),
        ("t,a,t,b\n0,1,0,2\n1,1,2,4\n", "could each be time"),
        ("t,b\n0,2\n,3\n2,4\n", "line 3: the time is empty"),
        ("Length,3,0,2\n,,1,3\nSource,CH1,2,4\n,,3,4\n", "#4"),
    ],
)
def test_a_file_that_cannot_be_read_as_it_is_is_still_listed(command, file, content, note):
    file.write_text(content)
    result = command("show", file, "--plot", file.with_suffix(".svg"))
    assert result.exit_code == 0 and note in result.stdout
    assert survey(file).to_dict()["signals"][-1]["max"] == 4


@pytest.mark.parametrize("span", [":50%", ":#3"])
def test_rows_are_cut_without_a_time(file, span):
    file.write_text("u\n1\n2\n3\n4\n")
    keys = survey(f"{file}@{span}").to_dict()
    assert (keys["rows"], keys["signals"][0]["max"]) == (2, 2)


def test_the_picture_has_each_signal_or_those_chosen(file):
    flow, level = draw_signals(survey(file)).axes
    assert flow.get_ylabel() == "flow [l/s]" and len(flow.patches) == 1
    assert level.lines[0].get_xydata().tolist() == [[0, 2], [4, 4], [4, 4], [14, -1]]
    (only,) = draw_signals(survey(file, {"y": "#4"})).axes
    assert only.get_ylabel() == "level"


def test_signals_of_several_lengths_are_listed_and_drawn_by_row(tmp_path):
    np.savez(tmp_path / "run.npz", t=np.arange(3), a=np.ones(3), b=np.ones(5))
    found = survey(tmp_path / "run.npz")
    assert [signal["rows"] for signal in found.to_dict()["signals"]] == [3, 3, 5]
    assert draw_signals(found).axes[-1].get_xlabel() == "row"


def test_options_go_with_their_kind_of_file(command, file, examples):
    assert "not for a log" in command("show", file, "--latex").stderr
    spec = file.with_name("plant.txt")
    spec.write_text((examples / "manipulator" / "plant.toml").read_text())
    assert "are for a log" in command("show", spec, "--column", "u=a").stderr
