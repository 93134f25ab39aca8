"""The file that a command writes its result to."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from nmtx.errors import NmtxError
from nmtx.formats import documents
from nmtx.formats.text_files import compression_of, status_of
from nmtx.system.files import real_path, remove_abandoned_files, replacing

if TYPE_CHECKING:
    from nmtx.formats.documents.source import Source

_NEVER_LINES = (*documents.SUBTITLES, *documents.PACKAGES, "po", "xliff")
_ANOTHER = "name another file to write."


def names_a_folder(name: str) -> bool:
    return name.endswith(("/", os.sep)) or Path(name).expanduser().is_dir()


def output_path(name: str | None) -> Path | None:
    """None for standard output."""
    if name is None or name == "-":
        return None
    path = Path(name).expanduser()
    if names_a_folder(name):
        raise NmtxError(f"{name} names a folder.", f"name a file to write, such as {path / 'out.txt'}.")
    if not real_path(path).parent.is_dir():
        raise NmtxError(f"the folder of {path} does not exist.", f"create it first, or {_ANOTHER}")
    return path


def check_output(
    output: Path | None, inputs: Iterable[Path | None], document: "Source | None" = None, is_named: bool = True
) -> None:
    """An output replaces an earlier result, but never an input, a model or a file that is protected from writing.

    `document` is the input, if the output is its translation. The suffix of an output that the user named must fit.
    """
    named = documents.format_of(output) if output and is_named else None
    if named and (named != document.format if document else named in _NEVER_LINES):
        problem = f"{output} is named as a {named} file, but what would be written is not one."
        raise NmtxError(problem, "give it another suffix; nmtx does not convert between formats.")
    if output and document and output.is_file() and (named or not is_named):
        documents.refuse_to_lose_work(output, document)
    if output is None or not (status := status_of(output)) or not stat.S_ISREG(status.st_mode):
        return
    if any((other := status_of(path)) and os.path.samestat(other, status) for path in filter(None, inputs)):
        raise NmtxError(f"{output} is both an input and the output.", _ANOTHER)
    if not status.st_mode & 0o222 or not os.access(output, os.W_OK):  # root may write to anything.
        raise NmtxError(f"{output} is read-only.", f"allow writing to it, or {_ANOTHER}")
    if owner := _owner(real_path(output)):
        raise NmtxError(f"{output} is part of {owner}.", _ANOTHER)


def is_standard_output(output: Path | None) -> bool:
    return output is None or _is_open_as(output, 1)


@contextmanager
def open_output(output: Path | None) -> Iterator[BinaryIO]:
    compression = output and compression_of(output)
    with (
        _open_raw(output) as file,
        compression.open(_Nameless(file), "wb") if compression else nullcontext(file) as out,
    ):
        yield out


class _Nameless:
    """gzip would store the name of the partial file."""

    def __init__(self, file: BinaryIO) -> None:
        self.write, self.flush = file.write, file.flush


def _open_raw(output: Path | None) -> AbstractContextManager[BinaryIO]:
    if output is None or is_standard_output(output):
        return nullcontext(sys.stdout.buffer)
    # A device, a pipe, or a file that the shell opened for us, as in /dev/fd/3, is written where it stands.
    is_descriptor = real_path(output.parent) == real_path(Path("/dev/fd"))
    if is_descriptor or _is_open_as(output, 2) or (output.exists() and not output.is_file()):
        return output.open("ab")
    remove_abandoned_files(real_path(output).parent)
    return replacing(output)


def _is_open_as(path: Path, descriptor: int) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    return False


def _owner(path: Path) -> str | None:
    from nmtx.data import corpus
    from nmtx.store.layouts import CTRANSLATE2, MARIAN, MODEL, RUN

    layouts = (MODEL, RUN, MARIAN, CTRANSLATE2, corpus.LAYOUT)
    return next((each.what for each in layouts if path.name in each.files and each.is_in(path.parent)), None)
