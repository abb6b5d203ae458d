"""hopsym show"""

from pathlib import Path

import click

import hopsym as hs
from hopsym.cli.common import FILE, check_outputs, echo_json, json_option
from hopsym.errors import located


@click.command()
@click.argument("file", type=FILE)
@click.option("--hopfield-form", is_flag=True, help="Print the equivalent Hopfield network.")
@click.option("--latex", is_flag=True, help="Print LaTeX for math mode.")
@click.option("--graph", type=FILE, metavar="PICTURE", help="Draw the connectivity in this file.")
@json_option
def show(file: Path, hopfield_form: bool, latex: bool, graph: Path | None, as_json: bool) -> None:
    """Print a system's equations and matrices."""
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
