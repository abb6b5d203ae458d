import json

import pytest

import hopsym as hs
from hopsym.certificates.check.recheck import recheck


@pytest.fixture
def spec(tmp_path):
    def write(w):
        system = hs.hopfield(1, matrices={"B": [1], "W": [[w]], "Gamma": [[1]]})
        hs.save(system, tmp_path / "net.toml")
        return tmp_path / "net.toml"

    return write


def test_the_json_of_check_can_be_checked_again(command, spec):
    record = json.loads(command("check", spec(0.5), "--rate", "--gain", "--json").stdout)[
        "stability"
    ]
    assert record["rate"]["value"] == pytest.approx(0.5, rel=0.01)
    assert record["gain"]["value"] == pytest.approx(2, rel=0.01)
    assert recheck(hs.load(spec(0.5)), record) and not recheck(hs.load(spec(0.6)), record)


def test_a_portrait_brings_the_regions_with_it(command, spec, tmp_path):
    result = command("check", spec(2), "--portrait", tmp_path / "net.png")
    assert "regions of attraction" in result.stdout
    assert (tmp_path / "net.png").read_bytes().startswith(b"\x89PNG")


def test_a_portrait_needs_values_and_a_known_type(command, spec, tmp_path):
    for w, name, words in [("*", "net.png", "needs a value for w1"), (2, "net.doc", "not a type")]:
        result = command("check", spec(w), "--portrait", tmp_path / name)
        assert result.exit_code == 2 and words in result.stderr
