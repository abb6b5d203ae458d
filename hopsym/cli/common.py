"""Options, exit statuses and output that the commands share."""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from hopsym.errors import InputError
from hopsym.file_kinds import PICTURE, REMEDY, kind_of
from hopsym.files import accessing, check_writable, holds_content
from hopsym.logs.parts import split_name

REFUTED, BAD_INPUT, UNKNOWN, CRASHED = 1, 2, 3, 4
INTERRUPTED = 130  # as a shell reports Ctrl-C

FILE = click.Path(dir_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def check_outputs(
    inputs: Sequence[Path], output: Path | None = None, picture: Path | None = None
) -> None:
    """Refuse, before any long work, a result that cannot be written or would destroy a file."""
    if picture:
        from hopsym.export.pictures.saving import check_picture_path

        check_picture_path(picture)
    taken = [Path(split_name(name).file) for name in inputs]
    for path in filter(None, (output, picture)):
        with accessing(path):
            _check_output(path, taken, is_picture=path is picture)
        taken.append(path)


def _check_output(path: Path, taken: Sequence[Path], is_picture: bool) -> None:
    if any(_is_same_file(path, other) for other in taken):
        raise InputError(f"{path}: this command uses that file already. Choose another name.")
    check_writable(path)
    if holds_content(path) and not ((kind := kind_of(path)) and (kind == PICTURE) == is_picture):
        raise InputError(f"{path}: this is not an earlier result of this command. {REMEDY}")


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.is_file() and first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


def echo_json(content: dict[str, Any]) -> None:
    click.echo(json.dumps(_finite(content), indent=2))


def _finite(content: Any) -> Any:
    """Replace infinities and NaN, which JSON lacks, by null."""
    if isinstance(content, dict):
        return {key: _finite(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_finite(value) for value in content]
    return None if isinstance(content, float) and not math.isfinite(content) else content
