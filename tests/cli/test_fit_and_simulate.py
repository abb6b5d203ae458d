import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

import hopsym as hs
from hopsym.training.multistart.trainer import Multistart


@pytest.fixture(autouse=True)
def folder(examples, tmp_path, monkeypatch):
    shutil.copytree(examples / "manipulator", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


FIT = ("fit", "hidden-layer.toml", "train.csv", "-o", "model.toml")


def test_fit_then_simulate_agree(command):
    fitted = command(*FIT, "--test", "test.csv", "--json", "--plot", "fit.png")
    simulated = command("simulate", "model.toml", "test.csv", "--json", "-o", "out.csv")
    assert (fitted.exit_code, fitted.stderr, simulated.exit_code) == (0, "", 0)
    report, scores = json.loads(fitted.stdout), json.loads(simulated.stdout)
    assert report["test"][0]["rmse"] == scores["rmse"] and report["stability"]["stable"] == "proved"
    assert list(scores["initial_state"]) == ["x1", "x2"] and imread("fit.png").std() > 0

    out, log = (np.genfromtxt(name, delimiter=",", names=True) for name in ("out.csv", "test.csv"))
    assert out.dtype.names == ("t", "angle", "speed") and (out["t"] == log["t"]).all()
    rmse = np.sqrt(np.mean((out["angle"] - log["angle"])[50:] ** 2))
    assert scores["rmse"]["angle"] == pytest.approx(rmse)


def test_ctrl_c_keeps_the_earlier_file_and_the_best_so_far(command, folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    command(*FIT, "--restarts", 1, "--iterations", 1)
    earlier = (folder / "model.toml").read_text()
    (folder / "model-interrupted.toml").write_text(earlier)
    monkeypatch.setattr(Multistart, "_polished", interrupt)
    result = command(*FIT)
    assert result.exit_code == 130 and "model-interrupted_.toml" in result.stderr
    assert {(folder / f"model{end}.toml").read_text() for end in ("", "-interrupted")} == {earlier}
    assert hs.simulate(hs.load("model-interrupted_.toml"), "test.csv").nmse < 1e-6


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*FIT[:-1], "train.csv"), "uses that file already"),
        ((*FIT[:-1], "hidden-layer.toml"), "uses that file already"),
        ((*FIT[:-1], "missing/model.toml"), "its folder does not exist"),
        ((*FIT, "--plot", "fit.txt"), "not a type of picture"),
        (("fit", "plant.toml", *FIT[2:]), "nothing to fit"),
        (("simulate", "hopfield.toml", "test.csv"), "needs a value for b1"),
        (("simulate", "plant.toml", "test.csv", "-o", "test.csv"), "uses that file already"),
    ],
)
def test_bad_input_has_status_2_and_changes_no_file(command, folder, words, message):
    before = {path: path.read_bytes() for path in folder.glob("*.*")}
    result = command(*words)
    assert result.exit_code == 2 and message in result.stderr
    assert before == {path: path.read_bytes() for path in folder.glob("*.*")}


def test_a_requirement_that_is_not_reached_has_status_1_and_saves_nothing(command, folder):
    with (folder / "hidden-layer.toml").open("a") as spec:
        spec.write("[matrices]\nA = [-0.01, -0.01]\n")
    assert command(*FIT, "--require", "stable", "--restarts", 1).exit_code == 1
    assert not (folder / "model.toml").exists()


def test_compare_prints_a_row_for_each_spec(command):
    specs = ("hopfield.toml", "interconnected.toml")
    result = command("compare", *specs, "--data", "train.csv", "--method", "ga", "--iterations", 5)
    rows = {line.split()[0]: line.split()[1:3] for line in result.stdout.splitlines()[1:3]}
    assert rows == {"hopfield.toml": ["5", "35"], "interconnected.toml": ["4", "20"]}


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from hopsym.cli.main import main; main(['--help'], standalone_mode=False);"
        "print({'numpy', 'sympy', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


def write_log(name, t, u, y):
    np.savetxt(name, np.column_stack([t, u + 0 * t, y]), delimiter=",", header="t,u,y", comments="")


def test_a_run_that_escapes_has_status_1_and_the_time(command):
    """With u = 4, y' = u + y^2 gives y = 2 tan(2 t)."""
    t = np.linspace(0, 1, 101)
    write_log("calm.csv", t, 1, np.tan(t))
    write_log("wild.csv", t, 4, 2 * np.tan(2 * np.minimum(t, 0.6)))
    hs.save(hs.equations({"y": "u + b*y^2"}, parameters={"b": {"start": 0.5}}), "spec.toml")
    fitted = command("fit", "spec.toml", "calm.csv", "--test", "wild.csv", "-o", "model.toml")
    for result in (fitted, command("simulate", "model.toml", "wild.csv")):
        time = re.search(r"wild.csv fails at t = (.*?),", result.stderr)[1]
        assert result.exit_code == 1 and float(time) == pytest.approx(np.pi / 4, abs=1e-4)


@pytest.mark.parametrize(
    ("system", "is_known"),
    [
        (hs.hopfield(1), False),
        (hs.equations({"y": "b*u - a*y"}, parameters={"a": "*", "b": "*"}), False),
        (hs.equations({"y": "u - a*y"}, parameters={"a": "*"}), True),
    ],
    ids=["network", "fitted gain", "given gain"],
)
def test_an_input_that_never_moved_has_no_known_gain(command, system, is_known):
    t = np.linspace(0, 8, 40)
    write_log("step.csv", t, 2, 4 * (1 - np.exp(-t / 2)))
    hs.save(hs.fit(system, "step.csv", restarts=1).system, "model.toml")
    controlled, checked = command("control", "model.toml"), command("check", "model.toml")
    assert (controlled.exit_code, checked.exit_code) == (0 if is_known else 1, 0)
    for said in (controlled.stderr, checked.stdout):
        assert ("u was always 2 in training" in said) != is_known
