"""No command destroys a file, and each can be run again."""

import errno
import os
import re
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import hopsym as hs
from hopsym.file_kinds import PICTURE_TYPES

LAG = 'kind = "equations"\n[parameters]\nk = {}\n[dynamics]\ny = "u - k*y"\n'
LOG = "t,u,y\n0,1,0\n1,1,0.43\n2,1,0.49\n3,0,0.5\n4,0,0.07\n"
FIT = "fit spec.toml run.csv --restarts 1"
SIMULATE = "simulate plant.toml run.csv --warmup 0"
EXPORT = "export plant.toml --to c"
NOBODY = 65534

posix = pytest.mark.skipif(os.name != "posix", reason="links and permissions differ")


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    with tempfile.TemporaryDirectory() as name, monkeypatch.context() as patch:
        Path(name).chmod(0o777)  # pytest's own folder is closed to other users
        patch.chdir(name)
        files = {
            "spec.toml": LAG.format('"*"'),
            "other.toml": LAG.format('"*"'),
            "plant.toml": LAG.format(2),
            "run.csv": LOG,
            "run2.csv": LOG,
            "main.c": "int main(void) { return 0; }\n",
            "paper.tex": "\\documentclass{article}\n",
            "datasheet.pdf": "%PDF-1.4\n",
            "wiring.svg": '<?xml version="1.0"?><svg/>',
        }
        for file, content in files.items():
            Path(file).write_text(content)
        yield Path(name)


@pytest.fixture
def run(command):
    return lambda line: command(*line.split())


@pytest.fixture
def refusal(run, folder, monkeypatch):
    """Return the message of a command that neither trains nor changes a file."""

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    def refused(line):
        monkeypatch.setattr(hs, "fit", lambda *_, **__: pytest.fail("it trained"))
        before, result = contents(), run(line)
        assert result.exit_code == 2 and contents() == before, result.output
        return result.stderr

    return refused


@contextmanager
def unprivileged():
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize(
    "line",
    [
        *(f"{FIT} -o {name}" for name in ("run2.csv", "other.toml", "plant.toml", "main.c")),
        *(f"{SIMULATE} -o {name}" for name in ("run2.csv", "other.toml", "main.c")),
        *(f"{EXPORT} -o {name}" for name in ("run2.csv", "other.toml", "main.c")),
        "control plant.toml -o main.c",
        "control plant.toml -o paper.tex",
        "control plant.toml --plot datasheet.pdf",
        f"{FIT} -o model.toml --plot datasheet.pdf",
        f"{SIMULATE} --plot wiring.svg",
        "show plant.toml --graph wiring.svg",
        "check plant.toml --portrait wiring.svg",
    ],
)
def test_a_users_file_is_not_replaced(refusal, line):
    assert re.match(f"Error: {line.split()[-1]}: .* delete that file first", refusal(line))


def test_simulate_does_not_replace_a_log_that_python_wrote(refusal):
    Path("run3.csv").write_text("t,u,y\n0.0,1.0,0.0\n1.0,1.0,0.43\n")
    assert "other columns: t, u and y" in refusal(f"{SIMULATE} -o run3.csv")


@pytest.mark.parametrize("line", [SIMULATE, EXPORT])
def test_only_fit_replaces_a_fitted_model(run, refusal, line):
    run(f"{FIT} -o model.toml")
    assert "would replace a spec or a model" in refusal(f"{line} -o model.toml")


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} -o result",
        f"{SIMULATE} -o result",
        f"{EXPORT} -o result",
        "export plant.toml --to latex -o result",
        "control plant.toml -o law.c",
        "control plant.toml -o law.tex",
        *(f"show plant.toml --graph graph{suffix}" for suffix in PICTURE_TYPES),
    ],
)
def test_a_command_replaces_an_empty_file_and_its_own_result(run, line):
    (path := Path(line.split()[-1])).touch()
    for _ in range(2):
        os.utime(path, (0, 0))
        assert run(line).exit_code == 0 and path.stat().st_mtime > 0


def test_a_fitted_model_is_trained_on_in_place_unless_it_is_read_only(run, refusal):
    again = "fit model.toml run.csv --restarts 1 -o model.toml"
    assert run(f"{FIT} -o model.toml").exit_code == run(again).exit_code == 0
    Path("model.toml").chmod(0o444)
    assert "model.toml: this file is read-only" in refusal(again)


@posix
@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(
    ("line", "read"), [(FIT, "spec.toml"), (SIMULATE, "run.csv"), (EXPORT, "plant.toml")]
)
def test_an_input_is_known_under_another_name(refusal, link, line, read):
    link(read, "alias")
    assert "uses that file already" in refusal(f"{line} -o alias")


@posix
@pytest.mark.parametrize("target", ["absent/model.toml", "absent.toml", "link.toml"])
def test_a_dangling_link_is_refused_before_training(refusal, target):
    Path("link.toml").symlink_to(target)
    assert f"a link to {target}, which does not exist" in refusal(f"{FIT} -o link.toml")


@posix
def test_a_file_in_a_read_only_folder_is_refused_before_training(run, refusal):
    (locked := Path("locked")).mkdir()
    run(f"{FIT} -o locked/model.toml")
    (locked / "model.toml").chmod(0o666)
    locked.chmod(0o555)
    with unprivileged():
        assert "cannot be written (Permission denied)" in refusal(f"{FIT} -o locked/model.toml")


def test_a_fit_whose_folder_vanishes_is_kept_elsewhere(run, monkeypatch):
    def fit_and_remove(*given, fit=hs.fit, **options):
        shutil.rmtree("out")
        return fit(*given, **options)

    Path("out").mkdir()
    monkeypatch.setattr(hs, "fit", fit_and_remove)
    result = run(f"{FIT} -o out/model.toml")
    assert result.exit_code == 2 and "The fitted model is in model-unsaved.toml" in result.stderr
    assert hs.load("model-unsaved.toml").training


@posix
def test_a_fit_that_no_disk_takes_is_printed(run, monkeypatch, capfd):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    result = run(f"{FIT} -o model.toml")
    assert result.exit_code == 2 and "The fitted model is printed above" in result.stderr
    Path("copied.toml").write_text(capfd.readouterr().err)
    assert hs.load("copied.toml").training
