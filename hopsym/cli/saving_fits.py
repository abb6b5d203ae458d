"""What the commands that train a model do with it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

import hopsym as hs
from hopsym.cli.common import FILE, INTERRUPTED, check_outputs, echo_json
from hopsym.cli.keeping import keep
from hopsym.cli.log_options import Command
from hopsym.errors import InputError
from hopsym.file_kinds import REMEDY
from hopsym.files import holds_content

if TYPE_CHECKING:
    from hopsym.training.report import Fit


def fit_outputs(*names: str) -> Callable[[Command], Command]:
    """Add an option of these names, which the command receives as `output`, and --plot."""
    model = click.option(
        *names, "output", type=FILE, required=True, help="Where to save the model."
    )
    plot = click.option("--plot", type=FILE, help="Draw the fit and its validation.")
    return lambda command: model(plot(command))


def train_and_save(
    train: Callable[[], "Fit"],
    read: Sequence[Path],
    output: Path,
    plot: Path | None,
    *,
    as_json: bool,
) -> None:
    """None of the files that are `read` may be replaced."""
    from hopsym.training.running import FitInterrupted

    check_outputs(read, output, picture=plot)
    if holds_content(output) and not _is_fitted_model(output):
        raise InputError(f"{output}: fit replaces only a fitted model. {REMEDY}")
    try:
        result = train()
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
