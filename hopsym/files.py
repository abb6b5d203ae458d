"""Reading and writing files, with errors that name them, and nothing half-written or lost."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from hopsym.errors import InputError, located
from hopsym.file_kinds import check_successor

FilePath = str | os.PathLike[str]


@contextmanager
def accessing(path: FilePath) -> Iterator[Path]:
    """Turn a failure of the file system into an `InputError` that names `path`."""
    try:
        yield Path(path)
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: {error.strerror or error}.") from None


def is_stream(path: Path) -> bool:
    """Say whether `path` is a device, a pipe or an open descriptor, which is only added to."""
    return path.exists() and (not path.is_file() or _descriptor(path) is not None)


def _descriptor(path: Path) -> int | None:
    """Follow links such as /dev/stdout to /dev/fd/1, and not on to the file behind that."""
    while not (path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve()):
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name)


def holds_content(path: Path) -> bool:
    """Say whether writing to `path` would replace anything."""
    return path.is_file() and not is_stream(path) and path.stat().st_size > 0


def check_writable(path: FilePath) -> None:
    """Raise now what writing would. Only a trial shows whether a folder takes a new file."""
    with accessing(path) as given:
        if is_stream(given):
            return
        draft = _draft(_target(given))
        try:
            draft.touch(exist_ok=False)
        except OSError as error:
            cause = f"its folder does not exist, or cannot be written ({error.strerror})"
            raise InputError(f"{path}: {cause}.") from None
        draft.unlink()


def _target(path: Path) -> Path:
    if path.is_symlink() and not path.exists():
        raise InputError(f"{path}: this is a link to {path.readlink()}, which does not exist.")
    # A rename would ignore the file's own permissions, and the system grants root them all.
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"{path}: this file is read-only.")
    return Path(os.path.realpath(path))


def _draft(target: Path) -> Path:
    return target.with_name(f".hopsym-{secrets.token_hex(4)}{target.suffix}")


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a draft, which takes the place of `path` once it is whole, if it is of that kind."""
    with accessing(path) as given:
        target = _target(given)
        draft = _draft(target)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if holds_content(target):
                with located(os.fspath(path)):
                    check_successor(draft, target)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def writing(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a stream that replaces a file, or adds to what `is_stream`."""
    with accessing(path) as given:
        if not is_stream(given):
            with replacing(path) as draft, draft.open("wb") as stream:
                yield stream
            return
        print(end="", flush=True)  # what was printed earlier comes first
        # Opened again by name, a redirected stream would be written from its start.
        number = _descriptor(given)
        with given.open("wb") if number is None else os.fdopen(os.dup(number), "wb") as stream:
            yield stream


def write_text(path: FilePath, text: str) -> None:
    with writing(path) as stream:
        stream.write(text.encode())
