"""Writing an output folder without harming what is in it, whether someone else's files or our earlier ones."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os.path import lexists
from pathlib import Path
from typing import NamedTuple

from nmtx.errors import NmtxError
from nmtx.system.files import PARTIAL, partial_path, remove_abandoned_files
from nmtx.system.settings import holds_keys

OVERWRITE_FIX = "add `--overwrite` to replace it, or name another folder with `-o`."
_LOCK, _INCOMING = ".nmtx-lock", ".nmtx-incoming"


class Layout(NamedTuple):
    """The files that a command writes to a folder. The marker among them shows that nmtx wrote them."""

    what: str  # For messages, as in "a model".
    files: tuple[str, ...]
    marker: str
    keys: frozenset[str] = frozenset()  # That the marker holds, if its name alone could be someone else's.

    def is_in(self, folder: Path) -> bool:
        return holds_keys(folder / self.marker, self.keys) if self.keys else (folder / self.marker).is_file()


def check_replaceable(folder: Path, overwrite: bool, *layouts: Layout) -> None:
    """Before writing the layouts' files. Even `overwrite` replaces only what nmtx wrote."""
    present = [layout for layout in layouts if layout.is_in(folder)]
    ours = {name for layout in present for name in layout.files}
    for name in (name for layout in layouts for name in layout.files):
        if name not in ours and lexists(folder / name):
            problem = f"{folder / name} exists, and this command did not write it."
            raise NmtxError(problem, "name another folder with `-o`.")
    if present and not overwrite:
        raise NmtxError(f"{folder} already holds {present[0].what}.", OVERWRITE_FIX)


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Create the folder and keep other nmtx commands out. If it is new and stays empty, remove it."""
    from filelock import FileLock, Timeout  # Only now: it is slow to import, and reading a model needs no lock.

    if lexists(folder) and not folder.is_dir():
        raise NmtxError(f"{folder} is not a folder.", "name another folder with `-o`.")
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
        clear_after_a_kill(folder)
        yield
    finally:
        with suppress(OSError):  # Windows keeps an open file.
            (folder / _LOCK).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder for unfinished work beside its destination, since /tmp is often held in memory."""
    folder = partial_path(parent)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def install(staged: Path, folder: Path) -> None:
    """Replace files of `folder` with those of `staged`. To a reader that uses `installed_path`, all change at once."""
    staged.rename(folder / _INCOMING)
    _move_incoming(folder)


def installed_path(folder: Path, name: str) -> Path:
    """Where a file is, even if a kill stopped `install` half way."""
    return incoming if (incoming := folder / _INCOMING / name).exists() else folder / name


def _move_incoming(folder: Path) -> None:
    for path in list((folder / _INCOMING).iterdir()):
        path.replace(folder / path.name)
    (folder / _INCOMING).rmdir()


def clear_after_a_kill(folder: Path) -> None:
    if (folder / _INCOMING).is_dir():
        _move_incoming(folder)
    remove_abandoned_files(folder)
    for path in filter(Path.is_dir, folder.glob(f"{PARTIAL}*")):
        shutil.rmtree(path)
