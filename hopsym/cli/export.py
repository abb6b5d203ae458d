"""hopsym export"""

from pathlib import Path

import click

import hopsym as hs
from hopsym.cli.common import FILE, check_outputs, echo_json, json_option
from hopsym.errors import located
from hopsym.files import is_stream, write_text


@click.command()
@click.argument("file", type=FILE)
@click.option("--to", "language", type=click.Choice(["c", "latex"]), required=True)
@click.option("-o", "--output", type=FILE, metavar="PATH", help="Write here, instead of printing.")
@click.option("--name", default="model", help="The prefix of the names in C.")
@click.option(
    "--substeps",
    type=click.IntRange(min=1),
    help="Runge-Kutta steps in each step of the C.  [default: as many as accuracy needs]",
)
@json_option
def export(
    file: Path, language: str, output: Path | None, name: str, substeps: int | None, as_json: bool
) -> None:
    """Write a system as C99 or as a LaTeX document."""
    check_outputs([file], output)
    system = hs.load(file)
    with located(file):
        is_c = language == "c"
        text = hs.to_c(system, name=name, substeps=substeps) if is_c else hs.to_latex(system)
    if output:
        write_text(output, text)
    if as_json:
        echo_json({"to": language, "path": output and str(output), "text": text})
    elif not output:
        click.echo(text.encode(), nl=False)  # UTF-8 like the file, even if redirected
    elif not is_stream(output):
        click.echo(f"Wrote {output}.")
