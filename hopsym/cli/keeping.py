"""A home for a trained model that cannot go where it was meant to."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import hopsym as hs
from hopsym.errors import InputError
from hopsym.files import is_stream

if TYPE_CHECKING:
    from hopsym.model.system import System


def keep(system: "System", output: Path, label: str) -> str:
    """Save under a new name in the first place that takes it, and say where the model is."""
    for place in _places(output, f"{output.stem}-{label}"):
        with suppress(InputError):
            hs.save(system, place)
            return "printed above" if is_stream(place) else f"in {place}"
    return "lost, since nothing could be written"


def _places(output: Path, stem: str) -> Iterator[Path]:
    from hopsym.symbolic.names import unused

    for folder in _folders(output):
        with suppress(OSError):
            name = unused(stem, {path.stem for path in folder.iterdir()})
            yield folder / f"{name}{output.suffix}"
    yield Path("/dev/stderr")  # the folders may all be on one full disk


def _folders(output: Path) -> Iterator[Path]:
    with suppress(OSError):
        if not is_stream(output):
            yield output.parent
    yield Path()
    with suppress(OSError):
        yield Path(tempfile.gettempdir())
