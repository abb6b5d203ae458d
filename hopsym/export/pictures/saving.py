"""Pictures as files. A `Figure` made directly, without pyplot, needs no display."""

from pathlib import Path

from matplotlib.figure import Figure

from hopsym.errors import InputError, listing, quoted
from hopsym.file_kinds import PICTURE_TYPES
from hopsym.files import FilePath, writing

_DOTS_PER_INCH = 150


def check_picture_path(path: FilePath) -> None:
    """Refuse an unknown file type. Call this before long work whose result is to be drawn."""
    suffix = Path(path).suffix
    if suffix.lower() not in PICTURE_TYPES:
        cause = f"{quoted(suffix)} is not a type of picture" if suffix else "it has no file type"
        raise InputError(f"{path}: {cause}. The types are {listing(PICTURE_TYPES, most=12)}.")


def save_picture(figure: Figure, path: FilePath) -> None:
    """Write a figure as the type that `path` ends in, replacing an earlier file only once whole."""
    check_picture_path(path)
    with writing(path) as stream:
        figure.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=_DOTS_PER_INCH)


def literal(text: str) -> str:
    r"""Keep a user's text from being read as mathematics in a label.

    Examples
    --------
    >>> print(literal("cost in $ and $"))
    cost in \$ and \$
    """
    return text.replace("$", r"\$")
