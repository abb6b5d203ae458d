import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("platform", "machine", "allowed"),
    [
        ("darwin", "x86_64", ["0.45.1"]),
        ("darwin", "arm64", ["0.45.1", "0.46.0"]),
        ("linux", "x86_64", ["0.45.1", "0.46.0"]),
    ],
)
def test_only_intel_macs_are_held_to_their_last_llvmlite_wheel(platform, machine, allowed):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    computer = {"sys_platform": platform, "platform_machine": machine}
    versions = ["0.45.1", "0.46.0"]
    for need in map(Requirement, project["dependencies"]):
        if need.name == "llvmlite" and (need.marker is None or need.marker.evaluate(computer)):
            versions = list(need.specifier.filter(versions))
    assert versions == allowed
