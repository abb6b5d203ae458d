"""hopsym control"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

import hopsym as hs
from hopsym.cli.common import FILE, REFUTED, UNKNOWN, check_outputs, echo_json, json_option
from hopsym.errors import InputError, located, quoted

_POSITIVE = click.FloatRange(min=0, min_open=True)


@click.command()
@click.argument("model", type=FILE)
@click.option("--plant", type=FILE, help="Try the controller on this.  [default: the model]")
@click.option(
    "--target",
    multiple=True,
    metavar="VALUE",
    help="Step the outputs to these values: 1.2 or 1,2 or NAME=1.2.  [default: a small step]",
)
@click.option(
    "--poles",
    multiple=True,
    metavar="LIST",
    help="As in -4 or -3+2j,-3-2j or NAME=-4,-5.  [default: at the model's own rate]",
)
@click.option("--integral/--no-integral", default=True, help="Remove steady errors.")
@click.option(
    "--limits", multiple=True, metavar="LOW,HIGH", help="Of the inputs: -5,5 or NAME=0,inf."
)
@click.option("--sample-time", type=_POSITIVE, help="Let the controller read the plant this often.")
@click.option("--duration", type=_POSITIVE, help="Of the trial.  [default: until it is at rest]")
@click.option("--plot", type=FILE, metavar="PICTURE", help="Draw the trial in this file.")
@click.option(
    "-o", "--output", type=FILE, metavar="PATH", help="Write the controller as .c or .tex."
)
@json_option
def control(
    model: Path,
    plant: Path | None,
    target: tuple[str, ...],
    poles: tuple[str, ...],
    integral: bool,
    limits: tuple[str, ...],
    plot: Path | None,
    output: Path | None,
    as_json: bool,
    **trial: float | None,
) -> None:
    """Derive a linearising controller, and try it in closed loop.

    The exit status is 1 if the model or the target is refused or the trial does not settle, and 3
    if it is unknown whether the model can be inverted. The controller is then not written.
    """
    from hopsym.feedback.suitability import Refusal

    if output and output.suffix not in (".c", ".tex"):
        raise InputError(f"{output}: a controller is written as .c or .tex.")
    check_outputs([model, plant or model], output, plot)
    targets = _numbers("--target", target, float)
    choices = {
        "poles": _numbers("--poles", poles, complex),
        "limits": _numbers("--limits", limits, float),
    }
    system, true_plant = hs.load(model), plant and hs.load(plant)
    try:
        with located(model):
            controller = hs.linearizing_controller(system, integral=integral, **choices)
    except Refusal as refusal:
        if as_json:
            keys = {"refused": str(refusal), "verdict": refusal.verdict}
            echo_json({"law": None, "final_error": None} | keys)
        error = click.ClickException(str(refusal).replace("\n", "\n       "))
        error.exit_code = UNKNOWN if refusal.verdict == "unknown" else REFUTED  # type: ignore[misc]
        raise error from None

    loop = hs.closed_loop(controller, true_plant, targets, **trial)  # type: ignore[arg-type]
    if as_json:
        notes = {"notes": [*controller.notes, *loop.notes]}
        echo_json(controller.to_dict() | loop.to_dict() | notes)
    else:
        click.echo(f"{controller}\n\n{loop}")
    has_settled = loop.settling_time is not None
    if output and has_settled:
        (hs.to_c if output.suffix == ".c" else hs.to_latex)(controller, output)
        if not as_json:
            click.echo(f"\nWrote {output}.")
    if plot:
        from hopsym.export.plots import save_plot

        save_plot(loop, plot)
    if not has_settled:
        if output:
            click.echo(f"Error: {output} is not written, since the law failed its trial.", err=True)
        raise SystemExit(REFUTED)


def _numbers(option: str, words: Sequence[str], read: Callable[[str], Any]) -> Any:
    """Read words like 1,2 into one list, or words like NAME=1,2 into a mapping."""
    groups: dict[str, list[Any]] = {}
    for word in words:
        name, _, numbers = word.rpartition("=")
        try:
            groups.setdefault(name.strip(), []).extend(map(read, numbers.split(",")))
        except ValueError:
            raise InputError(f"{option}: {quoted(word)} is not numbers between commas.") from None
    if "" in groups and len(groups) > 1:
        raise InputError(f"{option}: put NAME= before every value, or before none.")
    named = {name: numbers if numbers[1:] else numbers[0] for name, numbers in groups.items()}
    return named.get("", named) if named else None
