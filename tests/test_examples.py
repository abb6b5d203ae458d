"""The commands in examples/README.md, run as they are written."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

README = (Path(__file__).parents[1] / "examples" / "README.md").read_text(encoding="utf-8")
BLOCKS = {
    re.search(r"examples/([\w-]+)/", block)[1]: block.splitlines()
    for block in re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
}


@pytest.fixture
def run(command, examples, tmp_path, monkeypatch):
    """Run a folder's commands on a copy of the examples, and return their results."""
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return lambda folder, *more: [command(*shlex.split(line)[1:], *more) for line in BLOCKS[folder]]


def test_every_folder_has_its_command(examples):
    assert set(BLOCKS) == {spec.parent.name for spec in examples.glob("*/*.toml")}


@pytest.mark.parametrize("folder", ["manipulator", "locally-recurrent", "three-tanks"])
def test_networks_beat_a_linear_model_on_the_test_log(run, folder):
    results = run(folder, "--json")
    assert [result.exit_code for result in results] == [0] * len(results)
    (scores,) = json.loads(results[0].stdout)["test"]
    assert scores["nmse"] < scores["linear"]["nmse"]


def test_grey_box_finds_the_constants_that_made_its_logs(run):
    (result,) = run("dc-motor", "--json")
    report = json.loads(result.stdout)
    for name, truth in {"R": 2, "L": 0.05, "J": 0.002, "b": 0.001, "Fc": 0.02}.items():
        assert abs(report["values"][name] - truth) < 4 * report["standard_errors"][name] < truth / 5
    assert Path("fit.png").stat().st_size


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("", "", 0), ("[0.6, 0, 0.5]", "[0.6, 0, 2]", 1), ("[0, 1, 0]", "[0.1, 1, 0]", 1)],
)
def test_design_passes_its_check_until_it_is_broken_as_its_comments_say(run, old, new, status):
    spec = Path("examples/checked-design/design.toml")
    spec.write_text(spec.read_text().replace(old, new))
    (result,) = run("checked-design")
    assert result.exit_code == status
