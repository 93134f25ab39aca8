"""Opening a file or a pipe as text: compression, encodings, and what to say when they are wrong."""

import codecs
import os
import re
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from io import BufferedIOBase
from lzma import LZMAError
from pathlib import Path
from typing import Any, cast

import webencodings

from nmtx.errors import NmtxError

STANDARD_INPUT = Path("-")
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_CHUNK_BYTES = 1 << 16
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
DECLARED_ENCODING = re.compile(r"""(?:charset|<\?xml[^<>]{0,50}encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)


class NotDecodableError(NmtxError):
    """The bytes are not text in the encoding that was tried."""


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def status_of(path: Path) -> os.stat_result | None:
    try:
        return os.fstat(sys.stdin.fileno()) if path == STANDARD_INPUT else path.stat()
    except OSError:
        return None


def plain_size(path: Path) -> int | None:
    """The input's size in bytes, unless it is a pipe or compressed."""
    status = status_of(path)
    return status.st_size if status and stat.S_ISREG(status.st_mode) and not compression_of(path) else None


def check_readable(path: Path) -> None:
    if path.is_dir():
        raise NmtxError(f"{path} is a folder, not a text file.", "name the file inside it.")
    if path != STANDARD_INPUT and not path.exists():
        raise NmtxError(f"{path} does not exist.", "check the name, and the folder that you are in.")


def compression_of(path: Path) -> Any:
    """The standard module that reads and writes files of this name, or None."""
    name = _COMPRESSIONS.get(path.suffix.lower())
    return name and import_module(name)


def suffix_of(path: Path) -> str:
    """`.srt` for `a.srt` and for `A.SRT.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path).suffix.lower()


def declared_encoding(path: Path, within: int = _CHUNK_BYTES) -> str | None:
    """As an XML, HTML or gettext file names it in its first bytes. A name that reads as ASCII is not truly UTF-16."""
    if path == STANDARD_INPUT or not path.is_file():
        return None
    with _reporting(path, int), open_binary(path) as file:
        match = DECLARED_ENCODING.search(file.read(within).decode("latin-1"))
    found = match and webencodings.lookup(match[1])
    return found.name if found and not found.name.startswith("utf-") else None


def read_text(path: Path, encoding: str, keep_mark: bool = False) -> Iterator[str]:
    """The text in chunks, as it arrives."""
    lines = 0
    with _reporting(path, lambda: lines):
        for text in _decoded(path, encoding, keep_mark):
            lines += text.count("\n")
            yield text


@contextmanager
def _reporting(path: Path, lines_read: Callable[[], int]) -> Iterator[None]:
    name = name_of(path)
    try:
        yield
    except UnicodeDecodeError as error:
        if b"\0" in error.object and not error.encoding.startswith("utf-16"):
            raise _binary(name) from None
        line = lines_read() + 1 + error.object[: error.start].decode(error.encoding, "ignore").count("\n")
        raise NotDecodableError(
            f"{name}, line {line}: the bytes are not valid {error.encoding.upper()}.",
            "name the file's encoding, as in `--encoding gb18030` or `--encoding big5`, or save it as UTF-8.",
        ) from None
    except (OSError, EOFError, zlib.error, LZMAError) as error:
        if getattr(error, "errno", None) or not compression_of(path):  # gzip and bz2 raise OSError with no number.
            raise
        raise NmtxError(f"{name} is damaged or is not a {path.suffix} file.", "copy or compress it again.") from None


def _decoded(path: Path, encoding: str, keep_mark: bool) -> Iterator[str]:
    try:
        decoder = webencodings.IncrementalDecoder(encoding, errors="strict")
    except LookupError:
        raise NmtxError(
            f"`{encoding}` is not a known encoding.",
            "use a name such as utf-8, utf-16le, gb18030, big5, shift_jis or windows-1252.",
        ) from None
    with open_binary(path) as file:
        while chunk := file.read1(_CHUNK_BYTES):
            # The decoder holds two bytes back in case they start a byte-order mark. A whole line cannot.
            whole_line = decoder.encoding is None and len(chunk) < 3 and chunk.endswith(b"\n")
            mark = "\ufeff" * (keep_mark and decoder.encoding is None and chunk.startswith(_MARKS))
            text = mark + decoder.decode(chunk, final=whole_line)
            if text.count("\0") > max(8, len(text) // 3):
                raise _binary(name_of(path))
            yield text
    yield decoder.decode(b"", final=True)


def open_binary(path: Path) -> AbstractContextManager[BufferedIOBase]:
    if path == STANDARD_INPUT:
        return nullcontext(cast(BufferedIOBase, sys.stdin.buffer))
    check_readable(path)
    return compression.open(path) if (compression := compression_of(path)) else path.open("rb")


def _binary(name: str) -> NmtxError:
    return NmtxError(
        f"{name} is a binary file, or UTF-16 with no byte-order mark.",
        "unpack it or save it as plain UTF-8 text; for UTF-16, add `--encoding utf-16le`.",
    )
