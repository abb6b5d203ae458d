"""hopsym show"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import hopsym as hs
from hopsym.cli.common import FILE, check_outputs, echo_json, json_option
from hopsym.errors import located

if TYPE_CHECKING:
    from hopsym.model.system import System


@click.command()
@click.argument("file", type=FILE)
@click.option("--hopfield-form", is_flag=True, help="Print the equivalent Hopfield network.")
@click.option("--latex", is_flag=True, help="Print LaTeX for math mode.")
@click.option("--graph", type=FILE, metavar="PICTURE", help="Draw the connectivity in this file.")
@json_option
def show(file: Path, hopfield_form: bool, latex: bool, graph: Path | None, as_json: bool) -> None:
    """Print a system's equations and matrices."""
    from hopsym.model.display import aligned_latex, latex_rows
    from hopsym.structure.counts import network_counts

    check_outputs([file], picture=graph)
    system = hs.load(file)
    with located(file):
        form = hs.hopfield_form(system) if hopfield_form else None
    if graph:
        from hopsym.export.graphs import draw_connectivity
        from hopsym.export.pictures import save_picture

        save_picture(draw_connectivity(system), graph)

    counts = network_counts(system) if system.network else None
    if as_json:
        keys = _keys(system) | (counts.to_dict() if counts else {})
        if form:
            keys |= form.to_dict() | {"equivalence": form.prove().verdict}
        echo_json(keys)
    elif latex:
        click.echo(aligned_latex(form.latex_rows() if form else latex_rows(system, matrices=True)))
    elif form:
        click.echo(f"{form}\n\n{form.prove()}")
    else:
        click.echo(f"{system}\n\n{counts}" if counts else system)


def _keys(system: "System") -> dict[str, Any]:
    from hopsym.model.display import printer_for
    from hopsym.symbolic.printer import TextPrinter

    write = printer_for(system, TextPrinter, digits=None)
    states = [state.name for state in system.states]
    return {
        "kind": system.kind,
        "parameters": len(system.free_parameters),
        "dt": float(system.dt),
        "states": states,
        "inputs": [u.name for u in system.inputs],
        "dynamics": dict(zip(states, map(write, system.equations.dynamics), strict=True)),
        "outputs": {name: write(output) for name, output in system.outputs.items()},
        "measured": {name: write(signal) for name, signal in system.measured.items()},
    }
