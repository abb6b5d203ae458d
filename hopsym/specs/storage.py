"""Specs and fitted models as TOML files."""

import re
import tomllib

import tomli_w

from hopsym import limits
from hopsym.errors import InputError, located
from hopsym.files import FilePath, accessing, write_text
from hopsym.model.system import System
from hopsym.specs.reading import from_spec
from hopsym.specs.writing import to_spec
from hopsym.symbolic.numbers import decimal

_FLAT_ARRAY = re.compile(r"\[\n((?: +[^\s\[\]].*,\n)+) *\]")


def load(path: FilePath) -> System:
    """Read a spec or a fitted model. Nothing in the file is evaluated."""
    with accessing(path) as file, file.open("rb") as stream:
        content = stream.read(limits.SPEC_BYTES + 1)
    with located(path):
        if len(content) > limits.SPEC_BYTES:
            raise InputError(f"the file is larger than the limit of {limits.SPEC_BYTES:,} bytes.")
        try:
            keys = tomllib.loads(content.decode("utf-8-sig"), parse_float=decimal)
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise InputError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None
        except RecursionError:
            raise InputError("its lists or tables are nested too deeply.") from None
        except ValueError as error:
            raise InputError(f"this is not valid TOML: {error}") from None
        return from_spec(keys)


def save(system: System, path: FilePath) -> None:
    """Write a system exactly. An earlier file is replaced only once the new one is whole."""
    text = tomli_w.dumps(to_spec(system))
    # tomli-w gives each entry a line of its own; a matrix reads better with a line for each row.
    text = _FLAT_ARRAY.sub(lambda m: f"[{' '.join(map(str.strip, m[1].splitlines()))[:-1]}]", text)
    with located(path):
        limits.check_limit(len(text.encode()), limits.SPEC_BYTES, "bytes")
    write_text(path, text)
