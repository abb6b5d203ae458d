"""The measured benchmarks: which spec is fitted to which log, and how it is scored.

The data are other people's and are not in this repository; docs/benchmarks.md credits them. The
scripts take the folder that holds them, as NAME_train.csv and NAME_test.csv.
"""

import tomllib
from pathlib import Path
from typing import NamedTuple

import hopsym as hs

SEEDS = range(10)


class Case(NamedTuple):
    spec: str
    data: str
    warmup: int = 50
    tests: tuple[str, ...] = ("test",)
    factor: float = 1
    """From the log's unit to the one that is reported."""
    published: str = ""
    """The test RMSE of a linear model in Champneys et al., arXiv 2405.10779."""
    without: tuple[str, ...] = ()
    """Keys of a hidden-layer spec to leave at their defaults."""
    rows: int | None = None
    """How many rows to train on, if not all."""

    @property
    def path(self):
        return Path(__file__).parent / "specs" / f"{self.spec}.toml"

    @property
    def keys(self):
        written = tomllib.loads(self.path.read_text(encoding="utf-8"))
        return {key: value for key, value in written.items() if key not in self.without}

    @property
    def system(self):
        if not self.without:
            return hs.load(self.path)
        return hs.hidden_layer(**{key: value for key, value in self.keys.items() if key != "kind"})

    def log(self, folder, part):
        """Return the log's path, or its leading rows if training takes only those."""
        path = Path(folder) / f"{self.data}_{part}.csv"
        if part != "train" or not self.rows:
            return path
        log = hs.read_log(path, self.system)
        return hs.Log(log.names, log.time[: self.rows], log.values[: self.rows])


_TANKS = Case("tanks", "tanks", published="0.588")
_SILVERBOX = Case(
    "silverbox", "silverbox", tests=("test", "test_arrow"), factor=1e3, published="6.96 / 14.4"
)
_EMPS = Case("emps", "emps", warmup=20, factor=1e3, published="5.53")

CASES = {
    "Tanks, default keys, V": _TANKS._replace(spec="tanks-diagonal"),
    "Tanks, V": _TANKS,
    "Tanks, grey box, V": _TANKS._replace(spec="tanks-grey"),
    "Silverbox, mV": _SILVERBOX,
    "Silverbox, held input, mV": _SILVERBOX._replace(without=("hold",)),
    "Silverbox, default keys, 8,192 rows, mV": _SILVERBOX._replace(
        tests=("test",), published="", without=("hold", "feedback"), rows=8192
    ),
    "Wiener-Hammerstein, mV": Case("wh", "wh", factor=1e3, published="43.4"),
    "Wiener-Hammerstein, Lur'e, mV": Case("wh-lure", "wh", factor=1e3, published="43.4"),
    "EMPS, mm": _EMPS,
    "EMPS, grey box, mm": _EMPS._replace(spec="emps-grey"),
    "EMPS, learned friction, mm": _EMPS._replace(spec="emps-learned"),
    "Drives, low": Case("ced", "ced_low", warmup=10, published="0.224"),
    "Drives, high": Case("ced", "ced_high", warmup=10, published="0.384"),
    "Hair dryer": Case("hairdryer", "hairdryer"),
    "Winding": Case("winding", "winding"),
    "Reactor": Case("cstr", "cstr"),
    "Aeropendulum, degrees": Case("aeropendulum", "aeropendulum"),
    "Aeropendulum, uneven stamps": Case("aeropendulum", "aeropendulum_jitter"),
}

EVERYDAY = {
    "House, °C": Case("house", "house"),
    "Office, ppm": Case("office", "office"),
    "Steam generator": Case("steam", "steam"),
    "CD player arm": Case("cdarm", "cdarm"),
    "Industrial dryer": Case("dryer", "dryer"),
}
