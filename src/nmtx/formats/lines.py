"""Files and pipes as lines of text. Only LF and CRLF end a line."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from nmtx import limits
from nmtx.errors import NmtxError, TooLargeError
from nmtx.formats.text_files import name_of, read_text


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    return chain.from_iterable(read_blocks(path, encoding))


def read_blocks(path: Path, encoding: str = "utf-8") -> Iterator[list[str]]:
    """Yield the lines that have arrived so far, never waiting on a pipe to fill a block."""
    name, count, rest = name_of(path), 0, ""
    for text in read_text(path, encoding):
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


def split_lines(text: str) -> list[str]:
    """Lines, with the line ends between them."""
    return re.split("(\r?\n)", text)


def read_whole(path: Path, encoding: str, limit: int) -> str:
    """A document, with its line ends and any byte-order mark, so that they can be written back."""
    chunks, size = [], 0
    for chunk in read_text(path, encoding, keep_mark=True):
        chunks.append(chunk)
        if (size := size + len(chunk)) > limit:
            raise too_large(name_of(path), limit, "characters")
    return "".join(chunks)


def check_lines(text: str, name: str) -> None:
    """For a document that is read line by line."""
    _refuse_bare_returns(name, 0, text.partition("\n")[0])
    for number, line in enumerate(text.split("\n"), start=1):
        if len(line) > limits.DOCUMENT_LINE_CHARACTERS:
            raise line_too_long(f"{name}, line {number}", limits.DOCUMENT_LINE_CHARACTERS)


def too_large(name: str, limit: int, unit: str) -> NmtxError:
    return TooLargeError(f"{name} is over the limit of {limit:,} {unit}.", "split it.")


def too_deep(place: str, limit: int = limits.NESTING) -> NmtxError:
    return NmtxError(f"{place}: the nesting is over the limit of {limit} levels.", "close what is left open before it.")


def line_too_long(place: str, limit: int = limits.LINE_CHARACTERS) -> NmtxError:
    return NmtxError(
        f"{place} is over the limit of {limit:,} characters.",
        "put each sentence or paragraph on a line of its own.",
    )


def _refuse_bare_returns(name: str, lines_before: int, line: str) -> None:
    if lines_before == 0 and "\r" in line.rstrip("\r"):
        raise NmtxError(
            f"{name} ends its lines with CR alone, as old Macs did.",
            "save it with LF or CRLF line ends, or pass it through `tr '\\r' '\\n'`.",
        )
