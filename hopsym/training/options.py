"""The settings of a fit. This module is light, since the command line reads its defaults."""

import re
import textwrap
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, Self, TypedDict

from hopsym.certificates import PROPERTIES
from hopsym.errors import InputError, quoted, suggestion

METHODS = {"lm": "Levenberg-Marquardt", "ga": "the genetic algorithm", "spsa": "SPSA"}

Property = Literal["stable", "contracting", "minimum-phase"]


def _option(
    default: Any, meaning: str, kind: Any = None, methods: str = "", **limits: float
) -> Any:
    """`kind` is a type or a tuple of choices. `methods` are those that use it, if not all."""
    details = {"help": meaning, "kind": kind or type(default), "methods": methods.split()}
    return field(default=default, metadata=details | {"limits": limits})


@dataclass(frozen=True)
class Options:
    method: str = _option(
        "lm", "Levenberg-Marquardt, the genetic algorithm, or SPSA.", tuple(METHODS)
    )
    require: tuple[str, ...] = _option((), "Fail unless this is proved of the model.", PROPERTIES)
    horizon: str = _option("free-run", "What is predicted in training.", ("free-run", "one-step"))
    outliers: str = _option("set-aside", "What becomes of bad cells.", ("set-aside", "keep"))
    seed: int = _option(0, "The same seed gives the same model.", least=0)
    jobs: int | None = _option(None, "Parallel restarts. [default: all cores]", int, least=1)
    evaluator: str = _option("kernel", "Compiled code, or its reference.", ("kernel", "numpy"))
    iterations: int | None = _option(
        None,
        "The most in one descent (lm), generations (ga: 300) or steps (spsa: 5000).",
        int,
        least=1,
    )
    restarts: int | None = _option(None, "Random starts. [default: by size]", int, "lm", least=1)
    penalty: float | None = _option(
        None, "On the size of the weights. [default: the likeliest]", float, "lm", least=0
    )
    separately: bool = _option(False, "Train each sub-network alone, then assemble them.")
    noise: float = _option(
        0.01, "With --separately: on the other states, as a share of their deviation.", least=0
    )
    polish: bool = _option(False, "With --separately: then train the assembly as a whole.")
    population: int = _option(50, "Networks alive at once.", int, "ga", least=2, most=100_000)
    parents: int = _option(10, "The best, which breed.", int, "ga", least=1)
    children: int = _option(18, "Born in each generation.", int, "ga", least=1)
    mutation: float = _option(
        0.4, "The chance that one gene mutates.", float, "ga", least=0, most=1
    )
    target: float = _option(5e-6, "The NMSE at which to stop.", float, "ga", least=0)
    gain: float = _option(0.002, "a, in the step a/(A + k)^alpha.", float, "spsa", least=0)
    gain_delay: float = _option(100.0, "A, in the step.", float, "spsa", least=0)
    gain_decay: float = _option(0.302, "alpha, in the step.", float, "spsa", least=0)
    probe: float = _option(0.01, "c, in the probe c/k^gamma.", float, "spsa", least=1e-12)
    probe_decay: float = _option(0.101, "gamma, in the probe.", float, "spsa", least=0)
    stabilise: bool = _option(
        False, "Use the published norm procedure in place of the exact filter test.", bool, "spsa"
    )

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Check options from a caller, and refuse one that would be ignored."""
        known = {option.name: option for option in fields(cls)}
        given = {name: value for name, value in given.items() if value is not None}
        if "require" in given:
            wanted = given["require"]
            given["require"] = (
                tuple(wanted) if isinstance(wanted, list | tuple | set) else (wanted,)
            )
        for name, value in given.items():
            if name not in known:
                raise InputError(f"There is no option {name!r}. {suggestion(name, list(known))}")
            for item in value if name == "require" else [value]:
                _check(name, item, known[name].metadata["kind"], **known[name].metadata["limits"])
        options = cls(**given)
        for name in (name for name, value in given.items() if value != known[name].default):
            if (methods := known[name].metadata["methods"]) and options.method not in methods:
                raise InputError(f"{name} is an option of method {methods[0]} only.")
            if name in ("noise", "polish") and not options.separately:
                raise InputError(f"{name} is an option of training separately only.")
        if options.parents + options.children > options.population:
            raise InputError(
                f"{options.parents} parents and {options.children} children outnumber the "
                f"population of {options.population}."
            )
        return options


class OptionKeys(TypedDict, total=False):
    """`Options` as keywords, for type checkers. A test holds the two equal."""

    method: Literal["lm", "ga", "spsa"] | None
    require: Property | Collection[Property] | None
    horizon: Literal["free-run", "one-step"] | None
    outliers: Literal["set-aside", "keep"] | None
    seed: int | None
    jobs: int | None
    evaluator: Literal["kernel", "numpy"] | None
    iterations: int | None
    restarts: int | None
    penalty: float | None
    separately: bool | None
    noise: float | None
    polish: bool | None
    population: int | None
    parents: int | None
    children: int | None
    mutation: float | None
    target: float | None
    gain: float | None
    gain_delay: float | None
    gain_decay: float | None
    probe: float | None
    probe_decay: float | None
    stabilise: bool | None


def options_help() -> str:
    """List the options as a docstring does."""
    lines = []
    for option in fields(Options):
        kind, default = option.metadata["kind"], option.default
        said = f"{{{', '.join(map(repr, kind))}}}" if isinstance(kind, tuple) else kind.__name__
        said += " or a list of these" if isinstance(default, tuple) else ""
        said += ", optional" if default in (None, ()) else f", default {default!r}"
        methods = "".join(f"For method {method!r}: " for method in option.metadata["methods"])
        meaning = re.sub(r"--(\w+)", r"`\1`", methods + option.metadata["help"])
        lines += [f"{option.name} : {said}", textwrap.indent(textwrap.fill(meaning, 92), "    ")]
    return "\n".join(lines)


def _check(name: str, value: Any, kind: Any, least: float = 0, most: float = 1e18) -> None:
    if isinstance(kind, tuple):
        if value not in kind:
            raise InputError(f"{name} cannot be {quoted(value)}. {suggestion(str(value), kind)}")
    elif kind is bool:
        if not isinstance(value, bool):
            raise InputError(f"{name} must be true or false, not {quoted(value)}.")
    elif (
        not isinstance(value, Integral if kind is int else Real)
        or not least <= float(value) <= most
    ):
        number = "a whole number" if kind is int else "a number"
        span = f"from {least:g} " + (f"to {most:g}" if most < 1e18 else "up")
        raise InputError(f"{name} must be {number} {span}, not {quoted(value)}.")
