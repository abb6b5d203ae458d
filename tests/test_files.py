import errno
import os

import numpy as np
import pytest

import hopsym as hs
from hopsym.files import replacing, write_text
from hopsym.logs.writing import check_same_run, write_csv


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "model.toml").write_text("earlier")
    return tmp_path / "model.toml"


def assert_intact(earlier):
    assert earlier.read_text() == "earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


@pytest.mark.parametrize(
    "write",
    [
        lambda path: hs.save(hs.hopfield(2), path),
        lambda path: write_csv(hs.Log(("y",), np.arange(2.0), np.ones((2, 1))), path, "t"),
    ],
)
def test_a_full_disk_leaves_the_earlier_file_intact(earlier, monkeypatch, write):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(hs.InputError, match=r"model\.toml: No space left"):
        write(earlier)
    assert_intact(earlier)


def test_ctrl_c_leaves_the_earlier_file_intact(earlier):
    with pytest.raises(KeyboardInterrupt), replacing(earlier) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert_intact(earlier)


def test_a_link_and_the_permissions_survive(earlier):
    earlier.chmod(0o640)
    (link := earlier.with_name("link.toml")).symlink_to(earlier)
    write_text(link, "θ\n")
    assert link.is_symlink() and earlier.read_bytes() == "θ\n".encode()
    assert earlier.stat().st_mode & 0o777 == 0o640


def test_an_absent_folder_is_named(tmp_path):
    with pytest.raises(hs.InputError, match=r"absent.model\.toml: No such file"):
        write_text(tmp_path / "absent" / "model.toml", "")


LAG = hs.equations({"y": "u - y"})


@pytest.mark.parametrize(
    ("write", "name", "content"),
    [
        (hs.save, "run.csv", "t,u,y\n0,1,2\n"),
        (hs.save, "notes.txt", "Rig 3"),
        (hs.to_c, "model.toml", 'kind = "hopfield"'),
        (hs.to_c, "model.c", 'kind = "hopfield"'),
        (hs.to_latex, "run.dat", "0 1 2\n"),
    ],
)
def test_no_function_replaces_a_file_of_another_kind(tmp_path, write, name, content):
    (path := tmp_path / name).write_text(content)
    with pytest.raises(hs.InputError, match=f"{name}: .* would replace .* delete that file"):
        write(LAG, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == [content]


@pytest.mark.parametrize("write", [hs.save, hs.to_c, hs.to_latex])
def test_a_function_replaces_an_empty_file_and_its_own_under_any_name(tmp_path, write):
    (path := tmp_path / "result").touch()
    write(LAG, path)
    write(hs.equations({"level": "u - level"}), path)
    assert "level" in path.read_text()


def test_a_read_only_file_is_never_replaced(earlier):
    earlier.chmod(0o444)
    with pytest.raises(hs.InputError, match="read-only"):
        hs.save(LAG, earlier)
    assert_intact(earlier)


def test_a_log_with_inputs_is_told_from_a_response(tmp_path):
    response, path = hs.Log(("θ",), np.arange(2.0), np.ones((2, 1))), tmp_path / "run.csv"
    write_csv(response, path)
    check_same_run(response, path)
    write_csv(hs.Log(("u", "θ"), np.arange(2.0), np.ones((2, 2))), path)
    with pytest.raises(hs.InputError, match="other columns: t, u and θ"):
        check_same_run(response, path)


@pytest.mark.parametrize(("write", "name"), [(hs.to_c, "main.c"), (hs.save, "pyproject.toml")])
def test_a_fitting_name_does_not_make_a_file_ours(tmp_path, write, name):
    (tmp_path / name).write_text("written by hand")
    with pytest.raises(hs.InputError, match="another kind"):
        write(hs.equations({"x": "u - x"}), tmp_path / name)
    assert (tmp_path / name).read_text() == "written by hand"


def test_measurements_that_python_wrote_are_not_taken_for_a_response(tmp_path):
    measured, response = (
        hs.Log(("y",), step * np.arange(3), np.ones((3, 1))) for step in (0.5, 1.0)
    )
    write_csv(measured, path := tmp_path / "measured.csv")
    check_same_run(measured, path)
    with pytest.raises(hs.InputError, match="other times"):
        check_same_run(response, path)
