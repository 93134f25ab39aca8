"""Writing files so that a failure half way loses nothing."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL = ".nmtx-partial-"


def real_path(path: Path) -> Path:
    """Without symbolic links. A loop of them is left for the next system call to report, as an OSError."""
    return Path(os.path.realpath(path))


def partial_path(folder: Path) -> Path:
    """A fresh name in `folder` for unfinished work, which a later run knows as ours."""
    return folder / f"{PARTIAL}{os.urandom(6).hex()}"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete and on the disk."""
    target = real_path(path)  # Write through a symbolic link, not over it.
    partial = partial_path(target.parent)
    try:
        with _created_and_locked(partial) as file:
            _inherit_permissions(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":  # It cannot rename an open file. Elsewhere, closing would drop the lock.
                file.close()
            partial.replace(target)
    except OSError as error:
        if error.filename in (None, str(partial), str(target)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def remove_abandoned_files(folder: Path) -> None:
    """Clear the partial files of killed processes. A live one holds a lock on its own."""
    for path in folder.glob(f"{PARTIAL}*"):
        with suppress(OSError):
            if sys.platform == "win32":
                path.unlink()  # Which fails while the file is open.
            elif path.is_file():
                with path.open("rb") as file:
                    _lock(file, wait=False)
                    path.unlink()


def _created_and_locked(path: Path) -> BinaryIO:
    while True:
        file = path.open("xb")
        with suppress(OSError):  # Some network file systems have no locks. There, nothing counts as abandoned.
            _lock(file, wait=True)
        if path.exists():  # Else another process took it for abandoned, just before we locked it.
            return file
        file.close()


def _lock(file: BinaryIO, wait: bool) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


def _inherit_permissions(earlier: Path, new: Path) -> None:
    with suppress(FileNotFoundError):
        status = earlier.stat()
        if sys.platform != "win32":
            for owner in (status.st_uid, -1):  # Only root may give a file away, but others may keep its group.
                with suppress(OSError):
                    os.chown(new, owner, status.st_gid)
        shutil.copymode(earlier, new)
