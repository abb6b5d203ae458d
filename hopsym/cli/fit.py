"""hopsym fit"""

from pathlib import Path
from typing import Any

import click

import hopsym as hs
from hopsym.cli.common import FILE, INTERRUPTED, check_outputs, echo_json, json_option
from hopsym.cli.keeping import keep
from hopsym.cli.training_options import training_options
from hopsym.errors import InputError
from hopsym.file_kinds import REMEDY
from hopsym.files import holds_content


@click.command()
@click.argument("spec", type=FILE)
@click.argument("logs", type=FILE, nargs=-1, required=True)
@click.option("-o", "--output", type=FILE, required=True, help="Where to save the model.")
@click.option("--plot", type=FILE, help="Draw measurement against model, and the validation.")
@json_option
@training_options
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
    from hopsym.training.fitting import FitInterrupted

    system = hs.load(spec)
    # A fitted model may be trained on in place, but a spec has comments that would be lost.
    check_outputs([*logs, *test, *([] if system.training else [spec])], output, picture=plot)
    if holds_content(output) and not _is_fitted_model(output):
        raise InputError(f"{output}: fit replaces only a fitted model. {REMEDY}")
    try:
        result = hs.fit(system, list(logs), test=list(test) or None, **options)
    except FitInterrupted as interruption:
        kept = keep(interruption.system, output, "interrupted")
        click.echo(f"Interrupted. The best model so far is {kept}.", err=True)
        raise SystemExit(INTERRUPTED) from None
    try:
        hs.save(result.system, output)
    except InputError as error:
        kept = keep(result.system, output, "unsaved")
        raise InputError(f"{error}\nThe fitted model is {kept}.") from None
    if as_json:
        echo_json(result.to_dict() | {"model": str(output)})
    else:
        click.echo(f"{result}\n\nWrote {output}.")
    if plot:
        from hopsym.export.plots import save_plot

        save_plot(result, plot)
    for run in result.failed_runs[:1]:
        raise hs.SimulationError(run)


def _is_fitted_model(path: Path) -> bool:
    try:
        return hs.load(path).training is not None
    except InputError:
        return False
