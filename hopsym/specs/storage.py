"""Specs and fitted models as TOML files."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from hopsym import limits
from hopsym.errors import InputError, located, quoted
from hopsym.files import FilePath, accessing, write_text
from hopsym.model.system import System, check_system
from hopsym.specs.reading import from_spec
from hopsym.specs.writing import to_spec
from hopsym.symbolic.numbers import decimal

_BARE_KEY = re.compile(
    r"^([ \t]*)([A-Za-z0-9_-]*+[^\x00-\x7f\s][^\s=\"'.#\[]*+)(?=[ \t]*=)", re.MULTILINE
)


def load(path: FilePath) -> System:
    r"""Read a spec, a fitted model or a controller. Nothing in the file is evaluated.

    Parameters
    ----------
    path : path
        A TOML file.

    Returns
    -------
    System

    Raises
    ------
    InputError
        If the file cannot be read, or with a line for each fault in it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import hopsym as hs
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "lag.toml")
    >>> _ = path.write_text('kind = "equations"\ndynamics = { y = "u - y" }')
    >>> hs.load(path).dynamics[0]
    u - y
    >>> folder.cleanup()
    """
    with accessing(path) as file, file.open("rb") as stream:
        content = stream.read(limits.SPEC_BYTES + 1)
    with located(path):
        if len(content) > limits.SPEC_BYTES:
            raise InputError(f"the file is larger than the limit of {limits.SPEC_BYTES:,} bytes.")
        return from_spec(_parse(content))


def _parse(content: bytes) -> dict[str, Any]:
    try:
        text = content.decode(json.detect_encoding(content))  # by the first bytes, never a guess
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        text = _BARE_KEY.sub(r'\1"\2"', text)  # specs may have θ = ..., which TOML refuses
    try:
        return tomllib.loads(text, parse_float=decimal)
    except RecursionError:
        raise InputError("its lists or tables are nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"this is not valid TOML: {error}{_advice(str(error), text)}") from None


def _advice(message: str, text: str) -> str:
    if not (place := re.search(r"at line (\d+)", message)):
        return ""
    line = text.split("\n")[int(place[1]) - 1].strip()
    if "overwrite" in message or "twice" in message:
        remedy = "Each key may appear only once."
    else:
        remedy = 'Put names and expressions in "straight quotes", and write numbers like 0.5.'
    return f", in {quoted(line)}. {remedy}"


def save(system: System, path: FilePath) -> None:
    """Write a system exactly, as TOML that `load` reads.

    Parameters
    ----------
    system : System
    path : path
        An earlier file is replaced only once the new one is whole.

    Returns
    -------
    None

    Examples
    --------
    >>> import tempfile
    >>> import hopsym as hs
    >>> folder = tempfile.TemporaryDirectory()
    >>> hs.save(hs.hopfield(2), f"{folder.name}/network.toml")
    >>> hs.load(f"{folder.name}/network.toml") == hs.hopfield(2)
    True
    >>> folder.cleanup()
    """
    check_system(system)
    text = "\n".join(_table_lines(to_spec(system))) + "\n"
    with located(path):
        limits.check_limit(len(text.encode()), limits.SPEC_BYTES, "bytes")
    write_text(path, text)


def _table_lines(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Lay out TOML with a line for each parameter and each row of a matrix.

    tomli-w would move the parameters that have bounds behind the others, and tomlkit takes time
    quadratic in the number of weights.
    """
    sections = {
        key: value
        for key, value in table.items()
        if isinstance(value, dict)
        and (prefix in ("", "model.") or dict in map(type, value.values()))
    }
    yield from (_pair(key, value) for key, value in table.items() if key not in sections)
    for key, section in sections.items():
        yield f"\n[{prefix}{key}]"
        yield from _table_lines(section, f"{prefix}{key}.")


def _pair(key: str, value: Any, is_inline: bool = False) -> str:
    name = key if key.isascii() and key.isidentifier() else _value(key)
    return f"{name} = {_value(value, is_inline)}"


def _value(value: Any, is_inline: bool = False) -> str:
    if isinstance(value, str | bool):  # as in JSON, but for one more character to escape
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, Decimal):  # a whole one is too large for TOML's integers
        return f"{value:.1f}" if value.as_tuple().exponent == 0 else f"{value:g}"
    if isinstance(value, dict):
        # The entries of a sparse matrix are too many for one line.
        pairs = (_pair(key, item, key != "entries") for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if value and isinstance(value[0], list) and not is_inline:
        return "[\n" + "".join(f"    {_value(row)},\n" for row in value) + "]"
    return f"[{', '.join(map(_value, value))}]"
