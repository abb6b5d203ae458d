"""hopsym check"""

from pathlib import Path
from typing import Any

import click

import hopsym as hs
from hopsym.certificates import PROPERTIES
from hopsym.certificates.search.budget import DEFAULT_SECONDS
from hopsym.cli.common import FILE, REFUTED, UNKNOWN, check_outputs, echo_json, json_option
from hopsym.errors import InputError, quoted


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--relative-order",
    "orders",
    metavar="R",
    help="Require this order at the point: one for all outputs, or one each, as in 2,3.",
)
@click.option(
    "--require",
    type=click.Choice(PROPERTIES),
    multiple=True,
    help="Require a property. May be repeated.",
)
@click.option("--chain", is_flag=True, help="Differentiate each output down to the input.")
@click.option("--normal-form", is_flag=True, help="Change to the normal form's coordinates.")
@click.option(
    "--ranks", is_flag=True, help="Test accessibility, observability and linearisability."
)
@click.option("--rate", is_flag=True, help="Prove a contraction rate.")
@click.option("--gain", is_flag=True, help="Prove a bound on the incremental L2 gain.")
@click.option("--equilibria", is_flag=True, help="List the equilibria at the point's input.")
@click.option("--region", is_flag=True, help="Prove a region of attraction for each stable one.")
@click.option(
    "--portrait",
    type=FILE,
    metavar="PICTURE",
    help="Draw the equilibria and their regions on a phase portrait.",
)
@click.option(
    "--seconds",
    type=click.FloatRange(min=0, min_open=True),
    default=DEFAULT_SECONDS,
    help="Time budget for stability. What it cuts short is unknown.",
)
@json_option
def check(
    file: Path, orders: str | None, portrait: Path | None, as_json: bool, **options: Any
) -> None:
    """Find the relative order, the zero dynamics and the stability, with proof.

    The exit status is 1 if something required is refuted, and otherwise 3 if it is unknown.
    """
    check_outputs([file], picture=portrait)
    system = hs.load(file)
    if portrait:
        system.require_values("A phase portrait")
        options["region"] = True
    result = hs.check(system, relative_order=_orders(orders), **options)
    if portrait:
        from hopsym.export.pictures.phase_portraits import stability_figure
        from hopsym.export.pictures.saving import save_picture

        save_picture(stability_figure(system, result.stability), portrait)
    if as_json:
        echo_json(result.to_dict())
    else:
        click.echo(result)
    if result.verdict in ("refuted", "unknown"):
        raise click.exceptions.Exit(REFUTED if result.verdict == "refuted" else UNKNOWN)


def _orders(text: str | None) -> list[int] | None:
    if text is None:
        return None
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and len(word) < 10 for word in words):
        raise InputError(
            f"--relative-order takes whole numbers such as 2 or 2,3, not {quoted(text)}."
        )
    return list(map(int, words))
