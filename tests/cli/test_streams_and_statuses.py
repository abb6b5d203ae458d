"""Status 1 means refuted or not reached, and nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import click
import pytest

import hopsym as hs

posix = pytest.mark.skipif(os.name != "posix", reason="there is no /dev")
full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")


@pytest.fixture
def plant(tmp_path):
    hs.save(hs.equations({"θ": "u - θ"}), tmp_path / "plant.toml")
    return tmp_path / "plant.toml"


def hopsym(*words, encoding="utf-8", **streams):
    """Run the command in its own process, with buffered streams as a user has them."""
    environment = os.environ | {"PYTHONIOENCODING": encoding, "PYTHONUNBUFFERED": ""}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([sys.executable, "-m", "hopsym", *words], env=environment, **streams)


@posix
@pytest.mark.parametrize("mode", ["a", "w"])
def test_a_redirected_stream_is_added_to(plant, tmp_path, mode):
    with (log := tmp_path / "build.log").open(mode) as stream:
        print("before", file=stream, flush=True)
        done = hopsym("export", plant, "--to", "c", "-o", "/dev/stdout", stdout=stream)
        print("after", file=stream)
    assert done.returncode == 0
    assert log.read_text("utf-8") == f"before\n{hs.to_c(hs.load(plant))}after\n"


@posix
def test_any_descriptor_is_added_to(plant, tmp_path):
    (log := tmp_path / "build.log").write_text("before\n")
    with log.open("a") as stream:
        code = hs.to_c(hs.load(plant), f"/dev/fd/{stream.fileno()}")
    assert log.read_text("utf-8") == f"before\n{code}"


def test_a_narrow_encoding_gets_escapes(plant):
    done = hopsym("show", plant, encoding="cp1252")
    assert (done.returncode, done.stderr) == (0, b"") and rb"\u03b8" in done.stdout


def test_an_export_is_printed_in_utf_8_whatever_the_encoding(plant):
    done = hopsym("export", plant, "--to", "latex", encoding="cp1252")
    assert done.stdout.decode() == hs.to_latex(hs.load(plant))


@full_disk
@pytest.mark.parametrize("option", ["--json", "--help"])
def test_a_full_disk_has_status_2(plant, option):
    with Path("/dev/full").open("w") as full:
        done = hopsym("show", plant, option, stdout=full)
    assert done.returncode == 2
    assert done.stderr == b"Error: reading or writing: No space left on device.\n"


@full_disk
@pytest.mark.parametrize("word", ["--version", "--unknown"])
def test_a_message_that_cannot_be_written_keeps_its_status(word):
    with Path("/dev/full").open("w") as full:
        assert hopsym(word, stdout=full, stderr=full).returncode == 2


@posix
@pytest.mark.parametrize("asks_for_help", [False, True])
def test_a_closed_pipe_has_status_2_and_no_message(plant, asks_for_help):
    reader, writer = os.pipe()
    os.close(reader)
    done = hopsym(*(["--help"] if asks_for_help else ["show", plant]), stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, b"")


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (ZeroDivisionError("oops"), 4, "a fault in hopsym: ZeroDivisionError('oops')"),
        (EOFError(), 4, "a fault in hopsym"),
        (BaseException("panic"), 4, "a fault in hopsym"),
        (MemoryError(), 4, "not enough memory"),
        (PermissionError(13, "Permission denied", "cache"), 2, "cache: Permission denied"),
        (click.Abort(), 130, "Interrupted"),
        (KeyboardInterrupt(), 130, "Interrupted"),
        (hs.NotReachedError("not stable"), 1, "not stable"),
    ],
)
def test_no_crash_has_status_1(command, monkeypatch, error, status, message):
    def fail(_path):
        raise error

    monkeypatch.setattr(hs, "load", fail)
    result = command("show", "plant.toml")
    assert result.exit_code == status and message in result.stderr
