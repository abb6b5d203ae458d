"""hopsym identify"""

from functools import partial
from pathlib import Path
from typing import Any

import click

import hopsym as hs
from hopsym.cli.common import FILE, json_option
from hopsym.cli.saving_fits import fit_outputs, train_and_save
from hopsym.cli.training_options import training_options
from hopsym.training.identification import SECONDS

_heading = partial(click.option, metavar="HEADING", multiple=True)


@click.command()
@click.argument("logs", type=FILE, nargs=-1, required=True)
@_heading("--input", "inputs", required=True, help="What is set. May be repeated.")
@_heading("--output", "outputs", required=True, help="What responds. May be repeated.")
@_heading("--disturbance", "disturbances", help="An input that is only measured. May be repeated.")
@fit_outputs("-o", "--model")
@click.option("--seconds", type=float, default=SECONDS, help="The most time for the search.")
@json_option
@training_options("require", "outliers", "seed", "jobs")
def identify(
    logs: tuple[Path, ...],
    output: Path,
    plot: Path | None,
    as_json: bool,
    test: tuple[Path, ...],
    **options: Any,
) -> None:
    """Find and fit the simplest network that the logs support."""
    train = partial(hs.identify, list(logs), test=list(test) or None, **options)
    train_and_save(train, [*logs, *test], output, plot, as_json=as_json)
