"""Writing files so that a failure half way loses nothing."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PARTIAL = ".nmtx-partial-"


def partial_path(folder: Path) -> Path:
    """A fresh name in `folder` for unfinished work, which `remove_partials` knows as ours."""
    return folder / f"{PARTIAL}{os.urandom(6).hex()}"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete and on the disk."""
    target = path.resolve()  # Write through a symbolic link, not over it.
    partial = partial_path(target.parent)
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder for unfinished work beside its destination, since /tmp is often held in memory."""
    folder = partial_path(parent)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_partials(folder: Path) -> None:
    """Clear what a killed run left behind. The caller holds the folder's lock."""
    for path in folder.glob(f"{PARTIAL}*"):
        remove(path)
