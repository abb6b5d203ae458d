"""The measured benchmarks: which spec is fitted to which log, and how it is scored.

The data are other people's and are not in this repository; docs/benchmarks.md credits them. The
scripts take the folder that holds them, as NAME_train.csv and NAME_test.csv.
"""

from pathlib import Path
from typing import NamedTuple

import hopsym as hs


class Case(NamedTuple):
    spec: str
    data: str
    warmup: int = 50
    tests: tuple[str, ...] = ("test",)
    factor: float = 1
    """From the log's unit to the one that is reported."""

    @property
    def system(self):
        return hs.load(Path(__file__).parent / "specs" / f"{self.spec}.toml")

    def log(self, folder, part):
        return Path(folder) / f"{self.data}_{part}.csv"


CASES = {
    "Tanks, diagonal feedback, V": Case("tanks-diagonal", "tanks"),
    "Tanks, V": Case("tanks", "tanks"),
    "Tanks, grey box, V": Case("tanks-grey", "tanks"),
    "Silverbox, mV": Case("silverbox", "silverbox", tests=("test", "test_arrow"), factor=1e3),
    "Wiener-Hammerstein, mV": Case("wh", "wh", factor=1e3),
    "EMPS, mm": Case("emps", "emps", warmup=20, factor=1e3),
    "EMPS, grey box, mm": Case("emps-grey", "emps", warmup=20, factor=1e3),
    "Drives, low": Case("ced", "ced_low", warmup=10),
    "Drives, high": Case("ced", "ced_high", warmup=10),
    "Hair dryer": Case("hairdryer", "hairdryer"),
    "Winding": Case("winding", "winding"),
    "Reactor": Case("cstr", "cstr"),
    "Aeropendulum, degrees": Case("aeropendulum", "aeropendulum"),
    "Aeropendulum, uneven stamps": Case("aeropendulum", "aeropendulum_jitter"),
}
