"""Options, exit statuses and output that the commands share."""

import json
import math
from pathlib import Path
from typing import Any

import click

REFUTED, BAD_INPUT, UNKNOWN = 1, 2, 3

FILE = click.Path(dir_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def echo_json(content: dict[str, Any]) -> None:
    click.echo(json.dumps(_finite(content), indent=2))


def _finite(content: Any) -> Any:
    """Replace infinities and NaN, which JSON lacks, by null."""
    if isinstance(content, dict):
        return {key: _finite(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_finite(value) for value in content]
    return None if isinstance(content, float) and not math.isfinite(content) else content
