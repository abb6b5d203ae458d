"""hopsym show"""

from pathlib import Path
from typing import Any

import click

import hopsym as hs
from hopsym.cli.common import FILE, check_outputs, echo_json, json_option
from hopsym.cli.log_options import log_options
from hopsym.errors import InputError, located
from hopsym.file_kinds import SYSTEM, kind_of
from hopsym.files import accessing, is_stream
from hopsym.logs.parts import split_name


@click.command()
@click.argument("file", type=FILE)
@click.option("--hopfield-form", is_flag=True, help="Print the equivalent Hopfield network.")
@click.option("--latex", is_flag=True, help="Print LaTeX for math mode.")
@click.option("--graph", type=FILE, metavar="PICTURE", help="Draw the connectivity in this file.")
@click.option("--plot", type=FILE, metavar="PICTURE", help="Draw a log's signals in this file.")
@log_options
@json_option
def show(file: Path, as_json: bool, **options: Any) -> None:
    """Print a system's equations and matrices, or a log's signals, rows, step and gaps."""
    for_logs = {key: options.pop(key) for key in ("plot", "columns", "header")}
    if _is_log(file):
        if any(options.values()):
            raise InputError(f"{file}: --hopfield-form, --latex and --graph are not for a log.")
        _show_log(file, as_json, **for_logs)
    elif any(for_logs.values()):
        raise InputError(f"{file}: --plot, --column and --header are for a log.")
    else:
        _show_system(file, as_json, **options)


def _is_log(name: Path) -> bool:
    with accessing(split_name(name).file) as file:
        # A look into a pipe would use it up.
        return not (file.suffix.lower() == ".toml" or is_stream(file) or kind_of(file) == SYSTEM)


def _show_log(
    file: Path, as_json: bool, plot: Path | None, columns: dict[str, str], header: list[str] | None
) -> None:
    from hopsym.logs.survey import survey

    check_outputs([file], picture=plot)
    found = survey(file, columns, header)
    if as_json:
        echo_json(found.to_dict())
    else:
        click.echo(found)
    if plot:
        from hopsym.export.pictures.saving import save_picture
        from hopsym.export.pictures.signals import draw_signals

        save_picture(draw_signals(found), plot)


def _show_system(
    file: Path, as_json: bool, hopfield_form: bool, latex: bool, graph: Path | None
) -> None:
    from hopsym.results.latex import as_math

    check_outputs([file], picture=graph)
    system = hs.load(file)
    with located(file):
        form = hs.hopfield_form(system) if hopfield_form else None
    if graph:
        from hopsym.export.pictures.graphs import draw_connectivity
        from hopsym.export.pictures.saving import save_picture

        save_picture(draw_connectivity(system), graph)

    counts = hs.network_counts(system) if system.network else None
    if as_json:
        keys = system.to_dict() | (counts.to_dict() if counts else {})
        if form:
            keys |= form.to_dict() | {"equivalence": form.prove().verdict}
        echo_json(keys)
    elif latex:
        click.echo(
            as_math(form.mathematics() if form else system.display.mathematics(matrices=True))
        )
    elif form:
        click.echo(f"{form}\n\n{form.prove()}")
    else:
        click.echo(f"{system}\n\n{counts}" if counts else system)
