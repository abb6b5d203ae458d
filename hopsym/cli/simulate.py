"""hopsym simulate"""

from pathlib import Path
from typing import Any

import click

import hopsym as hs
from hopsym.cli.common import FILE, check_outputs, echo_json, json_option
from hopsym.cli.log_options import log_options
from hopsym.cli.training_options import warmup_option


@click.command()
@click.argument("file", type=FILE)
@click.argument("log", type=FILE)
@click.option("-o", "--output", type=FILE, help="Write the time and the model's signals as CSV.")
@click.option("--plot", type=FILE, help="Draw measurement against model.")
@click.option(
    "--horizon",
    type=click.IntRange(min=1),
    metavar="K",
    help="Score predictions K rows ahead, in place of a free run.",
)
@warmup_option
@log_options
@json_option
def simulate(
    file: Path, log: Path, output: Path | None, plot: Path | None, as_json: bool, **options: Any
) -> None:
    """Run a model on a log's inputs, and score it."""
    from hopsym.logs.writing import check_same_run, write_csv

    check_outputs([file, log], output, picture=plot)
    system = hs.load(file)
    run = hs.simulate(system, log, **options)
    if output:
        usual = "time" if "t" in run.response.names else "t"
        time = system.sampling.time or usual
        check_same_run(run.response, output, time)
        write_csv(run.response, output, time)
    if as_json:
        echo_json(run.to_dict())
    else:
        click.echo(f"{run}\n\nWrote {output}." if output else run)
    if plot:
        from hopsym.export.plots import save_plot

        save_plot(run, plot)
