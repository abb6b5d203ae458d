import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hopsym as hs

TIME = np.arange(200) / 2
INPUT = np.sign(np.sin(TIME / 3))


@pytest.fixture
def file(tmp_path):
    run = hs.simulate(hs.equations({"y": "u - y/2"}), {"t": TIME, "u": INPUT})
    table = np.column_stack([TIME, INPUT, run["y"]])
    np.savetxt(tmp_path / "run.csv", table, delimiter=",", header="t,u,y")
    return tmp_path / "run.csv"


@pytest.mark.parametrize(
    ("start", "stop", "rows"),
    [
        (10, 20, slice(20, 40)),
        (None, 20.1, slice(41)),
        (-5, 1e3, slice(None)),
        ("70%", None, slice(140, None)),
        (None, "70%", slice(140)),
        ("#3", 5, slice(2, 10)),
    ],
)
def test_a_name_and_between_cut_alike(file, start, stop, rows):
    name = f"{file}@{start or ''}:{stop or ''}"
    for log in (hs.read_log(name), hs.read_log(file).between(start, stop)):
        assert_array_equal(log.time, TIME[rows])
        assert_array_equal(log["u"], INPUT[rows])
        assert log.source == name


def test_a_file_with_such_a_name_is_read_whole(file):
    file.with_name("run.csv@2").write_text("t,u\n0,1\n1,1\n2,1\n")
    assert len(hs.read_log(f"{file}@2")) == 3 and len(hs.read_log(f"{file}@2@1:")) == 2


def test_a_folder_is_not_taken_for_the_file_of_a_name(tmp_path):
    (tmp_path / "run").mkdir()
    with pytest.raises(hs.InputError, match="No such file"):
        hs.read_log(tmp_path / "run@20Hz.csv")


def test_only_faults_within_the_range_count_and_they_keep_their_lines(tmp_path, tank):
    (file := tmp_path / "run.csv").write_text("t,flow,level\n0,,1\n1,1,1\n2,1,1\n3,1,inf\n")
    assert len(hs.read_log(f"{file}@1:3", tank)) == 2
    with pytest.raises(hs.InputError, match=r"run\.csv@1:: line 5: level is infinite"):
        hs.read_log(f"{file}@1:", tank)


def test_a_range_that_two_runs_share_is_refused(tmp_path):
    (file := tmp_path / "run.csv").write_text("t,u\n" + "0,1\n1,1\n2,1\n" * 2)
    with pytest.raises(hs.InputError, match="line 5: the time falls"):
        hs.read_log(f"{file}@:2")


def test_one_file_serves_for_training_and_testing(file, command):
    spec, model = file.with_name("plant.toml"), file.with_name("model.toml")
    hs.save(hs.equations({"y": "u - k*y"}, parameters={"k": "*"}), spec)
    words = [f"{file}@:60", "--test", f"{file}@60:", "--warmup", 5, "--restarts", 1]
    fit = command("fit", spec, *words, "-o", model).stdout
    assert "run.csv@:60" in fit and "run.csv@60:" in fit
    run = json.loads(command("simulate", model, f"{file}@60:", "--json").stdout)
    assert run["rmse"]["y"] < 1e-4
    refused = command("simulate", model, f"{file}@60:", "-o", file)
    assert refused.exit_code == 2 and "uses that file already" in refused.stderr
