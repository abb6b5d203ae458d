from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from hopsym.cli.main import main

ROOT = Path(__file__).parents[1]

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def shared():
    """Other people's cases and data, which are kept beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("there is no shared folder beside the checkout")
    return folder


@pytest.fixture
def command():
    """Run the hopsym command in this process."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
