"""Reading and writing files, with errors that name them and no half-written results."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hopsym.errors import InputError

FilePath = str | os.PathLike[str]


@contextmanager
def accessing(path: FilePath) -> Iterator[Path]:
    """Turn a failure of the file system into an `InputError` that names `path`."""
    try:
        yield Path(path)
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: {error.strerror or error}.") from None


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once it is whole."""
    with accessing(path) as given:
        if given.exists() and not given.is_file():  # /dev/stdout must not be renamed over
            yield given
            return
        target = given.resolve()
        draft = target.with_name(f".hopsym-{secrets.token_hex(4)}{given.suffix}")
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
