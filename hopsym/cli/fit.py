"""hopsym fit"""

from functools import partial
from pathlib import Path
from typing import Any

import click

import hopsym as hs
from hopsym.cli.common import FILE, json_option
from hopsym.cli.saving_fits import fit_outputs, train_and_save
from hopsym.cli.training_options import training_options


@click.command()
@click.argument("spec", type=FILE)
@click.argument("logs", type=FILE, nargs=-1, required=True)
@fit_outputs("-o", "--output")
@json_option
@training_options()
def fit(
    spec: Path,
    logs: tuple[Path, ...],
    output: Path,
    plot: Path | None,
    as_json: bool,
    test: tuple[Path, ...],
    **options: Any,
) -> None:
    """Train a spec on logged experiments."""
    system = hs.load(spec)
    # A fitted model may be trained on in place, but a spec has comments that would be lost.
    read = [*logs, *test, *([] if system.training else [spec])]
    train = partial(hs.fit, system, list(logs), test=list(test) or None, **options)
    train_and_save(train, read, output, plot, as_json=as_json)
