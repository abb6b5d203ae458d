import errno
import os

import numpy as np
import pytest

import hopsym as hs
from hopsym.files import replacing, write_text
from hopsym.logs.writing import write_csv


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
