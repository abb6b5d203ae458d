"""Options, exit statuses and output that the commands share."""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from hopsym.errors import InputError

REFUTED, BAD_INPUT, UNKNOWN = 1, 2, 3
INTERRUPTED = 130  # as a shell reports Ctrl-C

FILE = click.Path(dir_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def check_outputs(
    inputs: Sequence[Path], output: Path | None = None, picture: Path | None = None
) -> None:
    """Refuse, before any long work, a result that cannot be written or would replace an input."""
    if picture:
        from hopsym.export.pictures import check_picture_path

        check_picture_path(picture)
    taken = [path.resolve() for path in inputs]
    for path in filter(None, (output, picture)):
        if path.resolve() in taken:
            raise InputError(f"{path}: this command uses that file already. Choose another name.")
        if not (path.exists() or os.access(path.parent, os.W_OK)):
            raise InputError(f"{path}: its folder does not exist, or cannot be written.")
        taken.append(path.resolve())


def echo_json(content: dict[str, Any]) -> None:
    click.echo(json.dumps(_finite(content), indent=2))


def _finite(content: Any) -> Any:
    """Replace infinities and NaN, which JSON lacks, by null."""
    if isinstance(content, dict):
        return {key: _finite(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_finite(value) for value in content]
    return None if isinstance(content, float) and not math.isfinite(content) else content
