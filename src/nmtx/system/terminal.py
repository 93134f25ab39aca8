"""Showing text on a terminal."""

import os
import re
import sys
from contextlib import suppress
from typing import TextIO

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def harmless(text: str) -> str:
    """Control characters are written out, so that the terminal does not obey them."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def wrapped(text: str, width: int) -> str:
    """Long lines broken at spaces. A word, a path, and a command in backticks each stay whole."""
    from rich.cells import cell_len

    rows = []
    for line in text.split("\n"):
        rows.append("")
        for word in re.findall(r" *(?:`[^`]*`|\S)+", line):
            if rows[-1] and cell_len(rows[-1] + word) > width:
                rows.append(" " * (len(line) - len(line.lstrip(" ")) + 2) + word.lstrip(" "))
            else:
                rows[-1] += word
    return "\n".join(rows)


def say(text: str) -> None:
    with suppress(OSError):  # A closed terminal must not stop a run from saving.
        print(fitted(text, sys.stderr), file=sys.stderr, flush=True)


def fitted(text: str, stream: TextIO) -> str:
    """A terminal would break a long line inside a word. In a file or a pipe it stays whole."""
    return wrapped(text, os.get_terminal_size(stream.fileno()).columns or 80) if stream.isatty() else text
