"""The options of every command that reads logs."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def log_options(command: Command) -> Command:
    """Add --column and --header, which the command receives as `columns` and `header`."""
    column = click.option(
        "--column",
        "columns",
        metavar="NAME=HEADING",
        multiple=True,
        callback=_columns,
        help="Read a signal, or the time, from the column with this heading, dotted path or "
        "position, such as #2. time=step:0.1 sets the rows that far apart. May be repeated.",
    )
    header = click.option(
        "--header",
        metavar="A,B,C",
        callback=_header,
        help="Name every column, in order, of logs that have no header.",
    )
    return column(header(command))


def _columns(_context: click.Context, _option: click.Parameter, pairs: list[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        name, _, heading = map(str.strip, pair.partition("="))
        if not name or not heading:
            raise click.BadParameter(f"expected NAME=HEADING, but found {pair!r}.")
        if columns.setdefault(name, heading) != heading:
            raise click.BadParameter(f"{name} is given two headings.")
    return columns


def _header(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]
