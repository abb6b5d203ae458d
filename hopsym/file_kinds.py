"""Which of hopsym's products a file is, going by its content, and what may replace it."""

import re
from pathlib import Path

from hopsym.errors import InputError

SYSTEM, EXPORT, PICTURE, TABLE = "a spec or a model", "an export", "a picture", "a log"
REMEDY = "Choose another name, or delete that file first."

_END_BYTES = 65_536  # of each end; a PDF names its maker last
_MARKS = {
    EXPORT: rb"\A(/\* .{0,500}Written by hopsym|\\documentclass.{0,2000}\\newcommand\{\\standin\})",
    # In JPEG, TIFF and WebP, matplotlib leaves no name.
    PICTURE: rb"\A((\x89PNG|<\?xml|%PDF|%!PS).*Matplotlib v|\xff\xd8\xff|II\*\0|RIFF....WEBP)",
    SYSTEM: rb"(\A\xef\xbb\xbf|^)[ \t]*kind[ \t]*=[ \t]*[\"']",
}
_SUFFIXES = {
    SYSTEM: (".toml",),
    EXPORT: (".c", ".h", ".tex"),
    TABLE: (".csv",),
    PICTURE: (".png", ".svg", ".pdf", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp"),
}
PICTURE_TYPES = _SUFFIXES[PICTURE]


def kind_of(path: Path) -> str | None:
    """Name the kind of a regular file, or return None if hopsym writes nothing like it."""
    with path.open("rb") as stream:
        head = stream.read(_END_BYTES)
        stream.seek(max(len(head), path.stat().st_size - _END_BYTES))
        ends = head + stream.read()
    for kind, mark in _MARKS.items():
        if re.search(mark, ends, re.DOTALL | re.MULTILINE):
            return kind
    return TABLE if _has_exact_digits(head) else None


def check_successor(new: Path, old: Path) -> None:
    """Refuse to replace a file by one of another kind."""
    written = _presumed_kind(new)
    # Ours always say what they are, so a main.c or a pyproject.toml is somebody else's.
    kept = kind_of(old) if kind_of(new) in (SYSTEM, EXPORT) else _presumed_kind(old)
    if kept != written:
        loss = f"{written or 'the result'} would replace {kept or 'a file of another kind'}"
        raise InputError(f"{loss}. {REMEDY}")


def _presumed_kind(path: Path) -> str | None:
    """Go by the name where the content says nothing."""
    by_name = (kind for kind, suffixes in _SUFFIXES.items() if path.suffix.lower() in suffixes)
    return kind_of(path) or next(by_name, None)


def _has_exact_digits(head: bytes) -> bool:
    """Say whether a CSV has each number just as Python writes a float, as few instruments do."""
    rows = head.decode("latin-1").splitlines()[1:]
    whole = rows[:-1] if len(head) == _END_BYTES else rows
    cells = [cell for row in whole for cell in row.split(",") if cell]
    try:
        return bool(cells) and all(repr(float(cell)) == cell for cell in cells)
    except ValueError:
        return False
