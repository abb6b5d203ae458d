import ctypes
import shutil
import subprocess
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import hopsym as hs
from hopsym.cli.main import main

ROOT = Path(__file__).parents[1]
C_FLAGS = "-std=c99 -Wall -Wextra -Werror -pedantic -O1 -shared -fPIC -x c - -lm"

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


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """Build a system's C. Call its functions by name, with arrays and then numbers."""
    if not shutil.which("gcc"):
        pytest.skip("there is no gcc")
    folder, numbers = tmp_path_factory.mktemp("c"), count()

    def build(system, single=False, **options):
        code, library = hs.to_c(system, name="f", **options), folder / f"{next(numbers)}.so"
        flags = C_FLAGS.split()
        if single:  # as on a small board
            code = code.replace("<math.h>", "<tgmath.h>\n#define double float")
            flags.append("-fsingle-precision-constant")
        subprocess.run(["gcc", *flags, "-o", library], input=code.encode(), check=True)
        functions, number = ctypes.CDLL(library), ctypes.c_float if single else ctypes.c_double

        def call(name, *arguments):
            converted = (a.ctypes if np.ndim(a) else number(a) for a in arguments)
            return getattr(functions, f"f_{name}")(*converted)

        return call

    return build
