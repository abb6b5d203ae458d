"""hopsym fit"""

from pathlib import Path
from typing import Any

import click

import hopsym as hs
from hopsym.cli.common import FILE, INTERRUPTED, check_outputs, echo_json, json_option
from hopsym.cli.training_options import training_options


@click.command()
@click.argument("spec", type=FILE)
@click.argument("logs", type=FILE, nargs=-1, required=True)
@click.option("-o", "--output", type=FILE, required=True, help="Where to save the model.")
@click.option("--plot", type=FILE, help="Draw measurement against model, and the learning curve.")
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
    from hopsym.symbolic.names import unused
    from hopsym.training.fitting import FitInterrupted

    system = hs.load(spec)
    # A fitted model may be trained on in place, but a spec has comments that would be lost.
    check_outputs([*logs, *test, *[spec] * (system.training is None)], output, picture=plot)
    try:
        result = hs.fit(system, list(logs), test=list(test) or None, **options)
    except FitInterrupted as interruption:
        stems = {path.stem for path in output.absolute().parent.iterdir()}
        kept = output.with_stem(unused(f"{output.stem}-interrupted", stems))
        hs.save(interruption.system, kept)
        click.echo(f"Interrupted. The best model so far is in {kept}.", err=True)
        raise SystemExit(INTERRUPTED) from None
    hs.save(result.system, output)
    if as_json:
        echo_json(result.to_dict() | {"model": str(output)})
    else:
        click.echo(f"{result}\n\nWrote {output}.")
    if plot:
        from hopsym.export.plots import save_plot

        save_plot(result, plot)
