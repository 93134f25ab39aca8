"""Files and pipes as lines of text. Only LF and CRLF end a line."""

import codecs
import gzip
import os
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import cast

import webencodings

from nmtx import limits
from nmtx.errors import NmtxError

STANDARD_INPUT = Path("-")
DOCUMENT_SUFFIXES = {".srt": "subrip", ".vtt": "webvtt", ".ass": "substation", ".ssa": "substation"}
DOCUMENT_SUFFIXES |= {".po": "gettext", ".pot": "gettext"}
_CHUNK_BYTES = 1 << 16
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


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
    return status.st_size if status and stat.S_ISREG(status.st_mode) and not _is_gzip(path) else None


def check_readable(path: Path) -> None:
    if path.is_dir():
        raise NmtxError(f"{path} is a folder, not a text file.", "name the file inside it.")
    if path != STANDARD_INPUT and not path.exists():
        raise NmtxError(f"{path} does not exist.", "check the name, and the folder that you are in.")


def split_argument(text: str) -> list[str]:
    """The lines of a command-line argument. In a C locale Python leaves its UTF-8 as escaped bytes."""
    try:
        text = text.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise NmtxError("the text given is not valid UTF-8.", "put it in a file, and use `--encoding`.") from None
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    return chain.from_iterable(read_blocks(path, encoding))


def read_blocks(path: Path, encoding: str = "utf-8") -> Iterator[list[str]]:
    """Yield the lines that have arrived so far, never waiting on a pipe to fill a block."""
    name, count, rest = name_of(path), 0, ""
    with _reporting(name, lambda: count):
        for text in _read_text(path, encoding):
            *lines, rest = (rest + text).replace("\r\n", "\n").split("\n")
            # A chunk is shorter than the limit, so only a line that spans chunks can be over it.
            first = lines[0] if lines else rest
            if len(first) > limits.LINE_CHARACTERS:
                _refuse_bare_returns(name, count, first)
                raise line_too_long(f"{name}, line {count + 1}")
            if lines:
                count += len(lines)
                yield lines
    if rest:
        _refuse_bare_returns(name, count, rest)
        yield [rest.removesuffix("\r")]


def read_whole(path: Path, encoding: str = "utf-8") -> str:
    """A document, with its line ends and any byte-order mark, so that they can be written back."""
    chunks: list[str] = []
    with _reporting(str(path), lambda: sum(chunk.count("\n") for chunk in chunks)):
        for chunk in _read_text(path, encoding, keep_mark=True):
            chunks.append(chunk)
            if sum(map(len, chunks)) > limits.DOCUMENT_CHARACTERS:
                raise NmtxError(f"{path} is over the limit of {limits.DOCUMENT_CHARACTERS:,} characters.", "split it.")
    text = "".join(chunks)
    _refuse_bare_returns(str(path), 0, text.partition("\n")[0])
    for number, line in enumerate(text.split("\n"), start=1):
        if len(line) > limits.DOCUMENT_LINE_CHARACTERS:
            raise line_too_long(f"{path}, line {number}", limits.DOCUMENT_LINE_CHARACTERS)
    return text


def format_of(path: Path) -> str | None:
    """`subrip` for `a.srt` and for `A.SRT.gz`. None for plain text."""
    return DOCUMENT_SUFFIXES.get((path.with_suffix("") if _is_gzip(path) else path).suffix.lower())


@contextmanager
def _reporting(name: str, lines_read: Callable[[], int]) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        if b"\0" in error.object and not error.encoding.startswith("utf-16"):
            raise _binary(name) from None
        line = lines_read() + 1 + error.object[: error.start].decode(error.encoding, "ignore").count("\n")
        raise NmtxError(
            f"{name}, line {line}: the bytes are not valid {error.encoding.upper()}.",
            "name the file's encoding, as in `--encoding gb18030` or `--encoding big5`, or save it as UTF-8.",
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise NmtxError(f"{name} is damaged or is not a gzip file.", "copy or compress it again.") from None


def line_too_long(place: str, limit: int = limits.LINE_CHARACTERS) -> NmtxError:
    return NmtxError(
        f"{place} is over the limit of {limit:,} characters.",
        "put each sentence or paragraph on a line of its own.",
    )


def _read_text(path: Path, encoding: str, keep_mark: bool = False) -> Iterator[str]:
    try:
        decoder = webencodings.IncrementalDecoder(encoding, errors="strict")
    except LookupError:
        raise NmtxError(
            f"`{encoding}` is not a known encoding.",
            "use a name such as utf-8, utf-16le, gb18030, big5, shift_jis or windows-1252.",
        ) from None
    with _open(path) as file:
        while chunk := file.read1(_CHUNK_BYTES):
            # The decoder holds two bytes back in case they start a byte-order mark. A whole line cannot.
            whole_line = decoder.encoding is None and len(chunk) < 3 and chunk.endswith(b"\n")
            mark = "\ufeff" * (keep_mark and decoder.encoding is None and chunk.startswith(_MARKS))
            text = mark + decoder.decode(chunk, final=whole_line)
            if text.count("\0") > max(8, len(text) // 3):
                raise _binary(name_of(path))
            yield text
    yield decoder.decode(b"", final=True)


def _open(path: Path) -> AbstractContextManager[BufferedIOBase]:
    if path == STANDARD_INPUT:
        return nullcontext(cast(BufferedIOBase, sys.stdin.buffer))
    check_readable(path)
    return gzip.open(path) if _is_gzip(path) else path.open("rb")


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _binary(name: str) -> NmtxError:
    return NmtxError(
        f"{name} is a binary file, or UTF-16 with no byte-order mark.",
        "unpack it or save it as plain UTF-8 text; for UTF-16, add `--encoding utf-16le`.",
    )


def _refuse_bare_returns(name: str, lines_before: int, line: str) -> None:
    if lines_before == 0 and "\r" in line.rstrip("\r"):
        raise NmtxError(
            f"{name} ends its lines with CR alone, as old Macs did.",
            "save it with LF or CRLF line ends, or pass it through `tr '\\r' '\\n'`.",
        )
