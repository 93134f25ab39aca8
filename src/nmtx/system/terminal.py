"""Showing text on a terminal."""

import re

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
