"""Taking charge of an output folder without harming what someone else put there."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nmtx.errors import NmtxError
from nmtx.files import remove_partials

_LOCK = ".nmtx-lock"


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Create the folder and keep other nmtx commands out. If it is new and stays empty, remove it."""
    if folder.exists() and not folder.is_dir():
        raise NmtxError(f"{folder} is a file, not a folder.", "name another folder with `-o`.")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise NmtxError(
            f"another nmtx command is already writing to {folder}.",
            "wait for it to end, or name another folder with `-o`.",
        ) from None
    try:
        remove_partials(folder)
        yield
    finally:
        with suppress(OSError):  # Windows keeps an open file.
            (folder / _LOCK).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def refuse_foreign(folder: Path, names: Iterable[str]) -> None:
    """For a folder that is not ours yet: even `--overwrite` replaces only what nmtx wrote."""
    for name in names:
        if (folder / name).exists():
            raise NmtxError(
                f"{folder / name} exists, and this command did not write it.",
                "name another folder with `-o`.",
            )
