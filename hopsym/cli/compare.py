"""hopsym compare"""

from pathlib import Path
from typing import Any

import click

import hopsym as hs
from hopsym.cli.common import FILE, REFUTED, echo_json, json_option
from hopsym.cli.training_options import training_options


@click.command()
@click.argument("specs", type=FILE, nargs=-1, required=True)
@click.option("--data", type=FILE, multiple=True, required=True, help="A log. May be repeated.")
@json_option
@training_options()
def compare(
    specs: tuple[Path, ...],
    data: tuple[Path, ...],
    as_json: bool,
    test: tuple[Path, ...],
    **options: Any,
) -> None:
    """Rank specs by how well the data support them."""
    systems = {str(spec): hs.load(spec) for spec in specs}
    comparison = hs.compare(systems, list(data), test=list(test) or None, **options)
    if as_json:
        echo_json(comparison.to_dict())
    else:
        click.echo(comparison)
    if comparison.best is None:
        raise SystemExit(REFUTED)
