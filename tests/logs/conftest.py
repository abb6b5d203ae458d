import pytest

import hopsym as hs


@pytest.fixture(scope="session")
def tank():
    return hs.hopfield(1, inputs=["flow"], outputs=["level"])


@pytest.fixture
def read(tmp_path, tank):
    """Read text, or bytes, as a log file."""

    def read_file(content, system=tank, **options):
        path = tmp_path / "run.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return hs.read_log(path, system, **options)

    return read_file
